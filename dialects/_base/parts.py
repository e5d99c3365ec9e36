"""All that a dialect's folder provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from dialects._base.faults import Faults
from dialects._base.reader import Reader
from dialects._base.state import State
from dialects._base.steps import Step
from dialects._base.tokens import TokenRules
from dialects._base.wire import Wire
from dialects._base.writer import DialectWriter
from dialects._json.values import Json


@dataclass(frozen=True)
class Parts:
    wire: Wire
    state: Callable[[Faults, bool, bool, int], State]
    reader: Callable[[Any, bool], Reader[Any]]
    unfold: Callable[[Json], Iterable[Step]]
    """An unstreamed response, as steps. What has the wrong shape stays so, for the state to see."""
    writer: type[DialectWriter]
    tokens: TokenRules[Any]
