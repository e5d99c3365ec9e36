"""Time contenders in turn on the same streams, so that a noisy machine treats them alike."""

import gc
import itertools
from collections import deque
from collections.abc import Iterable
from time import process_time, process_time_ns

from bench.contenders import Contender
from bench.figure import Lap, Laps
from bench.stream import Chunks, Crowd, Cut, Stream

_FEWEST_ROUNDS, _MOST_ROUNDS = 5, 25

_round_numbers = itertools.count()


class Race:
    """Notes each contender's CPU time on each stream, round after round."""

    def __init__(self, streams: list[Stream] | list[Crowd], cut: Cut) -> None:
        self._streams = streams
        self._cut = cut
        self._chunks: list[Chunks] = []
        self._clock_cost = min(-process_time_ns() + process_time_ns() for _ in range(100))
        self._order: deque[Contender] = deque()
        self.times: dict[Contender, dict[int, list[int]]] = {}

    def enter(self, contender: Contender) -> None:
        """Check all its output, which also warms it up. A rival skips the streams it gets wrong."""
        with contender.loaded():
            pass  # a reader that cannot be imported is our mistake, and no wrong answer
        self._order.append(contender)
        times = self.times[contender] = {}
        number = next(_round_numbers)
        for place, stream in enumerate(self._streams):
            try:
                contender.verify(stream.reissued(number), self._cut)
            except Exception:
                if not contender.may_be_wrong:
                    raise
            else:
                times[place] = []

    def warm_up(self, seconds: float) -> int:
        """Run a first round, and say how many more to run in about so much time."""
        # The collector stays on, but should not walk the workloads and the peers' modules.
        gc.collect()
        gc.freeze()
        start = process_time()
        self.run_round()
        affordable = int(seconds / (process_time() - start))
        return max(_FEWEST_ROUNDS, min(affordable, _MOST_ROUNDS)) - 1

    def run_round(self) -> None:
        for contender in self.next_round():
            self.run(contender)

    def next_round(self) -> list[Contender]:
        """Return the order to run in. It rotates: the first finds the chunks out of the cache."""
        number = next(_round_numbers)
        self._chunks = [self._cut(stream.reissued(number).frames) for stream in self._streams]
        self._order.rotate()
        return list(self._order)

    def run(self, contender: Contender) -> None:
        with contender.loaded() as read:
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
