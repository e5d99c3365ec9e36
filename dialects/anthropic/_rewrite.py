"""Edited deltas, put back into Anthropic's events."""

from collections.abc import Iterable, Iterator

from dialects._base.block_rewriter import BlockRewriter, Step
from dialects._base.blocks import Kind
from dialects._base.target import made_up_id
from dialects._deltas import Reasoning, Text
from dialects._json.values import Json, mapping, string
from dialects.anthropic._state import AnthropicState
from dialects.anthropic._wire import (
    PROSE,
    STOP_FIELDS,
    block_delta,
    block_start,
    block_stop,
    neutral_reason,
)

_STEPS = {
    "content_block_stop": Step.STOP,
    **dict.fromkeys(("message_delta", "message_stop", "error"), Step.ENDING),
}
_DELTA_STEPS = {
    "text_delta": Step.TEXT,
    "thinking_delta": Step.TEXT,
    "input_json_delta": Step.INPUT,
    "signature_delta": Step.SIGNATURE,
    "citations_delta": Step.CITATION,
}
_DELTA_TYPES: dict[Kind | None, str] = {
    Text: "text_delta",
    Reasoning: "thinking_delta",
    None: "input_json_delta",
}
_KINDS: dict[str, Kind] = {"text": Text, "thinking": Reasoning}
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use"}


class AnthropicRewriter(BlockRewriter[AnthropicState]):
    def split(self, event: Json) -> Iterable[Json]:
        if event["type"] == "message_start" and event["message"]["content"]:
            return self._with_calls_apart(event, event["message"])
        if event["type"] == "message_delta" and self.last_events:
            # Blocks may have come between the two. Side by side, they would contradict each other.
            event = _merged(self.last_events.pop(), event)
        return super().split(event)

    def _with_calls_apart(self, start: Json, message: Json) -> Iterator[Json]:
        """The API may put whole calls in `message_start`, and the stop reason with them."""
        yield start | {"message": message | {"content": [], "stop_reason": None}}
        for index, block in enumerate(message["content"]):
            yield from (block_start(index, block), block_stop(index))
        if message.get("stop_reason"):
            delta: Json = {key: message[key] for key in STOP_FIELDS if key in message}
            self.last_events.append(_message_delta(delta, message["usage"]))

    def step_of(self, event: Json) -> Step:
        if event["type"] == "content_block_delta":
            return _DELTA_STEPS.get(event["delta"]["type"], Step.OTHER_DELTA)
        if event["type"] == "content_block_start":
            return Step.PROSE_START if event["content_block"]["type"] in PROSE else Step.START
        return Step.ENDING if event.get("error") else _STEPS.get(event["type"], Step.OTHER)

    def index_of(self, event: Json) -> int:
        return int(event["index"])

    def input_of(self, event: Json) -> str:
        return string(event["delta"].get("partial_json"))

    def moved(self, event: Json, index: int) -> Json:
        return event if event["index"] == index else event | {"index": index}

    def prose_start(self, kind: Kind) -> Json:
        if kind is Reasoning:
            return block_start(0, {"type": "thinking", "thinking": "", "signature": ""})
        return block_start(0, {"type": "text", "text": ""})

    def call_start(self, came: Json | None, id: str, name: str) -> Json:
        start = came or block_start(0, {"type": "tool_use"})
        block = start["content_block"]
        id = id or block.get("id") or made_up_id("toolu_")
        return start | {"content_block": block | {"id": id, "name": name, "input": {}}}

    def piece(self, index: int, kind: Kind | None, text: str) -> Json:
        return block_delta(index, _DELTA_TYPES[kind], text)

    def stop(self, index: int) -> Json:
        return block_stop(index)

    def finished(self, event: Json) -> Json:
        if event["type"] == "message_delta":
            if reason := self.new_reason(0, neutral_reason(event["delta"].get("stop_reason"))):
                return event | {"delta": event["delta"] | {"stop_reason": _STOP_REASONS[reason]}}
        return event

    def stopped(self) -> Iterator[Json]:
        yield _message_delta({"stop_reason": "refusal", "stop_sequence": None}, self.state.usage)
        yield {"type": "message_stop"}

    def resume(self) -> None:
        blocks = self.state.blocks
        open_blocks = blocks[self.state.stops_sent :]
        self.go_on_from(len(blocks), {each.position: _KINDS.get(each.kind) for each in open_blocks})


def _message_delta(delta: Json, usage: Json) -> Json:
    return {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 0} | usage}


def _merged(earlier: Json, later: Json) -> Json:
    """As the SDK adds them up: a null replaces only a stop field."""
    merged = earlier.copy()
    for key, value in later.items():
        if key in ("delta", "usage"):
            merged[key] = _merged(mapping(earlier.get(key)), mapping(value))
        elif value is not None or key in STOP_FIELDS or key not in earlier:
            merged[key] = value
    return merged
