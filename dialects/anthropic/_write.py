"""Neutral deltas, as Anthropic's events."""

from dialects._base.block_writer import BlockWriter
from dialects._base.json import Json, dump
from dialects._base.writer import Call, Prose, Untranslatable, made_up_id, reported_only, within
from dialects._deltas import Reasoning
from dialects._result import Usage
from dialects.anthropic._wire import (
    AnthropicWire,
    block_delta,
    block_start,
    block_stop,
    message_start,
)

_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
    "paused": "pause_turn",
    "malformed": "schema_enforcement_failed",
}
_encode = AnthropicWire().encode


class AnthropicWriter(BlockWriter):
    _index = -1

    def open(self) -> None:
        # The counts are not known yet; those in `message_delta` replace these.
        usage = {"input_tokens": 0, "output_tokens": 0}
        self.out.append(_encode(message_start(self.id or made_up_id("msg_"), self.model, usage)))

    def open_block(self, block: Prose | Call) -> None:
        content: Json
        if isinstance(block, Call):
            content = {"type": "tool_use", "id": block.id, "name": block.name, "input": {}}
            delta = "input_json_delta"
        elif block is Reasoning:
            content, delta = {"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta"
        else:
            content, delta = {"type": "text", "text": ""}, "text_delta"
        self._index += 1
        self.out.append(_encode(block_start(self._index, content)))
        self._head, _, self._tail = _encode(block_delta(self._index, delta, None)).rpartition(
            b"null"
        )

    def piece(self, text: str) -> None:
        self.out.append(b"".join((self._head, dump(text), self._tail)))

    def close_block(self, block: Prose | Call) -> None:
        # Clients parse what they can of a stopped block, so only a token limit may cut one.
        if isinstance(block, Call) and not block.cut and block.input() is None:
            raise Untranslatable("a call's arguments are not a whole JSON object")
        self.out.append(_encode(block_stop(self._index)))

    def close(self, reasons: dict[int, str], usage: Usage | None) -> None:
        self.close_blocks()
        reason = reasons[0]
        if reason not in _STOP_REASONS:
            self.drop("dropped-finish-reason", reason)
            reason = "tool_calls" if self.calls_of(0) else "stop"
        delta = {"stop_reason": _STOP_REASONS[reason], "stop_sequence": None}
        counts = _usage(usage) if usage else {"output_tokens": 0}
        self.out.append(_encode({"type": "message_delta", "delta": delta, "usage": counts}))
        self.out.append(_encode({"type": "message_stop"}))


def _usage(usage: Usage) -> Json:
    read = within(usage.cache_read_tokens, usage.input_tokens)
    uncached = None if usage.input_tokens is None else usage.input_tokens - (read or 0)
    written = within(usage.cache_write_tokens, uncached)
    return reported_only(
        input_tokens=uncached - (written or 0) if uncached else 0,
        cache_read_input_tokens=read,
        cache_creation_input_tokens=written,
        output_tokens=usage.output_tokens or 0,
        output_tokens_details=reported_only(thinking_tokens=usage.reasoning_tokens) or None,
    )
