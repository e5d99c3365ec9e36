"""The probe's client: what it has seen so far, and what it had received in the end."""

import threading
from dataclasses import dataclass

import dialects

MOST_BYTES = 2**25  # No scenario comes near it, so more is a stream that never ends.


@dataclass
class Delivery:
    """How one stream reached the client."""

    body: bytes = b""
    status: int = 200
    crash: str | None = None
    """What a proxy in this process raised."""
    is_broken_off: bool = False
    """The connection broke before the body's end."""
    is_endless: bool = False
    is_held_back: bool = False
    """Upstream had to go on before the client had seen a token that it had sent."""


class Client:
    """Takes the proxy's output on one thread, while upstream may wait for it on another."""

    def __init__(self, dialect: str) -> None:
        self.body = bytearray()
        self.seen = 0
        """Characters of text and reasoning."""
        self.expected = 0
        self._dialect = dialect
        self._reader = dialects.DeltaReader(dialect, content=False)
        self._has_left = False
        self._change = threading.Condition()

    @property
    def ended(self) -> bool:
        return self._reader.ended

    def receive(self, data: bytes) -> None:
        with self._change:
            self.body += data
            self.seen += self._characters(self._reader.feed(data))
            self._change.notify_all()

    def leave(self) -> None:
        with self._change:
            self._has_left = True
            self._change.notify_all()

    def expect(self, chunks: list[bytes], upstream: str, hold: int) -> list[int]:
        """For each of upstream's chunks, how many characters the client should have after it."""
        reader, counts = dialects.DeltaReader(upstream, content=False), [0]
        for chunk in chunks:
            counts.append(counts[-1] + self._characters(reader.feed(chunk)))
        self.expected = counts[-1]
        return [count - hold for count in counts[1:]]

    def sees(self, count: int, *, within: float) -> bool:
        """Wait, for so many seconds at most, until that many characters have come."""
        with self._change:
            self._change.wait_for(lambda: self.seen >= count or self._has_left, within)
            return self.seen >= count

    def _characters(self, deltas: list[dialects.Delta]) -> int:
        """Tool calls do not count: a proxy may hold one back, since half a call is of no use."""
        return sum(
            len(delta.text)
            for delta in deltas
            if isinstance(delta, dialects.Text)
            or (isinstance(delta, dialects.Reasoning) and self._dialect != "completions")
        )
