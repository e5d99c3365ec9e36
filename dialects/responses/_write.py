"""Steps, as Responses events.

Closing events repeat the text up to four times. Each is built from the text that was written, with
upstream's other fields. An item's or a part's native is its `added` event, and that of its close
the `done` event. A note has fields for the part, item or response, which replace those built here.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dialects._base.building import built
from dialects._base.steps import Block, Call, End, Start
from dialects._base.wire import made_up_id
from dialects._base.writer import DialectWriter, Vocabulary
from dialects._json.budget import RECORD
from dialects._json.values import Json, dump, objects, string
from dialects._result import Usage
from dialects.responses._actions import ACTION, with_input
from dialects.responses._events import address, opened, text_delta, text_done
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    ARGUMENTS,
    BY_ITEM,
    CUSTOM_INPUT,
    DONE,
    PART_EVENTS,
    REFUSAL,
    RESTATED,
    SUMMARY,
    TEXT,
    Channel,
    blank_response,
    channel_of,
    texts_by_channel,
)

# Reasoning goes in the summary, which is the one that Codex shows.
_CHANNELS = {"text": TEXT, "refusal": REFUSAL, "reasoning": SUMMARY}
_IN_PROGRESS = "response.in_progress"
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}
_VOCABULARY = Vocabulary(
    objects="""
        response output item part content summary annotation annotations outputs action
        sources environment caller incomplete_details conversation reasoning text format
        tool_choice tools usage
    """,
    words="""
        type object role status phase execution reason service_tier truncation
        tool_choice effort summary verbosity output_format
    """,
    ids="""
        id item_id call_id caller_id approval_request_id previous_response_id file_id
        container_id model encrypted_content fingerprint obfuscation
    """,
    media="result partial_image_b64",
)


@dataclass(slots=True)
class _Text:
    """An open part, or the text of an open call."""

    channel: Channel
    where: Json
    holder: Json
    """The part or the item, as the response has it so far."""
    utf8: bytearray = field(default_factory=bytearray)
    is_streamed: bool = True
    head: bytes = b""
    middle: bytes = b""
    """A delta's frame is the same each time, but for the text and the number at its end."""


class ResponsesWriter(DialectWriter):
    vocabulary = _VOCABULARY
    takes_reasons = ("stop", "tool_calls", *_INCOMPLETE_REASONS)
    takes_custom_calls = takes_refusals = one_block_at_a_time = True
    counts_only_events = True  # Codex's idle timer

    _own_id = ""  # if the response was opened from a blank

    def start(self, start: Start) -> bytes:
        is_first, self.has_started = not self.has_started, True
        if is_first:
            self._output: list[Json] = []
            self._texts: dict[Block, _Text] = {}
            self._noted: dict[Block | None, Json] = {}  # `None` is the response
            self._restated: dict[int, list[Json]] = {}  # summaries, by their item's index
        if event := start.native:
            self._response = self._with_own_id(event["response"])
            kind = event["type"] if is_first or "created" not in event["type"] else _IN_PROGRESS
            return self._event(event | {"type": kind, "response": self._response})
        self._own_id = self._own_id or start.id or made_up_id("resp_")
        self._response = blank_response(self._own_id, start.model, start.created)
        kinds = ("response.created", _IN_PROGRESS) if is_first else ()
        return b"".join(self._event({"type": kind, "response": self._response}) for kind in kinds)

    def response(self) -> Json:
        return self._response | {"output": built(self._output)}

    def open(self, block: Block) -> bytes:
        event = block.native
        if event is None:
            return self._open_blank(block)
        if event["type"] == ACTION:
            return b""  # clients need it whole from its first event on
        if "item" in event:
            return self._open_item(block, event)
        assert block.parent
        block.index, part = block.parent.index, event["part"]
        kind = self._output[block.index]["type"]
        channel = channel_of(kind, PART_EVENTS[event["type"]], string(part.get("type")))
        return self._open_part(block, channel, event)

    def piece(self, block: Block, text: str, native: Json | None = None) -> bytes:
        if (target := self._texts.get(block)) is None:  # of an action
            return b""
        target.utf8 += text.encode()
        if not (target.head and native is None):
            return self._unusual_piece(target, text, native)
        self.sequence += 1
        return b"%b%b%b%d}\n\n" % (target.head, dump(text), target.middle, self.sequence)

    def note(self, block: Block, native: Json) -> bytes:
        if string(native.get("type")).startswith("response."):  # an event, such as a tool's delta
            return self.other(block, native)
        self._noted.setdefault(None if block.kind == "answer" else block, {}).update(native)
        return b""

    def other(self, block: Block | None, native: Json) -> bytes:
        if "output_index" in native and block and block.index >= 0:
            native = native | {"output_index": block.index}
        return self._event(native)

    def close(self, block: Block, native: Json | None = None) -> bytes:
        if block.native is None:  # its item is its own, and closes with it
            part = (
                self._close_part(block, {})
                if block.kind in _CHANNELS and not block.is_hidden
                else b""
            )
            return part + self._close_item(block, {})
        if isinstance(block, Call) and block.native["type"] == ACTION:
            return self._action(block, block.native["item"])
        close = self._close_item if "item" in block.native else self._close_part
        return close(block, native or {})

    def end(self, end: End) -> bytes:
        if end.native:
            [event] = end.native
            response = self._with_own_id(event["response"]) | {"output": built(self._output)}
            if response.get("output_text") is True:
                response["output_text"] = _output_text(response["output"])
            return self._event(event | {"response": response | self._noted.get(None, {})})
        usage = end.usage and _usage(end.usage)
        if self._own_id:
            response = self.response() | {"status": "completed", "usage": usage}
        else:  # upstream's response, which is stopped
            counts = {"usage": usage | end.usage.raw} if usage and end.usage else {}
            response = self.response() | {"error": None} | counts
        if reason := _INCOMPLETE_REASONS.get(end.reasons[0]):
            response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return self._event({"type": f"response.{response['status']}", "response": response})

    def kept(self) -> Iterator[Any]:
        yield from (self._output, *self._restated.values(), *self._noted.values())
        yield RECORD * len(self._texts)

    def _action(self, call: Call, blank: Json) -> bytes:
        if call.cut:
            return b""
        if (input := call.input(self.limit)) is None or call.name != call.form:
            return self.give_up(f"an editor has changed a {call.form!a:.40} into what it cannot be")
        item = with_input(blank, input)
        if call.id:
            item["call_id" if "call_id" in item else "id"] = call.id
        place = {"output_index": len(self._output)}
        self._output.append(item)
        added = self._event({"type": ADDED, **place, "item": opened(item)})
        return added + self._event({"type": DONE, **place, "item": item})

    def _open_blank(self, block: Block) -> bytes:
        item: Json
        if isinstance(block, Call):
            channel, prefix = (CUSTOM_INPUT, "ctc") if block.is_custom else (ARGUMENTS, "fc")
            item = {"call_id": "", "name": "", channel.key: ""}
            item |= {"namespace": block.namespace} if block.namespace else {}
        elif block.kind == "reasoning":
            channel, prefix, item = SUMMARY, "rs", {"summary": []}
        else:
            channel, prefix = _CHANNELS[block.kind], "msg"
            item = {"role": "assistant", "content": []}
        own_id = self._own_id[-40:]
        id = f"{prefix}_{own_id}_{len(self._output)}" if own_id else made_up_id(f"{prefix}_")
        item = {"id": id, "type": channel.item, "status": "in_progress", **item}
        added = self._open_item(block, {"type": ADDED, "item": item})
        if block.is_hidden or not channel.parts:
            return added
        event = {"type": f"{channel.part_event}.added", "part": channel.blank_part()}
        return added + self._open_part(block, channel, event)

    def _open_item(self, block: Block, event: Json) -> bytes:
        block.index, item = len(self._output), event["item"].copy()
        if isinstance(block, Call):
            block.id = block.id or made_up_id("call_")
            item |= {"call_id": block.id, "name": block.name}
        self._output.append(item)
        added = self._event(
            {"type": ADDED, "output_index": 0} | event | {"output_index": block.index, "item": item}
        )
        channel = BY_ITEM.get(string(item.get("type")))
        if channel and (block.kind == "call" or item.get(channel.key) == ""):
            text = self._texts[block] = _Text(channel, address(block.index, item), item)
            item[channel.key] = text.utf8
        return added

    def _open_part(self, block: Block, channel: Channel, event: Json) -> bytes:
        item, part = self._output[block.index], event["part"].copy()
        if event.get(RESTATED):
            parts = self._restated.setdefault(block.index, [])
        else:
            parts = item[channel.parts] = item.get(channel.parts) or []
        where = address(block.index, item) | {channel.index: len(parts)}
        text = self._texts[block] = _Text(channel, where, part, is_streamed=RESTATED not in event)
        parts.append(part)
        added = (
            self._event({"type": event["type"], **where} | event | where)
            if text.is_streamed
            else b""
        )
        if channel.key and type(part.get(channel.key)) is str:
            part[channel.key] = text.utf8
        return added

    def _unusual_piece(self, target: _Text, text: str, native: Json | None) -> bytes:
        if not (text and target.is_streamed):
            return b""
        event = text_delta(target.where, target.channel, text)
        if native is None:
            frame = self.encode(event | {"delta": None, "sequence_number": 0})
            target.head, _, tail = frame.rpartition(b"null")
            target.middle = tail.removesuffix(b"0}\n\n")
        return self._event(event | native if native else event)

    def _close_part(self, block: Block, event: Json) -> bytes:
        text = self._texts.pop(block)
        channel, where, part = text.channel, text.where, text.holder
        has_text = type(part.get(channel.key)) is bytearray
        noted = self._noted.pop(block, {})
        annotations = objects((event.get("part", {}) | noted).get("annotations"))
        part |= (
            event.get("part", {}) | noted | ({channel.key: text.utf8.decode()} if has_text else {})
        )
        events = []
        if logprobs := noted.get("logprobs"):  # for clients that take them from deltas
            events.append(text_delta(where, channel, "") | {"logprobs": logprobs})
        for index, note in enumerate(annotations if channel is TEXT else ()):
            events.append(
                {"type": ANNOTATION, **where, "annotation_index": index, "annotation": note}
            )
        if has_text:
            done = text_done(where, channel, part[channel.key])
            events.append(done | {"logprobs": logprobs} if logprobs else done)
        done = {"type": f"{channel.part_event}.done", **where}
        events.append(done | event | done | {"part": part})
        return b"".join(map(self._event, events)) if text.is_streamed else b""

    def _close_item(self, block: Block, event: Json) -> bytes:
        so_far, text = built(self._output[block.index]), self._texts.pop(block, None)
        item = event["item"].copy() if event else so_far | self._own_ending(block)
        written = [text.channel.key] if text and text.utf8 else []
        if block.kind != "call":
            written += [
                key for key in ("summary", "content") if so_far.get(key) and not item.get(key)
            ]
        if isinstance(block, Call):
            written += "call_id", "name"
        item |= {key: so_far[key] for key in written}
        if restated := self._restated.pop(block.index, None):
            item["summary"] = built(restated)
        item = self._output[block.index] = item | self._noted.pop(block, {})
        events = [
            {"type": DONE, "output_index": 0} | event | {"output_index": block.index, "item": item}
        ]
        if text and (text.utf8 or block.kind == "call"):
            events.insert(0, text_done(text.where, text.channel, item.get(text.channel.key, "")))
        return b"".join(map(self._event, events))

    def _own_ending(self, block: Block) -> Json:
        """For an item that upstream has not closed."""
        is_whole = not block.cut
        if isinstance(block, Call) and not block.is_custom:
            is_whole &= block.input(self.limit) is not None
        carried = {"encrypted_content": block.signature} if block.signature else {}
        return carried | {"status": "completed" if is_whole else "incomplete"}

    def _with_own_id(self, response: Json) -> Json:
        """The Python SDK raises if the response's id changes."""
        return response | {"id": self._own_id} if self._own_id else response

    def _event(self, event: Json) -> bytes:
        self.sequence += 1
        return self.encode(event | {"sequence_number": self.sequence})


def _output_text(output: list[Json]) -> str:
    messages = (item for item in output if item["type"] == "message")
    return "".join(texts_by_channel(message).get(TEXT, "") for message in messages)


def _usage(usage: Usage) -> Json:
    """Every count is required here, so what upstream did not report is 0."""
    input, output = usage.input_tokens or 0, usage.output_tokens or 0
    return {
        "input_tokens": input,
        "input_tokens_details": {
            "cached_tokens": usage.cache_read_tokens or 0,
            "cache_write_tokens": usage.cache_write_tokens or 0,
        },
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
        "total_tokens": input + output,
    }
