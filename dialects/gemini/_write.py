"""Steps, as Gemini's events."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dialects._base.counts import reported_only, within
from dialects._base.envelopes import carried_over
from dialects._base.steps import Block, Call, End, Start
from dialects._base.wire import made_up_id
from dialects._base.writer import DialectWriter, Vocabulary
from dialects._json.values import Json, dump, mapping, whole
from dialects._result import Usage
from dialects.gemini._wire import EMPTY_PART, SIGNATURE, on_one_line

# There is no "paused", because `CONTINUATION` would make the SDK ask again.
_FINISH_REASONS = {
    "stop": "STOP",
    "tool_calls": "STOP",
    "length": "MAX_TOKENS",
    "content_filter": "SAFETY",
    "malformed": "MALFORMED_FUNCTION_CALL",
    "other": "OTHER",
}
_MOST_CANDIDATES = 8  # that Gemini itself gives
_HEAD = b'data: {"candidates":['
_VOCABULARY = Vocabulary(
    objects="""
        candidates content parts functionCall inlineData fileData executableCode
        codeExecutionResult toolCall toolResponse safetyRatings promptFeedback
        usageMetadata promptTokensDetails candidatesTokensDetails cacheTokensDetails
        toolUsePromptTokensDetails urlContextMetadata urlMetadata
    """,
    words="""
        role finishReason blockReason category probability severity language outcome
        toolType modality trafficType serviceTier urlRetrievalStatus mimeType
    """,
    ids="id responseId modelVersion createTime thoughtSignature",
    media="data",
)


@dataclass(slots=True)
class _Candidate:
    shell: Json
    """What each of its entries has around the parts."""
    calls: deque[Call] = field(default_factory=deque)
    """Those not yet written. A call goes out whole, and in its order."""
    has_lost_a_call: bool = False
    signature: str = ""
    """Waits for the next part, as Gemini's own do: clients discard parts that have no text."""

    def entry(self, part: Json) -> Json:
        return self.shell | {"content": self.shell["content"] | {"parts": [part]}}


class GeminiWriter(DialectWriter):
    vocabulary = _VOCABULARY
    takes_reasons = _FINISH_REASONS
    takes_choices = takes_signed_calls = True

    _envelope: Json
    _is_upstreams = False  # the envelope
    _is_unsent = False

    def start(self, start: Start) -> bytes:
        if not self.has_started:
            self._candidates: dict[int, _Candidate] = {}
            self._gathered: dict[Block, bytearray] = {}  # text whose part has other fields too
        if (envelope := start.native) is None:
            envelope = {"modelVersion": start.model, "responseId": start.id or made_up_id("")}
        elif self._is_unsent:
            envelope = carried_over(self._envelope, envelope)
        self._envelope, self.has_started = envelope, True
        self._is_upstreams = self._is_unsent = start.native is not None
        self._tail = self._frame({"candidates": [0]} | envelope).removeprefix(_HEAD + b"0")
        return b""

    def open_answer(self, answer: Block) -> bytes:
        shell = answer.native or {"content": {"role": "model"}, "index": answer.choice}
        self._candidates[answer.choice] = _Candidate(shell)
        return b""

    def open(self, block: Block) -> bytes:
        if isinstance(block, Call):
            self._candidates[block.choice].calls.append(block)
        elif block.native:
            self._gathered[block] = bytearray()
        elif block.signature:
            return self._sign_next_part(block.choice, block.signature)
        return b""

    def piece(self, block: Block, text: str, native: Json | None = None) -> bytes:
        if isinstance(block, Call):
            return self._whole_calls(block.choice)
        if block in self._gathered:
            self._gathered[block] += text.encode()
            return b""
        marks = {"thought": True} if block.kind == "reasoning" else native or {}
        return self._part(block.choice, {"text": text} | marks)

    def pieces_are_alike(self, block: Block) -> bool:
        is_signed = self._candidates[block.choice].signature
        return not (self._is_unsent or is_signed or block in self._gathered)

    def note(self, block: Block, native: Json) -> bytes:
        if SIGNATURE not in native:
            return self.other(block, native)
        if isinstance(block, Call) and not block.is_written:
            block.signature = native[SIGNATURE]
            return b""
        return self._sign_next_part(block.choice, native[SIGNATURE])

    def other(self, block: Block | None, native: Json) -> bytes:
        """A block's native is the fields of its candidate's entry."""
        if block is None:
            return self._frame(native)
        candidate, content = self._candidates[block.choice], mapping(native.get("content"))
        if "parts" in content:
            return self._part(block.choice, content["parts"][0])
        candidate.shell = candidate.shell | {"content": candidate.shell["content"] | content}
        return self._event(block.choice, native | candidate.entry(EMPTY_PART))

    def close(self, block: Block, native: Json | None = None) -> bytes:
        if isinstance(block, Call):
            block.native, block.has_ended = native, True
            return self._whole_calls(block.choice)
        if (text := self._gathered.pop(block, None)) is not None:
            return self._part(block.choice, mapping(block.native) | {"text": text.decode()})
        return b""

    def end(self, end: End) -> bytes:
        out = []
        for choice, candidate in self._candidates.items() if self.has_started else ():
            out += [*map(self._call, candidate.calls), self._sign_next_part(choice, "")]
        events = end.native if end.native is not None else [self._last_event(end)]
        if events and self._is_unsent:
            events = [carried_over(self._envelope, events[0]), *events[1:]]
        return b"".join((*out, *map(self._frame, events)))

    def kept(self) -> Iterator[Any]:
        yield from (candidate.signature for candidate in self._candidates.values())
        yield from self._gathered.values()

    def _last_event(self, end: End) -> Json:
        entries = []
        for choice, reason in end.reasons.items():
            candidate, finish = self._candidates[choice], _FINISH_REASONS[reason]
            if candidate.has_lost_a_call and finish == "STOP":
                finish = _FINISH_REASONS["malformed"]
            entries.append(candidate.entry(EMPTY_PART) | {"finishReason": finish})
        event: Json = {"candidates": entries} | self._envelope
        if usage := end.usage:
            event["usageMetadata"] = usage.raw if self._is_upstreams else _usage(usage)
            if usage.cache_write_tokens:
                self.drop("dropped-usage", "cache writes")
        return event

    def _whole_calls(self, choice: int) -> bytes:
        calls, out = self._candidates[choice].calls, []
        while calls and _is_ready(calls[0], is_last=len(calls) == 1):
            out.append(self._call(calls.popleft()))
        return b"".join(out)

    def _call(self, call: Call) -> bytes:
        call.is_written = True
        part = mapping(call.native)
        fields = mapping(part.get("functionCall"))
        if (args := call.input(self.limit)) is not None:
            fields = {key: value for key, value in fields.items() if key != "willContinue"}
        elif fields.get("willContinue"):  # a token limit has cut it, and its text is left open
            args = whole(call.arguments.text() + "}", self.limit)
        for note in call.signatures:
            call.signature = call.signature or note.signature
        if type(args) is not dict:
            self._candidates[call.choice].has_lost_a_call = True
            if call.signature:
                self.drop("dropped-signature")
            return self.drop("dropped-call", "its arguments are cut or invalid")
        fields = fields | ({"id": call.id} if call.id else {}) | {"name": call.name}
        if args or not part:
            fields["args"] = args
        before = self._sign_next_part(call.choice, call.signature) if call.signature else b""
        return before + self._part(call.choice, part | {"functionCall": fields})

    def _sign_next_part(self, choice: int, signature: str) -> bytes:
        """A signature that is still waiting gets an empty part of its own."""
        candidate = self._candidates[choice]
        before = self._part(choice, EMPTY_PART) if candidate.signature else b""
        candidate.signature = signature
        return before

    def _part(self, choice: int, part: Json) -> bytes:
        candidate = self._candidates[choice]
        if candidate.signature:
            part, candidate.signature = part | {SIGNATURE: candidate.signature}, ""
        return self._event(choice, candidate.entry(part))

    def _event(self, choice: int, entry: Json) -> bytes:
        self._is_unsent, entries = False, dump(entry)
        if choice:
            # Clients go by position and not by index: the SDKs' `text` is the first entry's.
            earlier = filter(None, map(self._candidates.get, range(min(choice, _MOST_CANDIDATES))))
            entries = b",".join((*(dump(each.entry(EMPTY_PART)) for each in earlier), entries))
        return _HEAD + on_one_line(entries) + self._tail

    def _frame(self, event: Json) -> bytes:
        """With Gemini's own line ends."""
        frame = self.encode(event)
        return frame and frame.removesuffix(b"\n\n") + b"\r\n\r\n"


def _is_ready(call: Call, *, is_last: bool) -> bool:
    if call.native is not None:
        return call.has_ended
    # The last, if it has no text, may yet turn out to be where the token limit fell.
    return call.is_over() and not (is_last and call.arguments.blank)


def _usage(usage: Usage) -> Json:
    input, output = usage.input_tokens, usage.output_tokens
    thoughts = within(usage.reasoning_tokens, output)
    return reported_only(
        promptTokenCount=input,
        cachedContentTokenCount=usage.cache_read_tokens,
        candidatesTokenCount=output and output - (thoughts or 0),
        thoughtsTokenCount=thoughts,
        totalTokenCount=(input or 0) + (output or 0),
    )
