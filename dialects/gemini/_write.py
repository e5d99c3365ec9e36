"""Neutral deltas, as Gemini's events."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dialects._base.blocks import Block, Call, Choice
from dialects._base.counts import reported_only, within
from dialects._base.target import Target, made_up_id
from dialects._deltas import Reasoning
from dialects._json.values import Json, dump
from dialects._result import Usage
from dialects.gemini._wire import on_one_line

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
_EMPTY = b'{"text":""}'


@dataclass(slots=True)
class _Candidate:
    calls: deque[Call] = field(default_factory=deque)
    """Those not yet written. A call goes out whole, and in its order."""
    has_lost_a_call: bool = False
    signature: str = ""
    """Waits for the next part, as Gemini's own do: clients discard parts that have no text."""


class GeminiTarget(Target):
    takes_reasons = _FINISH_REASONS
    takes_choices = takes_signed_calls = pieces_are_alike = True

    _candidates: list[_Candidate]

    def opening(self, id: str, model: str, created: int) -> bytes:
        self._envelope = {"modelVersion": model, "responseId": id or made_up_id("")}
        self._tail = dump(self._envelope)[1:]
        self._candidates = []
        return b""

    def open_choice(self, index: int) -> bytes:
        self._candidates.append(_Candidate())
        return b""

    def open_block(self, block: Block) -> bytes:
        if isinstance(block, Call):
            self._candidates[block.choice].calls.append(block)
            return b""
        return self._sign_next_part(block.choice, block.signature)

    def piece(self, block: Block, text: str) -> bytes:
        if isinstance(block, Call):
            return self._whole_calls(block.choice)
        thought = b',"thought":true' if block.kind is Reasoning else b""
        return self._part(block.choice, b'{"text":%b%b}' % (dump(text), thought))

    def close_block(self, block: Block) -> bytes:
        return self._whole_calls(block.choice)

    def ending(self, choices: list[Choice], usage: Usage | None) -> bytes:
        out, entries = [], []
        for choice, candidate in zip(choices, self._candidates, strict=True):
            out += [*map(self._call, candidate.calls), self._sign_next_part(choice.index, "")]
            finish = _FINISH_REASONS[choice.reason]
            if candidate.has_lost_a_call and finish == "STOP":
                finish = _FINISH_REASONS["malformed"]
            # The SDK's chats forget a turn in which any event has no parts.
            content = {"role": "model", "parts": [{"text": ""}]}
            entries.append({"content": content, "finishReason": finish, "index": choice.index})
        if usage and usage.cache_write_tokens:
            self.drop("dropped-usage", "cache writes")
        counts = {"usageMetadata": _usage(usage)} if usage else {}
        return b"".join(out) + _frame(dump({"candidates": entries, **counts, **self._envelope}))

    def kept(self) -> Iterator[Any]:
        return (candidate.signature for candidate in self._candidates)

    def _whole_calls(self, choice: int) -> bytes:
        calls, out = self._candidates[choice].calls, []
        # The last, if it has no text, may yet turn out to be where the token limit fell.
        while calls and calls[0].is_over() and not (len(calls) == 1 and calls[0].arguments.blank):
            out.append(self._call(calls.popleft()))
        return b"".join(out)

    def _call(self, call: Call) -> bytes:
        call.written = True
        if (args := call.input()) is None:
            self._candidates[call.choice].has_lost_a_call = True
            if call.signature:
                self.drop("dropped-signature")
            return self.drop("dropped-call", "its arguments are cut or invalid")
        before = self._sign_next_part(call.choice, call.signature) if call.signature else b""
        part = {"functionCall": {"id": call.id, "name": call.name, "args": args}}
        return before + self._part(call.choice, dump(part))

    def _sign_next_part(self, choice: int, signature: str) -> bytes:
        """A signature that is still waiting gets an empty part of its own."""
        candidate = self._candidates[choice]
        before = self._part(choice, _EMPTY) if candidate.signature else b""
        candidate.signature = signature
        return before

    def _part(self, choice: int, part: bytes) -> bytes:
        candidate = self._candidates[choice]
        if candidate.signature:
            part = b'%b,"thoughtSignature":%b}' % (part[:-1], dump(candidate.signature))
            candidate.signature = ""
        entries = _entry(choice, part)
        if choice:
            # Clients go by position and not by index: the SDKs' `text` is the first entry's.
            earlier = (_entry(index, _EMPTY) for index in range(min(choice, _MOST_CANDIDATES)))
            entries = b",".join((*earlier, entries))
        return _frame(b'{"candidates":[%b],%b' % (entries, self._tail))


def _entry(index: int, part: bytes) -> bytes:
    return b'{"content":{"role":"model","parts":[%b]},"index":%d}' % (part, index)


def _frame(payload: bytes) -> bytes:
    return on_one_line(b"data: %b\r\n\r\n" % payload)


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
