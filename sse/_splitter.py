"""Cut a byte stream into frames, without losing or copying bytes."""

from collections.abc import Iterator

from sse._chunks import (
    CR,
    LF,
    MAX_EVENT_SIZE,
    SMALL_CHUNK,
    Buffer,
    EventTooLarge,
    as_bytes,
    checked_limit,
    fed_after_close,
)
from sse._delimiter import DELIMITER, frame_ends, frame_ends_reversed

# At a chunk's end this may yet become CRLF CRLF, so it is not a delimiter until the next byte.
_UNDECIDED = b"\r\n\r"


class Splitter:
    """Finds frames: the bytes of one event, up to and including its blank line.

    The frames and the tail, joined, are the input. A frame that lies within one chunk is a
    read-only view of that chunk. `b"x" in frame` does not search a view: use `bytes(frame)`.
    """

    __slots__ = ("_closed", "_limit", "_overflowed", "_quick_size", "_tail")

    def __init__(self, *, max_event_size: int = MAX_EVENT_SIZE) -> None:
        self._limit = checked_limit("max_event_size", max_event_size)
        self._tail = bytearray()
        self._closed = self._overflowed = False
        # The largest chunk for the fast path. Inside a frame it is -1, which saves a flag's test.
        self._quick_size = min(max_event_size, SMALL_CHUNK)

    def feed(self, chunk: Buffer) -> list[memoryview]:
        """Return the frames that this chunk completes."""
        # Fast path, 6 times quicker than `_cut`: live traffic brings one event per chunk.
        if type(chunk) is bytes and len(chunk) <= self._quick_size:
            if CR not in chunk:
                rest = chunk.partition(b"\n")[2]
                if rest == b"\n" or (rest[:1] != b"\n" and rest.partition(b"\n")[2] == b"\n"):
                    return [memoryview(chunk)]
            else:
                line, _, rest = chunk.partition(b"\r")
                if rest == b"\n\r\n" and LF not in line:
                    return [memoryview(chunk)]
        return self._cut(as_bytes(chunk))

    def close(self) -> bytes:
        """End the input, and return the bytes after the last frame."""
        if self._overflowed:
            raise EventTooLarge(self._limit)
        self._closed = True
        self._quick_size = -1
        return bytes(self._tail)

    def _cut(self, chunk: bytes) -> list[memoryview]:
        if self._overflowed:
            raise EventTooLarge(self._limit)
        if self._closed:
            raise fed_after_close()
        frames: list[memoryview] = []
        if not chunk:
            return frames
        view, tail, start = memoryview(chunk), self._tail, 0
        for end in self._ends(chunk):
            if len(tail) + end - start > self._limit:
                raise self._overflow(frames)
            if tail:
                frames.append(memoryview(b"".join((tail, view[:end]))))
                tail.clear()
            else:
                frames.append(view[start:end])
            start = end
        if len(tail) + len(chunk) - start > self._limit:
            raise self._overflow(frames)
        tail += view[start:]
        self._quick_size = -1 if tail else min(self._limit, SMALL_CHUNK)
        return frames

    def _ends(self, chunk: bytes) -> list[int]:
        """Where frames end in the chunk. Of the tail, only the last line end is read again."""
        last = bytes(self._tail[-3:])
        carried = last[len(last.rstrip(b"\r\n")) :]
        if carried and (seam := DELIMITER.match(carried + chunk[:3])):
            first = seam.end() - len(carried)
            ends = [first, *frame_ends(chunk, first)]
        else:
            ends = list(frame_ends(chunk))
        if ends and ends[-1] == len(chunk) and (carried + chunk[-3:]).endswith(_UNDECIDED):
            ends.pop()
        return ends

    def _overflow(self, completed: list[memoryview]) -> EventTooLarge:
        self._overflowed = True
        self._quick_size = -1
        self._tail.clear()
        return EventTooLarge(self._limit, completed)


def split(data: Buffer, *, reverse: bool = False) -> Iterator[memoryview]:
    """The frames of a whole buffer, lazily, then its tail if it has one.

    With `reverse`, the same pieces come last first, and only as much is scanned as is taken.
    """
    return (_backwards if reverse else _forwards)(as_bytes(data))


def _forwards(data: bytes) -> Iterator[memoryview]:
    view, start = memoryview(data), 0
    for end in frame_ends(data):
        yield view[start:end]
        start = end
    if start < len(data):
        yield view[start:]


def _backwards(data: bytes) -> Iterator[memoryview]:
    view, end = memoryview(data), len(data)
    for start in frame_ends_reversed(data):
        if start < end:
            yield view[start:end]
        end = start
    if end:
        yield view[:end]
