"""Judge instruction counts against the baseline's."""

from dataclasses import dataclass

TOLERANCE = 0.10
ACCEPT = "make bench-check ARGS=--accept"

# A gain that is not accepted is room for a later loss to hide in.
_NOTABLE_GAIN = 0.03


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
        return self.before - self.after > self.before * _NOTABLE_GAIN

    @property
    def percent(self) -> str:
        return f"{self.after / self.before - 1:+.1%}"


def passes(changes: list[Change]) -> bool:
    return not any(change.is_regression for change in changes)


def table(changes: list[Change]) -> str:
    lines = [f"{'Instructions per event':<30}{'baseline':>10}{'now':>10}{'change':>10}"]
    for change in changes:
        before, after = change.before // change.events, change.after // change.events
        lines.append(f"{change.workload:<30}{before:>10,}{after:>10,}{change.percent:>10}")
    return "\n".join(lines)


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
