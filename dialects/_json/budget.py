"""All the counting of memory, for `max_response_size` and `max_event_size`.

An empty object is 2 bytes of JSON and 64 of Python, so counting text alone would not bound memory.
"""

import mmap
import sys
from collections.abc import Iterable
from typing import Any, Final

from sse._chunks import MAX_EVENT_SIZE, checked_limit

MAX_RESPONSE_SIZE: Final = 256 * 1024 * 1024

RECORD: Final = 512
"""What to count for one of our own objects, such as a call or a block, besides its content."""
HELD_TOKEN: Final = 128
"""What to count for a delta that an editor may be holding, besides its text."""
LARGEST_SPLIT: Final = 64 * 1024
"""The most bytes to split into lines or frames at once. Short ones take 20 times their length."""
LARGE_JSON: Final = 32 * 1024
"""Longer JSON is parsed only after `check_memory`."""
NO_PARSING: Final = -1
"""A limit under which nothing is parsed, so that a call's arguments stay text."""

# Parsed JSON takes at most this many times its length.
_MOST_GROWTH = 64
# Enough for a state that keeps no content.
_EMPTY_STATE = 64 * 1024
# An emoji's first byte in UTF-8. One emoji makes Python hold a string at four bytes a character.
_EMOJI_START = 0xF0
# What Python 3.10 to 3.14 spend at most, with the allocator's rounding. A string's is without its
# characters, and an entry's without its key and value.
_OBJECT, _OBJECT_ENTRY, _LIST, _LIST_ENTRY, _EMPTY = 192, 56, 96, 16, 64
_STRING, _NUMBER = 64, 32
_LARGEST_SHARED_NUMBER = 256
# The parser gives all streams the same string for a usual key, so those cost a stream nothing.
_USUAL_KEYS, _USUAL_KEY_SIZE = 128, 32
# However low the limit, an ordinary event must still be parsed, to see whether it ends the stream.
_LEAST_PARSING_ROOM = 2 * 1024 * 1024
_WINDOW = 8 * 1024


class Budget:
    """One stream's limits. Weighing is slow, so it waits until enough has come to pass them."""

    __slots__ = ("largest_plain", "limit", "max_event_size", "room")

    def __init__(self, max_event_size: int, max_response_size: int) -> None:
        self.max_event_size, self.limit = max_event_size, max_response_size
        self.largest_plain = _USUAL_LARGEST_PLAIN
        """A frame up to this length can be parsed with no check of its size."""
        # Skipping this for the defaults saves a fiftieth of a short stream's time.
        if max_event_size is not MAX_EVENT_SIZE or max_response_size is not MAX_RESPONSE_SIZE:
            checked_limit("max_event_size", max_event_size)
            checked_limit("max_response_size", max_response_size)
            self.largest_plain = min(max_event_size, surely_light(max_response_size))
        self.room = max_response_size // _MOST_GROWTH
        """Bytes of input until the next weighing. The reader subtracts each frame's length."""

    def fits(self, kept: Iterable[Any]) -> bool:
        """Whether all that the stream keeps is within the limit. This refills `room`."""
        size = weigh(kept)
        # Allow at least a quarter of the limit, or time would be quadratic close to it.
        self.room = max(self.limit - size, self.limit // 4) // _MOST_GROWTH
        return size <= self.limit

    def is_heavy(self, frame: bytes) -> bool:
        """Whether a plain SSE frame may be `too_heavy`. A quote in its name would hide that."""
        name = frame[: frame.find(b"\n")] if frame.startswith(b"event") else b""
        return b'"' in name or too_heavy([frame], self.limit)

    def run_room(self) -> int:
        """How many bytes of frames the fast path may take before the limits are checked again."""
        return min(self.room, self.max_event_size)

    def allow_empty_state(self) -> None:
        """Raise a tiny limit, so that a relay that has passed it can still see the stream end."""
        self.limit = max(self.limit, _EMPTY_STATE)

    def unfolding_room(self, body_size: int) -> int:
        """How long a stream made from an unstreamed body may be.

        Each event repeats the ids, so a small body with long ids could grow without bound.
        """
        return 64 * 1024 + min(_MOST_GROWTH * body_size, 8 * self.max_event_size)


class OutputRoom:
    """Bounds what a repair or an edit writes anew.

    Each event that we write repeats the ids, so long ones could multiply a stream of small events.
    """

    __slots__ = ("_advanced", "_room", "is_spent")

    MOST_GROWTH: Final = 12
    """The starts and stops that a frame may need make it this many times larger at most."""
    MESSAGE: Final = f"the output passes its size limit, {MOST_GROWTH} times the stream's size"

    def __init__(self, max_response_size: int) -> None:
        self._room = max(1024 * 1024, max_response_size // 256)
        self._advanced = 0
        self.is_spent = False

    def earn(self, upstreams_size: int) -> None:
        self._room += self.MOST_GROWTH * (upstreams_size - self._advanced)
        self._advanced = 0

    def advance(self, frame_size: int) -> None:
        """For a frame that is written during a run, which earns its room only when it ends."""
        self._room += self.MOST_GROWTH * frame_size
        self._advanced += frame_size

    def spend(self, size: int) -> None:
        self._room -= size
        self.is_spent |= self._room < 0


def weigh(kept: Iterable[Any]) -> int:
    """The size of JSON values and growing texts. A number directly in `kept` is a size itself."""
    size = 0
    stack: list[Any] = []
    keys: dict[str, str] = {}
    for root in kept:
        if type(root) is int:
            size += root
            continue
        stack.append(root)
        while stack:
            value = stack.pop()
            kind = type(value)
            if kind is str:
                size += _STRING + (len(value) if value.isascii() else sys.getsizeof(value))
            elif kind is dict:
                size += _OBJECT + _OBJECT_ENTRY * len(value) if value else _EMPTY
                stack += value.values()
                for key in value:
                    is_new = key not in keys and len(keys) < _USUAL_KEYS
                    if is_new and type(key) is str and len(key) <= _USUAL_KEY_SIZE:
                        keys[key] = key
                    elif keys.get(key) is not key:
                        stack.append(key)
            elif kind is list:
                size += _LIST + _LIST_ENTRY * len(value) if value else _EMPTY
                stack += value
            elif kind is bytearray or kind is bytes:
                size += _STRING + len(value) * (2 if _EMOJI_START in value else 1)
            elif kind is float:
                size += _NUMBER
            elif kind is int and not 0 <= value <= _LARGEST_SHARED_NUMBER:
                size += _NUMBER + value.bit_length() // 7
    return size


def parsing_room(limit: int) -> int:
    """What one parse may take. Not all of the limit, since the response gets copies of it."""
    return max(limit // 2, _LEAST_PARSING_ROOM)


def surely_light(limit: int) -> int:
    """JSON up to this length is never `too_heavy`, so it can skip that check, which is slow."""
    return parsing_room(limit) // _MOST_GROWTH


_USUAL_LARGEST_PLAIN = surely_light(MAX_RESPONSE_SIZE)


def too_heavy(texts: Iterable[bytes | bytearray], limit: int) -> bool:
    """Whether these JSON texts, parsed, would together pass `parsing_room`. None is parsed."""
    room = parsing_room(limit)
    for text in texts:
        room -= parsed_size(text, room)
        if room < 0:
            return True
    return False


def check_memory(text: bytes) -> None:
    """Raise `MemoryError` if the process has no room to parse this. The parser would abort it."""
    spare = _LEAST_PARSING_ROOM + 4 * len(text)
    if not _can_map(spare + _MOST_GROWTH * len(text)):
        if not _can_map(spare + parsed_size(text, sys.maxsize)):
            raise MemoryError


def _can_map(size: int) -> bool:
    """The pages are never touched, so this takes microseconds and no real memory."""
    try:
        mmap.mmap(-1, size).close()
    except OSError:
        return False
    return True


def parsed_size(text: bytes | bytearray, most: int) -> int:
    """The memory that this JSON would take if parsed, less its characters. It stops past `most`."""
    size, position, in_string = 0, 0, False
    while position < len(text) and size <= most:
        window = text[position : position + _WINDOW]
        position += _WINDOW
        if in_string and b'"' not in window and not window.endswith(b"\\"):
            continue  # as in an image, which this passes 20 times as fast
        if b"\\" in window:  # an escaped quote ends no string
            window = window.replace(b"\\\\", b"").replace(b'\\"', b"")
            position += window.endswith(b"\\")
        pieces = window.split(b'"')
        outside = b"".join(pieces[in_string::2])  # brackets and commas in strings cost nothing
        in_string ^= len(pieces) % 2 == 0
        size += (_OBJECT + _LIST_ENTRY) * outside.count(b"{") + _LIST * outside.count(b"[")
        size += (_LIST_ENTRY + _NUMBER) * outside.count(b",") + _STRING * (len(pieces) - 1) // 2
        size += (_OBJECT_ENTRY - _LIST_ENTRY) * outside.count(b":")
    return size
