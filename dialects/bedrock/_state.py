"""A Converse response under construction."""

from collections.abc import Iterable
from typing import Any

from dialects._aws.wire import CONVERSE_EVENTS
from dialects._base.building import append, cuts_short, finish_reason, tool_call
from dialects._base.faults import Faults
from dialects._base.mends import (
    add_arguments,
    arguments_at,
    objects_at,
    own_word,
    renumber,
    text_at,
    whole_counts,
    wrong_type,
)
from dialects._base.state import State, Summary
from dialects._json.arguments import Arguments
from dialects._json.budget import RECORD
from dialects._json.values import Json, count, mapping, string, total
from dialects._result import Usage
from dialects.bedrock import _mends as mends
from dialects.bedrock._block import ConverseBlock
from dialects.bedrock._events import (
    INDEX,
    OWN_WORDS,
    PADDING,
    block_delta,
    has_counts,
    neutral_reason,
)

# Keys of `messageStop` and `metadata` that do not go into the response.
_NOT_FIELDS = (PADDING, "output")


class ConverseState(State):
    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        State.__init__(self, faults, strict, content, limit)
        self.started = False
        self.role = "assistant"
        self.stop_reason = ""
        self.early_metadata: Json | None = None
        self.current: ConverseBlock | None = None
        """The open block that the last delta or start was for."""
        self.blocks: list[ConverseBlock] = []
        self.labelled: dict[int | None, ConverseBlock] = {}
        self.calls: list[ConverseBlock] = []
        self.call_ids: set[str] = set()
        self.early_arguments: dict[int | None, bytearray] = {}
        """Arguments whose call has not started, by label."""
        self.fields: Json = {}
        """The response's, from `messageStop` and `metadata`."""

    def apply(self, event: Json) -> bool:
        payload = event.get("contentBlockDelta")
        if type(payload) is dict and len(event) == 1:
            if not self.started:
                mends.missing_start(self)
            return self._delta(event, payload)
        name = next(iter(event), None)
        payload = event[name] if name in CONVERSE_EVENTS and len(event) == 1 else None
        if type(payload) is not dict:
            return mends.invoke_chunk(self, event)
        if name == "messageStart":
            self._message_start(event, payload)
            return False
        if not self.started:
            mends.missing_start(self)
        if name == "contentBlockStop":
            self._block_stop(event, payload)
        elif name == "contentBlockStart":
            self._block_start(event, payload)
        elif name == "messageStop":
            self._message_stop(event, payload)
        else:
            self._metadata(event, payload)
        return False

    def _message_start(self, event: Json, payload: Json) -> None:
        if self.started:
            mends.second_start(self)
            return
        if not string(payload.get("role")):
            self.mended("missing-field", "role")
            payload["role"] = self.role
        self.started, self.role = True, payload["role"]
        self.clean.append(event)

    # Blocks

    def _delta(self, event: Json, payload: Json) -> bool:
        delta = payload.get("delta")
        if type(delta) is not dict or len(delta) != 1:
            return mends.not_one_member(self, payload, payload, "delta")
        if "text" in delta:
            return self._add_text(event, payload, "text", delta)
        ((key, value),) = delta.items()
        if key == "toolResult":
            if block := self._block_for(event, payload, key):
                parts = objects_at(self, delta, key, key)
                block.fields["content"] += parts if self.content else ()
            return False
        if type(value) is not dict:
            wrong_type(self, f"delta.{key:.40}", value, "an object")
        elif key == "toolUse":
            return self._add_arguments(event, payload, value)
        elif key == "reasoningContent":
            return self._add_reasoning(event, payload, delta)
        else:
            self._add_other(event, payload, key, value)
        return False

    def _add_text(self, event: Json, payload: Json, kind: str, holder: Json) -> bool:
        text = holder["text"]
        if type(text) is not str:
            wrong_type(self, "text", text, "a string")
            text = holder["text"] = ""
        block = self._block_for(event, payload, kind)
        if not (block and text):
            return False
        if self.content:
            block.data += text.encode()
        self.has_output = True
        return True

    def _add_reasoning(self, event: Json, payload: Json, delta: Json) -> bool:
        reasoning = delta["reasoningContent"]
        if len(reasoning) != 1:
            return mends.not_one_member(self, payload, delta, "reasoningContent")
        if "text" in reasoning:
            return self._add_text(event, payload, "reasoningText", reasoning)
        if "signature" in reasoning:
            signature = text_at(self, reasoning, "signature", "signature")
            if (block := self._block_for(event, payload, "reasoningText")) and self.content:
                append(block.fields, "signature", signature)
        elif "redactedContent" in reasoning:
            data = mends.blob_at(self, reasoning, "redactedContent")
            if (block := self._block_for(event, payload, "redactedContent")) and self.content:
                block.data += data
        else:
            self._block_for(event, payload, "reasoningText")
        return False

    def _add_arguments(self, event: Json, payload: Json, piece: Json) -> bool:
        if type(piece.get("input")) is not str:
            if piece.get("input") is None:
                self.mended("missing-field", "input")
            piece["input"] = arguments_at(self, piece, "input")
        if (block := self._block_for(event, payload, "toolUse")) is None:
            return False
        add_arguments(self, block.arguments, piece, "input")
        return bool(piece["input"])

    def _add_other(self, event: Json, payload: Json, key: str, value: Json) -> None:
        """A citation, a piece of an image, or a kind of delta that is newer than this code."""
        source = mapping(value.get("source")) if key == "image" else {}
        data = mends.blob_at(self, source, "bytes") if "bytes" in source else b""
        block = self._block_for(event, payload, "text" if key == "citation" else key)
        if block is None or not self.content:
            return
        if key == "citation":
            block.fields.setdefault("citations", []).append(value)
        elif key == block.kind:
            block.data += data
            block.fields.update(value)

    def _block_for(self, event: Json, payload: Json, kind: str) -> ConverseBlock | None:
        """The block that a delta adds to. If there is one, the event goes into `clean`."""
        block, label = self.current, payload.get(INDEX)
        if not (block and type(label) is int and label == block.label and kind == block.kind):
            label = self._label(payload)
            if kind in ("text", "reasoningText") and label not in self.labelled:
                block = self.open(kind, label, {})
            elif (block := mends.block_for_delta(self, payload, kind, label)) is None:
                return None
            self.current = block
        if payload.get(INDEX) is not block.index:  # `is` tells 1 from `true`, and saves a call
            renumber(self, payload, INDEX, block.index)
        self.clean.append(event)
        return block

    def _label(self, payload: Json) -> int | None:
        label = payload.get(INDEX)
        return label if type(label) is int else self.current.label if self.current else None

    def _block_start(self, event: Json, payload: Json) -> None:
        start, label = payload.get("start"), self._label(payload)
        if type(start) is not dict or len(start) != 1:
            start = mends.start_is_not_one_member(self, payload)
        for kind, fields in start.items():
            if type(fields) is not dict or kind in ("text", "reasoningText", "redactedContent"):
                wrong_type(self, f"start.{kind:.40}", fields, "a call, a result or an image")
            elif kind == "toolUse" and not string(fields.get("name")):
                self.lost("nameless-call")
            elif kind == "toolUse" and fields.get("input"):
                self.lost("wrong-type", "start.toolUse has an `input`, which belongs in a delta")
            elif not mends.repeats_open_block(self, label, kind, fields):
                self._start(event, payload, label, kind, fields)

    def _start(self, event: Json, payload: Json, label: int | None, kind: str, given: Json) -> None:
        block = self.open(kind, label, given.copy())
        renumber(self, payload, INDEX, block.index)
        self.clean.append(event)
        if kind == "toolResult":
            block.fields["content"] = list(objects_at(self, given, "content", "content"))
        elif kind == "toolUse":
            self._start_call(block, given)

    def _start_call(self, block: ConverseBlock, given: Json) -> None:
        block.arguments = Arguments()
        self.has_output = True
        if given.get("type") != "server_tool_use":
            block.call = len(self.calls)
            self.calls.append(block)
        id = string(given.get("toolUseId"))
        if not id or id in self.call_ids:
            mends.unusable_call_id(self, block, given)
        self.call_ids.add(id)
        if (early := self.early_arguments.pop(block.label, None)) is not None:
            self.apply(block_delta(block.label, {"toolUse": {"input": early.decode()}}))

    def open(self, kind: str, label: int | None, fields: Json) -> ConverseBlock:
        if self.current or self.stop_reason or label in self.labelled:
            mends.make_way_for_block(self, label)
        block = self.current = self.labelled[label] = ConverseBlock(
            kind, len(self.blocks), label, fields
        )
        self.blocks.append(block)
        return block

    def _block_stop(self, event: Json, payload: Json) -> None:
        block = self.labelled.get(self._label(payload))
        if block is None or not block.is_open:
            self.faults.add("stray-stop")
            return
        if payload.get(INDEX) is not block.index:
            renumber(self, payload, INDEX, block.index)
        self.close(block)
        self.clean.append(event)

    def close(self, block: ConverseBlock) -> None:
        block.is_open = False
        if block is self.current:
            self.current = None
        if block.kind == "toolUse":
            self.placeholders.discard(block.arguments)
            value = {} if block.arguments.blank else block.arguments.value(self.limit)
            block.is_usable = type(value) is dict
            if not self.content:
                block.arguments.reset()
            elif not self.is_large:  # one event can stop any number of calls
                block.input = value

    # The ending

    def _message_stop(self, event: Json, payload: Json) -> None:
        if neutral_reason(string(payload.get("stopReason"))) == "other":
            own_word(self, payload, "stopReason", OWN_WORDS)
        reason = payload.get("stopReason")
        if not string(reason):
            self.faults.add("missing-field", "stopReason")
        elif not self.stop_reason or mends.second_stop_counts(self, payload["stopReason"]):
            if not self.stop_reason:
                mends.close_open_blocks(self)
            self.stop_reason, self.finished = payload["stopReason"], True
            self._keep_fields(payload)
            self.clean.append(event)

    def _metadata(self, event: Json, payload: Json) -> None:
        if type(usage := payload.get("usage")) is dict and float in map(type, usage.values()):
            whole_counts(self, usage)
        self._keep_fields(payload)
        if self.finished:
            self._finish(event)
            self.ended = True
        else:
            self.faults.add("stray-stop", "`metadata` before `messageStop`")
            self.early_metadata = event

    def _keep_fields(self, payload: Json) -> None:
        for key, value in payload.items():
            if key not in _NOT_FIELDS and value is not None:
                self.fields[key] = value
        if self.stop_reason:
            self.fields["stopReason"] = self.stop_reason
        else:
            self.fields.pop("stopReason", None)

    def _finish(self, metadata: Json) -> None:
        """Check the calls. The last may be unfinished if a limit or a filter stopped the model."""
        reason = neutral_reason(self.stop_reason)
        if self.early_arguments:
            self.faults.lose("nameless-call")
        if reason == "tool_calls" and not self.calls:
            self.faults.add("missing-call")
        mends.close_open_blocks(self)
        for call in self.calls:
            if not (call.is_usable or self._may_be_cut(call)):
                self.faults.add("invalid-arguments")
        if not has_counts(metadata["metadata"]):
            mends.missing_counts(self, metadata["metadata"])
        self.clean.append(metadata)

    def _may_be_cut(self, call: ConverseBlock) -> bool:
        is_last = call is self.blocks[-1]
        return call.is_open or (is_last and cuts_short(neutral_reason(self.stop_reason)))

    def end(self, *, done: bool) -> None:
        if self.finished and self.early_metadata and not self.is_cut:
            self._finish(self.early_metadata)
        else:  # Bedrock always sends `metadata`, so without it the stream was cut
            self.finished = False

    # The result

    def response(self) -> Json:
        content = []
        for block in self.blocks:
            may_be_cut = block.call is not None and self._may_be_cut(block)
            content.append(block.unstreamed(self.limit, may_be_cut=may_be_cut))
        return {"output": {"message": {"role": self.role, "content": content}}, **self.fields}

    def summary(self, response: Json) -> Summary:
        text, reasoning = [], []
        for block in self.blocks:
            if block.kind == "text":
                text.append(block.data)
            elif block.kind == "reasoningText":
                reasoning.append(block.data)
        calls = [
            tool_call(
                call.fields.get("toolUseId"),
                call.fields["name"],
                call.arguments.text(),
                finished=not self._may_be_cut(call),
                limit=self.limit,
            )
            for call in self.calls
        ]
        return Summary(
            finish_reason=finish_reason(neutral_reason(self.stop_reason), has_calls=bool(calls)),
            usage=_usage(response.get("usage"), final=bool(self.stop_reason)),
            text=b"".join(text).decode(),
            reasoning=b"".join(reasoning).decode(),
            tool_calls=calls,
        )

    def kept(self) -> Iterable[Any]:
        yield RECORD * (len(self.blocks) + len(self.call_ids) + len(self.early_arguments))
        yield from (self.fields, self.early_metadata)
        yield from self.early_arguments.values()
        for block in self.blocks:
            yield from block.kept()

    def unparsed(self) -> Iterable[bytearray]:
        return [block.arguments.utf8 for block in self.blocks if block.kind == "toolUse"]


def _usage(usage: Any, *, final: bool) -> Usage | None:
    """`inputTokens` leaves out what was read from the cache or written to it."""
    if type(usage) is not dict or not usage:
        return None
    inputs, read, written = count(usage.get("inputTokens")), None, None
    if "cacheReadInputTokens" in usage or "cacheWriteInputTokens" in usage:
        read = count(usage.get("cacheReadInputTokens"))
        written = count(usage.get("cacheWriteInputTokens"))
        inputs = total(inputs, read, written)
    return Usage(inputs, count(usage.get("outputTokens")), read, written, None, final, usage)
