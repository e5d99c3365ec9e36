"""Steps, as ConverseStream's events."""

from dialects._base.counts import reported_only, within
from dialects._base.steps import Block, Call, End, Start
from dialects._base.wire import made_up_id
from dialects._base.writer import DialectWriter, Vocabulary
from dialects._json.values import Json, at, mapping
from dialects._result import Usage
from dialects.bedrock._events import INDEX, block_delta, block_start, block_stop, message_start

_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "content_filtered",
    "malformed": "malformed_model_output",
}
_VOCABULARY = Vocabulary(
    objects="""
        messageStart contentBlockStart contentBlockDelta messageStop metadata start
        delta toolUse toolResult reasoningContent image source
    """,
    words="role type name status format stopReason",
    ids="toolUseId signature redactedContent p",
    media="bytes",
)


class ConverseWriter(DialectWriter):
    """A block's native is its `contentBlockStart`, or `{}` for prose, which has none."""

    vocabulary = _VOCABULARY
    takes_reasons = _STOP_REASONS
    takes_blank_blocks = False  # the API refuses one when the client sends it back
    one_block_at_a_time = stops_whole_calls = True

    _count = 0  # of blocks

    def start(self, start: Start) -> bytes:
        if self.has_started:
            return b""
        self.has_started, self._is_upstreams = True, start.native is not None
        self._last_fields: Json = {}  # for `metadata`
        return self.encode(start.native or message_start())

    def open(self, block: Block) -> bytes:
        block.index, self._count = self._count, self._count + 1
        if not isinstance(block, Call):
            return self.other(block, block.native) if block.native else b""
        fields = mapping(at(block.native, "contentBlockStart", "start", "toolUse"))
        names = {"toolUseId": block.id or made_up_id("tooluse_"), "name": block.name}
        return self.encode(block_start(block.index, {"toolUse": fields | names}))

    def piece(self, block: Block, text: str, native: Json | None = None) -> bytes:
        if isinstance(block, Call):
            return self._delta(block, {"toolUse": {"input": text}})
        if block.kind == "reasoning":
            return self._delta(block, {"reasoningContent": {"text": text}})
        return self._delta(block, {"text": text})

    def other(self, block: Block | None, native: Json) -> bytes:
        if block is None:
            return self.encode(native)
        if block.kind == "answer":
            self._last_fields |= native
            return b""
        return self.encode(
            {name: payload | {INDEX: block.index} for name, payload in native.items()}
        )

    def close(self, block: Block, native: Json | None = None) -> bytes:
        # Agents parse a stopped block's text, and some run the call with `{}` if that fails.
        if self.is_broken_call(block):
            return self.give_up("a call's arguments are not a whole JSON object")
        signature = b""
        if block.signature:
            key = "redactedContent" if block.is_hidden else "signature"
            signature = self._delta(block, {"reasoningContent": {key: block.signature}})
        return signature + self.encode(block_stop(block.index))

    def end(self, end: End) -> bytes:
        if end.native is not None:
            # A second stop is only kept if it is the graver one, such as a token limit.
            stop = [event["messageStop"] for event in end.native if "messageStop" in event][-1]
            metadata = end.native[-1]["metadata"]
        else:
            usage = end.usage or Usage()
            counts = (self._is_upstreams and usage.raw) or self._usage(usage)
            stop, metadata = {}, {"usage": counts, "metrics": {"latencyMs": 0}}
        if reason := end.reasons.get(0):
            stop = stop | {"stopReason": _STOP_REASONS[reason]}
        metadata = metadata | self._last_fields
        return self.encode({"messageStop": stop}) + self.encode({"metadata": metadata})

    def _delta(self, block: Block, delta: Json) -> bytes:
        return self.encode(block_delta(block.index, delta))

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
