"""`DeltaReader` gives each piece with the chunk that brought it."""

import json

import pytest
from hypothesis import given

import dialects
from dialects import Reasoning, Refusal, Text, ToolCallArguments, ToolCallStart
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import DIALECTS, Turn, write
from fuzz import cases, fast_path, reference
from fuzz import events as e
from tests.support import effort
from tests.support.sse_strategies import cuts


def read(chunks):
    reader = dialects.DeltaReader()
    deltas = [delta for chunk in chunks for delta in reader.feed(chunk)]
    result = reader.close()
    return deltas + reader.remaining, result


def assert_deltas_say_it_all(deltas, result):
    first = min((delta.choice for delta in deltas), default=0)
    texts, calls = {Text: "", Reasoning: "", Refusal: ""}, []
    for delta in deltas:
        match delta:
            case _ if delta.choice != first:
                pass
            case ToolCallStart(index, id, name):
                assert index == len(calls)
                calls.append([id, name, ""])
            case ToolCallArguments(index, text):
                calls[index][2] += text
            case Text(text) | Reasoning(text) | Refusal(text):
                texts[type(delta)] += text
    assert list(texts.values()) == [result.text, result.reasoning, result.refusal]
    assert calls == [[call.id, call.name, call.arguments] for call in result.tool_calls]


@given(turn_streams(), cuts)
def test_generated_streams_on_either_path(example, offsets):
    stream = example[1]
    deltas, result = read(stream.frames)
    assert_deltas_say_it_all(deltas, result)
    assert result == dialects.assemble(stream.data)
    with fast_path.off():
        assert read(reference.cut(stream.data, offsets))[0] == deltas


@pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)
def test_recorded_streams():
    for case in effort.recordings(cases.recorded()):
        deltas, result = read([case.data])
        if case.is_complete and "text-mismatch" not in [fault.code for fault in result.faults]:
            assert_deltas_say_it_all(deltas, result)


def thought_in(field, text):
    lists = {
        "reasoning_details": {"type": "reasoning.text", "text": text},
        "thinking_blocks": {"type": "thinking", "thinking": text},
    }
    return {field: [lists[field]] if field in lists else text}


@pytest.mark.parametrize("mirror", ["reasoning_content", "reasoning_details", "thinking_blocks"])
@pytest.mark.parametrize("when", ["beside", "behind", "at the end"])
def test_mirrored_reasoning_counts_once_in_the_result_and_in_the_deltas(mirror, when):
    tokens = ["So", " so", " so", " it", " is", " so", "."]
    deltas = []
    for token in tokens:
        own, copy = thought_in("reasoning", token), thought_in(mirror, token)
        deltas += {"beside": [own | copy], "behind": [own, copy], "at the end": [own]}[when]
    if when == "at the end":
        deltas.append(thought_in(mirror, "".join(tokens)))
    frames = e.frames(*e.chat(*(e.delta(**delta) for delta in deltas), e.delta(content="a")))
    for cut in range(2, len(frames) + 1):
        assert_deltas_say_it_all(*read(frames[:cut]))
    assert dialects.assemble(frames).reasoning == "".join(tokens)


@pytest.mark.parametrize("order", [1, -1])
def test_a_summary_that_mirrors_the_reasoning_counts_once(order):
    item = {"id": "i1", "type": "reasoning", "summary": []}
    whole = item | {
        "summary": [{"type": "summary_text", "text": "ab"}],
        "content": [{"type": "reasoning_text", "text": "ab"}],
    }
    events = [e.CREATED, e.added(0, item)]
    for token in "ab":
        summary = e.within("reasoning_summary_text.delta", summary_index=0, delta=token)
        events += [summary, e.within("reasoning_text.delta", content_index=0, delta=token)][::order]
    frames = e.frames(*events, e.done(0, whole), e.lifecycle("completed", whole))
    for cut in range(2, len(frames) + 1):
        assert_deltas_say_it_all(*read(frames[:cut]))
    assert dialects.assemble(frames).reasoning == "ab"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_piece_comes_with_its_chunk(dialect):
    words = [f"<{number}>" for number in range(40)]
    reader, seen = dialects.DeltaReader(dialect), []
    for frame in write(dialect, Turn(text=words[20:], reasoning=words[:20])).frames:
        seen += reader.feed(frame)
        assert not any(word.encode() in frame for word in words[len(seen) :])
    assert seen == [*map(Reasoning, words[:20]), *map(Text, words[20:])]
    assert reader.ended == (dialect != "gemini")


def test_each_delta_names_its_choice():
    chunks = e.frames(e.ROLE, *[e.delta(1, refusal="no")] * 12, e.delta(0, content="yes"))
    assert read(chunks)[0] == [*[Refusal("no", choice=1)] * 12, Text("yes")]


def test_an_unstreamed_bodys_deltas_remain_after_close():
    body = json.dumps(write("anthropic", Turn(text=["a"])).response).encode()
    reader = dialects.DeltaReader()
    assert (reader.feed(body), reader.close().text, reader.remaining) == ([], "a", [Text("a")])
