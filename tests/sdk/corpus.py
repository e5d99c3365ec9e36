"""The streams that the SDKs are tried on. RECORDINGS=all takes every recorded one."""

import os

import pytest

from fuzz import binary, cases
from fuzz.rare_cases import bedrock

_MOST_SAMPLED_EVENTS = 80

# Complete streams whose client has had something wrong by the time that the fault shows.
TOO_LATE_TO_REPAIR = {"bedrock-text-after-message-stop"}


def recorded():
    """By default, the shortest of each provider's streams for each set of features."""
    everything = [*cases.recorded(), *cases.more_recorded()]
    if os.environ.get("RECORDINGS") == "all":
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
    return [*cases.field(), *cases.reported(), *cases.written(), *converse]


def each(found, keep=lambda case: True):
    """Parametrise `case`, with a skip that says so where the recordings are absent."""
    params = [pytest.param(case, id=case.name) for case in found if keep(case)]
    if not cases.recorded():
        skip = pytest.mark.skip(reason=cases.NO_RECORDINGS)
        params.append(pytest.param(None, id="recorded", marks=skip))
    return pytest.mark.parametrize("case", params)


each_complete = each([*small(), *recorded()], lambda case: case.is_complete)
each_unfinished = each([*small(), *recorded()], lambda case: not case.is_complete)
