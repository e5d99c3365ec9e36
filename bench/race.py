"""Time contenders in turn on the same streams, so that a noisy machine treats them alike."""

import itertools
from collections import deque
from collections.abc import Iterable
from time import process_time_ns

from bench.contenders import Contender
from bench.figure import Lap, Laps
from bench.stream import Chunks, Cut, Stream

_round_numbers = itertools.count()


class Race:
    """Notes each contender's CPU time on each stream, round after round."""

    def __init__(self, streams: list[Stream], cut: Cut) -> None:
        self._streams = streams
        self._cut = cut
        self._chunks: list[Chunks] = []
        self._clock_cost = min(-process_time_ns() + process_time_ns() for _ in range(100))
        self.times: dict[Contender, dict[int, list[int]]] = {}

    def enter(self, contender: Contender) -> None:
        """Check all its output, which also warms it up. A peer skips the streams it gets wrong."""
        contender.load()
        times = self.times[contender] = {}
        number = next(_round_numbers)
        for place, stream in enumerate(self._streams):
            try:
                contender.verify(stream.reissued(number), self._cut)
            except Exception:
                if not contender.is_peer:
                    raise
            else:
                times[place] = []
        assert times, f"{contender.name} read none of the streams rightly"

    def next_round(self) -> None:
        number = next(_round_numbers)
        self._chunks = [self._cut(stream.reissued(number).frames) for stream in self._streams]

    def run(self, contender: Contender) -> None:
        read = contender.load()
        for place, times in self.times[contender].items():
            chunks, dialect = self._chunks[place], self._streams[place].dialect
            start = process_time_ns()
            drain(read(chunks, dialect))
            times.append(process_time_ns() - start - self._clock_cost)

    def laps(self, contender: Contender) -> Laps:
        """The least time on each stream, because noise only ever adds time."""
        return {
            place: Lap(stream.provider, stream.events, stream.size, min(times))
            for place, stream in enumerate(self._streams)
            if (times := self.times[contender].get(place))
        }


def drain(items: Iterable[object]) -> None:
    """Drop each item as it comes, as a proxy does. Keeping them would time the allocator."""
    deque(items, maxlen=0)
