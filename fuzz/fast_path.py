"""Switch the fast path off, or on from a stream's first event, and see what it carried."""

import math
from contextlib import contextmanager
from unittest import mock

from dialects._engine import stream
from dialects._engine.fast import run
from dialects._framing import choose


@contextmanager
def warm_up(events):
    """With the smallest batches too, so that short inputs reach all of the code."""
    usual = stream.WARM_UP, stream.AHEAD, run.SMALLEST_BATCH
    stream.WARM_UP, stream.AHEAD, run.SMALLEST_BATCH = events, 1, 2
    try:
        yield
    finally:
        stream.WARM_UP, stream.AHEAD, run.SMALLEST_BATCH = usual


def off():
    return warm_up(math.inf)


def eager():
    return warm_up(0)


def no_plain_binary():
    """Every binary frame then goes through the framing."""
    return mock.patch.object(choose, "read_plain_binary", lambda frame, wire: None)


def carried(reader):
    """How many events an open Assembler, Relay or DeltaReader has taken without parsing."""
    reader.ended  # noqa: B018 - an Assembler then reads what it has put off
    reader._stream.settle()
    learner = reader._stream.assembly.learner
    return learner.carried if learner else 0
