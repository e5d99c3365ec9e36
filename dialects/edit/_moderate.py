"""`Moderate`: let text go only once a function has checked it."""

from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from dialects._deltas import Delta, Prose, ProseType, Reasoning, Text
from dialects.edit._editor import Editor, Stop
from dialects.edit._wait import awaited


@dataclass(slots=True)
class _Choice:
    kind: ProseType = Text
    """Of the text that is held."""
    held: list[str] = field(default_factory=list)
    held_size: int = 0
    answer: str = ""
    reasoning: str = ""


class Moderate(Editor):
    """Holds the answer until `every` new characters, or its end, have come.

    `check` is given all the text so far, and may be async. It returns `None` to let the held text
    go, or a text with which to stop. Reasoning is checked in the same way, as a text of its own.
    """

    def __init__(
        self, check: Callable[[str], str | Awaitable[str | None] | None], *, every: int = 200
    ) -> None:
        if not callable(check):
            raise TypeError(f"check must be a function, not {type(check).__name__}")
        if type(every) is not int or every < 1:
            raise ValueError(f"every must be a number of characters, at least 1, not {every!r}")
        self._check, self._every = check, every
        self._choices: dict[int, _Choice] = {}

    def feed(self, delta: Delta) -> Iterator[Delta]:
        choice = delta.choice
        state = self._choices.get(choice) or self._choices.setdefault(choice, _Choice())
        if type(delta) is not state.kind:  # so that a call does not overtake the text before it
            yield from self._release(state, choice)
        if not isinstance(delta, Prose):
            yield delta
        elif delta.text:
            state.kind = type(delta)
            state.held.append(delta.text)
            state.held_size += len(delta.text)
            if state.held_size >= self._every:
                yield from self._release(state, choice)

    def close(self) -> Iterator[Delta]:
        for choice, state in self._choices.items():
            yield from self._release(state, choice)

    def _release(self, state: _Choice, choice: int) -> Iterator[Delta]:
        if not state.held:
            return
        new, state.held, state.held_size = "".join(state.held), [], 0
        if issubclass(state.kind, Reasoning):
            so_far = state.reasoning = state.reasoning + new
        else:
            so_far = state.answer = state.answer + new
        verdict = yield from awaited(self._check(so_far))
        if isinstance(verdict, str):
            raise Stop(verdict)
        if verdict is not None:
            raise TypeError(f"check must return None or a text, not {type(verdict).__name__}")
        yield state.kind(new, choice=choice)
