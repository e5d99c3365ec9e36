"""An event's layout: its bytes with the values taken out, and what each value is for.

Layouts hold no id and no text, so one provider's streams all share a few, in a bounded cache.
Learning one takes as long as 5 events, and looking it up less than one.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from dialects._base.json import Path, leaves
from dialects._mend import Mend
from dialects._shape import CLOCK, NUMBER, STRING, Hole

# A number or a string after a key. Types and empty strings say what an event is, so they stay.
_cut_at_values = re.compile(
    rb':(?<=":)(?<!"type":)( ?"?)((?<=")(?!")[^"\\]*(?:\\.[^"\\]*)*|(?<!")-?[0-9][-+.eE0-9]*)'
).split

_QUOTE = ord('"')
_MARK = b"7190283465"
_MOST_LAYOUTS = 512
_CLOCK_DIGITS = 10


class Cut:
    """A frame, cut into its values and the skeleton around them."""

    __slots__ = ("_pieces", "frame", "skeleton", "values")

    def __init__(self, frame: bytes) -> None:
        self.frame = frame
        self._pieces = pieces = _cut_at_values(frame)
        self.values: list[bytes] = pieces[2::3]
        self.skeleton: tuple[bytes, ...] = (*pieces[1::3], *pieces[::3])
        """The bytes after each value's colon, then those before each, then the frame's end."""

    def hole(self, number: int, kind: int | None = None) -> Hole:
        """A hole in a value's place, by default for another of its JSON type."""
        before, length = self._pieces[: 3 * number + 2], len(self.values[number])
        start = len(b"".join(before)) + number + 1
        if kind is None:
            kind = STRING if _QUOTE in before[-1] else CLOCK if length >= _CLOCK_DIGITS else NUMBER
        return start, start + length, kind

    def with_values(self, values: list[bytes]) -> bytes:
        places = zip(self._pieces[::3], self._pieces[1::3], values, strict=False)
        return b"".join([*(b"%b:%b%b" % place for place in places), self._pieces[-1]])


@dataclass(slots=True)
class Layout:
    paths: list[Path]
    """Of each value."""
    tokens: list[int]
    """The values that hold the token."""
    is_arguments: bool
    varying: frozenset[int] = field(default_factory=frozenset)
    """The other values that were seen to change within a stream. Only a hint."""


_layouts: dict[tuple[type, tuple[bytes, ...]], Layout] = {}


def layout_of(cut: Cut, mend: Mend[Any], *, may_learn: bool) -> Layout | None:
    """The layout of a frame, if it is one that does nothing but append a token."""
    key = type(mend), cut.skeleton
    layout = _layouts.get(key)
    if layout is None and may_learn and (layout := _learn(cut, mend)):
        if len(_layouts) >= _MOST_LAYOUTS:
            _layouts.clear()
        _layouts[key] = layout
    return layout


def payload_of(frame: bytes) -> bytes:
    """The JSON in a frame whose last field is its one `data` line."""
    return frame[frame.index(b"{") :]


def _learn(cut: Cut, mend: Mend[Any]) -> Layout | None:
    token = mend.token(from_json(payload_of(cut.frame)))
    paths = token and _paths_of_values(cut)
    if not (token and paths and set(token.paths) <= set(paths)):
        return None
    return Layout(paths, sorted(map(paths.index, token.paths)), token.is_arguments)


def _paths_of_values(cut: Cut) -> list[Path] | None:
    """Write a different mark in each value's place, and see where the parser finds it."""
    bones = b"".join(cut.skeleton)
    if _MARK in bones or b"\\" in bones:  # it could forge a mark
        return None
    # A quote in the `event:` line would seem to open a value.
    if _QUOTE in cut.frame.partition(b"{")[0]:
        return None
    marks = [b"%b%d" % (_MARK, number) for number in range(len(cut.values))]
    marked = cut.with_values(marks)
    found = {str(value): path for path, value in leaves(from_json(payload_of(marked)))}
    paths = [found.get(mark.decode(), ()) for mark in marks]
    return paths if all(paths) else None
