"""The shape of one stream's look-alike events: fixed bytes, with holes where they differ.

A frame fits if it is the fixed bytes with a valid JSON value of the right kind in each hole.
It then parses exactly as the frame that gave the shape did, but for those values. The holes are
peeled off from both ends until the token is left. That takes half the time of a pattern, needs
no compiling, and gives upstream's bytes no syntax to inject.
"""

import re
from collections.abc import Callable
from typing import Final

from pydantic_core import from_json

# Kinds of hole. A clock is a number that seldom changes, as `created` does once a second.
TOKEN, STRING, NUMBER, CLOCK, BLANKS = range(5)

# `body.translate(PLAIN) == body` says in 60 ns that a string body is ASCII with no escapes.
PLAIN: Final = bytes(
    byte if 32 <= byte < 127 and byte not in b'"\\' else byte ^ 1 for byte in range(256)
)

_is_number = re.compile(rb"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?(?:e-?[0-9]{1,2})?").fullmatch

Hole = tuple[int, int, int]  # start, end, kind
Peel = Callable[[bytes], bytes]
"""Takes a hole and the fixed bytes beside it off one end. Leaves nothing if they are not there."""


def string_of(body: bytes) -> str | None:
    """The text, if this is a whole JSON string's inside with no bad UTF-8 or surrogate half."""
    try:
        text: str = from_json(b'"%b"' % body)
    except ValueError:
        return None
    return text


class Shape:
    __slots__ = ("_between", "_left", "_right", "head", "peels", "tail")

    def __init__(self, frame: bytes, holes: list[Hole]) -> None:
        """`holes` are in order, and there is no other between two of the token's."""
        self.peels: list[Peel] = []
        """After the head and the tail, these leave the token, which the caller must check."""
        # For each peel, its hole's kind and the number of fixed bytes that it takes as well.
        self._left: list[tuple[int, int]] = []
        self._right: list[tuple[int, int]] = []
        self._between: list[bytes] = []
        start, position, last_kind = holes[0]
        self.head = frame[:start]
        for start, end, kind in holes[1:]:
            fixed = frame[position:start]
            if last_kind == kind == TOKEN:
                self._between.append(fixed)
            elif last_kind == TOKEN or self._right:
                self.peels.insert(len(self._left), _from_right(kind, fixed))
                self._right.insert(0, (kind, len(fixed)))
            else:
                self.peels.append(_from_left(last_kind, fixed))
                self._left.append((last_kind, len(fixed)))
            position, last_kind = end, kind
        self.tail = frame[position:]
        if self._between:
            self.peels.append(_twins(self._between))

    def holes_in(self, frame: bytes) -> list[Hole] | None:
        """Where the holes are in this frame, if it fits."""
        token = frame.removeprefix(self.head).removesuffix(self.tail)
        start, end = len(self.head), len(frame) - len(self.tail)
        if len(token) != end - start:
            return None
        holes, peels = [], iter(self.peels)
        for kind, fixed in self._left:
            token = next(peels)(token)
            holes.append((start, end - len(token) - fixed, kind))
            start = end - len(token)
        for kind, fixed in self._right:
            token = next(peels)(token)
            holes.append((start + len(token) + fixed, end, kind))
            end = start + len(token)
        for twins in peels:
            token = twins(token)
        if not token or (token.translate(PLAIN) != token and string_of(token) is None):
            return None
        for between in self._between:
            holes.append((start, start + len(token), TOKEN))
            start += len(token) + len(between)
        holes.append((start, end, TOKEN))
        holes.sort()
        return holes


# Searching costs by the needle's length and comparing almost nothing, so a hole's end is found by
# one fixed byte. Each kind has its own function, since a further call would add a tenth.


def _from_left(kind: int, fixed: bytes) -> Peel:
    edge, more = fixed[:1], fixed[1:]

    def string(inside: bytes) -> bytes:
        value, _, rest = inside.partition(edge)
        if value.translate(PLAIN) == value and (inner := rest.removeprefix(more)) != rest:
            return inner
        value, _, inner = inside.partition(fixed)
        return b"" if string_of(value) is None else inner

    def number(inside: bytes) -> bytes:
        value, _, rest = inside.partition(edge)
        if (value.isdigit() and value >= b"1" and len(value) < 20) or _is_number(value):
            if (inner := rest.removeprefix(more)) != rest:
                return inner
        return b""

    return string if kind == STRING else number


def _from_right(kind: int, fixed: bytes) -> Peel:
    more, edge = fixed[:-1], fixed[-1:]

    def string(inside: bytes) -> bytes:
        rest, _, value = inside.rpartition(edge)
        if value.translate(PLAIN) == value and (inner := rest.removesuffix(more)) != rest:
            return inner
        inner, _, value = inside.rpartition(fixed)
        return b"" if string_of(value) is None else inner

    def number(inside: bytes) -> bytes:
        rest, _, value = inside.rpartition(edge)
        if (value.isdigit() and value >= b"1" and len(value) < 20) or _is_number(value):
            if (inner := rest.removesuffix(more)) != rest:
                return inner
        return b""

    def blanks(inside: bytes) -> bytes:
        rest = inside.rstrip(b" ")
        return inner if (inner := rest.removesuffix(fixed)) != rest else b""

    return string if kind == STRING else blanks if kind == BLANKS else number


def _twins(between: list[bytes]) -> Peel:
    pieces = [b"", *between, b""]
    fixed, copies = sum(map(len, between)), len(between) + 1

    def twins(inside: bytes) -> bytes:
        token = inside[: (len(inside) - fixed) // copies]
        return token if token.join(pieces) == inside else b""

    return twins
