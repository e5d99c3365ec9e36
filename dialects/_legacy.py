"""Runs a dialect that still has a mend and a fold as a state. It goes when the last is ported."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from dialects._base.faults import Faults
from dialects._base.json import Json, Path, cleaned, dump
from dialects._base.parts import Parts
from dialects._base.state import State, Summary, Token


def legacy(wire: Any, mend: Any, fold: Any, unfold: Any, reader: Any, writer: Any) -> Parts:
    class Adapted(State):
        def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
            super().__init__(faults, strict, content, limit)
            self.fold = fold(content)
            self.mend = mend(self.fold, faults, strict)
            self.mend.emit = self.emit
            self.originals: dict[int, tuple[Json, bytes]] = {}

        def emit(self, event: Json) -> None:
            if id(event) in self.originals:
                self.changed |= self.originals[id(event)][1] != dump(event)
            self.clean.append(event)
            self.fold.take(deepcopy(event))

        def sync(self) -> None:
            self.finished, self.has_output = self.mend.finished, self.mend.has_output
            self.ended, self.failure = self.mend.ended, self.mend.failure
            self.doubtful, self.sequence = self.mend.doubtful, self.fold.sequence
            self.undecided = {1} if self.mend.holding else set()
            if not self.undecided:
                self.originals.clear()

        def apply(self, event: Json) -> bool:
            self.originals[id(event)] = event, dump(event)
            appended: bool = self.mend.take(event)
            if self.mend.ended:
                self.mend.release()
            self.sync()
            return appended

        def end(self, *, done: bool) -> None:
            self.mend.release()
            self.mend.end(done=done)
            self.sync()

        def response(self) -> Json:
            ahead = deepcopy(self.fold) if self.mend.held else self.fold
            for event in self.mend.held:
                ahead.take(cleaned(event))
            response: Json = ahead.response()
            return response

        def summary(self, response: Json) -> Summary:
            summary: Summary = self.fold.summary(response)
            return summary

        def kept(self) -> Iterable[Any]:
            return [self.response(), *(raw for _, raw in self.originals.values())]

        def token(self, event: Json) -> Token | None:
            token = self.mend.token(event)
            return token and Token(tuple(path[-1] for path in token.paths), token.is_arguments)

        def may_vary(self, path: Path) -> bool:
            return bool(self.mend.may_vary(path, verbatim=True))

    def tolerant(name: str) -> Any:
        def ask(*arguments: Any) -> Any:
            try:
                return getattr(mend(fold(True), Faults(), False), name)(*arguments)
            except (KeyError, TypeError, AttributeError):
                return False

        return ask

    wire.is_piece, wire.closes = tolerant("is_piece"), tolerant("closes")
    return Parts(wire, Adapted, unfold, lambda state: reader(), writer)
