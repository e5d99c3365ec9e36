"""Assemble a stream into the response that it stands for."""

from collections.abc import Iterable
from functools import partial
from typing import Any, BinaryIO

from dialects._dialect import Dialect
from dialects._engine.stream import Engine
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._result import Result
from sse._chunks import MAX_EVENT_SIZE, Buffer

_READ_SIZE = 64 * 1024


class Assembler:
    """Builds a `Result` from a stream's bytes, cut anywhere. They never make it raise.

    With no `dialect` it detects one. `strict` counts a doubtful ending as truncated. Without
    `content` it keeps no text, and gives only status, error, id, model, finish reason and usage.
    """

    __slots__ = ("_stream",)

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

    def feed(self, chunk: Buffer) -> None:
        run = self._stream.run
        if run is None or type(chunk) is not bytes or run.take(chunk) is None:
            self._stream.feed(chunk)

    def feed_dict(self, event: dict[str, Any]) -> None:
        """Take a parsed event, with its wire names. `close()` then stands for `[DONE]`."""
        self._stream.feed_dict(event)

    def snapshot(self) -> Result:
        """The result so far. It changes nothing, and later input does not change it."""
        return self._stream.snapshot()

    def close(self) -> Result:
        """End the input. Check the result's `status`, or call its `raise_for_status()`."""
        return self._stream.close()

    @property
    def ended(self) -> bool:
        """No more input can change the result, so there is no need to wait for any."""
        return self._stream.ending.reached

    @property
    def has_output(self) -> bool:
        """A real token has come, not just a role or a ping."""
        return self._stream.has_output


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
    for chunk in _chunks_of(source):
        assembler.feed(chunk)
        if assembler.ended:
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
