"""A marker in any string of any stream never reaches the client."""

import random
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialects._output.asides import Asides
from dialects.testing import generate
from dialects.testing.turns import ALL_DIALECTS
from fuzz import cases, leaks
from fuzz.editing import events_in
from tests.support import effort


@pytest.mark.parametrize("dialect", ALL_DIALECTS)
@given(st.integers(0, 999), st.sampled_from([None] * 3 + [*ALL_DIALECTS]), st.randoms())
def test_in_generated_streams(dialect, seed, to, dice):
    events = leaks.planted(events_in(generate(dialect, seed=seed)), dice)
    leaks.check(dialect, events, to or dialect, dice)


def each_kind_of_place(streams):
    seen = set()
    for case in streams:
        events = events_in(case.data)
        for path in leaks.places_in(events):
            if (kind := (case.dialect, *(step for step in path if type(step) is str))) not in seen:
                seen.add(kind)
                yield case, events, path


@pytest.mark.parametrize("source", [cases.written, cases.recorded, cases.more_recorded])
def test_in_each_kind_of_place(source):
    streams = source() or pytest.skip(cases.NO_RECORDINGS)
    dice = random.Random(0)
    for case, events, path in each_kind_of_place(effort.sample(streams, 12)):
        planted = deepcopy(events)
        leaks.plant_at(planted, path)
        for to in (case.dialect, case.dialect, dice.choice(ALL_DIALECTS)):
            leaks.check(case.dialect, planted, to, dice)


def test_the_check_fails_if_a_native_goes_out_unedited(monkeypatch):
    events = events_in(generate("responses"))
    events[0]["novel"] = leaks.MARKER
    leaks.check("responses", events, "responses", random.Random(1))
    monkeypatch.setattr(Asides, "edited", lambda self, native, repeats=(): native)
    with pytest.raises(AssertionError, match="reached the client"):
        leaks.check("responses", events, "responses", random.Random(1))
