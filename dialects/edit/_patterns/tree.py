"""A pattern as a tree. Each leaf carries its own flags, so it means the same in any place."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf


@dataclass(frozen=True, slots=True)
class Node:
    parts: tuple["Node", ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Character(Node):
    """A literal, a set or a dot: whatever takes exactly one character."""

    source: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Anchor(Node):
    """A test such as `^` or `\\b`, which takes no character and may look at the next one."""

    source: str


class Dollar(Node):
    """`$` without MULTILINE. It also holds before a last line break, so it looks further."""


class Sequence(Node):
    pass


class Branch(Node):
    pass


class Atomic(Node):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class NumberedGroup(Node):
    group: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Lookahead(Node):
    sign: str
    """`=` or `!`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Lookbehind(Node):
    sign: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeat(Node):
    least: int
    most: float
    mode: str
    """`?` if lazy, `+` if possessive, or empty."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Backreference(Node):
    group: int
    ignores_case: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Conditional(Node):
    group: int


def walk(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts:
        yield from walk(part)


def width(node: Node, unbounded: float = inf) -> float:
    """The most characters that it can take, where an open-ended repeat counts as `unbounded`."""
    widths = [width(part, unbounded) for part in node.parts]
    match node:
        case Character():
            return 1
        case Backreference():
            return inf
        case Lookahead() | Lookbehind():
            return 0
        case Branch() | Conditional():
            return max(widths)
        case Repeat(most=most):
            return most and widths[0] and (unbounded if most == inf else most * widths[0])
    return sum(widths)


def refusal(construct: str) -> ValueError:
    return ValueError(f"a pattern with {construct} cannot be matched on a stream")
