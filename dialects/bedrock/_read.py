"""ConverseStream's events, as neutral deltas."""

from base64 import b64encode
from collections.abc import Iterable, Iterator

from dialects._base.reader import Reader
from dialects._deltas import (
    Delta,
    Dropped,
    Finish,
    Reasoning,
    Signed,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._json.values import Json, at
from dialects.bedrock._block import ConverseBlock
from dialects.bedrock._events import INDEX, neutral_reason
from dialects.bedrock._state import ConverseState


class ConverseReader(Reader[ConverseState]):
    def read(self, event: Json) -> Iterable[Delta]:
        ((name, payload),) = event.items()
        match name:
            case "contentBlockDelta":
                return _delta(self.state.blocks[payload[INDEX]], payload["delta"])
            case "contentBlockStart":
                return [_start(self.state.blocks[payload[INDEX]], payload["start"])]
            case "contentBlockStop":
                return _stop(self.state.blocks[payload[INDEX]])
            case "messageStart":
                return [Start("", "unknown")]  # the stream names no model
            case "messageStop":
                return _finish(payload)
        return [Dropped("dropped-item", "a trace")] if payload.get("trace") else []


def _start(block: ConverseBlock, start: Json) -> Delta:
    if block.call is not None:
        return ToolCallStart(block.call, start["toolUse"]["toolUseId"], start["toolUse"]["name"])
    if block.kind == "image":
        return Dropped("dropped-media")
    return Dropped("dropped-item", f"{block.kind!a:.40}")


def _delta(block: ConverseBlock, delta: Json) -> list[Delta]:
    ((key, value),) = delta.items()
    match key:
        case "text":
            return [Text(value)] if value else []
        case "reasoningContent":
            return [Reasoning(value["text"])] if value.get("text") else []
        case "toolUse" if block.call is not None and value["input"]:
            return [ToolCallArguments(block.call, value["input"])]
        case "citation":
            return [Dropped("dropped-citation")]
        case "toolUse" | "toolResult" | "image":
            return []  # what is lost was listed at the block's start
    return [Dropped("dropped-item", f"{key!a:.40}")]


def _stop(block: ConverseBlock) -> Iterator[Delta]:
    """A signature may come in pieces, so only now is it whole."""
    if block.call is not None:
        yield ToolCallEnd(block.call)
    elif block.kind == "redactedContent":
        yield Signed(b64encode(block.data).decode(), encrypted=True)
    elif block.kind == "reasoningText" and (signature := block.fields.get("signature")):
        yield Signed(signature.decode())


def _finish(stop: Json) -> Iterator[Delta]:
    if at(stop, "additionalModelResponseFields", "stop_sequence"):
        yield Dropped("dropped-stop-sequence")
    yield Finish(neutral_reason(stop["stopReason"]) or "other")
