"""Follow a stream as neutral deltas."""

from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._deltas import Delta, Reasoning, Refusal, Retracted, Text, ToolCallArguments
from dialects._json.values import parse

Piece = Text | Reasoning | Refusal | ToolCallArguments

_BACKSLASH = ord("\\")


class Reading:
    """Takes a state's clean events through its dialect's reader."""

    piece: Piece | None = None
    """The last event's delta, if that was one piece of text. A run continues it."""

    def __init__(self, parts: Parts, state: State) -> None:
        self._state = state
        self._reader = parts.reader(state)

    def take(self) -> list[Delta]:
        """The deltas that are ready."""
        state = self._state
        deltas: list[Delta] = [Retracted(state.retraction)] if state.retraction else []
        if not state.is_holding:
            clean, read = state.clean, self._reader.read
            while clean:
                deltas += read(clean.popleft())
        self.piece = deltas[0] if len(deltas) == 1 and isinstance(deltas[0], Piece) else None
        return deltas

    def end(self) -> list[Delta]:
        return [*self.take(), *self._reader.end()]


def text_of(token: bytes) -> str:
    """A run's token, unescaped."""
    return str(parse(b'"%b"' % token)) if _BACKSLASH in token else token.decode()
