"""Follow a stream as steps."""

from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.steps import PROSE, Call, Open, Piece, Retracted, Step
from dialects._deltas import Delta, ToolCallArguments, ToolCallStart
from dialects._json.values import parse
from dialects._output.restoring import Restoring

BACKSLASH = ord("\\")


class Reading:
    """Takes a state's clean events through its dialect's reader."""

    restoring: Restoring | None = None

    def __init__(self, parts: Parts, state: State, *, keeps_natives: bool) -> None:
        self._state = state
        self._last: list[Step] = []
        self.reader = parts.reader(state, keeps_natives)

    def take(self) -> list[Step]:
        """The steps that are ready."""
        state = self._state
        steps: list[Step] = [Retracted(state.retraction)] if state.retraction else []
        if not state.is_holding:
            clean, read = state.clean, self.reader.read
            while clean:
                steps += read(clean.popleft())
        if self.restoring:
            steps = self.restoring.steps(steps, state.limit)
        self._last = steps
        return steps

    def last_piece(self) -> Piece | None:
        """The last event's text, if it had just one. A run of look-alike events continues it."""
        pieces = [step for step in self._last if type(step) is Piece]
        if pieces and self.restoring and pieces[0].block in self.restoring.released:
            return None  # it is not the event's own text
        return pieces[0] if len(pieces) == 1 else None

    def end(self) -> list[Step]:
        steps, last = self.take(), list(self.reader.last_pieces())
        return steps + (self.restoring.end(last, self._state.limit) if self.restoring else last)


def delta_of(step: Step) -> Delta | None:
    if type(step) is Piece:
        block = step.block
        if isinstance(block, Call):
            return ToolCallArguments(block.number, step.text, choice=block.choice)
        return PROSE[block.kind](step.text, choice=block.choice)
    if type(step) is Open and isinstance(call := step.block, Call):
        return ToolCallStart(
            call.number,
            call.id,
            call.name,
            choice=call.choice,
            kind=call.form,
            namespace=call.namespace,
        )
    return None


def text_of(token: bytes) -> str:
    """A run's token, unescaped."""
    return str(parse(b'"%b"' % token)) if BACKSLASH in token else token.decode()
