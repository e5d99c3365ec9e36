"""Steps, as Anthropic's events."""

from collections import deque

from dialects._base.counts import reported_only, within
from dialects._base.steps import Block, Call, End, Start
from dialects._base.wire import made_up_id
from dialects._base.writer import DialectWriter, Vocabulary
from dialects._json.values import Json, dump
from dialects._result import Usage
from dialects.anthropic._wire import block_delta, block_start, block_stop, message_start

_DELTA_TYPES = {"text": "text_delta", "refusal": "text_delta", "reasoning": "thinking_delta"}
_STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
    "paused": "pause_turn",
    "malformed": "schema_enforcement_failed",
}
_VOCABULARY = Vocabulary(
    objects="""
        message content_block delta content citation citations source caller container
        usage iterations stop_details resumption from to tool_references
    """,
    words="""
        type role name stop_reason service_tier inference_geo error_code media_type
        file_type
    """,
    ids="""
        id tool_use_id tool_id file_id model signature encrypted_content encrypted_index
        token
    """,
    media="data",
)


class AnthropicWriter(DialectWriter):
    vocabulary = _VOCABULARY
    takes_reasons = _STOP_REASONS
    takes_blank_blocks = False  # the API refuses one when the client sends it back
    one_block_at_a_time = stops_whole_calls = True

    _count = 0  # of blocks
    _speaking: Block | None = None  # the one whose deltas have `_head` and `_tail`
    _head = _tail = b""

    def start(self, start: Start) -> bytes:
        if self.has_started:
            return b""
        self.has_started, self._is_upstreams = True, start.native is not None
        self._unstopped: deque[Block] = deque()
        self._stops: dict[Block, Json] = {}  # that wait for an earlier block's
        # The counts are not known yet; those in `message_delta` replace these.
        usage = {"input_tokens": self.input_tokens or 0, "output_tokens": 0}
        id = start.id or made_up_id("msg_")
        return self.encode(start.native or message_start(id, start.model, usage))

    def open(self, block: Block) -> bytes:
        block.index, self._count = self._count, self._count + 1
        self._unstopped.append(block)
        if block.native is None:
            return self.encode(block_start(block.index, _blank(block)))
        event = block.native
        if isinstance(block, Call):
            names = {"id": block.id, "name": block.name}
            event = event | {"content_block": event["content_block"] | names}
        return self.other(block, event)

    def piece(self, block: Block, text: str, native: Json | None = None) -> bytes:
        if block is self._speaking and native is None:
            return self._head + dump(text) + self._tail
        if isinstance(block, Call) and block.arguments.blank and text.isspace():
            return b""  # the SDK raises on arguments that so far are only blanks
        kind = _DELTA_TYPES.get(block.kind, "input_json_delta")
        event = block_delta(block.index, kind, text)
        if native:
            event = native | event | {"delta": native["delta"] | event["delta"]}
        elif not self.wire.binary:  # such a frame has checksums, so no two share their ends
            frame = self.encode(block_delta(block.index, kind, None))
            self._speaking, (self._head, _, self._tail) = block, frame.rpartition(b"null")
            return self._head + dump(text) + self._tail
        return self.encode(event)

    def pieces_are_alike(self, block: Block) -> bool:
        return not self.wire.binary

    def other(self, block: Block | None, native: Json) -> bytes:
        return self.encode(native | {"index": block.index} if block else native)

    def close(self, block: Block, native: Json | None = None) -> bytes:
        # Clients parse what they can of a stopped block, so only a token limit may cut one.
        if self.is_broken_call(block):
            return self.give_up("a call's arguments are not a whole JSON object")
        events = []
        if block.signature and not block.is_hidden:
            events.append(block_delta(block.index, "signature_delta", block.signature))
        stop = block_stop(block.index)
        self._stops[block] = native | stop if native else stop
        # Agents add each block to the turn when it stops, so stops keep the order of the starts.
        while self._unstopped and self._unstopped[0] in self._stops:
            events.append(self._stops.pop(self._unstopped.popleft()))
            self._count -= bool(events[-1].get("incomplete"))  # the next block takes its index
        return b"".join(map(self.encode, events))

    def end(self, end: End) -> bytes:
        reason = _STOP_REASONS[end.reasons[0]] if end.reasons else None
        if end.native is None:
            usage = end.usage or Usage()
            counts = {"output_tokens": 0} | usage.raw if self._is_upstreams else _usage(usage)
            delta = {"stop_reason": reason, "stop_sequence": None}
            last = {"type": "message_delta", "delta": delta, "usage": counts}
            return self.encode(last) + self.encode({"type": "message_stop"})
        first, *others = end.native
        if reason:
            first = first | {"delta": first["delta"] | {"stop_reason": reason}}
        return b"".join(map(self.encode, (first, *others)))


def _blank(block: Block) -> Json:
    if isinstance(block, Call):
        id = block.id or made_up_id("toolu_")
        return {"type": "tool_use", "id": id, "name": block.name, "input": {}}
    if block.is_hidden:
        return {"type": "redacted_thinking", "data": block.signature}
    if block.kind == "reasoning":
        return {"type": "thinking", "thinking": "", "signature": ""}
    return {"type": "text", "text": ""}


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
