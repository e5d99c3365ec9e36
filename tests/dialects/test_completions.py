"""What the table of completions cases cannot say. The expected values are model-labelled."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
import sse
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import ALL_DIALECTS, HABITS, USAGE, Style, Turn, write
from fuzz import cases, fast_path, grammar, reference
from fuzz import events as e
from tests.support.floods import MIB, flooded
from tests.support.relaying import codes, counts, relayed
from tests.support.sse_strategies import cuts

NAME = "completions"
OTHERS = [name for name in ALL_DIALECTS if name != NAME]
RECORDED = [case for case in cases.more_recorded() if case.dialect == NAME]
needs_recordings = pytest.mark.skipif(not RECORDED, reason=cases.NO_MORE_RECORDINGS)
LONG = Turn(text=[f" word{number}" for number in range(200)])
STOP = e.legacy("", finish="stop")


@needs_recordings
def test_recorded_streams_by_every_road():
    for case in RECORDED:
        result = dialects.assemble(map(bytes, sse.split(case.data)), check=False)
        cases.assert_as_expected(result, case.expect)
        assert (result.dialect, result.faults) == (NAME, []), case
        with fast_path.off():
            assert dialects.assemble(case.data) == result
        assert relayed(case.data, NAME).data == case.data
        assert relayed(case.data, NAME, repair=True).data == case.data
        assert dialects.assemble(dialects.replay(result.response, NAME)) == result


@needs_recordings
def test_a_recorded_stream_that_is_cut_is_truncated_and_one_that_is_retried_fails():
    for case in RECORDED:
        frames = list(map(bytes, sse.split(case.data)))
        half = b"".join(frames[: len(frames) // 2 - 1] or frames[:1])
        assert dialects.assemble(half + e.DONE, check=False).status == "truncated"
        retry = case.data.replace(dialects.assemble(case.data).id.encode(), b"retry")
        assert "second-message" in codes(dialects.assemble(half + retry, check=False).faults)


@given(turn_streams(NAME), cuts)
def test_a_generated_stream_assembles_to_its_source_by_every_road(example, offsets):
    turn, stream = example
    with fast_path.off():
        whole = dialects.assemble(stream.data)
    assert (whole.response, whole.text, whole.faults) == (stream.response, "".join(turn.text), [])
    assert (counts(whole.usage), whole.usage.final) == (tuple(USAGE.values()), True)
    for chunks in (stream.frames, reference.cut(stream.data, offsets)):
        with fast_path.eager():
            assembler = dialects.Assembler()
            texts = [assembler.feed(chunk) or assembler.snapshot().text for chunk in chunks]
            assert assembler.close() == dialects.assemble(chunks) == whole
        assert all(map(whole.text.startswith, texts))
    tap = dialects.assemble(stream.frames, content=False)
    assert tap == replace(whole, response=None, text="")


@given(turn_streams(NAME), st.data())
def test_a_stream_cut_before_its_finish_reason_never_ends_cleanly(example, data):
    stream = example[1]
    finishing = [frame for frame in stream.frames if not frame.startswith(b":")][-3]
    end = stream.data.rindex(finishing) + len(finishing.rstrip()) - 1
    body = stream.data[: data.draw(st.integers(0, end))]
    for options in ({}, {"repair": True}, {"to": "chat"}):
        run = relayed(body, NAME, **options)
        assert run.result.status == "truncated"
        assert dialects.assemble(run.data, options.get("to", NAME), check=False).status == "error"


@pytest.mark.sampled(2)
@pytest.mark.parametrize("other", OTHERS)
@given(data=st.data())
def test_translation_there_and_back(other, data):
    turn, stream = data.draw(turn_streams(NAME).filter(lambda pair: "".join(pair[0].text).strip()))
    source = dialects.assemble(stream.data)
    with fast_path.eager():
        there = relayed(stream.frames, NAME, to=other).data
        back = relayed(there, other, to=NAME).data
    grammar.check(NAME, back, ours=True)
    for result in dialects.assemble(there, other), dialects.assemble(back):
        assert (result.text, result.faults) == ("".join(turn.text), [])
        assert result.finish_reason == source.finish_reason
        assert counts(result.usage)[:3] == counts(source.usage)[:3]


@pytest.mark.parametrize("source", OTHERS)
def test_reasoning_and_calls_are_dropped_and_listed(source):
    turn = Turn(text=LONG.text, reasoning=[" secret"] * 50, calls=[("f", ['{"a":', "1}"])])
    run = relayed(write(source, turn).frames, source, to=NAME)
    result = dialects.assemble(run.data)
    assert (result.text, result.finish_reason) == ("".join(turn.text), "stop")
    assert b"secret" not in run.data
    assert {"dropped-reasoning", "dropped-call"} <= set(codes(run.relay.dropped))


def test_a_refusal_is_text_with_a_filter():
    run = relayed(e.frames(*e.chat(e.delta(refusal="No."))), "chat", to=NAME)
    result = dialects.assemble(run.data)
    assert (result.text, result.finish_reason) == ("No.", "content_filter")


@pytest.mark.parametrize(
    ("fields", "code"),
    [({"logprobs": {"tokens": ["a"]}}, "logprobs"), ({"stop_reason": "END"}, "stop-sequence")],
)
def test_a_translation_lists_what_it_loses(fields, code):
    run = relayed(e.frames(e.legacy("a", finish="stop", **fields), e.DONE), NAME, to="chat")
    assert codes(run.relay.dropped) == [f"dropped-{code}"]


def test_choices_keep_their_indexes_whichever_speaks_first():
    events = e.legacy("x", 1), e.legacy("a"), e.legacy("y", 1, "length"), STOP, e.DONE
    chat = dialects.assemble(relayed(e.frames(*events), NAME, to="chat").data).response
    said = [(choice["message"]["content"], choice["finish_reason"]) for choice in chat["choices"]]
    assert said == [("a", "stop"), ("xy", "length")]
    assert dialects.assemble(relayed(e.frames(*events), NAME, to="anthropic").data).text == "a"
    back = dialects.translate(chat, "chat", to=NAME)
    assert back["choices"] == dialects.assemble(e.stream(*events)).response["choices"]


def test_a_translation_fails_rather_than_make_up_a_choice_that_never_came():
    run = relayed(e.frames(e.legacy("x", 1, "stop"), e.DONE), NAME, to="chat")
    assert (run.result.text, "never came" in run.relay.failure.message) == ("x", True)


def test_each_choice_has_its_own_logprobs_and_an_echos_first_is_null():
    pieces = ("p", 1, None), ("a", 0, -1.0), ("x", 1, -2.0), ("b", 0, -3.0)
    events = [e.legacy(t, i, logprobs={"tokens": [t], "token_logprobs": [v]}) for t, i, v in pieces]
    response = dialects.assemble(e.stream(*events, STOP, e.legacy("", 1, "stop"), e.DONE)).response
    assert [choice["logprobs"] for choice in response["choices"]] == [
        {"tokens": ["a", "b"], "token_logprobs": [-1.0, -3.0]},
        {"tokens": ["p", "x"], "token_logprobs": [None, -2.0]},
    ]
    assert dialects.assemble(dialects.replay(response, NAME)).response == response


def test_deltas_name_their_choice():
    reader = dialects.DeltaReader()
    deltas = reader.feed(e.stream(e.legacy("x", 1), e.legacy("a", finish="stop")))
    assert deltas == [dialects.Text("x", choice=1), dialects.Text("a")]


def test_the_writer():
    writer = dialects.Writer(NAME, model="toy")
    data = writer.feed(dialects.Text("a")) + writer.keepalive()
    data += writer.close("length", dialects.Usage(input_tokens=3, output_tokens=4))
    grammar.check(NAME, data, ours=True)
    result = dialects.assemble(data)
    assert (result.text, result.finish_reason, result.usage.output_tokens) == ("a", "length", 4)


def test_a_relay_withholds_done_and_edits_the_model_and_usage():
    stream = write(NAME, LONG)
    assert relayed(stream.frames, NAME).ending == e.DONE
    result = dialects.assemble(relayed(stream.frames, NAME, model="alias", drop_usage=True).data)
    assert (result.text, result.model, result.usage) == ("".join(LONG.text), "alias", None)


def test_telling_it_from_chat():
    azure = {"id": "", "object": "", "choices": [], "prompt_filter_results": [{}]}
    result = dialects.assemble(e.stream(azure, e.legacy("a"), STOP, e.DONE), NAME)
    assert (result.text, result.id, result.faults) == ("a", "c1", [])
    misnamed = e.delta(role="assistant", content="a", finish="stop") | {"object": "text_completion"}
    assert dialects.assemble(e.stream(misnamed, e.DONE)).dialect == "chat"
    for data, expected in (e.stream(*e.chat()), NAME), (e.stream(STOP), "chat"):
        assert f"not in {expected}" in dialects.assemble(data, expected, check=False).error.message
    whole = dialects.assemble(json.dumps(write(NAME, LONG).response).encode())
    assert (whole.dialect, codes(whole.faults)) == (NAME, ["unstreamed-body"])


@pytest.mark.parametrize("habit", ["", *HABITS[NAME]])
def test_the_fast_path_carries_a_long_stream(habit):
    assembler = dialects.Assembler()
    for frame in write(NAME, LONG, Style(frozenset([habit]))).frames:
        assembler.feed(frame)
    assert fast_path.carried(assembler) >= 170
    assert assembler.close().text == "".join(LONG.text)


FLOODS = {
    "text": lambda n: e.legacy("w" * 500),
    "choices": lambda n: e.legacy("a", n),
    "logprobs": lambda n: e.legacy("a", logprobs={"top_logprobs": [{"a": -1.5}] * 20}),
    "fields": lambda n: e.legacy("a", **{f"k{n}.{i}": [] for i in range(20)}),
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("options", [None, {"repair": True}, {"to": "chat"}], ids=str)
@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_stays_within_ten_times_the_limit(flood, options):
    result, peak = flooded(NAME, map(FLOODS[flood], range(20_000)), options)
    assert (result.status, result.error.kind) == ("error", "limit")
    assert peak < 10 * MIB
