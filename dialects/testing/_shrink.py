"""Find a smaller stream on which a proxy still fails: fewer tokens first, then fewer cuts."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeVar

from dialects.testing._scenarios import Scenario
from dialects.testing._variations import split_at

T = TypeVar("T")


def smallest(
    scenario: Scenario, dialect: str, fails: Callable[[list[bytes]], bool], attempts: int
) -> list[bytes]:
    """The smallest failing chunks found. Each try is as well-formed as the scenario's own."""
    budget = iter(range(attempts))

    def changed(part: str, items: list[Any]) -> Scenario:
        changes: dict[str, Any] = {part: items}
        return replace(scenario, turn=replace(scenario.turn, **changes))

    def shrink(part: str) -> Scenario:
        items = getattr(scenario.turn, part)
        items = _fewest(items, lambda few: fails(changed(part, few).chunks(dialect)), budget)
        return changed(part, items)

    for part in ("text", "reasoning", "calls") if scenario.shrinks else ():
        scenario = shrink(part)

    frames, chunks = scenario.frames(dialect), scenario.chunks(dialect)
    between = list(accumulate(map(len, frames)))
    inside = sorted(set(accumulate(map(len, chunks))) - set(between))
    if not (attempts and inside and fails(split_at(frames, between + inside))):
        return chunks
    if fails(frames):
        return frames
    inside = _fewest(inside, lambda few: fails(split_at(frames, between + few)), budget)
    return split_at(frames, between + inside)


def _fewest(items: list[T], fails: Callable[[list[T]], bool], budget: Iterator[int]) -> list[T]:
    """Take out halves, then quarters, and so on, while the budget lasts. One item always stays."""
    size = len(items)
    while size > 1:
        size, start = (min(size, len(items)) + 1) // 2, 0
        while start < len(items):
            rest = items[:start] + items[start + size :]
            if rest and next(budget, None) is not None and fails(rest):
                items = rest
            else:
                start += size
    return items
