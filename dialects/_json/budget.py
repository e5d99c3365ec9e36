"""Estimates of memory, for `max_response_size`.

An empty object is 2 bytes of JSON and 64 of Python, so counting text alone would not bound memory.
"""

from collections.abc import Iterable
from typing import Any, Final

MAX_RESPONSE_SIZE: Final = 256 * 1024 * 1024

RECORD: Final = 512
"""What to count for one of our own objects, such as a call or a block, besides its content."""
MOST_GROWTH: Final = 64
"""JSON takes at most this many times its length once it is parsed."""

# In UTF-8. One such character makes Python hold all of a string at four bytes a character.
_EMOJI_START = 0xF0
_PER_VALUE = 48
_PER_CONTAINER = 128
# However low the limit, an ordinary event must still be parsed, to see whether it ends the stream.
_LEAST_PARSING_ROOM = 2 * 1024 * 1024

NO_PARSING: Final = -1
"""As a limit: a call's arguments stay text."""

_WINDOW = 8 * 1024


def weigh(kept: Iterable[Any]) -> int:
    """The size of JSON values and growing texts. A number directly in `kept` is a size itself."""
    size = 0
    stack: list[Any] = []
    for root in kept:
        if type(root) is int:
            size += root
            continue
        stack.append(root)
        while stack:
            value = stack.pop()
            kind = type(value)
            if kind is str:
                size += len(value) if value.isascii() else 2 * len(value)
            elif kind is dict:
                size += _PER_CONTAINER + _PER_VALUE * len(value) + sum(map(len, value))
                stack += value.values()
            elif kind is list:
                size += _PER_CONTAINER + _PER_VALUE * len(value)
                stack += value
            elif kind is bytearray or kind is bytes:
                size += 2 * len(value) if _EMOJI_START in value else len(value)
            elif kind is int:
                size += value.bit_length() // 8
    return size


def parsing_room(limit: int) -> int:
    """What one parse may take. Not all of the limit, since the response gets copies of it."""
    return max(limit // 2, _LEAST_PARSING_ROOM)


def surely_light(limit: int) -> int:
    """Up to this length no JSON is too heavy. Weighing takes longer than parsing."""
    return parsing_room(limit) // MOST_GROWTH


def too_heavy(texts: Iterable[bytes | bytearray], limit: int) -> bool:
    """Whether these JSON texts, parsed, would together pass their room. They are not parsed."""
    room = parsing_room(limit)
    for text in texts:
        room -= parsed_size(text, room)
        if room < 0:
            return True
    return False


def parsed_size(text: bytes | bytearray, most: int) -> int:
    """What its objects, lists and values would take. Counting stops once it is past `most`."""
    size, position, in_string = 0, 0, False
    while position < len(text) and size <= most:
        window = text[position : position + _WINDOW]
        position += _WINDOW
        if b"\\" in window:  # an escaped quote ends no string
            window = window.replace(b"\\\\", b"").replace(b'\\"', b"")
            position += window.endswith(b"\\")
        pieces = window.split(b'"')
        outside = b"".join(pieces[in_string::2])  # brackets and commas in strings cost nothing
        in_string ^= len(pieces) % 2 == 0
        size += _PER_CONTAINER * (outside.count(b"{") + outside.count(b"["))
        size += _PER_VALUE * (outside.count(b",") + outside.count(b":"))
    return size
