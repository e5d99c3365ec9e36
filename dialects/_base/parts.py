"""All that a dialect's folder provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from dialects._base.faults import Faults
from dialects._base.native_rewriter import NativeRewriter
from dialects._base.reader import Reader
from dialects._base.state import State
from dialects._base.target import Target
from dialects._base.wire import Wire
from dialects._json.values import Json


@dataclass(frozen=True)
class Parts:
    wire: Wire
    state: Callable[[Faults, bool, bool, int], State]
    unfold: Callable[[Json], Iterable[Json]]
    """An unstreamed response, as the events that would have streamed it."""
    in_pieces: Callable[[Iterable[Json], int], Iterable[Json]]
    """Such events once they are repaired, with each text in pieces of at most that length."""
    reader: Callable[[Any], Reader[Any]]
    target: type[Target]
    rewriter: type[NativeRewriter[Any]]
