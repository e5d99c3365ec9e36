"""Run a relay's editors in order. Whatever one raises is caught here, and halts them all."""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from functools import reduce
from itertools import chain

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

_PROSE = (Text, Reasoning, Refusal)


class Chain:
    halt: Exception | None = None
    """What an editor has raised, or the `Stop` of `Relay.stop`. From then on nothing comes out."""

    def __init__(self, editors: list[Editor]) -> None:
        for editor in editors:
            if not isinstance(editor, Editor):
                raise TypeError(f"edit= takes instances of Editor, not {editor!r:.80}")
        if len({id(editor) for editor in editors if not editor._is_taken}) < len(editors):
            raise ValueError("an editor serves one stream: make new ones for each relay")
        for editor in editors:
            vars(editor)["_is_taken"] = True  # even in a frozen dataclass
        self._first, *self._others = editors
        self._for_asides = [e for e in editors if type(e).edit_aside is not Editor.edit_aside]
        self.edits_asides = bool(self._for_asides)
        self.may_change_text = any(editor._may_change_text for editor in editors)
        self._choices: Container[int] = (0,)
        self._started: set[tuple[int, int]] = set()  # calls, by choice and index

    def feed(self, deltas: Iterable[Delta], choices: Container[int]) -> list[Delta]:
        """`choices` are those that editors may speak in."""
        self._choices = choices
        edited: list[Delta] = []
        try:
            for delta in deltas if self.halt is None else ():
                answers = self._first.feed(delta)
                for answer in _through(self._others, answers) if self._others else answers:
                    edited.append(self._checked(answer))
        except Exception as error:
            self.halt = error
        return edited

    def continuing(self, kind: ProseType, choice: int) -> Callable[[str], str] | None:
        """For the fast path: all the editors as one function of text, if each has one.

        That halves a token's cost. The caller must catch what it raises.
        """
        steps = [_continuing(editor, kind, choice) for editor in (self._first, *self._others)]
        edits = [step for step in steps if step and step is not str]
        if None in steps:
            return None
        if len(edits) < 2:
            return edits[0] if edits else str
        return lambda text: reduce(lambda text, edit: text and edit(text), edits, text)

    def close(self) -> list[Delta]:
        edited: list[Delta] = []
        editors = [self._first, *self._others]
        try:
            for stage, editor in enumerate(editors if self.halt is None else (), 1):
                for answer in _through(editors[stage:], editor.close()):
                    edited.append(self._checked(answer))
        except Exception as error:
            self.halt = error
        return edited

    def edit_aside(self, text: str) -> str:
        try:
            for editor in self._for_asides:
                text = editor.edit_aside(text)
            return without_halves(text)
        except Exception as error:
            self.halt = self.halt or error
            return ""

    def _checked(self, delta: Delta) -> Delta:
        """A mistake must show as the editor's, and not later as a bug of ours."""
        is_prose = type(delta) is Text or type(delta) is Reasoning
        if is_prose and delta.choice == 0 and str.isascii(delta.text):  # type: ignore[attr-defined]
            return delta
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
        deltas = chain.from_iterable(map(editor.feed, deltas))
    return deltas


def _continuing(editor: Editor, kind: ProseType, choice: int) -> Callable[[str], str] | None:
    """Whoever has replaced `feed` must get every delta."""
    owner = next(each for each in (editor, *type(editor).__mro__) if "feed" in vars(each))
    return editor._continuing(kind, choice) if "_continuing" in vars(owner) else None
