"""Cut a body into events and the gaps between them."""

import re
import sys
from itertools import takewhile

import sse
from sse._chunks import BOM, CR, LF

# A gap is whole comment lines and blank lines. Any other piece starts with a field.
GAP_STARTS = b":\r\n"
_FIELD_LINE = re.compile(rb"[\r\n][^:\r\n]")
_LONGEST_DELIMITER = 4


class Framer(sse.Splitter):
    """A splitter that sets gaps apart as soon as their lines end.

    So a relay can pass a keepalive on at once, and endless comments never add up to a large
    event. A BOM at the start is a piece of its own. The pieces and the tail are the input.
    """

    __slots__ = ("_largest", "at_start", "between_events", "too_large")

    def __init__(self, max_event_size: int) -> None:
        super().__init__(max_event_size=sys.maxsize)
        self._largest = max_event_size
        self.at_start = True  # where a BOM may come
        self.between_events = True
        self.too_large = False  # once set, there are no more pieces

    def pieces(self, chunk: bytes) -> list[bytes]:
        pieces: list[bytes] = []
        if self.too_large:
            return pieces
        tail = self._tail
        if self.at_start:
            chunk = self._after_bom(chunk, pieces)
        elif LF not in chunk and CR not in chunk and not tail.endswith(b"\r"):
            # Fast path, 3 times quicker: more of a line cannot end a piece.
            if chunk and len(tail) + len(chunk) <= self._largest:
                tail += chunk
                self.between_events, self._quick_size = False, -1
                return pieces
        for view in self.feed(chunk):
            frame = view.tobytes()
            if frame[0] in GAP_STARTS:
                gap = _gap_length(frame)
                pieces.append(frame[:gap])
                frame = frame[gap:]
            if frame:
                pieces.append(frame)
        if tail and tail[0] in GAP_STARTS and (LF in chunk or CR in chunk):
            if gap := _gap_length(tail):
                pieces.append(bytes(tail[:gap]))
                del tail[:gap]
        if sum(map(len, pieces)) + len(tail) > self._largest:
            self._stop_at_first_too_large(pieces)
        self.between_events = not tail and not self.too_large
        return pieces

    def give_back(self, most: int) -> bytes:
        """The tail, to be fed again with the next chunk, unless that would outweigh the chunk."""
        if self.too_large or len(self._tail) > most:
            return b""
        tail = bytes(self._tail)
        self._tail.clear()
        self.between_events = True
        return tail

    def _after_bom(self, chunk: bytes, pieces: list[bytes]) -> bytes:
        start = bytes(self._tail) + chunk[: len(BOM)]
        self.at_start = len(start) < len(BOM) and BOM.startswith(start)
        if not start.startswith(BOM):
            return chunk
        pieces.append(BOM)
        chunk = chunk[len(BOM) - len(self._tail) :]
        self._tail.clear()
        return chunk

    def _stop_at_first_too_large(self, pieces: list[bytes]) -> None:
        """Line ends at a piece's end do not count: where they fall can depend on the cuts."""
        for position, piece in enumerate(pieces):
            if len(piece) > self._largest and piece is not BOM:
                lines = piece.splitlines(keepends=True) if piece[0] in GAP_STARTS else [piece]
                fitting = list(takewhile(self._fits, lines))
                if len(fitting) < len(lines):
                    pieces[position:] = [b"".join(fitting)] if fitting else []
                    self.too_large = True
                    break
        if self.too_large or not (self.at_start or self._fits(self._tail)):
            self.too_large = True
            self._tail.clear()

    def _fits(self, piece: bytes | bytearray) -> bool:
        end = piece[-_LONGEST_DELIMITER:]
        return len(piece) - len(end) + len(end.rstrip(b"\r\n")) <= self._largest


def _gap_length(data: bytes | bytearray) -> int:
    if field := _FIELD_LINE.search(data):
        return field.start() + 1
    return max(data.rfind(LF), data.rfind(CR)) + 1
