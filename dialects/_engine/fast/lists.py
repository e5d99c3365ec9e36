"""A list that each frame of a run adds to, such as its token ids or its logprobs."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from pydantic_core import from_json

from dialects._base.tokens import Growing
from dialects._base.wire import Wire
from sse._chunks import CR, LF

# With no more brackets than this, a list stays within the depth limit inside its frame too.
_MOST_BRACKETS = 150
MOST_DIGITS = 18
_MARK = 2**53 + 1  # no float equals it, so it has only one spelling


class ListColumn:
    __slots__ = ("_caches", "_entries", "_needs_mend", "cells", "has_ids", "is_kept", "path")

    def __init__(self, growing: Growing, first: object, wire: Wire, is_kept: bool) -> None:
        """`first` is an entry of the list."""
        self.path, self._needs_mend = growing.path, growing.needs_mend
        self._caches, self.is_kept = wire.caches, is_kept
        self.has_ids = type(first) is int and not growing.needs_mend
        self.cells: list[Any] = []
        """For each frame since `fold`: the list's inside if it `has_ids`, and else its entries."""
        self._entries: list[Any] = []

    def take(self, inside: bytes) -> bool:
        """Take what stands between one frame's brackets, if it is entries that need no mend."""
        if len(inside) > 2 * _MOST_BRACKETS and _may_be_deep(inside):
            return False
        entries = self._parsed(inside)
        if not entries or (self._needs_mend and self._needs_mend(entries)):
            return False
        self.cells.append(inside if self.has_ids else entries)
        return True

    def take_all(self, insides: Sequence[bytes]) -> bool:
        """The same for a batch, in one parse, if each is so.

        If every mark comes out between two lists, no inside has left a bracket or a string open.
        """
        if self.has_ids:  # one each, as is usual
            self.cells += insides
            is_short = max(map(len, insides)) <= MOST_DIGITS
            return is_short and b"".join(insides).isdigit() and min(insides) >= b"1"
        if max(map(len, insides)) > 2 * _MOST_BRACKETS and any(map(_may_be_deep, insides)):
            return False
        text = b"[%b]" % (b"],%d,[" % _MARK).join(insides)
        values = self._parsed(text)
        rows, marks = values[::2], values[1::2]
        if not len(insides) - 1 == len(marks) == marks.count(_MARK) == text.count(b"%d" % _MARK):
            return False
        self.cells += rows
        return all(rows) and not (self._needs_mend and self._needs_mend([*chain(*rows)]))

    def _parsed(self, inside: bytes) -> list[Any]:
        """No entries, unless this is a list's inside on one line."""
        if LF in inside or CR in inside:
            return []
        try:
            return from_json(b"[%b]" % inside, allow_inf_nan=False, cache_strings=self._caches)  # type: ignore[no-any-return]
        except ValueError:
            return []

    def fold(self) -> list[Any]:
        """All the entries so far, or none if they are not kept. Ids are parsed in one call."""
        if self.is_kept and self.has_ids:
            self._entries += from_json(b"[%b]" % b",".join(self.cells), cache_strings=False)
        elif self.is_kept:
            self._entries += chain.from_iterable(self.cells)
        self.cells.clear()
        return self._entries


def _may_be_deep(inside: bytes) -> bool:
    return inside.count(b"[") + inside.count(b"{") > _MOST_BRACKETS
