"""Neutral deltas, as Anthropic's events."""

from dialects._base.blocks import Block, Call, Choice
from dialects._base.counts import reported_only, within
from dialects._base.target import Target, made_up_id
from dialects._deltas import Reasoning
from dialects._json.values import Json, dump
from dialects._result import Usage
from dialects.anthropic._wire import block_delta, block_start, block_stop, message_start

_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
    "paused": "pause_turn",
    "malformed": "schema_enforcement_failed",
}


class AnthropicTarget(Target):
    takes_reasons = _STOP_REASONS
    takes_blank_blocks = False  # the API refuses one when the client sends it back
    one_block_at_a_time = pieces_are_alike = True

    _index = -1  # of the open block

    def opening(self, id: str, model: str, created: int) -> bytes:
        # The counts are not known yet; those in `message_delta` replace these.
        usage = {"input_tokens": self.input_tokens or 0, "output_tokens": 0}
        return self.wire.encode(message_start(id or made_up_id("msg_"), model, usage))

    def open_block(self, block: Block) -> bytes:
        content: Json
        if isinstance(block, Call):
            content = {"type": "tool_use", "id": block.id, "name": block.name, "input": {}}
        elif block.hidden:
            content = {"type": "redacted_thinking", "data": block.signature}
        elif block.kind is Reasoning:
            content = {"type": "thinking", "thinking": "", "signature": ""}
        else:
            content = {"type": "text", "text": ""}
        self._index += 1
        if not self.wire.binary:
            frame = self.wire.encode(block_delta(self._index, _delta_type(block), None))
            self._head, _, self._tail = frame.rpartition(b"null")
        return self.wire.encode(block_start(self._index, content))

    def piece(self, block: Block, text: str) -> bytes:
        if self.wire.binary:  # such a frame has checksums, so no two share their ends
            return self.wire.encode(block_delta(self._index, _delta_type(block), text))
        return self._head + dump(text) + self._tail

    def close_block(self, block: Block) -> bytes:
        events = [block_stop(self._index)]
        if isinstance(block, Call):
            # Clients parse what they can of a stopped block, so only a token limit may cut one.
            if not block.cut and block.input() is None:
                return self.give_up("a call's arguments are not a whole JSON object")
        elif block.signature and not block.hidden:
            events.insert(0, block_delta(self._index, "signature_delta", block.signature))
        return b"".join(map(self.wire.encode, events))

    def ending(self, choices: list[Choice], usage: Usage | None) -> bytes:
        [choice] = choices
        delta = {"stop_reason": _STOP_REASONS[choice.reason], "stop_sequence": None}
        last = {"type": "message_delta", "delta": delta, "usage": _usage(usage or Usage())}
        return self.wire.encode(last) + self.wire.encode({"type": "message_stop"})


def _delta_type(block: Block) -> str:
    if isinstance(block, Call):
        return "input_json_delta"
    return "thinking_delta" if block.kind is Reasoning else "text_delta"


def _usage(usage: Usage) -> Json:
    """An input count that upstream did not report is left out, so that the start's stands."""
    read = within(usage.cache_read_tokens, usage.input_tokens)
    uncached = None if usage.input_tokens is None else usage.input_tokens - (read or 0)
    written = within(usage.cache_write_tokens, uncached)
    return reported_only(
        input_tokens=uncached and uncached - (written or 0),
        cache_read_input_tokens=read,
        cache_creation_input_tokens=written,
        output_tokens=usage.output_tokens or 0,
        output_tokens_details=reported_only(thinking_tokens=usage.reasoning_tokens) or None,
    )
