"""What must hold of every edited stream: generated, reported and recorded."""

import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects._json.values import leaves
from dialects.edit import Editor, Redact, ReviewCalls
from dialects.testing import generate
from dialects.testing.turns import ALL_DIALECTS
from fuzz import cases
from fuzz.editing import EDITORS, check_editing, check_no_leak, check_stop, events_in, frames_of
from tests.support import effort
from tests.support.relaying import relayed

SPEECH = ("content", "reasoning", "reasoning_content", "summary", "text", "thinking", "delta")

dialect_names = st.sampled_from(ALL_DIALECTS)
each_dialect = pytest.mark.parametrize("dialect", ALL_DIALECTS)


def recordings(dialect):
    found = [
        case for case in (*cases.recorded(), *cases.more_recorded()) if case.dialect == dialect
    ]
    return effort.recordings(found, 25) or pytest.skip(cases.NO_RECORDINGS)


@given(dialect_names, st.integers(0, 999), st.sampled_from([*EDITORS]), st.none() | dialect_names)
def test_the_client_gets_what_the_editors_give(dialect, seed, editors, to):
    check_editing(dialect, frames_of(dialect, generate(dialect, seed=seed)), editors, to)


@given(dialect_names, st.integers(0, 999), st.data())
def test_a_relay_can_be_stopped_anywhere(dialect, seed, data):
    frames = frames_of(dialect, generate(dialect, seed=seed))
    ways = [{}, {"repair": True}, {"edit": [Redact("e.")]}, *({"to": to} for to in ALL_DIALECTS)]
    options = data.draw(st.sampled_from(ways[:3]) | st.sampled_from(ways))
    check_stop(dialect, frames[: data.draw(st.integers(0, len(frames)))], **options)


@pytest.mark.sampled(20)
@pytest.mark.parametrize("case", [*cases.field(), *cases.reported()], ids=repr)
def test_reported_faults_go_through_every_editor(case):
    for editors in EDITORS:
        check_editing(case.dialect, case.chunks, editors)


def assert_nothing_is_lost(case, editor):
    repaired = relayed(case.chunks, case.dialect, repair=True)
    edited = relayed(case.chunks, case.dialect, edit=[editor])
    wanted, got = (dialects.assemble(run.data, check=False) for run in (repaired, edited))
    assert (got.status, got.text, edited.relay.dropped) == (wanted.status, wanted.text, []), case
    assert wanted.error or got.response == wanted.response, case


@each_dialect
def test_an_editor_that_does_nothing_loses_nothing(dialect):
    for case in (*cases.field(), *cases.reported(), *cases.written()):
        if case.dialect == dialect:
            assert_nothing_is_lost(case, Editor())


@each_dialect
def test_nor_on_the_recordings_even_if_it_holds_text(dialect):
    for number, case in enumerate(recordings(dialect)):
        holds = number % 2 and case.is_complete
        assert_nothing_is_lost(case, Redact(r"\w+ZQ", calls=False) if holds else Editor())


@each_dialect
def test_a_redacted_phrase_of_a_recorded_answer_is_nowhere(dialect):
    dice, count = random.Random(0), 0
    for case in recordings(dialect):
        result = dialects.assemble(case.data, check=False)
        said = f"{result.text}\0{result.reasoning}"
        if phrases := re.findall(r"[A-Za-z]{4,} [A-Za-z]{4,}", said):
            check_no_leak(dialect, case.chunks, dice.choice(phrases))
            count += 1
    assert count > effort.size(quick=0, full=3)


@pytest.mark.parametrize("dialect", [name for name in ALL_DIALECTS if name != "completions"])
def test_a_removed_call_of_a_recorded_answer_never_shows(dialect):
    count = 0
    for case in recordings(dialect):
        calls = dialects.assemble(case.data, check=False).tool_calls
        if calls and b"tool_search" not in case.data:  # whose results name the tools
            run = relayed(case.chunks, dialect, edit=[ReviewCalls(lambda _: None)])
            marks = {mark for call in calls for mark in (call.id, call.name) if mark}
            for path, value in leaves(events_in(run.data)):
                # Responses repeats the request, and the model may speak of a tool.
                is_excused = {"tools", "tool_choice"} & {*path} or path[-1] in SPEECH
                assert is_excused or value not in marks, case
            count += 1
    assert count > effort.size(quick=0, full=3)
