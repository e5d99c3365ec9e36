"""A list that each frame of a run adds to, such as its token ids or its logprobs."""

import re
from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any

from pydantic_core import from_json

from dialects._base.tokens import Growing
from dialects._base.wire import Wire
from sse._chunks import CR, LF

# With no more brackets than this, a list stays within the depth limit inside its frame too.
_MOST_BRACKETS = 150


class ListColumn:
    __slots__ = ("_caches", "_entries", "_is_kept", "_needs_mend", "cells", "has_ids", "path")

    def __init__(self, growing: Growing, first: object, wire: Wire, is_kept: bool) -> None:
        """`first` is an entry of the list."""
        self.path, self._needs_mend = growing.path, growing.needs_mend
        self._caches, self._is_kept = wire.caches, is_kept
        self.has_ids = type(first) is int and not growing.needs_mend
        self.cells: list[Any] = []
        """For each frame since `fold`: the list's inside if it `has_ids`, and else its entries."""
        self._entries: list[Any] = []

    def take(self, inside: bytes) -> bool:
        """Take what stands between one frame's brackets, if it is entries that need no mend."""
        if not self._is_kept and _is_usual_logprob()(inside):
            return True
        if LF in inside or CR in inside:
            return False
        if len(inside) > _MOST_BRACKETS < inside.count(b"[") + inside.count(b"{"):
            return False
        try:
            entries = from_json(b"[%b]" % inside, allow_inf_nan=False, cache_strings=self._caches)
        except ValueError:
            return False
        if not entries or (self._needs_mend and self._needs_mend(entries)):
            return False
        if self._is_kept:
            self.cells.append(inside if self.has_ids else entries)
        return True

    def fold(self) -> list[Any]:
        """All the entries so far, or none if they are not kept. Ids are parsed in one call."""
        if self._is_kept and self.has_ids:
            self._entries += from_json(b"[%b]" % b",".join(self.cells), cache_strings=False)
        elif self._is_kept:
            self._entries += chain.from_iterable(self.cells)
        self.cells.clear()
        return self._entries


@cache
def _is_usual_logprob() -> Callable[[bytes], object]:
    """Checks an entry as OpenAI and vLLM write it, in half the time that building it takes."""
    return re.compile(
        rb'\{"token":"[ !#-\[\]-~]*(?:"|(?:\\["\\nt][ !#-\[\]-~]*)+"),'
        rb'"logprob":-?[0-9]\.[0-9]{1,30}(?:e-[0-9][0-9]?|),'
        rb'"bytes":\[(?:[1-9][0-9]{0,2},)*[1-9][0-9]{0,2}\],"top_logprobs":\[\]\}'
    ).fullmatch
