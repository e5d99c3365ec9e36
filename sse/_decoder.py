"""The WHATWG event stream algorithm, line by line."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator

from sse._chunks import (
    BOM,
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
from sse._event import Event, field, text

# `int` refuses longer numbers on some interpreters, and is quadratic on the rest.
_MAX_RETRY_DIGITS = 640


class Decoder:
    """Turns bytes into events exactly as a browser does, however the bytes are cut.

    `last_event_id` is what a reconnecting client sends as `Last-Event-ID`, and `retry` is the
    last reconnection time that the stream set, in milliseconds.
    """

    __slots__ = (
        "_after_cr",
        "_at_start",
        "_closed",
        "_data",
        "_event",
        "_id",
        "_limit",
        "_line",
        "_overflowed",
        "_quick_size",
        "_size",
        "last_event_id",
        "retry",
    )

    def __init__(self, *, max_event_size: int = MAX_EVENT_SIZE) -> None:
        self.last_event_id = ""
        self.retry: int | None = None
        self._limit = checked_limit("max_event_size", max_event_size)
        self._line = bytearray()  # the line that has not ended yet
        self._data = bytearray()
        self._event = b""
        self._id = ""
        self._size = 0  # of this event's finished lines; comments are not kept, so do not count
        self._at_start = True
        self._after_cr = self._closed = self._overflowed = False
        # The largest chunk for the fast path. Inside an event it is -1, which saves a flag's test.
        self._quick_size = -1

    def feed(self, chunk: Buffer) -> list[Event]:
        """Return the events that this chunk completes."""
        # Fast path, 3 times quicker than `_decode`: live traffic brings one event per chunk.
        if type(chunk) is bytes and len(chunk) <= self._quick_size:
            if CR not in chunk:
                line, _, rest = chunk.partition(b"\n")
                whole = rest == b"\n"
            else:
                line, _, rest = chunk.partition(b"\r")
                whole = rest == b"\n\r\n" and LF not in line
            if whole and (data := line.removeprefix(b"data: ")) != line:
                return [Event(data.decode("utf-8", "replace"), "message", self._id)]
        return self._decode(as_bytes(chunk))

    def close(self) -> None:
        """End the input. The standard discards an event that lacks its blank line."""
        if self._overflowed:
            raise EventTooLarge(self._limit)
        self._closed = True
        self._discard()

    def _decode(self, chunk: bytes) -> list[Event]:
        if self._overflowed:
            raise EventTooLarge(self._limit)
        if self._closed:
            raise fed_after_close()
        events: list[Event] = []
        if not chunk:
            return events
        for line in self._lines(chunk):
            if not line:
                self._dispatch(events)
            elif self._size + len(line) > self._limit:
                raise self._overflow(events)
            else:
                self._take(line)
        unfinished = len(self._line)
        if self._at_start and BOM.startswith(self._line[:3]):
            unfinished -= len(self._line[:3])
        if unfinished and self._size + unfinished > self._limit:
            raise self._overflow(events)
        busy = self._size or self._line or self._after_cr or self._at_start
        self._quick_size = -1 if busy else min(self._limit, SMALL_CHUNK)
        return events

    def _lines(self, chunk: bytes) -> list[bytes]:
        """The lines that this chunk ends. A CR ends its line at once, and eats a later LF."""
        lines = chunk.splitlines()
        if self._after_cr and chunk[0] == LF:
            del lines[0]
        self._after_cr = chunk[-1] == CR
        unfinished = b"" if chunk[-1] in (CR, LF) else lines.pop()
        if lines:
            if self._line:
                lines[0] = b"".join((self._line, lines[0]))
                self._line.clear()
            if self._at_start:
                lines[0] = lines[0].removeprefix(BOM)
                self._at_start = False
        self._line += unfinished
        return lines

    def _take(self, line: bytes) -> None:
        name, value = field(line)
        if name == b"data":
            self._data += value
            self._data.append(LF)
        elif name == b"event":
            self._event = value
        elif name == b"id":
            if 0 not in value:
                self._id = text(value)
        elif name == b"retry":
            if value.isdigit() and len(value) <= _MAX_RETRY_DIGITS:
                self.retry = int(value)
        elif not name:
            return
        self._size += len(line) + 1

    def _dispatch(self, events: list[Event]) -> None:
        self.last_event_id = self._id
        if data := self._data:
            data.pop()
            events.append(Event(text(data), text(self._event) or "message", self._id))
            data.clear()
        self._event = b""
        self._size = 0

    def _overflow(self, completed: list[Event]) -> EventTooLarge:
        self._overflowed = True
        self._discard()
        return EventTooLarge(self._limit, completed)

    def _discard(self) -> None:
        self._quick_size = -1
        self._line.clear()
        self._data.clear()


def iter_events(
    chunks: Iterable[Buffer], *, max_event_size: int = MAX_EVENT_SIZE
) -> Iterator[Event]:
    """The events of a stream. Those before an oversized one are yielded before it raises."""
    decoder = Decoder(max_event_size=max_event_size)
    for chunk in chunks:
        events, error = _feed(decoder, chunk)
        yield from events
        if error:
            raise error


async def aiter_events(
    chunks: AsyncIterable[Buffer], *, max_event_size: int = MAX_EVENT_SIZE
) -> AsyncIterator[Event]:
    """`iter_events` for an asynchronous stream."""
    decoder = Decoder(max_event_size=max_event_size)
    async for chunk in chunks:
        events, error = _feed(decoder, chunk)
        for event in events:
            yield event
        if error:
            raise error


def _feed(decoder: Decoder, chunk: Buffer) -> tuple[list[Event], EventTooLarge | None]:
    try:
        return decoder.feed(chunk), None
    except EventTooLarge as error:
        return error.completed, EventTooLarge(error.limit)
