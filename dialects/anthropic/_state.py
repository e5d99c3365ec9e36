"""An Anthropic message under construction.

The index that upstream gives a block is its *label*. Its place in `content` is its *position*,
which is the index that clients get. In a well-formed stream the two are equal.

Blocks may overlap, but their stops go out in the order of their starts, because agents such as
Claude Code add each block to the turn when it stops.
"""

from collections.abc import Iterator
from typing import Any

from dialects._base.building import built, cuts_short, finish_reason, tool_call
from dialects._base.faults import Faults
from dialects._base.mends import (
    add_arguments,
    own_word,
    renumber,
    text_at,
    whole_counts,
    wrong_type,
)
from dialects._base.state import State, Summary
from dialects._failure import reported
from dialects._json.budget import RECORD
from dialects._json.values import Json, at, count, string
from dialects.anthropic import _mends as mends
from dialects.anthropic._block import AnthropicBlock
from dialects.anthropic._usage import neutral_usage
from dialects.anthropic._wire import (
    DELTAS,
    OWN_WORDS,
    PROSE,
    STOP_FIELDS,
    block_kind,
    neutral_reason,
)

_NOT_MESSAGE_FIELDS = ("type", "delta", "usage", "content")
_STOP_KEYS = frozenset(STOP_FIELDS)


class AnthropicState(State):
    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        super().__init__(faults, strict, content, limit)
        self.message: Json = {}
        self.stop_reason_is_last = False  # no block has started since it came
        self.usage: Json = {}
        self.usage_is_final = False
        self.blocks: list[AnthropicBlock] = []
        self.labelled: dict[int, AnthropicBlock] = {}  # the latest with each label
        self.label = 0  # the last start's, which is used where an event has no index
        self.last_of: dict[str, AnthropicBlock] = {}  # the latest of each kind
        self.stops_sent = 0
        self.waiting_stops: dict[int, Json] = {}  # by position, until the earlier blocks stop
        self.held_stop: int | None = None  # the position of a call whose stop came in mid-input
        self.early: dict[int, list[Json]] = {}  # a call's input and stop before its start, by label
        self.restarted_after = 0  # how many blocks there were when `message_start` came again
        self.call_ids: dict[str, str | None] = {}  # upstream's, by the id that clients get
        self.owed_delta: Json = {}  # a `message_delta` that must go out before `message_stop`

    def apply(self, event: Json) -> bool:
        kind = event.get("type")
        if kind == "content_block_delta":
            try:
                delta = event["delta"]
                key, home = DELTAS[delta["type"]]
                block = self.labelled[event["index"]]
                # `is` tells 1 from `true`. Above 256 it may be false, and the mend then checks.
                is_plain = (
                    block.position is event["index"]
                    and block.kind == home
                    and block.is_open
                    and len(delta) == 2
                    and type(delta[key]) is (dict if key == "citation" else str)
                    and delta[key] != {}
                )
            except (KeyError, TypeError):
                is_plain = False
            if not is_plain:
                if (found := mends.unusual_delta(self, event)) is None:
                    return False
                block, delta = found, event["delta"]
                key = DELTAS[delta["type"]][0]
            if key != block.kind:
                return self._add_other_delta(block, event, key)
            self.clean.append(event)
            if not (text := delta[key]):
                return False
            if self.content:
                block.text += text.encode()
            block.is_empty, self.has_output = False, True
            return True
        if kind == "content_block_start":
            self._block_start(event)
        elif kind == "content_block_stop":
            self._block_stop(event)
        elif kind == "message_start":
            self._message_start(event)
        elif kind == "message_delta":
            self._message_delta(event)
        elif kind == "message_stop":
            self._message_stop(event)
        elif self.message and kind and type(kind) is str and kind.isprintable():
            if self.holds_for(self.held_stop):  # a ping must not overtake that stop
                mends.release_stop(self)
            self.clean.append(event)
        else:
            mends.unusable_event(self, event)
        return False

    def end(self, *, done: bool) -> None:
        if self.stop_reason_is_last and mends.accepts_half_an_ending(self):
            self._message_stop({"type": "message_stop"})

    # Blocks

    def _block_start(self, event: Json) -> None:
        fields, index = event.get("content_block"), event.get("index")
        if type(fields) is not dict or not (kind := block_kind(fields)):
            wrong_type(self, "content_block", fields, "an object with a type")
            return
        label = self.label = index if type(index) is int else len(self.blocks)
        deltas = []
        if kind in PROSE:
            if fields.get(kind) != "" or fields.get("signature") or fields.get("citations"):
                deltas = mends.text_in_start(self, event, kind)
        elif kind == "tool" and type(fields.get("input")) is not dict:
            mends.input_as_text(self, fields)
        if self.restarted_after and mends.starts_over(self):
            return
        if label not in self.labelled or not mends.is_repeated_start(self, fields, kind):
            self.labelled[label] = self.open_block(event, kind)
        if self.early:
            deltas += mends.came_early(self, kind)
        for delta in deltas:
            self.apply(delta)

    def open_block(self, event: Json, kind: str) -> AnthropicBlock:
        if not self.message:
            mends.missing_start(self)
        if self.stops_sent < len(self.blocks):
            mends.start_beside_open_block(self, kind)
        block = self.last_of[kind] = self.add_block(event["content_block"], kind)
        if event.get("index") is not block.position:
            renumber(self, event, "index", block.position)
        self.clean.append(event)
        return block

    def add_block(self, fields: Json, kind: str) -> AnthropicBlock:
        kept = fields.copy() if self.content or kind == "tool" else {"type": fields["type"]}
        block = AnthropicBlock(kind, kept, len(self.blocks))
        self.blocks.append(block)
        self.stop_reason_is_last = False
        if kind not in PROSE:
            self.has_output = True
            if fields["type"] == "tool_use":
                mends.check_name_and_id(self, fields)
            elif fields["type"] == "fallback" and (model := at(fields, "to", "model")):
                self.message["model"] = model
        if self.message.get("incomplete_content"):
            self.message["incomplete_content"] = []
        return block

    def _add_other_delta(self, block: AnthropicBlock, event: Json, key: str) -> bool:
        """For all but text and thinking. `key` is that of the delta's value."""
        delta = event["delta"]
        value = delta.get(key)
        if type(value) is str and not value.strip() and mends.drops_blank(self, block, delta):
            return False
        self.clean.append(event)
        if key == "partial_json":
            is_first = block.arguments.blank  # it opens with `{`, so the fast path must wait
            add_arguments(self, block.arguments, delta, key)
            block.is_valid = False
            if self.held_stop is not None and value.strip():
                self.release(self.held_stop)  # the input goes out, and only the stop waits
                if block.position == self.held_stop and block.arguments.closed():
                    mends.release_stop(self)
            return delta[key] != "" and not is_first and block.arguments not in self.placeholders
        block.is_empty = False
        if self.content or key == "signature":
            block.add_fields(delta)
        return False

    def _block_stop(self, event: Json) -> None:
        index = event.get("index")
        label = index if type(index) is int else self.label
        block = self.labelled.get(label)
        if block is None or not block.is_open:
            mends.stray_stop(self, event, label)
            return
        if index is not block.position:
            renumber(self, event, "index", block.position)
        if not event.get("incomplete"):
            if block.kind == "tool":
                block.is_valid = type(block.input(self.limit)) is dict
                if not block.is_valid:
                    mends.hold_early_stop(self, block)
            self.close_block(block, event)
        elif block is self.blocks[-1]:
            self._take_back(block, event, label)
        else:
            self.lost("bad-index", "an incomplete block is not the last")
            self.close_block(block, event | {"incomplete": False})

    def close_block(self, block: AnthropicBlock, stop: Json) -> None:
        block.is_open = False
        if block.kind == "tool":
            self.placeholders.discard(block.arguments)
        if block.position == self.stops_sent != self.held_stop and not self.waiting_stops:
            self.clean.append(stop)
            self.stops_sent += 1
            return
        if (first := self.blocks[self.stops_sent]).is_open:
            self.faults.add("missing-block-stop", event=first.overtaken_at)
        self.waiting_stops[block.position] = stop
        self.send_stops()

    def send_stops(self) -> None:
        while self.stops_sent in self.waiting_stops and self.stops_sent != self.held_stop:
            self.clean.append(self.waiting_stops.pop(self.stops_sent))
            self.stops_sent += 1

    def _take_back(self, block: AnthropicBlock, stop: Json, label: int) -> None:
        """An incomplete block leaves `content`, and the next one gets its index."""
        mends.missing_stops(self, before=block.position)
        self.close_block(block, stop)
        self.blocks.pop()
        self.stops_sent -= 1
        del self.last_of[block.kind], self.labelled[label]
        self.message["incomplete_content"] = block.as_incomplete(self.limit) if self.content else []

    # The message

    def _message_start(self, event: Json) -> None:
        message = event.get("message")
        if type(message) is not dict:
            wrong_type(self, "message", message, "an object")
            return
        if self.message:
            mends.second_start(self, message)
            return
        self.message = message | {"content": []}
        self.usage_is_final = bool(message.get("stop_reason"))
        if type(usage := message.get("usage")) is dict:
            if float in map(type, usage.values()):
                whole_counts(self, usage)
            self.usage = usage.copy()
        if count(self.usage.get("input_tokens")) is None:
            mends.start_without_usage(self, message)
        self.clean.append(event)
        if message.get("content") != []:
            mends.content_in_start(self, message)

    def _message_delta(self, event: Json) -> None:
        if not self.message:
            mends.missing_start(self)
        delta, usage = event.get("delta"), event.get("usage")
        if type(delta) is not dict:
            wrong_type(self, "delta", delta, "an object")
            delta = event["delta"] = {}
        reason, failure = delta.get("stop_reason"), None
        if type(reason) is not str or reason == "error" or "error" in delta:
            failure = reported(built(event))  # a copy, since the mends change the event
            reason = text_at(self, delta, "stop_reason", "stop_reason")
        elif reason != "end_turn" and neutral_reason(reason) == "other":
            own_word(self, delta, "stop_reason", OWN_WORDS)
        if type(usage) is dict and float in map(type, usage.values()):
            whole_counts(self, usage)
        if has_count := type(usage) is dict and count(usage.get("output_tokens")) is not None:
            self.add_usage(usage)
        else:
            has_count = mends.message_delta_without_usage(self, event)
        if failure:
            self.fail(failure)
            return
        earlier = self.message.get("stop_reason")
        if reason or earlier:
            self.usage_is_final |= has_count
        if earlier and mends.erases_stop_reason(self, event):
            return
        if reason:
            if self.stops_sent < len(self.blocks):
                mends.missing_stops(self, before=len(self.blocks))
            self.stop_reason_is_last = True
        if len(event) == 3 and delta.keys() <= _STOP_KEYS:  # besides `type` and `usage`
            self.message |= delta
        else:
            self.add_fields(event | delta)
        self.clean.append(event)

    def add_fields(self, fields: Json) -> None:
        """The stop fields always replace the message's, and others unless they are blank."""
        for key, value in fields.items():
            if key in STOP_FIELDS:
                self.message[key] = value
            elif key not in _NOT_MESSAGE_FIELDS and value is not None:
                if value != "" or key not in self.message:
                    self.message[key] = value

    def add_usage(self, usage: Json) -> None:
        """Counts are running totals, so they replace the earlier ones."""
        if usage.get("input_tokens") == 0 or usage.get("output_tokens") == 0:
            mends.zeroed_counts(self, usage)
        if None in usage.values():
            usage = {k: v for k, v in usage.items() if v is not None or k not in self.usage}
        self.usage |= usage

    def _message_stop(self, event: Json) -> None:
        self.ended = True
        if self.early:
            mends.never_started(self)
        reason = neutral_reason(self.message.get("stop_reason"))
        if reason is None and not mends.accepts_half_an_ending(self):
            return
        if self.stops_sent < len(self.blocks):
            mends.missing_stops(self, before=len(self.blocks))
        if self.call_ids or reason == "tool_calls":
            self._check_calls(reason)
        if "usage" in event:
            mends.usage_on_message_stop(self, event)
        if self.owed_delta or reason is None:
            mends.send_owed_delta(self)
        self.finished = True
        self.clean.append(event)

    def _check_calls(self, reason: str | None) -> None:
        calls = [block for block in self.blocks if block.fields["type"] == "tool_use"]
        if reason == "tool_calls" and not calls:
            self.faults.add("missing-call")
        for call in calls:
            if not call.is_valid and self._is_finished(call, reason):
                if type(call.input(self.limit)) is not dict:
                    self.faults.add("invalid-arguments")

    def _is_finished(self, call: AnthropicBlock, reason: str | None) -> bool:
        return not (call.is_open or (reason and cuts_short(reason) and call is self.blocks[-1]))

    # The result

    def response(self) -> Json:
        content = [block.built(self.limit) for block in self.blocks]
        return self.message | {"content": content, "usage": self.usage}

    def summary(self, response: Json) -> Summary:
        reason = neutral_reason(response.get("stop_reason"))
        texts, thoughts, calls = [], [], []
        for block in self.blocks:
            fields = response["content"][block.position]
            if block.kind == "text":
                texts.append(fields.get("text", ""))
            elif block.kind == "thinking":
                thoughts.append(fields.get("thinking", ""))
            elif fields["type"] == "tool_use":
                id, name, text = fields.get("id"), string(fields.get("name")), block.input_text()
                finished = self._is_finished(block, reason)
                calls.append(tool_call(id, name, text, finished=finished, limit=self.limit))
        id, model = string(response.get("id")), string(response.get("model"))
        usage = neutral_usage(response["usage"], final=self.usage_is_final) if self.usage else None
        finish = finish_reason(reason, has_calls=bool(calls))
        return Summary(id, model, finish, usage, "".join(texts), "".join(thoughts), "", calls)

    def kept(self) -> Iterator[Any]:
        yield from (self.message, self.usage, self.owed_delta, self.call_ids)
        yield from (*self.waiting_stops.values(), *self.early.values())
        for block in self.blocks:
            yield from (RECORD, block.fields, block.text)
            if block.kind == "tool":
                yield block.arguments.utf8

    def unparsed(self) -> Iterator[bytes | bytearray]:
        for block in self.blocks:
            if block.kind == "tool":
                yield block.arguments.utf8
                if type(given := block.fields.get("input")) is str:
                    yield given.encode()
