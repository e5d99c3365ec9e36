"""The streams that the SDKs are tried on. RECORDINGS=all takes every recorded one, and
translates each stream to every dialect.
"""

import os
from random import Random

import pytest

from dialects.testing.turns import ALL_DIALECTS
from fuzz import binary, cases
from fuzz.rare_cases import bedrock

_TAKES_ALL = os.environ.get("RECORDINGS") == "all"
_MOST_SAMPLED_EVENTS = 80


def recorded():
    """By default, the shortest of each provider's streams for each set of features."""
    everything = [*cases.recorded(), *cases.more_recorded()]
    if _TAKES_ALL:
        return everything
    kinds = {}
    for case in sorted(everything, key=lambda case: case.about["events"]):
        if case.about["events"] <= _MOST_SAMPLED_EVENTS:
            kinds.setdefault((case.dialect, case.about["provider"], *case.about["tags"]), case)
    return list(kinds.values())


def small():
    converse = [
        cases.Case(f"bedrock-{name}", "bedrock", binary.frames("bedrock", *events), expect, {})
        for name, events, expect in bedrock.CASES
    ]
    return [*cases.field(), *cases.written(), *converse]


def targets(case):
    """The other dialects: all for a reported fault, else by default two that its name picks."""
    others = [dialect for dialect in ALL_DIALECTS if dialect != case.dialect]
    return others if _TAKES_ALL or "why" in case.about else Random(case.name).sample(others, 2)


def each(found, keep=lambda case: True):
    """Parametrise `case`, with a skip that says so where the recordings are absent."""
    params = [pytest.param(case, id=case.name) for case in found if keep(case)]
    if not cases.recorded():
        skip = pytest.mark.skip(reason=cases.NO_RECORDINGS)
        params.append(pytest.param(None, id="recorded", marks=skip))
    return pytest.mark.parametrize("case", params)


each_complete = each([*small(), *recorded()], lambda case: case.is_complete)
each_unfinished = each([*small(), *recorded()], lambda case: not case.is_complete)
