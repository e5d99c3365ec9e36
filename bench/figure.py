"""One line of the report, and the arithmetic that gets it from timings."""

import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    must: float
    aim: float | None = None
    is_ceiling: bool = False

    def is_met(self, bound: float, value: float) -> bool:
        return value <= bound if self.is_ceiling else value >= bound


@dataclass(frozen=True)
class Lap:
    """The least time that a contender took over one stream."""

    provider: str
    events: int
    size: int
    ns: int


Laps = dict[int, Lap]  # by the stream's place in its workload


@dataclass(frozen=True)
class Figure:
    work: str
    source: str
    against: str
    value: float
    """What the target judges: for a comparison, the rival's time divided by ours."""
    unit: str = "x"
    target: Target | None = None
    ns_per_event: float | None = None
    megabytes_per_second: float | None = None
    rival_ns_per_event: float | None = None
    median: float | None = None
    worst: tuple[str, float] | None = None
    left_out: int = 0
    """How many streams the rival got wrong."""

    @property
    def rival(self) -> str:
        return self.against + (f" ({self.left_out} left out)" if self.left_out else "")

    @property
    def misses_must(self) -> bool:
        return bool(self.target and not self.target.is_met(self.target.must, self.value))


def compare(
    work: str, source: str, ours: Laps, rival: str, theirs: Laps, target: Target | None = None
) -> Figure:
    """Total time against total time, over the streams that the rival read rightly."""
    pairs = [(ours[place], lap) for place, lap in theirs.items()]
    our_ns, their_ns = _by_provider(a for a, _ in pairs), _by_provider(b for _, b in pairs)
    ratios = {provider: their_ns[provider] / ns for provider, ns in our_ns.items()}
    events = sum(lap.events for lap in theirs.values())
    return Figure(
        work,
        source,
        rival,
        their_ns.total() / our_ns.total(),
        target=target,
        ns_per_event=our_ns.total() / events,
        megabytes_per_second=1000 * sum(lap.size for lap in theirs.values()) / our_ns.total(),
        rival_ns_per_event=their_ns.total() / events,
        median=statistics.median(b.ns / a.ns for a, b in pairs) if len(pairs) > 1 else None,
        worst=min(ratios.items(), key=lambda item: item[1]) if len(ratios) > 1 else None,
        left_out=len(ours) - len(theirs),
    )


def _by_provider(laps: Iterable[Lap]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for lap in laps:
        totals[lap.provider] += lap.ns
    return totals
