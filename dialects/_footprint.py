"""How much a stream's state holds, for `max_response_size`."""

from collections import deque
from typing import Any

_PER_VALUE = 8


def footprint(*roots: Any) -> int:
    """The bytes of text under the roots, plus 8 for each value in a list or an object."""
    size, seen, stack = 0, set(), list(roots)
    while stack:
        value = stack.pop()
        if isinstance(value, str):
            size += len(value if value.isascii() else value.encode("utf-8", "surrogatepass"))
        elif isinstance(value, (bytes, bytearray)):
            size += len(value)
        elif isinstance(value, int):
            size += value.bit_length() // 64 * _PER_VALUE
        elif id(value) not in seen and not callable(value):
            seen.add(id(value))
            if isinstance(value, dict):
                size += _PER_VALUE * len(value)
                stack += value
                stack += value.values()
            elif isinstance(value, (list, tuple, set, deque)):
                size += _PER_VALUE * len(value)
                stack += value
            else:
                stack += getattr(value, "__dict__", {}).values()
    return size
