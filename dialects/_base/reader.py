"""What every dialect's reader shares. A reader turns clean events into steps."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from dialects._base.state import State
from dialects._base.steps import Step
from dialects._json.values import Json

StateT = TypeVar("StateT", bound=State)


class Reader(ABC, Generic[StateT]):
    """It knows no provider's mistakes. The state may be some events ahead of it."""

    text_may_change = True
    """Otherwise what repeats the text need not be a note, and can stay where upstream had it."""

    def __init__(self, state: StateT, keeps_natives: bool) -> None:
        self.state = state
        self.keeps_natives = keeps_natives
        """The steps are for this dialect's own writer. Otherwise it may save itself that work."""

    @abstractmethod
    def read(self, event: Json) -> Iterable[Step]:
        """It keeps the events that end the stream for `ending`, and leaves out any failure."""

    def last_pieces(self) -> Iterable[Step]:
        """What it still holds when the stream is over, complete or not."""
        return ()

    @abstractmethod
    def ending(self) -> Iterable[Step]:
        """With `keeps_natives`, for a complete stream: the blocks' closes, and the `End`."""

    @abstractmethod
    def retrace(self) -> Iterable[Step]:
        """Steps that bring a new writer to where the state is, so that it can stop the stream."""

    def kept(self) -> Iterable[Any]:
        """All that it holds and that can grow, for `budget.weigh`."""
        return ()
