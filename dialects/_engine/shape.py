"""The shape of one stream's look-alike frames: fixed bytes, with holes where they differ.

A frame fits if it is the fixed bytes with a valid JSON value of the right kind in each hole.
It then parses exactly as the frame that gave the shape did, but for those values. The holes are
peeled off from both ends until the token is left. That takes half the time of a pattern, needs
no compiling, and gives upstream's bytes no syntax to inject.
"""

import re
from collections.abc import Callable
from typing import Final

from dialects._base.json import Path, parse
from dialects._base.state import Token

# `body.translate(PLAIN) == body` says in 60 ns that a string body is ASCII with no escapes.
PLAIN: Final = bytes(
    byte if 32 <= byte < 127 and byte not in b'"\\' else byte ^ 1 for byte in range(256)
)
CLOCK_DIGITS: Final = 10

_TOKEN, _STRING, _NUMBER, _BLANKS = range(4)
_QUOTE = ord('"')
_MOST_DIGITS = 19
_value_after_key = re.compile(rb'\s*:\s*(?:"([^"\\]*(?:\\.[^"\\]*)*)"|([0-9]+)(?![.eE0-9]))').match
# With `\u0074` for a `t`, a key could hide from the search for it.
_escaped_letter = re.compile(rb"\\u00(?:3[0-9]|[4-7])").search

Peel = Callable[[bytes], bytes]
"""Takes a hole and the fixed bytes beside it off one end. Leaves nothing if they are not there."""


Hole = tuple[int, int, int]
"""Its start, end and kind."""


class Shape:
    __slots__ = ("_holes", "_pattern", "clock", "head", "loose", "peels", "tail", "time", "token")

    def __init__(
        self, frame: bytes, holes: list[Hole], token: Token, loose: list[Path], clock: str
    ) -> None:
        self.token = token
        self.loose = loose
        """The values besides the token that have holes."""
        self.clock = clock
        """The key of a time in seconds, such as `created`, or blank.

        It changes only once a second, so it counts as fixed until a frame differs. A hole less
        saves a third of the time.
        """
        self.time = b""
        """The clock's digits, if they are no longer those of the first frame."""
        self._holes = holes
        self._cut(frame)

    def _cut(self, frame: bytes) -> None:
        holes, self._pattern = self._holes, frame
        self.head, self.tail = frame[: holes[0][0]], frame[holes[-1][1] :]
        self.peels = _peels(frame, holes) if len(holes) > 1 else []
        """After the head and the tail, these leave the token."""

    def follow_clock(self, frame: bytes) -> bool:
        """Expect this frame's time from now on. Return whether it is a new one."""
        pattern = self._pattern
        there = find_value(frame, self.clock)
        if there is None or (now := frame[there]) in pattern:
            return False
        here = find_value(pattern, self.clock)
        if here is None or not (len(now) == CLOCK_DIGITS and now.isdigit() and now >= b"1"):
            return False
        self.time = now
        self._cut(pattern[: here.start] + now + pattern[here.stop :])
        return True


def string_of(body: bytes) -> str | None:
    """The text, if this is a whole JSON string's inside with no bad UTF-8 or surrogate half."""
    try:
        text: str = parse(b'"%b"' % body)
    except ValueError:
        return None
    return text


def find_value(frame: bytes, key: str) -> slice | None:
    """Where the string's inside or the digits at this key are, if only one key is like that.

    A quoted word before a colon can only be a key, so text that quotes one does not count.
    """
    quoted, found = b'"%b"' % key.encode(), None
    start = frame.find(quoted)
    while start >= 0:
        start += len(quoted)
        if match := _value_after_key(frame, start):
            if found:
                return None
            found = slice(*match.span(match.lastindex or 0))
        start = frame.find(quoted, start)
    return found


def shape_of(
    frame: bytes, token: Token, loose: list[Path], clock: str, is_padded: bool
) -> Shape | None:
    """The frame's event has the token, and a string or a positive integer at each loose path."""
    if _escaped_letter(frame):
        return None
    holes = []
    for key in token.keys:
        if (place := find_value(frame, key)) is None:
            return None
        holes.append((place.start, place.stop, _TOKEN))
    first, last, found = min(holes)[0], max(holes)[0], []
    for path in loose:
        place = find_value(frame, str(path[-1]))
        if place and not first <= place.start <= last:
            is_string = frame[place.start - 1] == _QUOTE
            holes.append((place.start, place.stop, _STRING if is_string else _NUMBER))
            found.append(path)
    holes.sort()
    if is_padded:  # Anthropic puts spaces before the last brace
        end = frame.rindex(b"}")
        start = len(frame[:end].rstrip(b" "))
        if holes[-1][1] < start:
            holes.append((start, end, _BLANKS))
    return Shape(frame, holes, token, found, clock)


def _peels(frame: bytes, holes: list[Hole]) -> list[Peel]:
    left: list[Peel] = []
    right: list[Peel] = []
    between_tokens: list[bytes] = []
    _, position, kind_before = holes[0]
    for start, end, kind in holes[1:]:
        fixed = frame[position:start]
        if kind_before == kind == _TOKEN:
            between_tokens.append(fixed)
        elif kind_before == _TOKEN or right:
            right.insert(0, _from_right(kind, fixed))
        else:
            left.append(_from_left(kind_before, fixed))
        position, kind_before = end, kind
    return [*left, *right, _twins(between_tokens)] if between_tokens else left + right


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
        if value.isdigit() and value >= b"1" and len(value) < _MOST_DIGITS:
            if (inner := rest.removeprefix(more)) != rest:
                return inner
        return b""

    return string if kind == _STRING else number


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
        if value.isdigit() and value >= b"1" and len(value) < _MOST_DIGITS:
            if (inner := rest.removesuffix(more)) != rest:
                return inner
        return b""

    def blanks(inside: bytes) -> bytes:
        rest = inside.rstrip(b" ")
        return inner if (inner := rest.removesuffix(fixed)) != rest else b""

    return string if kind == _STRING else blanks if kind == _BLANKS else number


def _twins(between: list[bytes]) -> Peel:
    """For a token that stands more than once. Each copy must be the same."""
    pieces = [b"", *between, b""]
    fixed, copies = sum(map(len, between)), len(between) + 1

    def twins(inside: bytes) -> bytes:
        token = inside[: (len(inside) - fixed) // copies]
        return token if token.join(pieces) == inside else b""

    return twins
