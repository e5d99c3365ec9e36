"""Judge instruction counts against the baseline's."""

from dataclasses import dataclass

from bench.gate.baseline import ACCEPT
from bench.table import aligned

# No path is the whole of a workload, so the limit must lie well under the loss to be caught: 10%
# on a path that does half the work is 5%.
TOLERANCE = 0.03


@dataclass(frozen=True)
class Change:
    workload: str
    events: int
    before: int
    after: int

    @property
    def is_regression(self) -> bool:
        return self.after - self.before > self.before * TOLERANCE

    @property
    def is_gain(self) -> bool:
        """A gain that is not accepted is room for a later loss to hide in."""
        return self.before - self.after > self.before * TOLERANCE

    @property
    def percent(self) -> str:
        return f"{self.after / self.before - 1:+.1%}"


def passes(changes: list[Change]) -> bool:
    return not any(change.is_regression for change in changes)


def table(changes: list[Change]) -> str:
    headings = ("Instructions per event", "Baseline", "Now", "Change")
    lines = [
        (c.workload, f"{c.before // c.events:,}", f"{c.after // c.events:,}", c.percent)
        for c in changes
    ]
    return aligned([headings, *lines], set(headings[1:]))


def conclusion(changes: list[Change]) -> str:
    if not passes(changes):
        lines = [
            f"FAILED: {change.workload} costs {change.percent}, past the limit of {TOLERANCE:.0%}"
            for change in changes
            if change.is_regression
        ]
        return "\n".join([*lines, f"If the cost is deliberate, accept it: {ACCEPT}"])
    passed = f"Passed: no workload costs over {TOLERANCE:.0%} more than the baseline."
    if any(change.is_gain for change in changes):
        return f"{passed}\nSome cost less. Lock the gain in: {ACCEPT}"
    return passed
