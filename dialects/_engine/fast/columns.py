"""Peel a whole batch of frames a hole at a time, with no Python step for each frame.

That takes about two thirds of the time of peeling each frame by itself.
"""

from bisect import bisect
from functools import reduce
from itertools import repeat
from operator import iadd, itemgetter

from dialects._engine.fast.lists import MOST_DIGITS, ListColumn
from dialects._engine.fast.peels import COUNT, FRACTION, PADDING, Cut


def gains_by_column(cuts: list[Cut]) -> bool:
    """Fractions do not, and nor do logprobs that need not be built."""
    for kind, _, _ in cuts:
        if kind == FRACTION or (type(kind) is ListColumn and not (kind.is_kept or kind.has_ids)):
            return False
    return True


def peeled(rows: list[bytes], cuts: list[Cut]) -> list[bytes] | None:
    """What is left of each row, or `None` unless all are as usual."""
    parts: list[bytes]
    for kind, fixed, from_left in cuts:
        if isinstance(kind, ListColumn):
            # One byte is found quickest, but an object may have that byte inside it.
            size = 1 if kind.has_ids else len(fixed)
            if from_left:
                parts = reduce(iadd, map(bytes.partition, rows, repeat(fixed[:size])), [])
                cells, rests, fixed = parts[::3], parts[2::3], fixed[size:]
            else:
                parts = reduce(iadd, map(bytes.rpartition, rows, repeat(fixed[-size:])), [])
                cells, rests, fixed = parts[2::3], parts[::3], fixed[:-size]
            if not kind.take_all(cells):
                return None
        elif kind == COUNT:
            if not (rows := _without_counter(rows, fixed, from_left)):
                return None
            continue
        else:
            strip = bytes.lstrip if from_left else bytes.rstrip
            rests = list(map(strip, rows, repeat(PADDING[kind])))
        remove = bytes.removeprefix if from_left else bytes.removesuffix
        rows = list(map(remove, rests, repeat(fixed))) if fixed else rests
        if len(b"".join(rests)) - len(b"".join(rows)) != len(fixed) * len(rows):
            return None
    return rows


def _without_counter(rows: list[bytes], fixed: bytes, from_left: bool) -> list[bytes]:
    """Among rows whose counter has as many digits, each digit is a column too."""
    strip = bytes.lstrip if from_left else bytes.rstrip

    def width_in(row: bytes) -> int:
        return len(row) - len(strip(row, b"0123456789"))

    width = width_in(rows[0])
    if width < width_in(rows[-1]) and 0 < (grown := bisect(rows, width, key=width_in)) < len(rows):
        early, late = (
            _without_counter(part, fixed, from_left) for part in (rows[:grown], rows[grown:])
        )
        return early and late and early + late
    size, first = width + len(fixed), 0 if from_left else len(fixed)
    side, rest = (
        (slice(size), slice(size, None)) if from_left else (slice(-size, None), slice(-size))
    )
    found = b"".join(map(itemgetter(side), rows))
    expected = bytearray(bytes(width) + fixed if from_left else fixed + bytes(width)) * len(rows)
    if not 0 < width <= MOST_DIGITS or len(found) != len(expected) or b"0" in found[first::size]:
        return []
    for place in range(first, first + width):
        if (digits := found[place::size]).isdigit():
            expected[place::size] = digits
        else:
            return []
    return list(map(itemgetter(rest), rows)) if found == expected else []
