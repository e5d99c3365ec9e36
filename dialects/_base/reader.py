"""What every dialect's reader shares. A reader turns clean events into neutral deltas."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Generic, TypeVar

from dialects._base.state import State
from dialects._deltas import Delta
from dialects._json.values import Json

StateT = TypeVar("StateT", bound=State)


class Reader(ABC, Generic[StateT]):
    """It knows no provider's mistakes. The state may be some events ahead of it."""

    def __init__(self, state: StateT) -> None:
        self.state = state

    @abstractmethod
    def read(self, event: Json) -> Iterable[Delta]: ...

    def end(self) -> Iterable[Delta]:
        """What it still holds when the stream is over."""
        return ()
