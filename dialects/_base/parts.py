"""All that a dialect's folder provides."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dialects._base.faults import Faults
    from dialects._base.reader import Reader
    from dialects._base.state import State
    from dialects._base.steps import Step
    from dialects._base.tokens import TokenRules
    from dialects._base.wire import Wire
    from dialects._base.writer import DialectWriter
    from dialects._json.values import Json

    NewState = Callable[[Faults, bool, bool, int], State]
    NewReader = Callable[[Any, bool], Reader[Any]]
    Unfold = Callable[[Json], Iterable[Step]]
    ReadingHalf = tuple[NewState, TokenRules[Any]]
    WritingHalf = tuple[NewReader, Unfold, type[DialectWriter]]


class Parts:
    """Only the wire is loaded at once. Each half is a function that imports it when first used."""

    def __init__(
        self, wire: Wire, reading: Callable[[], ReadingHalf], writing: Callable[[], WritingHalf]
    ) -> None:
        self.wire, self.reading, self.writing = wire, reading, writing

    @cached_property
    def state(self) -> NewState:
        return self.reading()[0]

    @cached_property
    def tokens(self) -> TokenRules[Any]:
        return self.reading()[1]

    @cached_property
    def reader(self) -> NewReader:
        return self.writing()[0]

    @cached_property
    def unfold(self) -> Unfold:
        """An unstreamed response, as steps. A wrong shape stays so, for the state to see."""
        return self.writing()[1]

    @cached_property
    def writer(self) -> type[DialectWriter]:
        return self.writing()[2]
