"""Cut an SSE body into frames and the gaps between them."""

import re
import sys
from io import BytesIO
from itertools import takewhile
from operator import add

import sse
from sse._chunks import BOM, CR, LF

# A gap is whole comment lines and blank lines. Any other piece starts with a field.
GAP_STARTS = b":\r\n"
_FIELD_LINE = re.compile(rb"[\r\n][^:\r\n]")
_LONGEST_DELIMITER = 4
_SHORT_TAIL = 1024
_MANY_LINES = 16
_MAY_BE_GAP = range(max(GAP_STARTS) + 1)


class Cutter(sse.Splitter):
    """A splitter that sets gaps apart as soon as their lines end.

    So a relay can pass a keepalive on at once, and endless comments never add up to a large
    event. A BOM at the start is a piece of its own. The pieces and the tail are the input.
    """

    __slots__ = ("_at_start", "_largest", "aligned", "too_large")

    def __init__(self, max_event_size: int, at_start: bool) -> None:
        super().__init__(max_event_size=sys.maxsize)
        self._largest = max_event_size
        self._at_start = at_start  # where a BOM may come
        self.aligned = True
        self.too_large = False  # once set, there are no more pieces

    def pieces(self, chunk: bytes) -> list[bytes]:
        pieces: list[bytes] = []
        if self.too_large:
            return pieces
        tail = self._tail
        size = len(tail) + len(chunk)
        if self._at_start:
            chunk = self._after_bom(chunk, pieces)
        if CR in chunk or size > self._largest or tail.endswith(b"\r"):
            self._cut_any(chunk, pieces)
        elif LF not in chunk:
            tail += chunk  # fast path, 3 times quicker: more of a line cannot end a piece
        elif len(tail) > len(chunk) + _SHORT_TAIL or CR in tail:
            self._cut_any(chunk, pieces)
        else:
            self._cut_lines(chunk, pieces)
        if size > self._largest:
            self._stop_at_first_too_large(pieces)
        self.aligned = not (tail or self.too_large)
        return pieces

    def _cut_lines(self, chunk: bytes, pieces: list[bytes]) -> None:
        """Fast path, 6 times quicker than `_cut_any`, for lines that all end in LF."""
        tail = self._tail
        lines = BytesIO(bytes(tail) + chunk if tail else chunk).readlines()
        if len(lines) > _MANY_LINES:
            pieces += _take_regular_frames(lines)
        frame: list[bytes] = []
        rest = iter(lines)
        for line in rest:
            if frame:
                frame.append(line)
                if line == b"\n":
                    pieces.append(b"".join(frame))
                    frame.clear()
            elif line[0] in GAP_STARTS and line[-1] == LF:
                pieces.append(line)
            elif (second := next(rest, b"")) == b"\n":
                pieces.append(line + second)
            else:
                frame += line, second
        tail[:] = b"".join(frame)

    def _cut_any(self, chunk: bytes, pieces: list[bytes]) -> None:
        tail = self._tail
        for view in self._cut(chunk):
            # A frame that came in several chunks may be large, and has just been copied.
            frame = (
                whole
                if type(whole := view.obj) is bytes and len(whole) == len(view)
                else view.tobytes()
            )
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

    def _after_bom(self, chunk: bytes, pieces: list[bytes]) -> bytes:
        start = bytes(self._tail) + chunk[: len(BOM)]
        self._at_start = len(start) < len(BOM) and BOM.startswith(start)
        if not start.startswith(BOM):
            return chunk
        pieces.append(BOM)
        chunk = chunk[len(BOM) - len(self._tail) :]
        self._tail.clear()
        return chunk

    def _stop_at_first_too_large(self, pieces: list[bytes]) -> None:
        """Trailing line ends do not count, or the outcome would depend on where chunks end."""
        for position, piece in enumerate(pieces):
            if len(piece) > self._largest and piece is not BOM:
                lines = piece.splitlines(keepends=True) if piece[0] in GAP_STARTS else [piece]
                fitting = list(takewhile(self._fits, lines))
                if len(fitting) < len(lines):
                    pieces[position:] = [b"".join(fitting)] if fitting else []
                    self.too_large = True
                    break
        if self.too_large or not (self._at_start or self._fits(self._tail)):
            self.too_large = True
            self._tail.clear()

    def _fits(self, piece: bytes | bytearray) -> bool:
        end = piece[-_LONGEST_DELIMITER:]
        return len(piece) - len(end) + len(end.rstrip(b"\r\n")) <= self._largest


def _take_regular_frames(lines: list[bytes]) -> list[bytes]:
    """Fast path, 40% less time than a loop: if all frames have 2 lines, or all 3, take them out."""
    height = 2 if lines[1] == b"\n" else 3
    end = len(lines) - len(lines) % height
    first, second, last = lines[:end:height], lines[1:end:height], lines[height - 1 : end : height]
    # A comment and a blank line can be one piece. A comment and a field must be cut apart.
    if last.count(b"\n") < len(last) or (height == 3 and min(first + second)[0] in _MAY_BE_GAP):
        return []
    del lines[:end]
    if height == 2:
        return list(map(add, first, last))
    return list(map(b"".join, zip(first, second, last, strict=True)))


def _gap_length(data: bytes | bytearray) -> int:
    if field := _FIELD_LINE.search(data):
        return field.start() + 1
    return max(data.rfind(LF), data.rfind(CR)) + 1
