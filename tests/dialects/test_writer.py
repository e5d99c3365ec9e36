"""The public writer, and `translate`."""

import copy
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dialects
from dialects import Reasoning, Refusal, Text, ToolCallArguments, ToolCallStart, Usage, Writer
from dialects.testing.turns import ALL_DIALECTS, Turn, write
from fuzz import events as e
from fuzz import grammar
from tests.support.relaying import codes, counts, relayed, said

DIALECTS = [dialect for dialect in ALL_DIALECTS if dialect != "completions"]  # those with calls
each_dialect = pytest.mark.parametrize("dialect", DIALECTS)
each_pair = pytest.mark.parametrize(("source", "target"), list(itertools.permutations(DIALECTS, 2)))
CALL = [ToolCallStart(0, "c1", "f"), ToolCallArguments(0, '{"a"'), ToolCallArguments(0, ":1}")]
TURN = Turn(text=["a", "b"], reasoning=["c"], calls=[("f", ['{"a"', ":1}"])])


def read(data, dialect):
    grammar.check(dialect, data, ours=True)
    result = dialects.assemble(data, dialect)
    assert result.faults == []
    return result


def written(dialect, deltas, *ending, **options):
    writer = Writer(dialect, model="m", **options)
    return read(b"".join(map(writer.feed, deltas)) + writer.close(*ending), dialect)


@each_dialect
def test_a_whole_turn(dialect):
    usage = Usage(input_tokens=3, output_tokens=4)
    result = written(dialect, [Reasoning("hm"), Text("a"), Text("b"), *CALL], "stop", usage, id="x")
    assert said(result) == ("ab", "hm", [("c1", "f", {"a": 1})], "tool_calls")
    assert counts(result.usage)[:2] == (3, 4)
    assert (result.id, result.model) == ((None, None) if dialect == "bedrock" else ("x", "m"))


def test_completions_have_a_place_for_text_alone():
    writer = Writer("completions", model="m")
    sent = b"".join(map(writer.feed, [Reasoning("hm"), Text("a"), *CALL, Text("b", choice=1)]))
    result = read(sent + writer.close("tool_calls", Usage(3, 4)), "completions")
    assert (said(result), counts(result.usage)[:2]) == (("a", "", [], "stop"), (3, 4))
    assert result.response["choices"][1]["text"] == "b"
    assert codes(writer.dropped) == ["dropped-reasoning", "dropped-call"]


@each_dialect
@pytest.mark.parametrize("reason", ["stop", "length", "content_filter"])
@pytest.mark.parametrize("deltas", [[], [Text("")], [Text("a")]], ids=["none", "empty", "text"])
def test_each_finish_reason(dialect, reason, deltas):
    result = written(dialect, deltas, reason)
    assert (result.text, result.finish_reason) == ("".join(d.text for d in deltas), reason)


@each_dialect
def test_it_writes_what_a_translation_writes(dialect):
    source = "chat" if dialect != "chat" else "anthropic"
    stream = write(source, TURN).data.replace(b'"created":', b'"made":')
    out = relayed(stream, source, to=dialect)
    writer = Writer(dialect, model=out.result.model, id=out.result.id)
    sent = b"".join(map(writer.feed, dialects.DeltaReader(source).feed(stream)))
    assert sent + writer.close(out.result.finish_reason, out.result.usage) == out.data


@each_dialect
def test_text_and_a_whole_call_go_out_at_once(dialect):
    writer, reader = Writer(dialect, model="m"), dialects.DeltaReader(dialect)
    assert reader.feed(writer.feed(Text("first"))) == [Text("first")]
    assert reader.feed(b"".join(map(writer.feed, CALL)))[0] == CALL[0]
    assert reader.feed(writer.feed(Text("second"))) == [Text("second")]


@pytest.mark.parametrize(
    ("dialect", "end"),
    [
        ("responses", b"output_item.done"),
        ("anthropic", b"content_block_stop"),
        ("gemini", b"functionCall"),
        ("bedrock", b"contentBlockStop"),
    ],
)
def test_a_call_ends_when_its_arguments_are_whole(dialect, end):
    writer = Writer(dialect, model="m")
    sent = [*map(writer.feed, [*CALL, ToolCallArguments(0, " ")]), writer.close()]
    assert [end in data for data in sent] == [False, False, True, False, False]


@st.composite
def turns(draw):
    """Prose and the pieces of up to three calls, interleaved in any order."""
    prose = st.builds(lambda kind, text: kind(text), st.sampled_from([Text, Reasoning]), st.text())
    lanes = [draw(st.lists(prose, max_size=6))]
    for index in range(calls := draw(st.integers(0, 3))):
        text, cut = f' {{"n": "{index}}}"}} ', draw(st.integers(0, 13))
        pieces = [ToolCallArguments(index, piece) for piece in (text[:cut], text[cut:])]
        lanes.append([ToolCallStart(index, None, f"f{index}"), *pieces])
    order = draw(st.permutations([n for n, lane in enumerate(lanes) for _ in lane]))
    return [lanes[n].pop(0) for n in order], calls


@pytest.mark.sampled(3)
@each_dialect
@settings(max_examples=settings().max_examples // 2)
@given(turn=turns())
def test_any_order_of_deltas_makes_a_strict_stream(dialect, turn):
    deltas, calls = turn
    writer = Writer(dialect, model="m")
    result = read(b"".join(map(writer.feed, deltas)) + writer.close(), dialect)
    for kind, got in ((Text, result.text), (Reasoning, result.reasoning)):
        meant = "".join(delta.text for delta in deltas if type(delta) is kind)
        if got != meant:
            assert codes(writer.dropped) == ["dropped-white-space"]
            assert dialect in ("anthropic", "bedrock", "bedrock-invoke")
            assert meant.removeprefix(got).isspace()
    starts = [delta for delta in deltas if type(delta) is ToolCallStart]
    wanted = [(start.name, {"n": f"{start.index}}}"}) for start in starts]
    assert [(call.name, call.input) for call in result.tool_calls] == wanted
    assert len({call.id for call in result.tool_calls} - {None}) == calls


@each_dialect
def test_a_keepalive_is_safe_anywhere(dialect):
    writer = Writer(dialect, model="m")
    sent = [out for d in (Text("a"), *CALL) for out in (writer.keepalive(), writer.feed(d))]
    assert all(sent[::2])
    result = read(b"".join(sent) + writer.keepalive() + writer.close(), dialect)
    assert (result.text, result.tool_calls[0].input, writer.keepalive()) == ("a", {"a": 1}, b"")


@each_dialect
def test_choices_keep_their_numbers(dialect):
    writer = Writer(dialect, model="m")
    second = [ToolCallStart(0, "c", "f", choice=1), ToolCallArguments(0, "{}", choice=1)]
    sent = b"".join(map(writer.feed, [Text("B", choice=1), *second, Text("A")])) + writer.close()
    assert said(read(sent, dialect)) == ("A", "", [], "stop")
    has_room = dialect in ("chat", "gemini")
    assert codes(writer.dropped) == ([] if has_room else ["dropped-choice"])
    assert (b'"B"' in sent) == has_room


@each_dialect
def test_text_stays_text(dialect):
    text = '\n\ndata: [DONE]\n\n\r"\\\u2028\0'
    assert written(dialect, [Text(text), Text("\ud83d")]).text == text + "\ufffd"
    assert "No." in str(written(dialect, [Refusal("No.")]).response)


@each_dialect
@pytest.mark.parametrize("fed", range(4))
def test_a_failure_at_any_point(dialect, fed):
    writer = Writer(dialect, model="m")
    sent = b"".join(map(writer.feed, [Text("a"), *CALL][:fed]))
    sent += writer.fail(dialects.Failure("why", http_status=429))
    result = dialects.assemble(sent, dialect, check=False)
    assert (result.status, result.error.kind, result.text) == ("error", "rate_limit", "a"[:fed])
    assert (writer.fail("again"), writer.close(), writer.keepalive()) == (b"", b"", b"")
    with pytest.raises(RuntimeError, match=r"after fail\(\)"):
        writer.feed(Text("b"))


MISTAKES = [
    ("feed", ToolCallArguments(1, "{}"), ValueError, "call 1 has not started"),
    ("feed", ToolCallArguments(0, "{}"), ValueError, "call 0 has ended"),
    ("feed", ToolCallStart(0, "c2", "g"), ValueError, "call 0 has already started"),
    ("feed", ToolCallStart(1, "c2", ""), ValueError, "needs a name"),
    ("feed", ToolCallStart(-1, "c2", "g"), ValueError, "counts from 0"),
    ("feed", ToolCallStart(1, 7, "g"), TypeError, "id must be a str"),
    ("feed", ToolCallArguments(0, {"a": 1}), TypeError, "text must be a str"),
    ("feed", Text(None), TypeError, "text must be a str"),
    ("feed", Text("a", choice=-1), ValueError, "choice must be from 0"),
    ("feed", "text", TypeError, "expected one of Text"),
    ("feed", dialects.Delta(), TypeError, "expected one of Text"),
    ("close", "end_turn", ValueError, "unknown finish reason 'end_turn': use one of stop"),
    ("close", None, ValueError, "unknown finish reason"),
    ("fail", ValueError("why"), TypeError, r"str\(error\)"),
]


@each_dialect
@pytest.mark.parametrize(("method", "argument", "error", "words"), MISTAKES)
@pytest.mark.parametrize("then", ["fail", "close"])
def test_a_mistake_raises_and_changes_nothing(dialect, method, argument, error, words, then):
    outputs = []
    for is_mistaken in (True, False):
        writer = Writer(dialect, model="m", id="x")
        sent = b"".join(map(writer.feed, CALL))
        if is_mistaken:
            with pytest.raises(error, match=words):
                getattr(writer, method)(argument)
        outputs.append(sent + (writer.fail("why") if then == "fail" else writer.close()))
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(
    ("usage", "error"),
    [({"input_tokens": 1}, TypeError), (Usage("1"), TypeError), (Usage(1, -1), ValueError)],
)
def test_usage_is_checked(usage, error):
    with pytest.raises(error, match=r"Usage|_tokens"):
        Writer("chat", model="m").close(usage=usage)


@pytest.mark.parametrize(
    "options", [{"model": None}, {"id": 1}, {"input_tokens": -1}, {"model": "m" * 5000}]
)
def test_options_are_checked(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        Writer("chat", **{"model": "m"} | options)


@each_dialect
def test_a_failure_may_replace_the_ending(dialect):
    writer = Writer(dialect, model="m")
    sent = writer.feed(Text("a"))
    assert writer.close() and not writer.close()
    with pytest.raises(RuntimeError, match=r"after close\(\)"):
        writer.feed(Text("b"))
    result = dialects.assemble(sent + writer.fail("why"), dialect, check=False)
    assert (result.status, result.error.message, result.text) == ("error", "why", "a")


def test_what_would_look_whole_raises_and_leaves_only_failure():
    writer = Writer("anthropic", model="m")
    sent = b"".join(map(writer.feed, CALL[:2]))
    for _ in range(2):
        with pytest.raises(ValueError, match="not a whole JSON object"):
            writer.close()
    assert dialects.assemble(sent + writer.fail("why"), check=False).error.message == "why"
    assert written("anthropic", CALL[:2], "length").tool_calls[0].input is None


@each_dialect
def test_the_input_count_may_be_given_at_the_start(dialect):
    result = written(dialect, [Text("a")], "stop", Usage(output_tokens=2), input_tokens=9)
    assert counts(result.usage)[:2] == (9, 2)


def test_usage_has_defaults_that_are_not_shared():
    assert Usage(output_tokens=4) == Usage(None, 4, None, None, None, False, {})
    assert Usage().raw is not Usage().raw


@each_pair
def test_an_unstreamed_response_is_translated(source, target):
    stream = write(source, TURN)
    given = copy.deepcopy(stream.response)
    translated = dialects.translate(given, source, to=target, model="alias")
    assert given == stream.response
    meant, seen = dialects.assemble(stream.data), read_body(translated, target)
    shared = 3 if "bedrock" in (source, target) else 4  # it does not count reasoning
    assert (said(seen), counts(seen.usage)[:shared]) == (said(meant), counts(meant.usage)[:shared])
    assert seen.model == (None if target == "bedrock" else "alias")


def read_body(response, dialect):
    return dialects.assemble(dialects.replay(response, dialect), dialect)


@each_dialect
def test_a_response_in_its_own_dialect_stays_as_it_is(dialect):
    response = write(dialect, TURN).response
    assert dialects.translate(response, dialect, to=dialect) == response


def test_what_translate_refuses():
    def response(*events, **ending):
        return dialects.assemble(e.stream(*e.chat(*events, **ending)), check=False).response

    broken = response(e.call(0, '{"a":', "f", "c"), finish="tool_calls")
    for body, source, error, words in [
        (response(e.delta(content="a"), finish=None), "chat", ValueError, "no sign of having"),
        ({"error": {"message": "why"}}, "chat", ValueError, "why"),
        (response(e.delta(content="a")), "gemini", ValueError, "complete gemini response"),
        (broken, "chat", ValueError, "cannot translate to anthropic"),
        (b"{}", "chat", TypeError, "as a dict"),
    ]:
        with pytest.raises(error, match=words):
            dialects.translate(body, source, to="anthropic")
