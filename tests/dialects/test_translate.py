"""Translation among the four dialects that have a place for everything in a turn."""

import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dialects
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import DIALECTS, Style, Turn, write
from fuzz import cases, fast_path, grammar, reference
from fuzz import events as e
from tests.support.relaying import codes, counts, lost_content, relayed, said
from tests.support.sse_strategies import cuts

each_pair = pytest.mark.parametrize(("source", "target"), list(itertools.permutations(DIALECTS, 2)))
from_chat = pytest.mark.parametrize("target", DIALECTS[1:])
TURN = Turn(text=["a", "b"], reasoning=["c"], calls=[("f", ['{"a"', ":1}"])])


def translated(chunks, source, target, **options):
    """What was relayed, and the result that the client would come to."""
    out = relayed(chunks, source, to=target, **options)
    seen = dialects.assemble(out.data, target, check=False)
    if seen.status == "complete":
        grammar.check(target, out.data, ours=True)
        assert {*codes(seen.faults)} <= cases.INCURABLE & {*codes(out.result.faults)}
    return out, seen


@pytest.mark.sampled(4)
@each_pair
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data(), offsets=cuts)
def test_everything_survives_whatever_the_cuts(source, target, data, offsets):
    stream = data.draw(turn_streams(source))[1]
    out, seen = translated(stream.frames, source, target)
    assert out.result == dialects.assemble(stream.data)
    assert (seen.status, seen.id, seen.model) == ("complete", out.result.id, out.result.model)
    meant = list(said(out.result))
    if target == "anthropic" and any(text.isspace() for text in meant[:2]):
        assert "dropped-white-space" in lost_content(out)
        meant[:2] = ("" if text.isspace() else text for text in meant[:2])
    assert (list(said(seen)), counts(seen.usage)) == (meant, counts(out.result.usage))
    assert b"c2ln" not in out.data
    with fast_path.off():
        assert relayed(reference.cut(stream.data, offsets), source, to=target).data == out.data


@pytest.mark.sampled(70)
@pytest.mark.parametrize("case", [*cases.field(), *cases.written()], ids=repr)
def test_small_cases_are_grammatical_or_fail(case):
    for target in set(DIALECTS) - {case.dialect}:
        out, seen = translated(case.chunks, case.dialect, target)
        assert seen.status == ("error" if out.relay.failure else "complete")
        assert out.relay.failure or case.is_complete


@each_pair
def test_text_goes_out_with_its_chunk_and_the_ending_is_held(source, target):
    words = [f"<{number}>" for number in range(30)]
    frames = write(source, Turn(text=words[15:], reasoning=words[:15])).frames
    out = relayed(frames, source, to=target)
    for word in map(str.encode, words):
        assert word in next(s for f, s in zip(frames, out.early, strict=True) if word in f)
    assert dialects.assemble(out.early, check=False, strict=True).status == "truncated"


@each_pair
def test_a_cut_anywhere_arrives_as_a_failure_and_no_cut_call_looks_whole(source, target):
    frames = write(source, TURN).frames
    for length in range(len(frames) - {"chat": 2, "anthropic": 1}.get(source, 0)):
        out, seen = translated(frames[:length], source, target)
        assert (out.result.status, seen.status, seen.text) == (
            "truncated",
            "error",
            out.result.text,
        )
        whole = [call.input for call in seen.tool_calls if call.input is not None]
        assert whole in ([], [{"a": 1}])


@each_pair
@pytest.mark.parametrize(
    ("code", "kind"), [(429, "rate_limit"), (503, "overloaded"), (400, "invalid_request")]
)
def test_a_failures_class_is_kept(source, target, code, kind):
    report = e.frame({"error": {"code": code, "message": "why"}})
    seen = translated([*write(source, TURN).frames[:2], report], source, target)[1]
    assert (seen.error.kind, seen.error.message) == (kind, "why")


@from_chat
def test_interleaved_calls_hold_back_only_the_later_one(target):
    turn = Turn(calls=[("f", ['{"a":', '"one"', "}"]), ("g", ['{"b":', '"two"', "}"])])
    frames = write("chat", turn, Style(frozenset(["interleaved"]))).frames
    out, seen = translated(frames, "chat", target)
    assert [call.input for call in seen.tool_calls] == [{"a": "one"}, {"b": "two"}]
    first_seen = [
        next(n for n, sent in enumerate(out.early) if word in sent) for word in (b"one", b"two")
    ]
    assert first_seen == ([7, 8] if target == "gemini" else [5, 7])


@pytest.mark.parametrize("target", DIALECTS[:3])
def test_made_up_ids_are_distinct_across_responses(target):
    stream = e.stream(e.parts(*[e.function_call(name="f", args={})] * 2, finish="STOP"))
    results = [translated(stream, "gemini", target)[1] for _ in range(2)]
    ids = [id for result in results for id in (result.id, *(call.id for call in result.tool_calls))]
    assert all(ids) and len(set(ids)) == 6


@pytest.mark.parametrize("target", ["chat", "responses", "gemini"])
def test_a_call_with_no_text_is_written_as_braces(target):
    stream = e.stream(
        *e.message(e.tool(0), e.stop(0), e.tool(1, "t2"), e.stop(1), reason="tool_use")
    )
    assert [call.arguments for call in translated(stream, "anthropic", target)[1].tool_calls] == [
        "{}"
    ] * 2


@from_chat
@pytest.mark.parametrize("arguments", ["", '{"a":1,"b":"x'])
def test_arguments_cut_by_the_token_limit_never_look_whole(target, arguments):
    stream = e.stream(*e.chat(e.call(0, arguments, "f", "c"), finish="length"))
    seen = translated(stream, "chat", target)[1]
    assert (seen.status, seen.finish_reason) == ("complete", "length")
    assert [call.input for call in seen.tool_calls] == ([] if target == "gemini" else [None])


def test_invalid_arguments_end_as_each_target_can_show():
    stream = e.stream(*e.chat(e.call(0, '{"a":oops}', "f", "c"), finish="tool_calls"))
    assert translated(stream, "chat", "anthropic")[1].status == "error"
    assert (
        translated(stream, "chat", "responses")[1].response["output"][0]["status"] == "incomplete"
    )
    assert b"MALFORMED_FUNCTION_CALL" in translated(stream, "chat", "gemini")[0].ending


@pytest.mark.parametrize(
    "events",
    [
        e.chat(e.call(0, "", "f", "c"), e.call(0, None, "g")),
        e.chat(
            e.call(0, '{"a":1}', "f", "c"),
            e.delta(content="x"),
            *[e.call(0, " ")] * 12,
            e.call(0, "1"),
        ),
        e.message(e.tool(0), e.stop(0, incomplete=True), e.start(0), e.stop(0)),
        e.message(e.tool(0), e.stop(0, incomplete=True)),
        [
            e.CREATED,
            e.added(0, e.called("")),
            e.argues('{"a":1}'),
            e.done(0, e.called('{"a":2}')),
            e.lifecycle("completed"),
        ],
        [e.parts({"text": "a"}, finish="MALFORMED_FUNCTION_CALL")],
    ],
)
def test_what_turns_out_wrong_after_it_was_sent_fails_the_client(events):
    result = dialects.assemble(e.stream(*events))
    target = "chat" if result.dialect == "responses" else "responses"
    out, seen = translated(e.frames(*events), result.dialect, target)
    assert (out.result, seen.status) == (result, "error")
    assert out.relay.failure.message.startswith(f"cannot translate to {target}")


def test_an_incomplete_block_at_the_token_limit_is_a_cut_call():
    cut = e.tool(0), e.add(0, partial_json='{"a":'), e.stop(0, incomplete=True)
    seen = translated(e.stream(*e.message(*cut, reason="max_tokens")), "anthropic", "chat")[1]
    assert (seen.finish_reason, seen.tool_calls[0].input) == ("length", None)


CUSTOM = {"index": 0, "id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls"}}


@pytest.mark.parametrize(
    ("code", "target", "events"),
    [
        ("signature", "chat", write("anthropic", TURN).frames),
        ("signature", "chat", write("responses", TURN).frames),
        ("signature", "chat", write("gemini", TURN).frames),
        ("choice", "anthropic", e.chat(*[e.delta(1, content="b")] * 12, e.delta(1, "stop"))),
        ("citation", "gemini", e.chat(e.delta(annotations=[{"type": "url_citation"}]))),
        ("citation", "chat", e.message(e.start(0), e.add(0, citation={"type": "x"}), e.stop(0))),
        ("logprobs", "gemini", write("chat", TURN, Style(frozenset(["logprobs"]))).frames),
        ("media", "chat", [e.parts({"inlineData": {"data": "AA=="}}, finish="STOP")]),
        ("item", "chat", e.message(e.start(0, "server_tool_use", input={}), e.stop(0))),
        ("call", "anthropic", e.chat(e.delta(tool_calls=[CUSTOM]))),
        *(
            ("finish-reason", to, e.message(reason="pause_turn"))
            for to in ("chat", "responses", "gemini")
        ),
        ("finish-reason", "anthropic", e.chat(finish="strange")),
        (
            "usage",
            "gemini",
            [
                e.MESSAGE_START,
                e.message_delta(output_tokens=1, cache_creation_input_tokens=2),
                e.MESSAGE_STOP,
            ],
        ),
    ],
)
def test_what_has_no_place_is_listed(code, target, events):
    out, seen = translated(e.frames(*events), None, target)
    listed = codes(out.relay.dropped) if code == "usage" else lost_content(out)
    assert (listed, seen.status) == ([f"dropped-{code}"], "complete")


def test_choices_and_custom_calls_cross_where_there_is_room():
    two = e.stream(*e.chat(e.delta(content="a"), e.delta(1, "stop", content="b")))
    there = translated(two, "chat", "gemini")[0].data
    choices = translated(there, "gemini", "chat")[1].response["choices"]
    assert [choice["message"]["content"] for choice in choices] == ["a", "b"]
    there = translated(e.stream(*e.chat(e.delta(tool_calls=[CUSTOM]))), "chat", "responses")[0].data
    message = translated(there, "responses", "chat")[1].response["choices"][0]["message"]
    assert message["tool_calls"][0]["custom"] == CUSTOM["custom"]


@from_chat
def test_a_refusal_is_one_or_else_filtered_text(target):
    seen = translated(e.stream(*e.chat(e.delta(refusal="No."))), "chat", target)[1]
    expected = ("No.", "", "stop") if target == "responses" else ("", "No.", "content_filter")
    assert (seen.refusal, seen.text, seen.finish_reason) == expected


def test_cache_arithmetic_there_and_back():
    given = {
        "input_tokens": 5,
        "cache_read_input_tokens": 30,
        "cache_creation_input_tokens": 200,
        "output_tokens": 2,
    }
    stream = e.stream(e.MESSAGE_START, e.message_delta(**given), e.MESSAGE_STOP)
    out, seen = translated(stream, "anthropic", "chat")
    assert seen.usage.raw["prompt_tokens"] == 235
    assert translated(out.data, "chat", "anthropic")[1].usage.raw == given


@from_chat
def test_totals_survive_parts_that_exceed_them(target):
    usage = e.COUNTS | {"cached_tokens": 9, "reasoning_tokens": 9}
    seen = translated(e.stream(e.ROLE, e.STOP, e.chunk([], usage=usage), e.DONE), "chat", target)[1]
    assert counts(seen.usage)[:2] == (5, 2)


def test_gemini_gets_no_character_at_which_httpx_ends_a_line():
    text = "a\x85b\u2028c\u2029"
    out, seen = translated(write("chat", Turn(text=[text])).data, "chat", "gemini")
    assert seen.text == text and out.data.isascii()
    assert dialects.replay(seen.response, "gemini").isascii()


@each_pair
def test_the_model_can_be_renamed(source, target):
    assert translated(write(source, TURN).data, source, target, model="alias")[1].model == "alias"


@from_chat
def test_the_first_choice_keeps_its_place_though_another_speaks_first(target):
    second = (e.delta(1, role="assistant"), e.delta(1, "length", content="B"))
    seen = translated(e.frames(*e.chat(*second, e.delta(content="A"))), "chat", target)[1]
    assert (seen.text, seen.finish_reason) == ("A", "stop")


def test_so_does_the_first_candidate():
    first, second = (
        e.parts({"text": "A"}, finish="STOP"),
        e.parts({"text": "B"}, finish="STOP", index=1),
    )
    frames = e.frames(e.parts({"text": ""}), second, first)
    assert translated(frames, "gemini", "anthropic")[1].text == "A"


@from_chat
def test_a_model_and_a_calls_id_may_come_a_chunk_late(target):
    call = (e.call(0, "", "f"), e.call(0, "{}", id="x"))
    frames = e.frames(e.ROLE | {"model": ""}, *call, e.STOP, e.DONE)
    seen = translated(frames, "chat", target)[1]
    assert (seen.model, seen.tool_calls[0].id) == ("toy", "x")


@pytest.mark.parametrize("target", ["chat", "anthropic", "gemini"])
def test_a_call_cut_before_its_text_for_no_known_reason_is_a_failure(target):
    cut = e.called("") | {"status": "incomplete"}
    events = (e.CREATED, e.added(0, cut), e.done(0, cut), e.lifecycle("incomplete", cut))
    assert "a call was cut" in translated(e.frames(*events), "responses", target)[1].error.message


def test_a_client_that_reads_candidates_by_position_gets_no_blend():
    words = [e.delta(n, content=f"{n}.") for n in (0, 1, 2, *[2] * 12, 1, 0)]
    stream = e.frames(*e.chat(*words, e.delta(1, "stop"), e.delta(2, "stop")))
    texts = ["", "", ""]
    for _, payload, _ in reference.events(translated(stream, "chat", "gemini")[0].data):
        for position, candidate in enumerate(json.loads(payload)["candidates"]):
            texts[position] += candidate["content"]["parts"][0]["text"]
    assert texts == ["0." * 2, "1." * 2, "2." * 13]


A_CALL = e.call(0, "{}", "f", "c")


@pytest.mark.parametrize(
    ("deltas", "blocks", "is_dropped"),
    [
        (["\n", " ", "a", "\n"], ["\n a\n"], False),
        ([*["\n"] * 12, "a"], ["\n" * 12 + "a"], False),
        (["\n\n", A_CALL], [None], True),
        (["a", A_CALL, "\n"], ["a", None], True),
        (["\n", A_CALL, "a"], [None, "\na"], False),
        (["\n", e.delta(reasoning="hm"), "a"], ["hm", "\na"], False),
        ([e.delta(reasoning="\n\n"), "a"], ["a"], True),
        ([e.call(0, "{", "f", "c"), " ", "a", " ", e.call(0, "}")], [None, " a "], False),
    ],
)
def test_anthropic_gets_no_block_of_white_space_alone(deltas, blocks, is_dropped):
    events = [e.delta(content=delta) if type(delta) is str else delta for delta in deltas]
    out, seen = translated(e.frames(*e.chat(*events)), "chat", "anthropic")
    assert [b.get("text", b.get("thinking")) for b in seen.response["content"]] == blocks
    assert lost_content(out) == ["dropped-white-space"] * is_dropped


@pytest.mark.parametrize(("usage", "final"), [([e.USAGE], 5), ([], 900)])
def test_an_estimate_of_the_input_stands_until_upstream_counts(usage, final):
    frames = e.frames(e.ROLE, e.delta(content="a"), e.STOP, *usage, e.DONE)
    out, seen = translated(frames, "chat", "anthropic", input_tokens=900)
    assert dialects.assemble(out.early, check=False).usage.input_tokens == 900
    assert seen.usage.input_tokens == final
    assert out.result == dialects.assemble(frames)
    assert b"900" not in translated(frames, "chat", "gemini", input_tokens=900)[0].data


@pytest.mark.parametrize("estimate", [-1, 1.5, "9", True])
def test_an_estimate_must_be_a_count(estimate):
    with pytest.raises((TypeError, ValueError), match="input_tokens"):
        dialects.Relay("chat", to="anthropic", input_tokens=estimate)


@pytest.mark.parametrize("length", [0, 3, None], ids=["silent", "cut", "complete"])
def test_an_early_keepalive_opens_a_responses_stream_under_an_id_that_stays(length):
    relay = dialects.Relay("chat", to="responses")
    sent = [relay.keepalive(), relay.keepalive()]
    sent += map(relay.feed, write("chat", TURN).frames[:length])
    result = relay.close()
    data = b"".join(sent) + relay.release()
    events = [json.loads(payload) for _, payload, _ in reference.events(data)]
    assert (events[0]["type"], events[2]["type"]) == ("response.created", "keepalive")
    assert [event["sequence_number"] for event in events] == list(range(len(events)))
    assert len({event["response"]["id"] for event in events if "response" in event}) == 1
    seen = dialects.assemble(data, check=False)
    assert (seen.text, bool(seen.error)) == (result.text, bool(result.error))
    assert seen.model == result.model or result.error
