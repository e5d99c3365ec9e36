"""Neutral deltas, as chat chunks."""

from dialects._base.json import Json, dump
from dialects._base.wire import DONE
from dialects._base.writer import Call, Prose, Untranslatable, Writer, made_up_id, reported_only
from dialects._deltas import Reasoning, Refusal, Text
from dialects._result import Usage
from dialects.chat._wire import CHUNK

_KEYS = {Text: b"content", Reasoning: b"reasoning_content", Refusal: b"refusal"}
_REASONS = ("stop", "length", "tool_calls", "content_filter")


class ChatWriter(Writer):
    takes_choices = takes_custom_calls = takes_refusals = True

    def open(self) -> None:
        self._envelope = {
            "id": self.id or made_up_id("chatcmpl-"),
            "object": CHUNK,
            "created": self.created,
            "model": self.model,
        }
        self._head = b"data: %b," % dump(self._envelope)[:-1]

    def open_choice(self, choice: int) -> None:
        self._delta(choice, b'{"role":"assistant"}')

    def prose(self, kind: Prose, choice: int, text: str) -> None:
        self._delta(choice, b'{"%b":%b}' % (_KEYS[kind], dump(text)))

    def start_call(self, call: Call) -> None:
        kind, key = ("custom", "input") if call.custom else ("function", "arguments")
        entry = {
            "index": call.index,
            "id": call.id,
            "type": kind,
            kind: {"name": call.name, key: ""},
        }
        self._delta(call.choice, dump({"tool_calls": [entry]}))

    def arguments(self, call: Call, text: str) -> None:
        body = b'"custom":{"input":%b}' if call.custom else b'"function":{"arguments":%b}'
        self._delta(
            call.choice, b'{"tool_calls":[{"index":%d,%b}]}' % (call.index, body % dump(text))
        )

    def close(self, reasons: dict[int, str], usage: Usage | None) -> None:
        for choice, reason in reasons.items():
            if reason == "malformed":
                raise Untranslatable("the model's output was malformed")
            for call in self.calls_of(choice):
                if call.needs_braces():
                    self.arguments(call, "{}")
            if reason not in _REASONS:
                self.drop("dropped-finish-reason", reason)
                reason = "tool_calls" if self.calls_of(choice) else "stop"
            self._delta(choice, b"{}", dump(reason))
        if usage:
            self.out.append(b'%b"choices":[],"usage":%b}\n\n' % (self._head, dump(_usage(usage))))
        self.out.append(DONE)

    def _delta(self, choice: int, delta: bytes, reason: bytes = b"null") -> None:
        self.out.append(
            b'%b"choices":[{"index":%d,"delta":%b,"finish_reason":%b}]}\n\n'
            % (self._head, choice, delta, reason)
        )


def _usage(usage: Usage) -> Json:
    input, output = usage.input_tokens or 0, usage.output_tokens or 0
    read = reported_only(
        cached_tokens=usage.cache_read_tokens, cache_write_tokens=usage.cache_write_tokens
    )
    written = reported_only(reasoning_tokens=usage.reasoning_tokens)
    return reported_only(
        prompt_tokens=input,
        completion_tokens=output,
        total_tokens=input + output,
        prompt_tokens_details=read or None,
        completion_tokens_details=written or None,
    )
