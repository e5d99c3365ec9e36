"""Completion chunks, as steps."""

from collections.abc import Iterator
from typing import Any

from dialects._base.envelopes import Envelopes
from dialects._base.reader import Reader
from dialects._base.steps import Block, Close, Open, Piece, Retracted, Start, Step
from dialects._json.values import Json
from dialects._openai.reader import ChoiceFields, finishes_in, losses_and_finish, start_of
from dialects.completions._state import CompletionsState

_MOST_RESERVED = 128  # OpenAI's limit on `n`


class CompletionsReader(Reader[CompletionsState]):
    def __init__(self, state: CompletionsState, keeps_natives: bool) -> None:
        super().__init__(state, keeps_natives)
        self._envelopes = Envelopes("choices", "usage")
        self._choices: dict[int, tuple[ChoiceFields, Block]] = {}  # each with its text

    def read(self, event: Json) -> Iterator[Step]:
        if self.keeps_natives:
            finishes = finishes_in(event, {"text": ""})
            yield from self._envelopes.read(event, finishes, self.text_may_change)
        elif event["choices"] and not self._choices:
            yield start_of(event)
        for entry in event["choices"]:
            label = entry["index"]
            if label not in self._choices:
                yield from self._start_choices(label)
            fields, text = self._choices[label]
            if entry["text"]:
                yield Piece(text, entry["text"])
            if self.keeps_natives:
                yield from fields.read(entry)
            yield from losses_and_finish(entry, label)

    def last_pieces(self) -> Iterator[Step]:
        if self.state.finished and not self._choices.keys() <= self.state.choices.keys():
            yield Retracted("a choice never came, though a later one did")

    def ending(self) -> Iterator[Step]:
        for fields, text in self._choices.values():
            yield from (Close(text), Close(fields.answer))
        yield self._envelopes.end()

    def retrace(self) -> Iterator[Step]:
        envelope = self.state.envelope.last_chunk([])
        del envelope["choices"]
        yield Start(native=envelope)
        yield from (Open(Block("answer", label)) for label in self.state.choices)

    def kept(self) -> Iterator[Any]:
        yield self._envelopes.last_chunks

    def _start_choices(self, label: int) -> Iterator[Step]:
        """An index says which prompt is answered, so in a translation lower ones keep a place."""
        lower = range(label) if label < _MOST_RESERVED and not self.keeps_natives else ()
        for index in (*lower, label):
            if index not in self._choices:
                answer = Block("answer", index)
                text = answer.child("text")
                known = {"index": index, "logprobs": None, "finish_reason": None}
                self._choices[index] = ChoiceFields(answer, known), text
                yield from (Open(answer), Open(text))
