"""Take the values that vary off a look-alike frame, from both ends, until its token is left."""

from collections.abc import Callable
from string import ascii_letters, digits
from typing import Final

from pydantic_core import from_json

# `body.translate(PLAIN) == body` says in 60 ns that a string body is ASCII with no escapes.
PLAIN: Final = bytes(
    byte if 32 <= byte < 127 and byte not in b'"\\' else byte ^ 1 for byte in range(256)
)
TOKEN, STRING, NUMBER, BLANKS = range(4)
_MOST_DIGITS = 19
_ID_BYTES = f"{digits}{ascii_letters}-_".encode()  # all that most ids and padding hold

Hole = tuple[int, int, int]
"""Its start, end and kind."""

Peel = Callable[[bytes], bytes]
"""Takes a hole and the fixed bytes beside it off one end. Leaves nothing if they are not there."""


def string_of(body: bytes) -> str | None:
    """The text, if this is a whole JSON string's inside with no bad UTF-8 or surrogate half."""
    try:
        text: str = from_json(b'"' + body + b'"', cache_strings=False)
    except ValueError:
        return None
    return text


def _is_string(body: bytes) -> bool:
    return body.translate(PLAIN) == body or string_of(body) is not None


def peel_for(frame: bytes, holes: list[Hole]) -> Peel:
    """What leaves the token of all that stands from the first hole to the last."""
    peels: list[Peel] = []
    first, last = 0, len(holes) - 1
    while (hole := holes[first])[2] != TOKEN:
        first += 1
        peels.append(_from_left(hole[2], frame[hole[1] : holes[first][0]]))
    while (hole := holes[last])[2] != TOKEN:
        last -= 1
        peels.append(_from_right(hole[2], frame[holes[last][1] : hole[0]]))
    if first < last:
        peels.append(_twins([frame[holes[n][1] : holes[n + 1][0]] for n in range(first, last)]))
    return peels[0] if len(peels) == 1 else _in_turn(peels)


def _in_turn(peels: list[Peel]) -> Peel:
    if len(peels) == 2:  # as in every Responses stream, where a loop would add 35 ns
        first, second = peels
        return lambda inside: second(first(inside))

    def peel_all(inside: bytes) -> bytes:
        for peel in peels:
            inside = peel(inside)
        return inside

    return peel_all


# Searching costs by the needle's length and comparing almost nothing, so a hole's end is first
# sought in a cheaper way. Each kind has its own function, since a further call would add a tenth.


def _from_left(kind: int, fixed: bytes) -> Peel:
    edge, more = fixed[:1], fixed[1:]

    def string(inside: bytes) -> bytes:
        rest = inside.lstrip(_ID_BYTES)
        if (inner := rest.removeprefix(fixed)) != rest:
            return inner
        value, _, inner = inside.partition(fixed)
        return inner if inner and _is_string(value) else b""

    def number(inside: bytes) -> bytes:
        value, _, rest = inside.partition(edge)
        if value.isdigit() and value >= b"1" and len(value) < _MOST_DIGITS:
            if (inner := rest.removeprefix(more)) != rest:
                return inner
        return b""

    return string if kind == STRING else number


def _from_right(kind: int, fixed: bytes) -> Peel:
    more, edge = fixed[:-1], fixed[-1:]

    def string(inside: bytes) -> bytes:
        rest = inside.rstrip(_ID_BYTES)
        if (inner := rest.removesuffix(fixed)) != rest:
            return inner
        inner, _, value = inside.rpartition(fixed)
        return inner if inner and _is_string(value) else b""

    def number(inside: bytes) -> bytes:
        rest, _, value = inside.rpartition(edge)
        if value.isdigit() and value >= b"1" and len(value) < _MOST_DIGITS:
            if (inner := rest.removesuffix(more)) != rest:
                return inner
        return b""

    def blanks(inside: bytes) -> bytes:
        rest = inside.rstrip(b" ")
        return inner if (inner := rest.removesuffix(fixed)) != rest else b""

    return string if kind == STRING else blanks if kind == BLANKS else number


def _twins(between: list[bytes]) -> Peel:
    """For a token that stands more than once. Each copy must be the same."""
    pieces = [b"", *between, b""]
    fixed, copies = sum(map(len, between)), len(between) + 1

    def twins(inside: bytes) -> bytes:
        token = inside[: (len(inside) - fixed) // copies]
        return token if token.join(pieces) == inside else b""

    return twins
