"""Generated streams assemble to the response that they were made from, by every road."""

import json
from copy import deepcopy
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import DIALECTS, USAGE
from fuzz import fast_path, reference
from tests.support.relaying import counts, said
from tests.support.sse_strategies import cuts

each_dialect = pytest.mark.parametrize("dialect", DIALECTS)


@each_dialect
@given(data=st.data(), offsets=cuts)
def test_incremental_equals_whole_equals_the_source(dialect, data, offsets):
    turn, stream = data.draw(turn_streams(dialect))
    with fast_path.off():
        whole = dialects.assemble(stream.data)
    for chunks in (stream.data, stream.frames, reference.cut(stream.data, offsets)):
        assert dialects.assemble(chunks) == whole
        with fast_path.eager():
            assert dialects.assemble(chunks, dialect) == whole
    assert whole.response == stream.response
    calls = [(id, name, json.loads("".join(text))) for id, name, text in turn.numbered_calls()]
    assert said(whole) == ("".join(turn.text), "".join(turn.reasoning), calls, turn.finish_reason)
    assert counts(whole.usage) == tuple(USAGE.values())
    assert whole.usage.final


@given(turn_streams(well_formed=True))
def test_a_well_formed_stream_has_no_faults(example):
    assert dialects.assemble(example[1].data).faults == []


@each_dialect
@given(data=st.data(), offsets=cuts)
def test_a_stream_cut_before_the_model_finished_is_truncated(dialect, data, offsets):
    turn, stream = data.draw(turn_streams(dialect))
    events = [frame for frame in stream.frames if not frame.startswith(b":")]
    finishing = events[{"chat": -3, "anthropic": -2}.get(dialect, -1)]
    last_unfinished = stream.data.rindex(finishing) + len(finishing.rstrip()) - 1
    body = stream.data[: data.draw(st.integers(0, last_unfinished))]
    result = dialects.assemble(reference.cut(body, offsets), dialect, check=False)
    with fast_path.off():
        assert dialects.assemble(body, dialect, check=False) == result
    assert (result.status, result.error.kind) == ("truncated", "interrupted")
    assert result.finish_reason is None
    assert result.usage is None or not result.usage.final
    assert "".join(turn.text).startswith(result.text)
    assert "".join(turn.reasoning).startswith(result.reasoning)
    for call, (_, pieces) in zip(result.tool_calls, turn.calls, strict=False):
        assert call.input in (None, json.loads("".join(pieces)))


@given(turn_streams(), cuts)
def test_a_snapshot_changes_nothing_and_nothing_changes_it(example, offsets):
    stream = example[1]
    assembler, taken, fed = dialects.Assembler(), [], b""
    for chunk in reference.cut(stream.data, offsets):
        assembler.feed(chunk)
        fed += chunk
        snapshot = assembler.snapshot()
        taken.append((snapshot, deepcopy(snapshot)))
        with fast_path.off():
            fresh = dialects.Assembler()
            fresh.feed(fed)
            assert fresh.snapshot() == snapshot
    assert assembler.close() == dialects.assemble(stream.data)
    assert all(snapshot == copy for snapshot, copy in taken)


@given(turn_streams())
def test_parsed_events_assemble_alike_and_are_left_unchanged(example):
    stream = example[1]
    assembler, events = dialects.Assembler(), deepcopy(stream.events)
    for event in events:
        assembler.feed_dict(event)
    result, expected = assembler.close(), dialects.assemble(stream.data)
    assert (result.status, result.response) == ("complete", expected.response)
    assert (result.faults, result.usage.final) == (expected.faults, True)
    assert events == stream.events


@given(turn_streams(), st.integers(0, 30))
def test_a_billing_tap_knows_all_but_the_content(example, lost_frames):
    frames = example[1].frames[: len(example[1].frames) - lost_frames % 7]
    full = dialects.assemble(frames, check=False)
    empty = {"response": None, "text": "", "reasoning": "", "refusal": "", "tool_calls": []}
    assert dialects.assemble(frames, check=False, content=False) == replace(full, **empty)
