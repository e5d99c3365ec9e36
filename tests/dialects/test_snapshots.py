"""A snapshot's work is linear in what is kept, and a logprob is looked at only once."""

import sys
import tracemalloc

import pytest

import dialects
from fuzz import events as e
from tests.support.floods import FLOODS

WITH_LOGPROBS = [name for name, floods in FLOODS.items() if "logprobs" in floods]


def calls_made_by(action):
    calls = []
    sys.setprofile(lambda *event: calls.append(None))
    try:
        action()
    finally:
        sys.setprofile(None)
    return len(calls)


def bytes_taken_by(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def after(dialect, flood, events):
    """An assembler that has had one more event since its last snapshot."""
    assembler = dialects.Assembler(dialect)
    *frames, last = FLOODS[dialect][flood].frames(dialect, events)
    for frame in frames:
        assembler.feed(frame)
    assembler.snapshot()
    assembler.feed(last)
    return assembler


@pytest.mark.sampled(21)
@pytest.mark.parametrize(
    ("dialect", "flood"),
    [(dialect, name) for dialect in FLOODS for name in FLOODS[dialect] if "large" not in name],
)
def test_four_times_the_events_take_at_most_four_times_the_work(dialect, flood):
    few, many = (calls_made_by(after(dialect, flood, events).snapshot) for events in (15, 60))
    assert many < 5 * few


@pytest.mark.sampled(1)
@pytest.mark.parametrize("dialect", WITH_LOGPROBS)
def test_an_earlier_logprob_costs_only_a_pointer(dialect):
    few, many = (after(dialect, "logprobs", events) for events in (100, 1000))
    assert calls_made_by(few.snapshot) == calls_made_by(many.snapshot)
    most_entries = 20 * 1000
    assert bytes_taken_by(many.snapshot) < 12 * most_entries


def test_shared_logprobs_are_finite_and_stay_as_they_were():
    def frame(logprob):
        event = e.delta(content="a", choice={"logprobs": {"content": [{"logprob": "it"}]}})
        return e.frame(event).replace(b'"it"', logprob)

    assembler, seen = dialects.Assembler(), []
    for logprob in (b"-1", b"-1e999", b"-2"):
        assembler.feed(frame(logprob))
        seen.append(assembler.snapshot().response["choices"][0]["logprobs"]["content"])
    assert [[entry["logprob"] for entry in each] for each in seen] == [
        [-1],
        [-1, None],
        [-1, None, -2],
    ]
