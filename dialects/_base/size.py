"""Estimates of memory, for `max_response_size`.

An empty object is 2 bytes of JSON and 64 of Python, so counting text alone would not bound memory.
"""

import re
from collections.abc import Iterable
from typing import Any, Final

MAX_RESPONSE_SIZE: Final = 256 * 1024 * 1024

RECORD: Final = 512
"""What to count for one of our own objects, such as a call or a block, besides its content."""
MOST_GROWTH: Final = 64
"""JSON takes at most this many times its length once it is parsed."""

_PER_VALUE = 48
_PER_CONTAINER = 128
# However low the limit, an ordinary event must still be parsed, to see whether it ends the stream.
_LEAST_PARSING_ROOM = 4 * 1024 * 1024
ALWAYS_PARSED: Final = _LEAST_PARSING_ROOM // MOST_GROWTH

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_WINDOW = 64 * 1024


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
                size += len(value)
            elif kind is int:
                size += value.bit_length() // 8
    return size


def too_heavy(text: bytes | bytearray, limit: int) -> bool:
    """Whether this JSON's objects, lists and values would pass the limit. It is not parsed."""
    room = max(limit, _LEAST_PARSING_ROOM)
    if len(text) * MOST_GROWTH <= room or _structure(text) <= room:
        return False
    # Brackets and commas inside strings cost nothing, so count again without them.
    in_string, position = False, 0
    while position < len(text) and room >= 0:
        window = _ESCAPE.sub(b"", text[position : position + _WINDOW])
        position += _WINDOW + window.endswith(b"\\")
        pieces = window.split(b'"')
        room -= _structure(b"".join(pieces[in_string::2]))
        in_string ^= len(pieces) % 2 == 0
    return room < 0


def _structure(text: bytes | bytearray) -> int:
    containers = text.count(b"{") + text.count(b"[")
    values = text.count(b",") + text.count(b":")
    return _PER_CONTAINER * containers + _PER_VALUE * values
