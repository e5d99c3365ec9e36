"""A plain relay: the same bytes, the ending held, and never a clean end to a broken stream."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import DIALECTS, Style, Turn, write
from fuzz import cases, reference
from fuzz import events as e
from tests.support import effort
from tests.support.relaying import codes, relayed, said
from tests.support.sse_strategies import cuts

TURN = Turn(text=[" word"] * 30, calls=[("f", ['{"a"', ":1}"])])
each_dialect = pytest.mark.parametrize("dialect", DIALECTS)
each_mode = pytest.mark.parametrize("mode", [{}, {"repair": True}, {"to": "responses"}], ids=str)


def payloads(data):
    return [json.loads(text) for _, text, _ in reference.events(data) if text != "[DONE]"]


@given(turn_streams(), cuts)
def test_a_complete_stream_comes_out_byte_for_byte(example, offsets):
    stream = example[1]
    out = relayed(reference.cut(stream.data, offsets), stream.dialect)
    assert out.data == stream.data
    assert (out.result, out.relay.failure) == (dialects.assemble(stream.data), None)


@pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)
def test_recorded_streams_come_out_byte_for_byte():
    for case in filter(lambda case: case.is_complete, effort.recordings(cases.recorded())):
        out = relayed(reference.pieces(case.data, 1000), case.dialect)
        assert out.data.rstrip() == case.data.rstrip() and out.data.startswith(case.data), case


@each_dialect
def test_whole_frames_come_back_as_the_same_object_until_the_ending(dialect):
    *frames, last = write(dialect, TURN).frames
    chunks = [*frames[:20], b"".join(frames[20:])]
    out = relayed([*chunks, last, b": after\n\n"], dialect)
    assert all(sent is chunk for sent, chunk in zip(out.early, chunks, strict=False))
    assert out.ending == (b"" if dialect == "gemini" else last + b": after\n\n")


def test_half_a_frame_waits_but_a_comment_line_does_not():
    relay, role = dialects.Relay("chat"), e.frame(e.ROLE)
    assert relay.feed(b": one\n: tw") == b": one\n"
    assert relay.feed(b"o\n" + role[:-1]) == b": two\n"
    assert relay.feed(bytearray(b"\n")) == role
    assert (relay.has_output, relay.ended, relay.snapshot().status) == (False, False, "truncated")


@each_dialect
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("lost", [1, 2])
def test_a_missing_last_blank_line_is_added(dialect, line_end, lost):
    data = write(dialect, TURN, Style(line_end=line_end)).data
    assert relayed(data[: -lost * len(line_end)], dialect).data == data


@each_dialect
def test_a_whole_response_is_replayed(dialect):
    response = write(dialect, TURN).response
    sent = relayed(b"\xef\xbb\xbf" + json.dumps(response).encode(), dialect).data
    again = dialects.assemble(sent)
    assert (again.response, again.faults) == (response, [])


@given(turn_streams(), st.integers(0, 10**6), st.sampled_from([{}, {"repair": True}]))
def test_a_cut_stream_loses_its_half_frame_and_ends_in_a_failure(example, offset, mode):
    stream = example[1]
    body = stream.data[: offset % len(stream.data)]
    out = relayed(body, stream.dialect, **mode)
    seen = dialects.assemble(out.data, stream.dialect, check=False)
    assert seen.status == ("complete" if out.result.status == "complete" else "error")
    assert seen.text == out.result.text
    assert not {"half-event", "unreadable-payload"} & set(codes(seen.faults))


def test_a_responses_failure_is_an_error_and_then_a_failed_response():
    out = relayed(write("responses", TURN).frames[:9], "responses")
    error, failed = payloads(out.ending)
    assert (error["type"], error["message"]) == ("error", error["error"]["message"])
    assert (failed["type"], failed["response"]["id"]) == ("response.failed", out.result.id)
    assert (error["sequence_number"], failed["sequence_number"]) == (9, 10)


def test_a_done_that_would_hide_a_cut_is_dropped():
    out = relayed(e.frames(e.ROLE, e.delta(content="a"), e.DONE), "chat")
    assert b"[DONE]" not in out.data and "error" in payloads(out.ending)[0]


@pytest.mark.parametrize(
    ("dialect", "report"),
    [
        ("chat", e.stream({"error": {"message": "no", "extra": 1}})),
        ("anthropic", e.stream({"type": "error", "error": {"message": "no", "extra": 1}})),
        ("gemini", e.stream({"error": {"code": 429, "message": "no", "extra": 1}})),
        (
            "responses",
            e.stream(
                {"type": "error", "error": {"message": "no"}, "sequence_number": 5},
                e.lifecycle("failed", error={"code": "x", "message": "no"})
                | {"sequence_number": 6},
            ),
        ),
    ],
)
def test_a_failure_that_clients_notice_stays_in_upstreams_words(dialect, report):
    assert relayed([*write(dialect, TURN).frames[:5], report], dialect).ending == report


@each_dialect
@each_mode
@pytest.mark.parametrize(
    "body", [b"<html>Bad Gateway</html>", b'{"error":{"message":"Bad Gateway"}}']
)
def test_a_body_that_is_no_stream_becomes_a_failure_event(dialect, mode, body):
    out = relayed(body, dialect, **mode)
    assert out.early == [b""] and "Bad Gateway" in payloads(out.ending)[0]["error"]["message"]


@pytest.mark.parametrize(
    ("events", "options"),
    [
        (e.chat(b"data: {oops\n\n"), {}),
        (e.chat(*[e.delta(content="word")] * 300), {"max_response_size": 1000}),
        ([e.ROLE, e.delta(content="a"), e.USAGE, e.DONE], {"strict": True}),
    ],
)
def test_trouble_in_assembly_disturbs_only_a_repair(events, options):
    plain = relayed(e.frames(*events), "chat", **options)
    assert plain.result.status != "complete"
    assert (plain.data, plain.ending) == (e.stream(*events), e.DONE)
    assert (
        "error" in payloads(relayed(e.frames(*events), "chat", repair=True, **options).ending)[-1]
    )


@each_dialect
@each_mode
def test_a_failed_record_replaces_the_ending(dialect, mode):
    relay = dialects.Relay(dialect, **mode)
    sent = relay.feed(write(dialect, TURN).data)
    result = relay.close()
    relay.fail(dialects.Failure("could not record", "overloaded"))
    seen = dialects.assemble(sent + relay.release(), check=False)
    assert (seen.error.message, seen.error.kind) == ("could not record", "overloaded")
    assert relay.close() == result and result.status == "complete"


@each_dialect
@each_mode
def test_fail_lets_out_nothing_that_was_withheld(dialect, mode):
    relay = dialects.Relay(dialect, **mode)
    sent = relay.feed(json.dumps(write(dialect, Turn(text=["secret"])).response).encode())
    assert relay.close().text == "secret"
    relay.fail("blocked")
    sent += relay.release()
    assert b"blocked" in sent and b"secret" not in sent


def test_fail_before_close_is_the_cause_of_an_unfinished_result():
    relay = dialects.Relay("chat")
    relay.feed(e.frame(e.ROLE))
    relay.fail("the socket broke")
    result = relay.close()
    assert (result.status, result.error.message) == ("truncated", "the socket broke")


def test_the_order_of_calls():
    relay = dialects.Relay("chat")
    relay.feed(e.stream(*e.chat()))
    with pytest.raises(RuntimeError, match="before close"):
        relay.release()
    relay.close()
    assert [relay.release(), relay.release(), relay.keepalive()] == [e.DONE, b"", b""]
    with pytest.raises(RuntimeError, match="after release"):
        relay.fail("late")


@pytest.mark.parametrize("options", [{"repair": True}, {"to": "gemini"}])
def test_repair_and_translation_need_the_content(options):
    with pytest.raises(ValueError, match="content=False"):
        dialects.Relay("chat", content=False, **options)


def test_the_model_must_be_a_name():
    with pytest.raises(TypeError, match="model"):
        dialects.Relay("chat", model=4)


@pytest.mark.parametrize(
    ("dialect", "expected"),
    [("chat", b": keepalive\n"), ("anthropic", b": keepalive\n"), ("gemini", b"\n")],
)
def test_keepalives_are_the_clients(dialect, expected):
    assert dialects.Relay(dialect).keepalive() == expected
    assert dialects.Relay("responses", to=dialect).keepalive() == expected


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("responses", {"open_early": True}),
        ("responses", {"repair": True, "open_early": True}),
        ("chat", {"to": "responses"}),
    ],
    ids=["plain", "repaired", "translated"],
)
def test_a_responses_keepalive_may_open_the_stream(source, options):
    relay = dialects.Relay(source, **options)
    sent = relay.keepalive()
    assert payloads(sent)[0]["type"] == "response.created"
    for frame in (b"", *write(source, TURN).frames):
        sent += relay.feed(frame)
        keepalive = relay.keepalive()
        assert payloads(keepalive)[0]["type"] == "keepalive"
        sent += keepalive
    relay.close()
    sent += relay.release()
    numbers = [event["sequence_number"] for event in payloads(sent)]
    assert numbers == sorted(numbers) and dialects.assemble(sent).faults == []


@pytest.mark.parametrize("repair", [False, True], ids=["plain", "repaired"])
@pytest.mark.parametrize("body", ["silent", "cut", "failed", "complete", "unstreamed"])
def test_a_stream_that_a_keepalive_opened_keeps_that_id_and_says_so(repair, body):
    stream = write("responses", TURN)
    failed = stream.events[0] | {"type": "response.failed", "sequence_number": 9}
    failed["response"] = failed["response"] | {"error": {"code": "server_error", "message": "no"}}
    chunks = {
        "silent": [],
        "cut": stream.frames[:9],
        "failed": [*stream.frames[:9], e.frame(failed)],
        "complete": stream.frames,
        "unstreamed": [json.dumps(stream.response).encode()],
    }[body]
    relay = dialects.Relay("responses", repair=repair, model="alias", open_early=True)
    sent = [relay.keepalive(), *map(relay.feed, chunks)]
    result = relay.close()
    data = b"".join(sent) + relay.release()

    assert [event["type"] for event in payloads(data)].count("response.created") == 1
    responses = [event["response"] for event in payloads(data) if "response" in event]
    [(id, model)] = {(response["id"], response["model"]) for response in responses}
    [dropped] = relay.dropped
    assert (dropped.code, model) == ("dropped-id", "alias") and id in dropped.message
    assert result == dialects.assemble(chunks, "responses", check=False)
    seen = dialects.assemble(data, check=False)
    assert (seen.text, bool(seen.error)) == (result.text, bool(result.error))


@pytest.mark.parametrize("way", ["plain", "repair", "to", "edit"])
@pytest.mark.parametrize("open_early", [False, True])
def test_the_client_gets_upstreams_id_unless_the_proxy_opens_early(way, open_early):
    options = {"repair": True, "to": "responses", "edit": [dialects.edit.Editor()]}
    chosen = {way: options[way]} if way in options else {}
    relay = dialects.Relay("responses", open_early=open_early, **chosen)
    early = relay.keepalive()
    sent = early + relay.feed(write("responses", TURN).data)
    upstream, seen = relay.close(), dialects.assemble(sent + relay.release())
    assert (seen.text, seen.faults) == (upstream.text, [])
    assert early.startswith(b":") == (seen.id == upstream.id) == (not open_early)
    assert codes(relay.dropped) == ["dropped-id"] * open_early


def test_a_keepalive_after_upstreams_opening_costs_no_id():
    stream, relay = write("responses", TURN), dialects.Relay("responses")
    sent = [relay.feed(stream.frames[0]), relay.keepalive(), *map(relay.feed, stream.frames[1:])]
    relay.close()
    del sent[1]
    assert (b"".join(sent) + relay.release(), relay.dropped) == (stream.data, [])


@given(turn_streams(well_formed=True), cuts, st.booleans())
def test_model_edits_just_that(example, offsets, repair):
    stream = example[1]
    out = relayed(reference.cut(stream.data, offsets), stream.dialect, model='a "b"', repair=repair)
    seen = dialects.assemble(out.data)
    assert (seen.model, said(seen)) == ('a "b"', said(out.result))
    name = json.dumps(out.result.model)
    assert json.dumps(payloads(out.data)).replace(json.dumps('a "b"'), name) == json.dumps(
        payloads(stream.data)
    )


def test_model_leaves_other_bytes_and_other_keys_of_that_name():
    plain = e.frame(e.delta(role="assistant", content="toy")).replace(b",", b",  ")
    nested = b"id: 1\r\n" + e.frame(e.delta(finish="stop") | {"meta": {"model": "toy"}})
    first, second = relayed([plain, nested], "chat", model="alias").early
    assert first == plain.replace(b'"model":"toy"', b'"model":"alias"')
    assert second == nested.replace(b'"model":"toy"', b'"model":"alias"', 1)


@pytest.mark.parametrize("dialect", ["chat", "responses", "gemini"])
@pytest.mark.parametrize("mode", [{}, {"repair": True}, {"to": "chat"}], ids=str)
def test_drop_usage_counts_it_first(dialect, mode):
    stream = write(dialect, TURN, Style(frozenset(["counters"])))
    out = relayed(stream.frames, dialect, drop_usage=True, **mode)
    seen = dialects.assemble(out.data)
    assert (out.result.usage.output_tokens, seen.usage, said(seen)) == (57, None, said(out.result))


def test_drop_usage_keeps_other_chunks_with_no_choices():
    report = e.chunk([], prompt_filter_results=[{"prompt_index": 0}])
    sent = relayed(e.frames(report, e.ROLE, e.STOP, e.USAGE, e.DONE), "chat", drop_usage=True).data
    assert sent == e.stream(report, e.ROLE, e.STOP, e.DONE)


def test_drop_usage_knows_the_other_places_for_it():
    elsewhere = e.delta(finish="stop", choice={"usage": e.COUNTS}) | {"x_groq": {"usage": e.COUNTS}}
    out = relayed(e.frames(e.ROLE, elsewhere, e.DONE), "chat", drop_usage=True)
    assert b"usage" not in out.data and out.result.usage.input_tokens == 5


def test_edits_reach_a_failed_response_that_follows_an_error():
    error = {"code": "server_error", "message": "m"}
    failed = e.lifecycle("failed", error=error, usage={"input_tokens": 5})
    data = e.stream(e.CREATED, {"type": "error", "error": error}, failed)
    sent = relayed(data, "responses", model="alias", drop_usage=True).data
    assert b"response.failed" in sent and b"toy" not in sent and b"usage" not in sent


def test_an_event_of_another_dialect_is_not_sent_before_the_failure():
    sent = relayed(e.frames(*e.chat()), "responses").data
    assert sent.startswith(b"event: error") and b"is in the chat dialect" in sent
