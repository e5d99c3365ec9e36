"""Gemini's events, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.reader import Reader
from dialects._base.state import State
from dialects._deltas import (
    ChoiceStart,
    Delta,
    Dropped,
    Finish,
    Reasoning,
    Signed,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._json.values import Json, at, string
from dialects.gemini._partial_args import PartialCall, arguments_of
from dialects.gemini._wire import is_blocked, neutral_reason

_DROPPED = {
    "inlineData": "dropped-media",
    "fileData": "dropped-media",
    "citationMetadata": "dropped-citation",
    "groundingMetadata": "dropped-citation",
    "urlContextMetadata": "dropped-citation",
    "logprobsResult": "dropped-logprobs",
}
_CARRIED = ("text", "thought", "thoughtSignature", "functionCall")


class GeminiReader(Reader[State]):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._started = False
        self._counts: dict[int, int] = {}  # of each candidate's calls
        # The state may be several events ahead, so a call in pieces is added up here too.
        self._open: dict[int, PartialCall] = {}

    def read(self, event: Json) -> Iterator[Delta]:
        if not self._started:
            self._started = True
            yield Start(string(event.get("responseId")), string(event.get("modelVersion")))
        if is_blocked(event):
            yield Finish("content_filter")
        for candidate in event.get("candidates") or ():
            choice = candidate.get("index", 0)
            if choice not in self._counts:
                self._counts[choice] = 0
                yield ChoiceStart(choice=choice)
            for part in at(candidate, "content", "parts") or ():
                yield from self._part(choice, part)
            for key in candidate:
                if key in _DROPPED and candidate[key]:
                    yield Dropped(_DROPPED[key], key)
            if reason := neutral_reason(candidate):
                yield Finish(reason, choice=choice)

    def end(self) -> Iterator[Delta]:
        for choice in list(self._open):
            yield from self._end_call(choice)

    def _part(self, choice: int, part: Json) -> Iterator[Delta]:
        if text := part.get("text"):
            yield (Reasoning if part.get("thought") else Text)(text, choice=choice)
        for key in part:
            if key not in _CARRIED and part[key]:
                yield Dropped(_DROPPED.get(key, "dropped-item"), f"{key!a:.40}")
        if part.get("functionCall") is not None:
            yield from self._call(choice, part)
        elif signature := string(part.get("thoughtSignature")):
            yield Signed(signature, choice=choice)

    def _call(self, choice: int, part: Json) -> Iterator[Delta]:
        call, signature = part["functionCall"], string(part.get("thoughtSignature"))
        if choice in self._open and not self._open[choice].is_continued_by(call):
            yield from self._end_call(choice)
        if choice in self._open:
            self._open[choice].add(part)
            if signature:
                yield Signed(signature, self._counts[choice], choice=choice)
        elif not call.get("name"):
            return  # the stream fails for it, and clients would trip before they heard why
        else:
            self._open[choice] = PartialCall(part)
            index, id = self._counts[choice], string(call.get("id"))
            if signature:
                yield Signed(signature, index, choice=choice)
            yield ToolCallStart(index, id or None, string(call.get("name")), choice=choice)
        # Values may come in any order, so the JSON text is known only at the call's end.
        if not call.get("willContinue"):
            yield from self._end_call(choice)

    def _end_call(self, choice: int) -> Iterator[Delta]:
        call, index = self._open.pop(choice).part()["functionCall"], self._counts[choice]
        self._counts[choice] += 1
        yield ToolCallArguments(index, arguments_of(call), choice=choice)
        yield ToolCallEnd(index, choice=choice)
