"""A tool call's argument text so far, and what can be told of it before it ends."""

import json
import re
from typing import Any

from dialects._json.values import Json, may_go_on, whole, without_halves

_STRUCTURE = re.compile(rb'[][{}"\\]')
_QUOTE, _BACKSLASH = b'"\\'
_SHORT = 64
_LEAST_LIMIT = 0  # text parsed only for comparison gets the least memory that any limit allows


class Arguments:
    placeholder: tuple[Json, str] | None = None
    """The object and key of the first fragment, if that was `{}`, so that a mend can blank it."""
    is_cumulative = False
    """A fragment has repeated all the text before it, so later ones are assumed to do so too."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.utf8 = bytearray()
        self.blank = True
        self.placeholder = None
        self._scanned = self._depth = 0
        self._in_string = self._closed = False

    def add(self, fragment: str) -> None:
        self.utf8 += fragment.encode("utf-8", "surrogatepass")
        self.blank = self.blank and not fragment.strip()

    def text(self) -> str:
        return self.utf8.decode("utf-8", "surrogatepass")

    def value(self, limit: int) -> Any:
        """The text parsed, or `None` unless it is whole JSON within the limit."""
        return whole(self.text(), limit)

    def closed(self) -> bool:
        """Whether the outermost bracket has closed. Each byte is scanned at most once."""
        while not self._closed and (mark := _STRUCTURE.search(self.utf8, self._scanned)):
            byte, self._scanned = self.utf8[mark.start()], mark.end()
            if byte == _QUOTE:
                self._in_string = not self._in_string
            elif byte == _BACKSLASH:
                self._scanned += 1
            elif not self._in_string:
                self._depth += 1 if byte in b"{[" else -1
                self._closed = self._depth <= 0
        if not self._closed:
            self._scanned = max(self._scanned, len(self.utf8))
        return self._closed

    def value_length(self) -> int:
        """The bytes up to and including the closing bracket, or 0 before it."""
        return self._scanned if self.closed() else 0

    def unfinished(self) -> bool:
        return not self.blank and not self.closed()

    def is_braces(self) -> bool:
        return len(self.utf8) < _SHORT and self.utf8.strip() == b"{}"

    def new_part_of(self, fragment: str) -> str | None:
        """The new part of a fragment that repeats the text so far. `None` if it may continue it."""
        if len(self.utf8) > _SHORT + 8 * len(fragment):  # so that time is linear
            return None
        so_far = self.text()
        if fragment.startswith(so_far):
            joined = self.utf8 + fragment.encode("utf-8", "surrogatepass")
            if self.is_cumulative or not may_go_on(joined, _LEAST_LIMIT):
                return fragment[len(so_far) :]
        elif self.closed() and (value := _canonical(fragment)) and value == _canonical(so_far):
            return ""
        return None


def _canonical(text: str) -> str:
    """Without its spacing, key order and escapes. Python's own `==` takes `true` for 1."""
    value = whole(without_halves(text), _LEAST_LIMIT)
    return "" if value is None else json.dumps(value, sort_keys=True)
