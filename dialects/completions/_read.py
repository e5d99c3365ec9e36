"""Completion chunks, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.reader import Reader
from dialects._deltas import ChoiceStart, Delta, Dropped, Finish, Retracted, Start, Text
from dialects._json.values import Json, count, mapping, string
from dialects._openai.chunks import neutral_reason
from dialects.completions._state import CompletionsState

_MOST_RESERVED = 128  # OpenAI's limit on `n`


class CompletionsReader(Reader[CompletionsState]):
    def __init__(self, state: CompletionsState) -> None:
        super().__init__(state)
        self._started: set[int] = set()

    def read(self, event: Json) -> Iterator[Delta]:
        if event["choices"] and not self._started:
            created = count(event.get("created")) or 0
            yield Start(string(event.get("id")), string(event.get("model")), created)
        for entry in event["choices"]:
            label = entry["index"]
            if label not in self._started:
                yield from self._start_choices(label)
            if entry["text"]:
                yield Text(entry["text"], choice=label)
            if any(mapping(entry.get("logprobs")).values()) or entry.get("prompt_logprobs"):
                yield Dropped("dropped-logprobs")
            if entry.get("stop_reason") and type(entry["stop_reason"]) is str:  # vLLM's
                yield Dropped("dropped-stop-sequence")
            if reason := neutral_reason(entry.get("finish_reason")):
                yield Finish(reason, choice=label)

    def end(self) -> Iterator[Delta]:
        if self.state.finished and not self._started <= self.state.choices.keys():
            yield Retracted("a choice never came, though a later one did")

    def _start_choices(self, label: int) -> Iterator[Delta]:
        """An index says which prompt is answered, so lower ones keep their places."""
        lower = range(label) if label < _MOST_RESERVED else ()
        for index in (*lower, label):
            if index not in self._started:
                self._started.add(index)
                yield ChoiceStart(choice=index)
