"""Peel a whole batch of frames a hole at a time, with no Python step for each frame.

That takes about two thirds of the time of peeling each frame by itself.
"""

from functools import reduce
from itertools import repeat
from operator import iadd

from dialects._engine.fast.lists import ListColumn
from dialects._engine.fast.peels import PADDING, Cut


def gains_by_column(cuts: list[Cut]) -> bool:
    """Numbers do not, and nor do logprobs that need not be built."""
    for kind, _, _ in cuts:
        if not (kind.is_kept or kind.has_ids if isinstance(kind, ListColumn) else kind in PADDING):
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
        else:
            strip = bytes.lstrip if from_left else bytes.rstrip
            rests = list(map(strip, rows, repeat(PADDING[kind])))
        remove = bytes.removeprefix if from_left else bytes.removesuffix
        rows = list(map(remove, rests, repeat(fixed))) if fixed else rests
        if len(b"".join(rests)) - len(b"".join(rows)) != len(fixed) * len(rows):
            return None
    return rows
