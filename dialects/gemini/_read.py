"""Gemini's events, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.json import Json, at, cleaned, string
from dialects._deltas import (
    ChoiceStart,
    Delta,
    Dropped,
    Finish,
    Reader,
    Reasoning,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects.gemini._partial_args import PartialCall, arguments_of
from dialects.gemini._wire import is_blocked, neutral_reason

_DROPPED = {
    "thoughtSignature": "dropped-signature",
    "inlineData": "dropped-media",
    "fileData": "dropped-media",
    "citationMetadata": "dropped-citation",
    "groundingMetadata": "dropped-citation",
    "logprobsResult": "dropped-logprobs",
}
_CARRIED = ("text", "thought", "functionCall")


class GeminiReader(Reader):
    def __init__(self) -> None:
        self._started = False
        self._counts: dict[int, int] = {}  # of each candidate's calls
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
        if (call := part.get("functionCall")) is None:
            return
        if choice in self._open and not self._open[choice].is_continued_by(call):
            yield from self._end_call(choice)
        if choice not in self._open:
            self._open[choice] = PartialCall()
            id, name = string(call.get("id")), string(call.get("name"))
            yield ToolCallStart(self._counts[choice], id or None, name, choice=choice)
        self._open[choice].add(part)
        # Values may come in any order, so the JSON text is known only at the call's end.
        if not self._open[choice].is_open:
            yield from self._end_call(choice)

    def _end_call(self, choice: int) -> Iterator[Delta]:
        call, index = self._open.pop(choice).part()["functionCall"], self._counts[choice]
        self._counts[choice] += 1
        yield ToolCallArguments(index, arguments_of(cleaned(call)), choice=choice)
        yield ToolCallEnd(index, choice=choice)
