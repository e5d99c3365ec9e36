"""Generated Bedrock streams by every road, what a translation loses, and floods."""

import json
import random
from dataclasses import replace
from itertools import accumulate, chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import ALL_DIALECTS, HABITS, USAGE, Style, Turn, write
from fuzz import bedrock, binary, fast_path, grammar, reference
from fuzz.rare_cases import bedrock as b
from tests.support.floods import MIB, flooded
from tests.support.relaying import codes, counts, relayed, said
from tests.support.sse_strategies import cuts

CONVERSE, INVOKE = binary.BINARY
LONG = Turn(text=[f" word{number}" for number in range(200)])
EVENTS = {name: events for name, events, _ in b.CASES}

each_dialect = pytest.mark.parametrize("dialect", binary.BINARY)


@each_dialect
@given(data=st.data(), offsets=cuts)
def test_a_generated_stream_assembles_to_its_source_by_every_road(dialect, data, offsets):
    turn, stream = data.draw(turn_streams(dialect))
    result = dialects.assemble(reference.cut(stream.data, offsets))
    assert (result.dialect, result.response, result.faults) == (dialect, stream.response, [])
    calls = [(id, name, json.loads("".join(text))) for id, name, text in turn.numbered_calls()]
    assert said(result) == ("".join(turn.text), "".join(turn.reasoning), calls, turn.finish_reason)
    assert (counts(result.usage)[:3], result.usage.final) == (tuple(USAGE.values())[:3], True)
    bedrock.check(dialect, stream.frames, random.Random(len(stream.data)))


@each_dialect
@given(data=st.data(), offsets=cuts)
def test_a_cut_never_ends_cleanly_and_no_half_frame_goes_out(dialect, data, offsets):
    turn, stream = data.draw(turn_streams(dialect))
    ends = [0, *accumulate(map(len, stream.frames))]
    doubtful = ends[-2] if dialect == "bedrock-invoke" else None
    cut = data.draw(st.integers(0, ends[-1] - 1).filter(lambda cut: cut != doubtful))
    chunks = reference.cut(stream.data[:cut], offsets)
    run = relayed(chunks, dialect)
    assert (run.result.status, run.result.error.kind) == ("truncated", "interrupted")
    assert "".join(turn.text).startswith(run.result.text)
    assert b"".join(run.early) == stream.data[: max(end for end in ends if end <= cut)]
    for options in ({}, {"repair": True}, {"to": "chat"}):
        sent = relayed(chunks, dialect, **options).data
        assert dialects.assemble(sent, options.get("to", dialect), check=False).status == "error"


def test_a_converse_stream_that_lacks_only_its_usage_is_cut():
    run = relayed(write("bedrock", LONG).frames[:-1], "bedrock")
    assert (run.result.status, run.result.text) == ("truncated", "".join(LONG.text))
    assert dialects.assemble(run.data, check=False).status == "error"


def test_an_invoke_stream_that_lacks_only_message_stop_is_doubtful_as_anthropics_is():
    dialect = "bedrock-invoke"
    frames = write(dialect, LONG).frames[:-1]
    assert codes(dialects.assemble(frames).faults) == ["doubtful-ending"]
    strict = relayed(frames, dialect, strict=True, repair=True)
    assert strict.result.status == "truncated"
    assert dialects.assemble(strict.data, check=False).status == "error"


@each_dialect
def test_a_retry_that_is_spliced_in_anywhere_fails(dialect):
    stream = write(dialect, Turn(text=["a", "b"], calls=[("f", ['{"a"', ":1}"])]))
    retry = json.loads(json.dumps(stream.events).replace('"msg_', '"retry_'))
    for cut in range(3, len(stream.frames)):
        chunks = [*stream.frames[:cut], *binary.frames(dialect, *retry)]
        for options in ({}, {"repair": True}, {"to": "chat"}):
            run = relayed(chunks, dialect, **options)
            assert (run.result.status, codes(run.result.faults)) == ("error", ["second-message"])
            assert dialects.assemble(run.data, check=False).status == "error"


@each_dialect
@given(other=st.sampled_from([n for n in ALL_DIALECTS if n != "completions"]), data=st.data())
def test_translation_there_and_back(dialect, other, data):
    _, stream = data.draw(turn_streams(dialect))
    with fast_path.eager():
        there = relayed(stream.frames, dialect, to=other)
        back = relayed(there.data, other, to=dialect)
    grammar.check(dialect, back.data)
    source, result = there.result, dialects.assemble(back.data)
    assert (said(result)[2:], result.faults) == (said(source)[2:], [])
    assert counts(result.usage)[:3] == counts(source.usage)[:3]
    if "dropped-white-space" not in codes(there.relay.dropped + back.relay.dropped):
        assert said(result) == said(source)


@pytest.mark.parametrize("to", [name for name in ALL_DIALECTS if name != CONVERSE])
@pytest.mark.parametrize(
    ("name", "finish_reason", "dropped"),
    [
        ("guardrail", "content_filter", ["dropped-item"]),
        ("guardrail-with-no-text", "content_filter", []),
        ("content_filtered", "content_filter", []),
        ("model_context_window_exceeded", "length", []),
        ("redacted-reasoning-in-pieces", "stop", ["dropped-signature"]),
        ("citations", "stop", ["dropped-citation"]),
        ("the-providers-own-tool", "stop", ["dropped-item"]),
        ("image", "stop", ["dropped-media"]),
    ],
)
def test_a_translation_keeps_the_ending_and_lists_what_it_loses(to, name, finish_reason, dropped):
    run = relayed(binary.frames(CONVERSE, *EVENTS[name]), CONVERSE, to=to)
    result = dialects.assemble(run.data, to)
    assert (result.text, result.tool_calls) == (run.result.text, [])
    assert (result.finish_reason, codes(run.relay.dropped)) == (finish_reason, dropped)
    assert result.id and result.model


@pytest.mark.parametrize("to", [name for name in ALL_DIALECTS if name != CONVERSE])
@pytest.mark.parametrize("reason", ["malformed_model_output", "malformed_tool_use"])
def test_unusable_output_is_never_a_clean_stop(to, reason):
    run = relayed(binary.frames(CONVERSE, *EVENTS[reason]), CONVERSE, to=to)
    result = dialects.assemble(run.data, to, check=False)
    assert result.status == "error" or result.finish_reason == "other"


@each_dialect
def test_deltas(dialect):
    turn = Turn(text=LONG.text, reasoning=["r"], calls=[("f", ['{"a"', ":1}"])])
    reader = dialects.DeltaReader()
    deltas = [delta for frame in write(dialect, turn).frames for delta in reader.feed(frame)]
    assert deltas == [
        *(dialects.Reasoning("r"), *map(dialects.Text, turn.text)),
        dialects.ToolCallStart(0, "call_0", "f"),
        *(dialects.ToolCallArguments(0, '{"a"'), dialects.ToolCallArguments(0, ":1}")),
    ]


@each_dialect
def test_a_relay_withholds_the_last_frame_alone(dialect):
    stream = write(dialect, LONG, Style(frozenset(["p"])))
    run = relayed(stream.frames, dialect)
    assert (run.early[:-1], run.ending) == (stream.frames[:-1], stream.frames[-1])
    assert dialects.get(dialect).content_type == "application/vnd.amazon.eventstream"


@each_dialect
@pytest.mark.parametrize("repair", [False, True])
def test_a_relay_names_another_model_where_there_is_one_and_keeps_required_usage(dialect, repair):
    frames = write(dialect, LONG).frames
    run = relayed(frames, dialect, repair=repair, model="alias", drop_usage=True)
    model = "alias" if dialect == INVOKE else None
    assert replace(dialects.assemble(run.data), response=None) == replace(
        run.result, model=model, response=None
    )


def test_usage_is_anthropics_and_not_the_invocations():
    *events, last = write(INVOKE, LONG).events
    metrics = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 1, "outputTokenCount": 1}}
    result = dialects.assemble(binary.frames(INVOKE, *events, last | metrics))
    assert result == dialects.assemble(binary.frames(INVOKE, *events, last))


@pytest.mark.parametrize("habit", ["", *HABITS[CONVERSE]])
def test_the_fast_path_carries_a_long_stream(habit):
    assembler = dialects.Assembler()
    for frame in write(CONVERSE, LONG, Style(frozenset([habit]))).frames:
        assembler.feed(frame)
    assert fast_path.carried(assembler) >= 170


FLOODS = {
    "text": lambda n: [b.delta(0, text="w" * 500)],
    "blocks": lambda n: [b.delta(n, text="a"), b.stop(n)],
    "open calls": lambda n: [b.call(n), b.arguments(n, "{")],
    "calls": lambda n: [b.call(n), b.arguments(n, json.dumps({"a": [{}] * 50})), b.stop(n)],
    "arguments with no call": lambda n: [b.arguments(n, "{")],
    "citations": lambda n: [b.delta(0, citation={"a": [{}] * 20})],
    "signature": lambda n: [b.thought(0, signature="s" * 500)],
    "redacted": lambda n: [b.thought(0, redactedContent="AAAA" * 200)],
    "results": lambda n: [b.start(n // 50, toolResult={}), b.delta(n // 50, toolResult=[{}] * 50)],
    "fields": lambda n: [{"metadata": {f"k{n}.{i}": [] for i in range(20)}}],
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("options", [None, {"repair": True}, {"to": "chat"}], ids=str)
@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_stays_within_ten_times_the_limit(flood, options):
    events = chain([b.START], chain.from_iterable(map(FLOODS[flood], range(20_000))))
    frames = (binary.frames(CONVERSE, event)[0] for event in events)
    result, peak = flooded(CONVERSE, frames, options)
    assert (result.status, result.error.kind) == ("error", "limit")
    assert peak < 10 * MIB


def test_what_a_repair_holds_behind_a_placeholder_counts_against_the_limit():
    events = [b.START, b.call(0), b.arguments(0, "{}"), *[b.delta(0, note=b.TRACE)] * 5000]
    result, peak = flooded(CONVERSE, binary.frames(CONVERSE, *events), {"repair": True})
    assert (result.error.kind, peak < 10 * MIB) == ("limit", True)


@each_dialect
def test_an_event_of_empty_objects_is_refused_before_it_is_parsed(dialect):
    heavy = {"a": [{}] * 300_000}
    event = b.metadata(trace=heavy) if dialect == CONVERSE else {"type": "ping"} | heavy
    frames = [write(dialect, LONG).frames[0], *binary.frames(dialect, event)]
    result, peak = flooded(dialect, frames)
    assert (result.error.kind, peak < 10 * MIB) == ("limit", True)
