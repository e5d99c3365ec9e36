"""How much a run tries: a sample by default (`make test`), all with FULL=1 (`make test-slow`)."""

import os
from collections import defaultdict
from itertools import zip_longest
from zlib import crc32

IS_FULL = os.environ.get("FULL") == "1"

_MOST_EVENTS_OF_A_SHORT_RECORDING = 80


def size(*, quick, full):
    return full if IS_FULL else quick


def sample(things, count, *, name=repr, dialect=lambda case: case.dialect):
    """All in a full run, else `count` that are spread evenly over the dialects.

    A hash of the name picks them, so each run takes the same, and a new case displaces few.
    """
    if IS_FULL:
        return list(things)
    groups = defaultdict(list)
    for thing in sorted(things, key=lambda thing: crc32(name(thing).encode())):
        groups[dialect(thing)].append(thing)
    in_turns = [thing for turn in zip_longest(*groups.values()) for thing in turn]
    return [thing for thing in in_turns if thing is not None][:count]


def recordings(found, count=40):
    """All in a full run, else a sample of the short ones."""
    short = [case for case in found if case.about["events"] <= _MOST_EVENTS_OF_A_SHORT_RECORDING]
    return sample(size(quick=short, full=found), count)
