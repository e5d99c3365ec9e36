"""Redact one choice's prose, and keep its deltas in their order."""

from collections import deque
from collections.abc import Callable

from dialects._deltas import Delta, Prose, ProseType, Reasoning, Refusal, Text
from dialects.edit._substitution import Remainder, Substitution


def kind_of(delta: Delta) -> ProseType | None:
    """An earlier editor may have made a subclass."""
    for kind in (Text, Reasoning, Refusal):
        if isinstance(delta, kind):
            return kind
    return None


class ProseInOrder:
    """Each kind of prose is one text, whatever comes between its pieces.

    What follows held text waits behind it. Held reasoning is flushed instead.
    """

    def __init__(self, choice: int) -> None:
        self.texts: dict[ProseType, Substitution] = {}  # other kinds pass unchanged
        self._choice = choice
        self._kind: ProseType | None = None  # of the last delta
        self._waiting: deque[Delta | tuple[ProseType, Remainder]] = deque()

    def continuing(self, kind: ProseType) -> Callable[[str], str] | None:
        """What gives the text to send for more of this kind, if nothing else need be done."""
        if kind is not self._kind or self._waiting:
            return None
        return self.texts[kind].feed if kind in self.texts else str

    def feed(self, delta: Delta) -> list[Delta]:
        self.turn_to(kind := kind_of(delta))
        if isinstance(delta, Prose) and kind and kind in self.texts:
            self._add(kind, self.texts[kind].feed(delta.text))
        else:
            self._waiting.append(delta)
        return self.ready()

    def turn_to(self, kind: ProseType | None) -> None:
        last, self._kind = self._kind, kind
        if last and last is not kind and (text := self.texts.get(last)):
            if last is Reasoning:
                self._add(last, text.flush())
            elif remainder := text.pause():
                self._waiting.append((last, remainder))

    def close(self) -> list[Delta]:
        self.turn_to(None)
        for kind, text in self.texts.items():
            self._add(kind, text.close())
        return self.ready()

    def ready(self) -> list[Delta]:
        waiting, deltas = self._waiting, []
        while waiting:
            if isinstance(head := waiting[0], Delta):
                deltas.append(head)
            else:
                kind, remainder = head
                if remainder.text:
                    deltas.append(kind(remainder.text, choice=self._choice))
                    remainder.text = ""
                if not remainder.is_complete:
                    break
            waiting.popleft()
        return deltas

    def _add(self, kind: ProseType, text: str) -> None:
        if text:
            self._waiting.append(kind(text, choice=self._choice))
