"""Switch the fast path off, or on from a stream's first event, and see what it carried."""

import math
from contextlib import contextmanager

from dialects import _coalesce, _pipeline


@contextmanager
def warm_up(events):
    usual, _pipeline.WARM_UP = _pipeline.WARM_UP, events
    try:
        yield
    finally:
        _pipeline.WARM_UP = usual


def off():
    return warm_up(math.inf)


@contextmanager
def eager():
    """It learns at once too, so that what it takes does not depend on earlier streams."""
    usual, _coalesce._LEARN_FROM = _coalesce._LEARN_FROM, 0
    try:
        with warm_up(0):
            yield
    finally:
        _coalesce._LEARN_FROM = usual


def carried(reader):
    """How many events an open Assembler, Relay or DeltaReader has taken without parsing."""
    reader._pipeline.settle()
    return reader._pipeline.coalescer.carried if reader._pipeline.coalescer else 0
