"""Assemble a stream into the response that it stands for."""

from collections.abc import Iterable
from functools import partial
from typing import Any, BinaryIO

from dialects._dialect import Dialect
from dialects._engine.stream import Engine
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._result import Result
from sse._chunks import MAX_EVENT_SIZE, Buffer, as_bytes

_READ_SIZE = 64 * 1024
# Chunks wait until they take this much memory, or someone looks. Read as a batch, look-alike
# frames take half the time.
_BATCH_SIZE = 22 * 1024
_PER_CHUNK = 41  # an object's header, and its place in the list


class Assembler:
    """Builds a `Result` from a stream's bytes, cut anywhere. They never make it raise.

    With no `dialect` it detects one. `strict` counts a doubtful ending as truncated. Without
    `content` it keeps no text, and gives only status, error, id, model, finish reason and usage.
    """

    __slots__ = ("_room", "_stream", "_waiting")

    def __init__(
        self,
        dialect: str | Dialect | None = None,
        *,
        strict: bool = False,
        content: bool = True,
        max_event_size: int = MAX_EVENT_SIZE,
        max_response_size: int = MAX_RESPONSE_SIZE,
    ) -> None:
        self._stream = Engine(dialect, strict, content, max_event_size, max_response_size)
        self._waiting: list[bytes] | None = []  # `None` once each chunk must be read as it comes
        self._room = _BATCH_SIZE

    def feed(self, chunk: Buffer) -> None:
        if (waiting := self._waiting) is not None:
            if type(chunk) is not bytes:
                chunk = as_bytes(chunk)
            waiting.append(chunk)
            self._room = room = self._room - len(chunk) - _PER_CHUNK
            if room < 0:
                self._catch_up()
        elif (run := self._stream.run) is None or type(chunk) is not bytes or not run.take(chunk):
            self._stream.feed(chunk)

    def feed_dict(self, event: dict[str, Any]) -> None:
        """Take a parsed event, with its wire names. `close()` then stands for `[DONE]`."""
        self._catch_up()
        self._stream.feed_dict(event)

    def snapshot(self) -> Result:
        """The result so far. It changes nothing, and later input does not change it."""
        self._catch_up()
        return self._stream.snapshot()

    def close(self) -> Result:
        """End the input. Check the result's `status`, or call its `raise_for_status()`."""
        self._catch_up()
        self._waiting = None
        return self._stream.close()

    @property
    def ended(self) -> bool:
        """No more input can change the result, so there is no need to wait for any."""
        if self._waiting is not None:  # whoever asks will ask after each chunk
            self._catch_up()
            self._waiting = None
        return self._stream.ending.reached

    @property
    def has_output(self) -> bool:
        """A real token has come, not just a role or a ping."""
        if not self._stream.has_output:
            self._catch_up()
        return self._stream.has_output

    def _catch_up(self) -> None:
        if chunks := self._waiting:
            self._waiting, self._room = [], _BATCH_SIZE
            self._stream.feed_all(chunks)


def assemble(
    source: Buffer | BinaryIO | Iterable[Buffer],
    dialect: str | Dialect | None = None,
    *,
    check: bool = True,
    strict: bool = False,
    content: bool = True,
    max_event_size: int = MAX_EVENT_SIZE,
    max_response_size: int = MAX_RESPONSE_SIZE,
) -> Result:
    """Assemble bytes, a binary file or an iterable of chunks, up to the terminal event.

    With `check`, raise a `StreamError` unless the stream is complete.
    """
    assembler = Assembler(
        dialect,
        strict=strict,
        content=content,
        max_event_size=max_event_size,
        max_response_size=max_response_size,
    )
    may_block = not isinstance(source, (list, tuple))
    for chunk in _chunks_of(source):
        assembler.feed(chunk)
        if may_block and assembler.ended:
            break
    result = assembler.close()
    if check:
        result.raise_for_status()
    return result


def _chunks_of(source: Buffer | BinaryIO | Iterable[Buffer]) -> Iterable[Buffer]:
    if isinstance(source, (bytes, bytearray, memoryview)):
        view = memoryview(source if type(source) is bytes else bytes(source))
        return (view[start : start + _READ_SIZE] for start in range(0, len(view), _READ_SIZE))
    if isinstance(source, dict):
        raise TypeError("expected bytes, got dict: pass the body as it came, or use feed_dict()")
    if hasattr(source, "iter_bytes"):
        raise TypeError("expected bytes, got a response: pass its iter_bytes()")
    # `read1` returns what has come, so a pipe that stays open does not hold up the end.
    if read := getattr(source, "read1", None) or getattr(source, "read", None):
        return iter(partial(read, _READ_SIZE), b"")
    if isinstance(source, str) or not isinstance(source, Iterable):
        raise TypeError(
            f"expected bytes, a binary file or an iterable of bytes, got {type(source).__name__}: "
            "encode text, open a path with 'rb', and feed an async stream to an Assembler"
        )
    return source
