"""Edited deltas, put back into ConverseStream's events."""

from collections.abc import Iterator

from dialects._base.block_rewriter import BlockRewriter, Step
from dialects._base.blocks import Kind
from dialects._base.target import made_up_id
from dialects._deltas import Reasoning, Text
from dialects._json.values import Json, without
from dialects.bedrock._events import (
    COUNTS,
    INDEX,
    block_delta,
    block_start,
    block_stop,
    neutral_reason,
)
from dialects.bedrock._state import ConverseState

_STEPS = {
    "contentBlockStart": Step.START,
    "contentBlockStop": Step.STOP,
    "messageStop": Step.ENDING,
    "metadata": Step.ENDING,
}
_DELTA_STEPS = {
    "text": Step.TEXT,
    "toolUse": Step.INPUT,
    "signature": Step.SIGNATURE,
    "citation": Step.CITATION,
}
_KINDS: dict[str, Kind] = {"text": Text, "reasoningText": Reasoning}
_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use"}


class ConverseRewriter(BlockRewriter[ConverseState]):
    def step_of(self, event: Json) -> Step:
        ((name, payload),) = event.items()
        if name != "contentBlockDelta":
            return _STEPS.get(name, Step.OTHER)
        (key,) = payload["delta"].get("reasoningContent") or payload["delta"]
        return _DELTA_STEPS.get(key, Step.OTHER_DELTA)

    def index_of(self, event: Json) -> int:
        (payload,) = event.values()
        return int(payload[INDEX])

    def input_of(self, event: Json) -> str:
        return str(event["contentBlockDelta"]["delta"]["toolUse"]["input"])

    def moved(self, event: Json, index: int) -> Json:
        ((name, payload),) = event.items()
        return event if payload[INDEX] == index else {name: payload | {INDEX: index}}

    def prose_start(self, kind: Kind) -> None:
        return None

    def call_start(self, came: Json | None, id: str, name: str) -> Json:
        fields = came["contentBlockStart"]["start"]["toolUse"] if came else {}
        id = id or fields.get("toolUseId") or made_up_id("tooluse_")
        return block_start(0, {"toolUse": fields | {"toolUseId": id, "name": name}})

    def piece(self, index: int, kind: Kind | None, text: str) -> Json:
        if kind is None:
            return block_delta(index, {"toolUse": {"input": text}})
        delta = {"text": text}
        return block_delta(index, {"reasoningContent": delta} if kind is Reasoning else delta)

    def stop(self, index: int) -> Json:
        return block_stop(index)

    def finished(self, event: Json) -> Json:
        ((name, payload),) = event.items()
        if reason := self.new_reason(0, neutral_reason(payload.get("stopReason", ""))):
            return {name: payload | {"stopReason": _STOP_REASONS[reason]}}
        if payload.get("trace") and self.has_changed(0):  # a guardrail's trace quotes the answer
            self.drop("dropped-item")
            return {name: without(payload, "trace")}
        return event

    def stopped(self) -> Iterator[Json]:
        usage = self.state.fields.get("usage") or dict.fromkeys(COUNTS, 0)
        yield {"messageStop": {"stopReason": "content_filtered"}}
        yield {"metadata": {"usage": usage, "metrics": {"latencyMs": 0}}}

    def resume(self) -> None:
        blocks = self.state.blocks
        self.go_on_from(len(blocks), {b.index: _KINDS.get(b.kind) for b in blocks if b.is_open})
