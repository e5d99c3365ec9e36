"""Neutral deltas, as Gemini's events."""

from collections import Counter

from dialects._base.json import Json, dump
from dialects._base.writer import Call, Prose, Writer, made_up_id, reported_only, within
from dialects._deltas import Reasoning
from dialects._result import Usage
from dialects.gemini._wire import on_one_line

_FINISH_REASONS = {
    "stop": "STOP",
    "tool_calls": "STOP",
    "length": "MAX_TOKENS",
    "content_filter": "SAFETY",
    "malformed": "MALFORMED_FUNCTION_CALL",
    "other": "OTHER",
}


class GeminiWriter(Writer):
    takes_choices = True

    def open(self) -> None:
        self._envelope = {"modelVersion": self.model, "responseId": self.id or made_up_id("")}
        self._tail = dump(self._envelope)[1:]
        self._next_call: Counter[int] = Counter()
        self._lost_calls: set[int] = set()

    def prose(self, kind: Prose, choice: int, text: str) -> None:
        thought = b',"thought":true' if kind is Reasoning else b""
        self._part(choice, b'{"text":%b%b}' % (dump(text), thought))

    def start_call(self, call: Call) -> None:
        """A call is written whole."""

    def arguments(self, call: Call, text: str) -> None:
        self.end_call(call)

    def end_call(self, call: Call) -> None:
        self._write_calls(call.choice, regardless=False)

    def close(self, reasons: dict[int, str], usage: Usage | None) -> None:
        candidates = []
        for choice, reason in reasons.items():
            self._write_calls(choice, regardless=True)
            if choice in self._lost_calls and reason in ("stop", "tool_calls"):
                reason = "malformed"
            if reason not in _FINISH_REASONS:  # `CONTINUATION` would make the SDK ask again
                self.drop("dropped-finish-reason", reason)
            # The SDK's chats forget a turn in which any event has no parts.
            content = {"role": "model", "parts": [{"text": ""}]}
            finish = _FINISH_REASONS.get(reason, "OTHER")
            candidates.append({"content": content, "finishReason": finish, "index": choice})
        if usage and usage.cache_write_tokens:
            self.drop("dropped-usage", "")
        counts = {"usageMetadata": _usage(usage)} if usage else {}
        self._write(dump({"candidates": candidates, **counts, **self._envelope}))

    def _write_calls(self, choice: int, *, regardless: bool) -> None:
        """In their order, each as soon as it is whole."""
        calls = self.calls_of(choice)
        while self._next_call[choice] < len(calls):
            call = calls[self._next_call[choice]]
            # One with no text may yet turn out to be where the token limit fell.
            may_be_cut = call.arguments.blank and call is calls[-1]
            if not regardless and (may_be_cut or not call.is_over()):
                return
            self._next_call[choice] += 1
            call.written = True
            if (args := call.input()) is None:
                self.drop("dropped-call", "its arguments are cut or invalid")
                self._lost_calls.add(choice)
            else:
                part = {"functionCall": {"id": call.id, "name": call.name, "args": args}}
                self._part(choice, dump(part))

    def _part(self, choice: int, part: bytes) -> None:
        candidate = b'{"content":{"role":"model","parts":[%b]},"index":%d}' % (part, choice)
        self._write(b'{"candidates":[%b],%b' % (candidate, self._tail))

    def _write(self, payload: bytes) -> None:
        self.out.append(on_one_line(b"data: %b\r\n\r\n" % payload))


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
