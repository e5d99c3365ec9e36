"""`ThinkTags`: reasoning that a server has left in the text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from dialects._deltas import Delta, ProseType, Reasoning, Text, ToolCallStart
from dialects.edit._editor import Editor


@dataclass(slots=True)
class _Choice:
    stage: Literal["start", "thinking", "answer"] = "start"
    blanks: bytearray = field(default_factory=bytearray)
    """White space at the start, which is dropped if the tag follows."""
    partial: str = ""
    """What may be the start of a tag."""

    def take(self) -> str:
        held = self.blanks.decode() + self.partial
        self.blanks, self.partial = bytearray(), ""
        return held


class ThinkTags(Editor):
    """Turns `<think>…</think>` at the start of the answer into reasoning.

    A later mention stays text. `opened` says that the prompt's template has opened the tag.
    """

    def __init__(self, *, tag: str = "think", opened: bool = False) -> None:
        if not isinstance(tag, str) or not tag or "<" in tag or ">" in tag:
            raise ValueError(f"tag must be a name without brackets, such as 'think', not {tag!r}")
        self._opening, self._closing = f"<{tag}>", f"</{tag}>"
        self._opened = opened
        self._choices: dict[int, _Choice] = {}

    def feed(self, delta: Delta) -> Iterable[Delta]:
        choice = delta.choice
        state = self._choices.get(choice) or self._choices.setdefault(choice, _Choice())
        if state.stage == "answer":
            return (delta,)
        if isinstance(delta, Text):
            read = self._start if state.stage == "start" else self._think
            return read(state, delta.text, choice)
        if isinstance(delta, ToolCallStart):
            return (*self._let_go(state, choice), delta)
        return (delta,)

    def close(self) -> Iterable[Delta]:
        for choice, state in self._choices.items():
            yield from self._let_go(state, choice)

    def _continuing(self, kind: ProseType, choice: int) -> Callable[[str], str] | None:
        state = self._choices.get(choice)
        return str if kind is not Text or (state and state.stage == "answer") else None

    def _start(self, state: _Choice, text: str, choice: int) -> list[Delta]:
        text = state.partial + text
        state.partial = text.lstrip()
        state.blanks += text[: len(text) - len(state.partial)].encode()
        if state.partial.startswith(self._opening):
            state.stage = "thinking"
            return self._think(state, state.take().lstrip().removeprefix(self._opening), choice)
        if self._opening.startswith(state.partial):
            return []
        if self._opened:
            state.stage = "thinking"
            return self._think(state, state.take(), choice)
        return self._let_go(state, choice)

    def _think(self, state: _Choice, text: str, choice: int) -> list[Delta]:
        thought, closing, answer = (state.partial + text).partition(self._closing)
        state.partial = ""
        if closing:
            state.stage = "answer"
        elif (last := thought.rfind("<")) >= 0 and self._closing.startswith(thought[last:]):
            thought, state.partial = thought[:last], thought[last:]
        pieces = (Reasoning(thought, choice=choice), Text(answer, choice=choice))
        return [piece for piece in pieces if piece.text]

    def _let_go(self, state: _Choice, choice: int) -> list[Delta]:
        """What is held has turned out to be no tag."""
        if not (held := state.take()):
            return []
        is_thought = self._opened or state.stage == "thinking"
        state.stage = "thinking" if is_thought else "answer"
        return [(Reasoning if is_thought else Text)(held, choice=choice)]
