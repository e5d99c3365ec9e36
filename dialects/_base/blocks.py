"""A writer's records: the choices, and the blocks that it puts content in."""

from dataclasses import dataclass, field

from dialects._deltas import Reasoning, Refusal, Signed, Text
from dialects._json.arguments import Arguments
from dialects._json.values import Json

Kind = type[Text] | type[Reasoning] | type[Refusal]


@dataclass(slots=True, eq=False)
class Prose:
    """Text of one kind."""

    kind: Kind
    choice: int = 0
    signature: str = ""
    """A carried signature, already wrapped. It is written when the block closes."""
    hidden: bool = False
    """It has no text, and is only there to hold its signature."""
    cut: bool = False
    """A limit or a filter stopped the model in it."""
    held: bytearray | None = None
    """Its text, while it waits for its turn."""


@dataclass(slots=True, eq=False)
class Call:
    choice: int
    index: int
    """Counts the calls that the choice has in the target."""
    id: str
    name: str
    custom: bool
    """Its input is any text, and not JSON."""
    limit: int
    """`max_response_size`, which bounds what parsing its arguments may take."""
    signature: str = ""
    """A carried signature, already wrapped, in a target whose calls have a place for one."""
    arguments: Arguments = field(default_factory=Arguments)
    ended: bool = False
    """Upstream has said that no more of it comes."""
    cut: bool = False
    """A limit or a filter stopped the model in it."""
    begun: bool = False
    """The target has had some of its text."""
    written: bool = False
    """The target has had the last of it."""

    def is_over(self) -> bool:
        """Whether it is safe to write what follows it."""
        if self.custom or self.arguments.blank:
            return self.ended
        return self.arguments.closed()

    def needs_braces(self) -> bool:
        """A finished call with no text is written as `{}`."""
        return self.arguments.blank and not (self.custom or self.cut)

    def input(self) -> Json | None:
        """The arguments, if they are a whole JSON object."""
        value = {} if self.needs_braces() else self.arguments.value(self.limit)
        return value if type(value) is dict else None


Block = Prose | Call


@dataclass(slots=True)
class Choice:
    index: int
    """In the target, where choices count from 0 in the order in which they came."""
    reason: str = "stop"
    refused: bool = False
    """A refusal was written as plain text."""
    calls: list[Call] = field(default_factory=list)
    by_label: dict[int, Call | None] = field(default_factory=dict)
    """The calls by their deltas' index, with `None` for one that the target has no place for."""
    early_signatures: dict[int, list[Signed]] = field(default_factory=dict)
    """Of calls that have yet to start."""
