"""What a dialect tells the fast path about the events that append text."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from dialects._base.state import State
from dialects._json.values import Json, Path

_State = TypeVar("_State", bound=State)


@dataclass(slots=True)
class Growing:
    """A list with entries for the event's token, which the state appends to its own."""

    path: Path
    needs_mend: Callable[[list[Any]], bool] | None = None
    """Whether a mend would change these entries. The fast path then leaves them to `apply`."""


@dataclass(slots=True)
class Token:
    """Where an event holds the one piece of text that it appends."""

    paths: tuple[Path, ...]
    """That string's, or several if the event repeats it."""
    is_arguments: bool = False
    """Then a piece that opens with `{` may need a mend, and the fast path leaves it to `apply`."""
    lists: Sequence[Growing] = ()


class TokenRules(ABC, Generic[_State]):
    usually_varying: ClassVar[tuple[Path, ...]] = ()
    """Values that the API itself changes from one token's event to the next."""
    patience: ClassVar[int] = 1
    """Multiplies the number of events that must come before the fast path is tried."""
    has_clock: ClassVar[bool] = False
    """Each event has a time in `created`, and the response keeps the first."""
    pinned: ClassVar[tuple[Path, ...]] = ()
    """Values that may vary, but that a mend resets to the first event's."""

    @abstractmethod
    def token(self, state: _State, event: Json) -> Token | None:
        """The token of the event just applied, if it did nothing but append it.

        `event` is as upstream sent it. Any number of further events that differ from it only in
        the token and its lists must come to the same as one with all of them joined.
        """

    @abstractmethod
    def may_vary(self, state: _State, path: Path) -> bool:
        """Whether only the last value at this path matters in a run of tokens.

        It must also be a string or a number whose value no mend depends on.
        """
