"""Run a relay's editors in order. Whatever one raises is caught here, and halts them all."""

from collections.abc import Iterable

from dialects._base.json import without_halves
from dialects._deltas import Delta, Reasoning, Refusal, Text, ToolCallArguments, ToolCallStart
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
        self._editors = editors
        self._for_asides = [e for e in editors if type(e).edit_aside is not Editor.edit_aside]
        self.edits_asides = bool(self._for_asides)
        self.choices = {0}
        """Those that upstream has started, which are the only ones that editors may speak in."""
        self._started: set[tuple[int, int]] = set()  # calls, by choice and index

    def feed(self, delta: Delta) -> list[Delta]:
        edited: list[Delta] = []
        if self.halt is None:
            try:
                self._pass_on(self._editors[0].feed(delta), 1, edited)
            except Exception as error:
                self.halt = error
        return edited

    def close(self) -> list[Delta]:
        edited: list[Delta] = []
        try:
            for stage, editor in enumerate(self._editors if self.halt is None else (), 1):
                self._pass_on(editor.close(), stage, edited)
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

    def _pass_on(self, deltas: Iterable[Delta], stage: int, edited: list[Delta]) -> None:
        """One at a time, so that what an editor yields before it raises `Stop` still goes out."""
        if stage < len(self._editors):
            for delta in deltas:
                self._pass_on(self._editors[stage].feed(delta), stage + 1, edited)
            return
        for delta in deltas:
            is_usual = type(delta) is Text or type(delta) is Reasoning
            if is_usual and type(delta.text) is str and delta.text.isascii() and not delta.choice:  # type: ignore[attr-defined]
                edited.append(delta)
            else:
                edited.append(self._checked(delta))

    def _checked(self, delta: Delta) -> Delta:
        """A mistake must show as the editor's, and not later as a bug of ours."""
        if not isinstance(delta, Delta):
            raise TypeError(f"an editor must give deltas, not {type(delta).__name__}")
        if (choice := delta.choice) not in self.choices:
            raise ValueError(f"an editor gave a delta for choice {choice!r}, which has not started")
        if isinstance(delta, _PROSE) and type(text := delta.text) is str:
            kind = next(kind for kind in _PROSE if isinstance(delta, kind))
            return kind(without_halves(text), choice=choice)
        match delta:
            case ToolCallStart(int(index), str() | None as id, str(name)) if name:
                self._started.add((choice, index))
                id = id and without_halves(id)
                return ToolCallStart(index, id, without_halves(name), choice=choice)
            case ToolCallArguments(int(index), str(text)):
                if (choice, index) not in self._started:
                    raise ValueError(f"an editor gave arguments for call {index} before its start")
                return ToolCallArguments(index, without_halves(text), choice=choice)
        raise TypeError(f"an editor gave a {type(delta).__name__} whose fields are not usable")
