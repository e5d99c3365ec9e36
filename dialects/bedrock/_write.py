"""Neutral deltas, as ConverseStream's events."""

from dialects._base.blocks import Block, Call, Choice
from dialects._base.counts import reported_only, within
from dialects._base.target import Target
from dialects._deltas import Reasoning
from dialects._json.values import Json
from dialects._result import Usage
from dialects.bedrock._events import block_delta, block_start, block_stop, message_start

_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "content_filtered",
    "malformed": "malformed_model_output",
}


class ConverseTarget(Target):
    takes_reasons = _STOP_REASONS
    takes_blank_blocks = False  # the API refuses one when the client sends it back
    one_block_at_a_time = True

    _index = -1  # of the open block

    def opening(self, id: str, model: str, created: int) -> bytes:
        return self.wire.encode(message_start())

    def open_block(self, block: Block) -> bytes:
        self._index += 1
        if not isinstance(block, Call):
            return b""  # text and reasoning have no start
        start = {"toolUse": {"toolUseId": block.id, "name": block.name}}
        return self.wire.encode(block_start(self._index, start))

    def piece(self, block: Block, text: str) -> bytes:
        if isinstance(block, Call):
            return self._delta({"toolUse": {"input": text}})
        if block.kind is Reasoning:
            return self._delta({"reasoningContent": {"text": text}})
        return self._delta({"text": text})

    def close_block(self, block: Block) -> bytes:
        signature = b""
        if isinstance(block, Call):
            # Agents parse a stopped block's text, and some run the call with `{}` if that fails.
            if not block.cut and block.input() is None:
                return self.give_up("a call's arguments are not a whole JSON object")
        elif block.signature:
            key = "redactedContent" if block.hidden else "signature"
            signature = self._delta({"reasoningContent": {key: block.signature}})
        return signature + self.wire.encode(block_stop(self._index))

    def ending(self, choices: list[Choice], usage: Usage | None) -> bytes:
        [choice] = choices
        stop = {"stopReason": _STOP_REASONS[choice.reason]}
        metadata = {"usage": self._usage(usage or Usage()), "metrics": {"latencyMs": 0}}
        return self.wire.encode({"messageStop": stop}) + self.wire.encode({"metadata": metadata})

    def _delta(self, delta: Json) -> bytes:
        return self.wire.encode(block_delta(self._index, delta))

    def _usage(self, usage: Usage) -> Json:
        inputs = (self.input_tokens if usage.input_tokens is None else usage.input_tokens) or 0
        outputs = usage.output_tokens or 0
        if usage.reasoning_tokens:
            self.drop("dropped-usage", "reasoning tokens")
        read = within(usage.cache_read_tokens, inputs)
        written = within(usage.cache_write_tokens, inputs - (read or 0))
        return reported_only(
            inputTokens=inputs - (read or 0) - (written or 0),
            outputTokens=outputs,
            totalTokens=inputs + outputs,
            cacheReadInputTokens=read,
            cacheWriteInputTokens=written,
        )
