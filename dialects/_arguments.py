"""A tool call's argument text so far, and what can be told of it before it ends."""

import json
import re

_STRUCTURE = re.compile(rb'[][{}"\\]')
_QUOTE, _BACKSLASH = b'"\\'


class Arguments:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.utf8 = bytearray()
        self.blank = True
        self._scanned = self._depth = 0
        self._in_string = self._closed = False

    def add(self, fragment: str) -> None:
        self.utf8 += fragment.encode("utf-8", "surrogatepass")
        self.blank = self.blank and not fragment.strip()

    def text(self) -> str:
        return self.utf8.decode("utf-8", "surrogatepass")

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

    def restated_by(self, fragment: str) -> bool:
        """Whether the fragment repeats all the text so far, and cannot be its continuation."""
        if len(self.utf8) > 4 * len(fragment):
            return False
        so_far = self.text()
        if not fragment.startswith(so_far):
            return False
        try:
            json.loads(so_far + fragment)
        except json.JSONDecodeError as error:
            # A cut is an error too, but shows later than one at the seam.
            at_seam = error.pos <= len(so_far) + 2 and error.pos < len(error.doc)
            return at_seam and not error.msg.startswith("Unterminated")
        except (ValueError, RecursionError):
            pass
        return False
