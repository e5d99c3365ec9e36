"""A replayed response assembles to itself, and its deltas alone say it all."""

from copy import deepcopy

import pytest
from hypothesis import given

import dialects
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import DIALECTS, Turn, write
from fuzz import cases, grammar
from fuzz import events as e
from tests.support import effort
from tests.support.relaying import codes

COMPLETE = [case for case in (*cases.field(), *cases.written()) if case.is_complete]


def assert_replays(result, *, exactly=True):
    response = deepcopy(result.response)
    stream = dialects.replay(response, result.dialect)
    assert response == result.response
    grammar.check(result.dialect, stream)
    again = dialects.assemble(stream)
    assert (again.text, again.reasoning) == (result.text, result.reasoning)
    assert set(codes(again.faults)) <= cases.INCURABLE & set(codes(result.faults))
    # At a token limit, Anthropic's `{}` may stand for a call that had not begun.
    calls = [[call.input or None for call in each.tool_calls] for each in (again, result)]
    assert calls[0] == calls[1]
    if exactly:
        assert again.response == response
    deltas = dialects.DeltaReader().feed(stream)
    texts = [delta.text for delta in deltas if type(delta) is dialects.Text and delta.choice == 0]
    assert "".join(texts) == result.text


@given(turn_streams())
def test_generated_responses(example):
    assert_replays(dialects.assemble(example[1].data))


@pytest.mark.parametrize("case", COMPLETE, ids=repr)
def test_small_cases(case):
    result = dialects.assemble(case.data)
    # A response that lacks what clients need gets it on the way.
    assert_replays(result, exactly=not result.faults)


@pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)
def test_recorded_responses():
    for case in effort.recordings(cases.recorded()):
        if case.is_complete:
            result = dialects.assemble(case.data)
            # Clients cannot run a call with no id, so it gets one on the way.
            assert_replays(result, exactly="missing-call-id" not in codes(result.faults))


def test_every_choice_is_there_and_calls_get_their_index():
    response = write("chat", Turn(calls=[("f", ["{}"]), ("g", ['{"a":1}'])])).response
    response["choices"].append(response["choices"][0] | {"index": 1})
    stream = dialects.replay(response, "chat")
    grammar.check("chat", stream, ours=True)
    assert dialects.assemble(stream).response == response


@pytest.mark.parametrize("dialect", ["chat", "responses", "gemini"])
def test_usage_can_be_left_out(dialect):
    stream = dialects.replay(
        write(dialect, Turn(text=["a"])).response, dialect, include_usage=False
    )
    result = dialects.assemble(stream)
    assert (result.text, result.usage) == ("a", None)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_cut_response_is_refused(dialect):
    cut = dialects.assemble(write(dialect, Turn(text=["a"] * 9)).frames[:6], check=False)
    with pytest.raises(ValueError, match=f"only a complete {dialect} response"):
        dialects.replay(cut.response, dialect)


def test_mistakes():
    with pytest.raises(ValueError, match="anthropic dialect"):
        dialects.replay(e.MESSAGE, "chat")
    with pytest.raises(TypeError, match=r"result\.response"):
        dialects.replay(b"{}", "chat")
