"""Choose a body's framing."""

import sys
from collections.abc import Callable, Iterator

from dialects._base.faults import Faults
from dialects._base.wire import Wire
from dialects._framing.binary import BinaryFraming, is_binary, read_plain_binary
from dialects._framing.frame import Frame, Framing
from dialects._framing.plain import read_named, read_unnamed
from dialects._framing.text import TextFraming
from dialects._json.values import Json


def framing_for(
    binary: bool, at_start: bool, faults: Faults, max_event_size: int, limit: int
) -> Framing:
    """`at_start` is false if earlier chunks were whole frames, which needed no framing."""
    if binary:
        return BinaryFraming(faults, max_event_size, limit)
    return TextFraming(faults, max_event_size, limit, at_start)


def frames_in(data: bytes, limit: int, faults: Faults) -> Iterator[Frame]:
    """Read bytes that we already hold: a withheld ending, or an unfolded body."""
    framing = framing_for(is_binary(data), not faults.event, faults, sys.maxsize, limit)
    for piece in framing.pieces(data):
        yield from framing.read(piece, b"", True)
    yield from framing.read_rest(framing.rest(), b"", True)


def plain_reader(wire: Wire) -> Callable[[bytes, Wire], Json | None]:
    """The quick parser for one whole frame, written as this dialect's usually are."""
    return read_plain_binary if wire.binary else read_named if wire.names_events else read_unnamed
