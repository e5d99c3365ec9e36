"""The shape of one stream's look-alike frames: fixed bytes, with holes where they differ.

A frame fits if it is the fixed bytes with a valid JSON value of the right kind in each hole.
It then parses exactly as the frame that gave the shape did, but for those values. Peeling the
holes off takes half the time of a pattern, needs no compiling, and gives upstream's bytes no
syntax to inject.
"""

import json
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

from dialects._base.tokens import Token
from dialects._engine.fast.lists import ListColumn
from dialects._engine.fast.peels import (
    BLANKS,
    COUNT,
    FRACTION,
    STRING,
    TOKEN,
    Cut,
    Hole,
    Peel,
    peel_for,
)
from dialects._json.values import Path

CLOCK: Final = "created"
"""A time in seconds. It changes so seldom that it counts as fixed until a frame differs, since a
hole less saves a third of the time."""

_QUOTE, _BACKSLASH = b'"\\'
_scalar_after_key = re.compile(rb'\s*:\s*(?:"([^"\\]*(?:\\.[^"\\]*)*)"|([-0-9][-+.eE0-9]*))').match
_list_after_key = re.compile(rb"\s*:\s*(\[)").match
# With `\u0074` for a `t`, a key could hide from the search for it.
_escaped_letter = re.compile(rb"\\u00(?:3[0-9]|[4-7])").search


class Shape:
    __slots__ = (
        *("_clock", "_frame", "_holes", "between_copies", "cuts", "edges", "inside", "lists"),
        *("loose", "peel", "time", "token"),
    )

    def __init__(
        self,
        frame: bytes,
        holes: list[Hole],
        token: Token,
        loose: list[Path],
        lists: Sequence[ListColumn],
    ) -> None:
        self.lists = lists
        self.token = token
        self.loose = loose
        """The values besides the token that have holes."""
        self.time = b""
        """The digits of the `CLOCK`, if the shape follows it."""
        self._clock: slice | None = None
        self._frame, self._holes = frame, holes
        start, stop = holes[0][0], holes[-1][1]
        self.edges = frame[:start], frame[stop:]
        """The fixed bytes before the first hole, and after the last."""
        self.inside = slice(start, stop - len(frame))
        """What lies between the edges, in a frame of any length."""
        self.cuts: list[Cut] = []
        """The holes besides the token's, from the outside in."""
        self.between_copies: list[bytes] = []
        """The fixed bytes between the copies of a token that stands more than once."""
        self.peel = self._peel_of(frame) if len(holes) > 1 else None

    def follow_clock(self, frame: bytes) -> tuple[bytes, bytes] | None:
        """Expect this frame's time from now on, if it can be. Return the new `edges`."""
        if len(frame) <= self.inside.start:  # as a comment is, or `[DONE]`
            return None
        here = self._clock = self._clock or find_value(self._frame, CLOCK)
        if not (here and (there := find_value(frame, CLOCK))):
            return None
        now = frame[there]
        if not (len(now) == len(self.time) and now.isdigit() and now >= b"1"):
            return None
        moved = self._frame[: here.start] + now + self._frame[here.stop :]
        start, stop = self._holes[0][0], self._holes[-1][1]
        self.time, self.edges = now, (moved[:start], moved[stop:])
        if start < here.start < stop:
            self.peel = self._peel_of(moved)
        return self.edges

    def _peel_of(self, frame: bytes) -> Peel:
        holes, first, last = self._holes, 0, len(self._holes) - 1
        self.cuts = []
        while (kind := holes[first][2]) != TOKEN:
            self.cuts.append((kind, frame[holes[first][1] : holes[first + 1][0]], True))
            first += 1
        while (kind := holes[last][2]) != TOKEN:
            last -= 1
            self.cuts.append((kind, frame[holes[last][1] : holes[last + 1][0]], False))
        if first < last:
            copies = pairwise(holes[first : last + 1])
            self.between_copies = [frame[left[1] : right[0]] for left, right in copies]
        return peel_for(self.cuts, self.between_copies)


def find_value(frame: bytes, key: str | int, *, is_list: bool = False) -> slice | None:
    """Where a string's inside, a number or else a list's `[` is, if only one has this key.

    A quoted word before a colon can only be a key, so text that quotes one does not count.
    """
    quoted, found = f'"{key}"'.encode(), None
    start = frame.find(quoted)
    while start >= 0:
        start += len(quoted)
        if match := (_list_after_key if is_list else _scalar_after_key)(frame, start):
            if found:
                return None
            found = slice(*match.span(match.lastindex or 0))
        start = frame.find(quoted, start)
    return found


def shape_of(
    frame: bytes, token: Token, loose: list[Path], lists: list[ListColumn], is_padded: bool
) -> Shape | None:
    """The frame's event has the token and the lists, and a string or number at each loose path."""
    if _BACKSLASH in frame and _escaped_letter(frame):
        return None
    holes: list[Hole] = []
    for path in token.paths:
        if (place := find_value(frame, path[-1])) is None:
            return None
        holes.append((place.start, place.stop, TOKEN))
    holes.sort()
    first, last, found = holes[0][0], holes[-1][0], []
    for column in lists:
        place = find_value(frame, column.path[-1], is_list=True)
        if place is None or first <= place.start <= last:
            return None
        _, end = json.JSONDecoder().raw_decode(frame.decode("latin-1"), place.start)
        holes.append((place.stop, end - 1, column))
    for path in loose:
        place = find_value(frame, path[-1])
        if place and not first <= (start := place.start) <= last:
            is_string = frame[start - 1] == _QUOTE
            kind = STRING if is_string else COUNT if frame[place].isdigit() else FRACTION
            holes.append((start, place.stop, kind))
            found.append(path)
    holes.sort()
    if is_padded:  # Anthropic puts spaces before the last brace
        end = frame.rindex(b"}")
        start = len(frame[:end].rstrip(b" "))
        if holes[-1][1] < start:
            holes.append((start, end, BLANKS))
    return Shape(frame, holes, token, found, lists)
