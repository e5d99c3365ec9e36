"""Deltas: what a stream says, as editors, `DeltaReader` and `Writer` have it."""

from dataclasses import dataclass, field

from dialects._result import unpickle_call

# One is made per token, so they are not frozen, which would take three times as long.


@dataclass(slots=True)
class Delta:
    """A piece of the answer. More kinds may be added, so let a `match` pass over unknown ones."""

    choice: int = field(default=0, kw_only=True)


@dataclass(slots=True)
class Text(Delta):
    text: str


@dataclass(slots=True)
class Reasoning(Delta):
    text: str


@dataclass(slots=True)
class Refusal(Delta):
    text: str


@dataclass(slots=True)
class ToolCallStart(Delta):
    index: int
    """Counts the choice's calls from 0."""
    id: str | None
    name: str
    kind: str = field(default="function", kw_only=True, compare=False, repr=False)
    """As on `ToolCall`. An editor cannot change it, nor the namespace."""
    namespace: str | None = field(default=None, kw_only=True, compare=False, repr=False)

    __setstate__ = unpickle_call


@dataclass(slots=True)
class ToolCallArguments(Delta):
    index: int
    text: str


PUBLIC = (Text, Reasoning, Refusal, ToolCallStart, ToolCallArguments)
Prose = Text | Reasoning | Refusal
ProseType = type[Text] | type[Reasoning] | type[Refusal]


class _Marker(str):
    __slots__ = ()


END_OF_CALL = _Marker()
"""An empty text of arguments, by which the built-in editors learn that a call has ended where its
text cannot show that. Other editors need not know of it: if one drops it, the call only waits."""
