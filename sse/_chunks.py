"""What every incremental reader asks of its input: bytes, within a size limit."""

from collections.abc import Sequence
from typing import Any, Final

Buffer = bytes | bytearray | memoryview

MAX_EVENT_SIZE: Final = 64 * 1024 * 1024
CR: Final = 13
LF: Final = 10
BOM: Final = b"\xef\xbb\xbf"

# The one-event fast paths use `partition`, which is the quickest scan but copies. Above this
# size the copy costs more than it saves.
SMALL_CHUNK: Final = 4096


class EventTooLarge(ValueError):
    """An event passed `max_event_size`. The reader is finished, and raises this again if fed.

    `completed` holds the frames or events that the call had finished before the large one.
    """

    def __init__(self, limit: int, completed: Sequence[Any] = ()) -> None:
        super().__init__(limit)
        self.limit = limit
        self.completed = list(completed)

    def __str__(self) -> str:
        return f"an event is larger than max_event_size ({self.limit} bytes)"


def as_bytes(chunk: Buffer) -> bytes:
    """Copy a mutable or borrowed buffer, which its owner may overwrite after the call."""
    if type(chunk) is bytes:
        return chunk
    if isinstance(chunk, (bytes, bytearray, memoryview)):
        return bytes(chunk)
    if isinstance(chunk, int):  # from iterating over bytes
        advice = "pass a list of chunks, such as [body]"
    elif isinstance(chunk, dict) or hasattr(chunk, "to_dict"):
        advice = "a parsed event goes to Assembler.feed_dict(), as a dict"
    else:
        advice = "pass the body undecoded, as from httpx's iter_bytes() or aiter_bytes()"
    raise TypeError(f"expected bytes, got {type(chunk).__name__}: {advice}")


def checked_limit(name: str, limit: int) -> int:
    if type(limit) is not int or limit < 1:
        raise ValueError(f"{name} must be a positive whole number of bytes, not {limit!r}")
    return limit


def fed_after_close() -> ValueError:
    return ValueError("feed() was called after close(): make a new object for each stream")
