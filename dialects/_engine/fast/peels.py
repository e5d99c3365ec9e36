"""Take the values that vary off a look-alike frame, from both ends, until its token is left."""

import re
from collections.abc import Callable
from string import ascii_letters, digits
from typing import Final

from pydantic_core import from_json

from dialects._engine.fast.lists import ListColumn

# `body.translate(PLAIN) == body` says in 60 ns that a string body is ASCII with no escapes.
PLAIN: Final = bytes(
    byte if 32 <= byte < 127 and byte not in b'"\\' else byte ^ 1 for byte in range(256)
)
TOKEN, STRING, COUNT, FRACTION, BLANKS = range(5)
_MOST_DIGITS = 19
_ID_BYTES = f"{digits}{ascii_letters}-_".encode()  # all that most ids and padding hold
# Not zero, which mends take for a missing value.
_is_fraction = re.compile(rb"(?=[-0.]*[1-9])-?(0|[1-9]\d{0,18})\.\d{1,30}(e[-+]?\d\d?)?").fullmatch

Hole = tuple[int, int, int | ListColumn]
"""Its start, its end, and its kind. A string's quotes and a list's brackets are outside it."""

Peel = Callable[[bytes], bytes]
"""Takes a hole and the fixed bytes beside it off one end. Leaves nothing if they are not there."""


def string_of(body: bytes) -> str | None:
    """The text, if this is a whole JSON string's inside with no bad UTF-8 or surrogate half."""
    try:
        text: str = from_json(b'"' + body + b'"', cache_strings=False)
    except ValueError:
        return None
    return text


def peel_for(frame: bytes, holes: list[Hole]) -> Peel:
    """What leaves the token of all that stands from the first hole to the last."""
    peels: list[Peel] = []
    first, last = 0, len(holes) - 1
    while (hole := holes[first])[2] != TOKEN:
        first += 1
        peels.append(_peel(hole[2], frame[hole[1] : holes[first][0]], True))
    while (hole := holes[last])[2] != TOKEN:
        last -= 1
        peels.append(_peel(hole[2], frame[holes[last][1] : hole[0]], False))
    if first < last:
        peels.append(_twins([frame[holes[n][1] : holes[n + 1][0]] for n in range(first, last)]))
    peel = peels.pop()
    while peels:
        peel = _in_turn(peels.pop(), peel)
    return peel


def _in_turn(first: Peel, second: Peel) -> Peel:
    return lambda inside: second(first(inside))


def _peel(kind: int | ListColumn, fixed: bytes, from_left: bool) -> Peel:
    """Searching costs by the needle's length and comparing almost nothing, so the usual kinds
    first seek the hole's end in a cheaper way. A call to share their code would add a tenth."""
    if from_left:
        strip, remove, cut = bytes.lstrip, bytes.removeprefix, bytes.partition
        edge, more, near, far = fixed[:1], fixed[1:], 0, 2
    else:
        strip, remove, cut = bytes.rstrip, bytes.removesuffix, bytes.rpartition
        edge, more, near, far = fixed[-1:], fixed[:-1], 2, 0

    if kind in (STRING, BLANKS):
        usual = _ID_BYTES if kind == STRING else b" "

        def string(inside: bytes) -> bytes:
            rest = strip(inside, usual)
            if (inner := remove(rest, fixed)) != rest:
                return inner
            parts = cut(inside, fixed)
            return parts[far] if kind == STRING and string_of(parts[near]) is not None else b""

        return string

    accepts = kind.take if isinstance(kind, ListColumn) else _is_fraction

    def any_value(inside: bytes) -> bytes:
        parts = cut(inside, fixed)
        return parts[far] if accepts(parts[near]) else b""

    ids = kind.cells if isinstance(kind, ListColumn) else None

    def count(inside: bytes) -> bytes:
        parts = cut(inside, edge)
        value, rest = parts[near], parts[far]
        if value.isdigit() and value >= b"1" and len(value) < _MOST_DIGITS:
            if (inner := remove(rest, more)) != rest:
                if ids is not None:
                    ids.append(value)
                return inner
        return b"" if ids is None else any_value(inside)

    return count if kind == COUNT or (isinstance(kind, ListColumn) and kind.has_ids) else any_value


def _twins(between: list[bytes]) -> Peel:
    """For a token that stands more than once. Each copy must be the same."""
    pieces = [b"", *between, b""]
    fixed, copies = sum(map(len, between)), len(between) + 1

    def twins(inside: bytes) -> bytes:
        token = inside[: (len(inside) - fixed) // copies]
        return token if token.join(pieces) == inside else b""

    return twins
