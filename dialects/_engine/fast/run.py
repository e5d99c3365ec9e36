"""The fast path: take in a run of look-alike frames without parsing each.

A run collects the tokens and lists of the frames that fit its shape. When anything else comes it
gives back one event that stands for them all. So it needs to know nothing of any dialect's
response. It takes a frame in a sixth of the ordinary path's time, and in a batch in a twelfth.
"""

from bisect import bisect
from itertools import repeat, takewhile
from operator import eq, indexOf, itemgetter
from typing import Any, Final

from dialects._engine.fast.columns import gains_by_column, peeled
from dialects._engine.fast.peels import PLAIN, Peel, string_of, twins
from dialects._engine.fast.shape import Shape
from dialects._json.values import Json, Path

LARGEST_FRAME: Final = 8 * 1024
_WINDOW = 32 * 1024
# A run keeps its text until it is applied, so this bounds what `content=False` holds.
_MOST_TEXT = 16 * 1024
# A batch's own cost is that of this many frames, taken one by one.
SMALLEST_BATCH = 16
_LARGEST_BATCH = 256

_PLAIN_BUT_BRACE = PLAIN.replace(b"{", b"\0")


class Run:
    """The look-alike frames that have come since the last one that was parsed."""

    __slots__ = (
        *("_batch_size", "_earlier", "_edges", "_inside", "_joined", "_peel", "_plain", "_room"),
        *("_tokens", "_used", "_window", "last", "shape"),
    )
    last: bytes
    """The last frame that it took."""

    def __init__(self, shape: Shape, room: int) -> None:
        """Past `room` bytes, the loop must check the limits."""
        self.shape = shape
        self._inside, self._edges, self._peel = shape.inside, shape.edges, shape.peel
        self._plain = _PLAIN_BUT_BRACE if shape.token.is_arguments else PLAIN
        self._room = room
        # Tokens are listed, which is quick, for a window of bytes, then joined, which is small.
        self._window = self._used = room if room < _WINDOW else _WINDOW
        self._tokens: list[bytes] = []
        self._joined = b""
        self._earlier = 0  # how many are joined
        self._batch_size = _LARGEST_BATCH // 2

    def take(self, frame: bytes) -> bytes | None:
        """Take the frame if it fits, and return its token's escaped bytes."""
        window = self._window - len(frame)
        if window < 0:
            return self.take(frame) if self._next_window(len(frame)) else None
        token = frame[self._inside]
        if token.join(self._edges) == frame:
            if peel := self._peel:
                token = peel(token)
            if token and (token.translate(self._plain) == token or self._allows(token)):
                self.last = frame
                self._window = window
                self._tokens.append(token)
                return token
            self._drop_spare_cells()
        if self.shape.time not in frame and (edges := self.shape.follow_clock(frame)):
            self._edges, self._peel = edges, self.shape.peel
            return self.take(frame)
        return None

    def take_from(self, frames: list[bytes], position: int) -> int:
        """Take frames from this position on while they fit. Return the first that does not."""
        end = len(frames)
        while position < end:
            # Once the edges change, at the run's end or the clock's tick, they seldom change back.
            least, stop = position + SMALLEST_BATCH, min(position + self._batch_size, end)
            if least <= stop and not self._looks_different(frames[least - 1]):
                if self._looks_different(frames[stop - 1]):
                    stop = bisect(frames, False, least, stop - 1, key=self._looks_different)
                taken = self._take_batch(frames[position:stop])
                position += taken
                # What is read past a misfit is wasted, so batches grow only while all frames fit.
                size = 2 * (self._batch_size if position == stop else taken + SMALLEST_BATCH)
                self._batch_size = min(size, _LARGEST_BATCH)
                least = position + (1 if taken else SMALLEST_BATCH)
            for frame in frames[position:least]:
                if not self.take(frame):
                    return position
                position += 1
        return position

    def would_take(self, frame: bytes) -> bool:
        """Only for a run that has taken nothing."""
        fits = self.take(frame) is not None
        self._tokens.clear()
        self._drop_spare_cells()
        self._window = self._used
        return fits

    def count(self) -> int:
        return self._earlier + len(self._tokens)

    def size(self) -> int:
        """Of the frames that it took."""
        return self._used - self._window

    def merge_into(self, event: Json) -> None:
        """Give the last frame's event the tokens and lists of all."""
        text = string_of(self._joined + b"".join(self._tokens))
        for path in self.shape.token.paths:
            _put(event, path, text)
        for column in self.shape.lists:
            _put(event, column.path, column.fold())

    def _looks_different(self, frame: bytes) -> bool:
        if frame[self._inside].join(self._edges) != frame:
            return True
        return self._peel is not None and self.shape.time not in frame

    def _take_batch(self, frames: list[bytes]) -> int:
        """Read the frames as a table, a column at a time. Return how many of the first fit."""
        whole = b"".join(frames)
        if len(whole) > self._window and not self._next_window(len(whole)):
            return 0
        head, tail = edges = self._edges
        tokens = list(map(itemgetter(self._inside), frames))
        if (tail + head).join(tokens).join(edges) != whole:
            del tokens[indexOf(map(eq, map(bytes.join, tokens, repeat(edges)), frames), False) :]
        if self._peel and tokens:
            tokens = self._peeled(tokens, self._peel)
        if not all(tokens):
            del tokens[tokens.index(b"") :]
        # No escape or character can go on across a space, so this checks each token by itself.
        spaced = b" ".join(tokens)
        if self._plain is not PLAIN and (b"{" in spaced or b"\\u007" in spaced):
            lines = b"\n".join(tokens).replace(b"\\u007", b"{")
            del tokens[lines.count(b"\n", 0, lines.index(b"{")) :]
        if tokens and string_of(spaced) is not None:
            self.last = frames[len(tokens) - 1]
            self._window -= len(whole) - sum(map(len, frames[len(tokens) :]))
            self._tokens += tokens
        else:
            tokens.clear()
        self._drop_spare_cells()
        self._next_window(0)  # so that a stream holds no list of tokens beside its next batch
        return len(tokens)

    def _peeled(self, rows: list[bytes], peel: Peel) -> list[bytes]:
        shape = self.shape
        if gains_by_column(shape.cuts):
            if (tokens := peeled(rows, shape.cuts)) is not None:
                between = shape.between_copies
                return list(map(twins(between), tokens)) if between else tokens
            self._drop_spare_cells()
        return list(takewhile(bool, map(peel, rows)))

    def _drop_spare_cells(self) -> None:
        """A list is taken as it is peeled off, before the rest of its frame is known to fit."""
        for column in self.shape.lists:
            del column.cells[len(self._tokens) :]

    def _next_window(self, size: int) -> bool:
        taken = self._used - self._window
        window = min(self._room - taken, max(size, _WINDOW))
        if size > window or len(self._joined) > _MOST_TEXT:
            return False
        self._joined += b"".join(self._tokens)
        self._earlier += len(self._tokens)
        self._tokens.clear()
        for column in self.shape.lists:
            column.fold()
        self._window, self._used = window, taken + window
        return True

    def _allows(self, token: bytes) -> bool:
        """For a token that is not plain ASCII."""
        # The commonest escape takes a third of the time in this way.
        if token.isascii() and (rest := token.replace(b"\\n", b"")).translate(self._plain) == rest:
            return True
        text = string_of(token)
        return text is not None and (self._plain is PLAIN or text.lstrip()[:1] != "{")


def _put(holder: Any, path: Path, value: object) -> None:
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
