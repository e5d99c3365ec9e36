"""Run a relay's editors in order. Whatever one raises is caught here, and halts them all."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from types import GeneratorType
from typing import Any

from dialects._deltas import (
    Delta,
    ProseType,
    Reasoning,
    Refusal,
    Text,
    ToolCallArguments,
    ToolCallStart,
)
from dialects._json.values import without_halves
from dialects.edit._editor import Editor
from dialects.edit._wait import NEEDS_AIO, Wait, deltas_in

_PROSE = (Text, Reasoning, Refusal)
_NOT_ASYNC = (tuple, list, GeneratorType)


class Chain:
    _rest: Iterator[Delta]  # the deltas behind `wait`

    def __init__(self, editors: list[Editor]) -> None:
        for editor in editors:
            if not isinstance(editor, Editor):
                raise TypeError(f"edit= takes instances of Editor, not {editor!r:.80}")
        if len({id(editor) for editor in editors if not editor._is_taken}) < len(editors):
            raise ValueError("an editor serves one stream: make new ones for each relay")
        for editor in editors:
            vars(editor)["_is_taken"] = True  # even in a frozen dataclass
        self.halt: Exception | None = None
        """What an editor has raised, or the `Stop` of `Relay.stop`. Then nothing more comes out."""
        self.can_wait = False
        """`aio.relay` runs it."""
        self.wait: Wait | None = None
        """What an editor is waiting for. Give the chain nothing until `resume` has cleared it."""
        self._editors = editors
        self._first, *self._others = editors
        self._for_asides = [e for e in editors if type(e).edit_aside is not Editor.edit_aside]
        self.edits_asides = bool(self._for_asides)
        self.may_change_text = any(editor._may_change_text for editor in editors)
        self._choices: Container[int] = (0,)
        self._started: set[tuple[int, int]] = set()  # calls, by choice and index

    def feed(self, deltas: Sequence[Delta], choices: Container[int]) -> list[Delta]:
        """`choices` are those that editors may speak in."""
        self._choices = choices
        if len(deltas) != 1 or self.halt:
            return self._take(_through(self._editors, deltas))
        try:  # with no generator around the first editor, a token takes a tenth less time
            answers: Any = self._first.feed(deltas[0])
        except Exception as error:
            self.halt = error
            return []
        answers = answers if type(answers) in _NOT_ASYNC else deltas_in(answers)
        return self._take(_through(self._others, answers) if self._others else answers)

    def resume(self) -> list[Delta]:
        """The wait is over. Go on with the `feed` or `close` that it interrupted."""
        self.wait = None
        return self._take(self._rest)

    def stop_waiting(self) -> None:
        if self.wait:
            self.wait.discard()
        self.wait, self.can_wait = None, False

    def continuing(self, kind: ProseType, choice: int) -> Callable[[str], str] | None:
        """For the fast path: all the editors as one function of text, if each has one.

        That halves a token's cost. The caller must catch what it raises.
        """
        steps = [_continuing(editor, kind, choice) for editor in self._editors]
        edits = [step for step in steps if step and step is not str]
        if None in steps:
            return None
        if len(edits) < 2:
            return edits[0] if edits else str
        return lambda text: reduce(lambda text, edit: text and edit(text), edits, text)

    def close(self) -> list[Delta]:
        return self._take(
            delta
            for stage, editor in enumerate(self._editors, 1)
            for delta in _through(self._editors[stage:], deltas_in(editor.close()))
        )

    def edit_aside(self, text: str) -> str:
        try:
            for editor in self._for_asides:
                text = editor.edit_aside(text)
            return without_halves(text)
        except Exception as error:
            self.halt = self.halt or error
            return ""

    def _take(self, deltas: Iterable[Delta]) -> list[Delta]:
        """Run the editors, up to the end of their deltas, a wait or an exception."""
        edited: list[Delta] = []
        try:
            for delta in (rest := iter(deltas if self.halt is None else ())):
                is_prose = type(delta) is Text or type(delta) is Reasoning
                if is_prose and delta.choice == 0 and str.isascii(delta.text):  # type: ignore[attr-defined]
                    edited.append(delta)
                elif type(delta) is not Wait:
                    edited.append(self._checked(delta))
                elif self.can_wait:
                    self.wait, self._rest = delta, rest
                    break
                else:
                    delta.discard()
                    raise TypeError(NEEDS_AIO)
        except Exception as error:
            self.halt = error
        return edited

    def _checked(self, delta: Delta) -> Delta:
        """A mistake must show as the editor's, and not later as a bug of ours."""
        if not isinstance(delta, Delta):
            raise TypeError(f"an editor must give deltas, not {type(delta).__name__}")
        if (choice := delta.choice) not in self._choices:
            raise ValueError(f"an editor gave a delta for choice {choice!r}, which has not started")
        if isinstance(delta, _PROSE) and type(text := delta.text) is str:
            kind = next(kind for kind in _PROSE if isinstance(delta, kind))
            return kind(without_halves(text), choice=choice)
        match delta:
            case ToolCallStart(int(index), str() | None as id, str(name)) if name:
                self._started.add((choice, index))
                id = id and without_halves(id)
                return replace(delta, id=id, name=without_halves(name))
            case ToolCallArguments(int(index), str(text)):
                if (choice, index) not in self._started:
                    raise ValueError(f"an editor gave arguments for call {index} before its start")
                return ToolCallArguments(index, without_halves(text), choice=choice)
        raise TypeError(f"an editor gave a {type(delta).__name__} whose fields are not usable")


def _through(editors: list[Editor], deltas: Iterable[Delta]) -> Iterable[Delta]:
    """Lazily, so that what an editor yields before it raises `Stop` still goes out."""
    for editor in editors:
        deltas = _fed(editor, deltas)
    return deltas


def _fed(editor: Editor, deltas: Iterable[Delta]) -> Iterator[Delta]:
    for delta in deltas:
        if type(delta) is Wait:  # an earlier editor's
            yield delta
        else:
            answers: Any = editor.feed(delta)
            yield from answers if type(answers) in _NOT_ASYNC else deltas_in(answers)


def _continuing(editor: Editor, kind: ProseType, choice: int) -> Callable[[str], str] | None:
    """Whoever has replaced `feed` must get every delta."""
    owner = next(each for each in (editor, *type(editor).__mro__) if "feed" in vars(each))
    return editor._continuing(kind, choice) if "_continuing" in vars(owner) else None
