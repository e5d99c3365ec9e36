"""The blocks that a writer puts content in, and a queue for targets that open one at a time."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dialects._base.arguments import Arguments
from dialects._base.json import Json, whole
from dialects._base.size import RECORD
from dialects._deltas import Reasoning, Refusal, Text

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
    """Its text, while it waits in the queue."""


@dataclass(slots=True, eq=False)
class Call:
    choice: int
    index: int
    """Counts the calls that the choice has in the target."""
    id: str
    name: str
    custom: bool
    """Its input is any text, and not JSON."""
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
        value = {} if self.needs_braces() else whole(self.arguments.text())
        return value if type(value) is dict else None


Block = Prose | Call


class BlockQueue:
    """Decides which block is open. A call stays open until it is whole, and later blocks wait."""

    __slots__ = ("_takes_blank_blocks", "_waiting", "current", "white_space")

    def __init__(self, *, takes_blank_blocks: bool) -> None:
        self._takes_blank_blocks = takes_blank_blocks
        self._waiting: deque[Block] = deque()
        self.current: Block | None = None
        self.white_space: dict[Kind, bytearray] = {}
        """What would have made a blank block. It goes before the next text of its kind."""

    def last(self) -> Block | None:
        return self._waiting[-1] if self._waiting else self.current

    def unfinished(self, kind: Kind) -> Prose | None:
        """The last block, if more text of this kind belongs in it."""
        last = self.last()
        return last if type(last) is Prose and last.kind is kind and not last.signature else None

    def add(self, block: Block) -> None:
        self._waiting.append(block)

    def hold(self, kind: Kind, text: str) -> None:
        """Take text that does not belong in the open block."""
        if (block := self.unfinished(kind)) and block.held is not None:
            block.held += text.encode()
            return
        held = self.white_space.setdefault(kind, bytearray())
        held += text.encode()
        if self._takes_blank_blocks or not text.isspace():
            self.add(Prose(kind, held=self.white_space.pop(kind)))

    def next(self, *, regardless: bool) -> Block | None:
        """Take the block whose turn has come. The caller closes `current` and replaces it."""
        current = self.current
        if self._waiting and (regardless or type(current) is not Call or current.is_over()):
            return self._waiting.popleft()
        return None

    def kept(self) -> Iterator[Any]:
        yield from self.white_space.values()
        for block in self._waiting:
            if isinstance(block, Prose):
                yield from (RECORD, block.held, block.signature)
