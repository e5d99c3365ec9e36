"""Find a second stream behind the terminal event, at which the commands stop reading."""

from collections.abc import Iterator
from itertools import chain

import dialects
from dialects._base.faults import Faults
from dialects._framing.binary import is_binary
from dialects._framing.choose import framing_for
from dialects._framing.frame import Framing
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._registry import NAMES
from sse._chunks import MAX_EVENT_SIZE


class AfterTheEnd:
    """Passes chunks on, and keeps the last one's frames: the terminal event is among those."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._last: list[bytes] = []
        self.chunks = self._passed_on(chunks)

    def _passed_on(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        framing: Framing | None = None
        for chunk in chunks:
            framing = framing or framing_for(
                is_binary(chunk), True, Faults(), MAX_EVENT_SIZE, MAX_RESPONSE_SIZE
            )
            self._last = list(framing.pieces(chunk))
            yield chunk
        self._last = []

    def has_second_stream(self) -> bool:
        """Reads on. Pings, usage and a failure's last event may follow an ending, but no output."""
        last = iter(self._last)
        if not any(map(_is_terminal, last)):
            return False
        later = (frame for _ in self.chunks for frame in self._last)
        return any(map(_has_output, chain(last, later)))


def _is_terminal(frame: bytes) -> bool:
    return any(dialects.get(name).is_terminal(frame) for name in NAMES)


def _has_output(frame: bytes) -> bool:
    assembler = dialects.Assembler(content=False)
    assembler.feed(frame)
    return assembler.has_output
