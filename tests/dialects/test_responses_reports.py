"""The faults that people report of Responses streams, each in several forms. Model-labelled."""

import json
import re
from itertools import count

import pytest

import dialects
from dialects.testing.turns import Turn, write
from fuzz import cases
from fuzz import events as e
from tests.support import effort
from tests.support.relaying import codes, relayed, said

TURN = Turn(text=["Low ", "tide ", "at six"], reasoning=["Hm", "m"], calls=[("f", ['{"a"', ":1}"])])
STREAM = write("responses", TURN)
SOUND = dialects.assemble(STREAM.data)
TEXT, ARGUMENTS = "response.output_text.delta", "response.function_call_arguments.delta"

each_target = pytest.mark.parametrize("target", ["responses", "chat", "anthropic", "gemini"])
each_content = pytest.mark.parametrize("content", [True, False])
needs_recordings = pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)


def assembled(events, **options):
    return dialects.assemble(e.frames(*events), "responses", check=False, **options)


def received(events, target):
    """What a client of this dialect assembles behind a relay."""
    data = relayed(e.frames(*events), "responses", to=target).data
    return dialects.assemble(data, target, check=False)


def without(kind, which):
    dropped = [event for event in STREAM.events if event["type"] == kind][which]
    return [event for event in STREAM.events if event is not dropped]


def replaced(old, new):
    text = json.dumps(STREAM.events)
    assert old in text
    return json.loads(text.replace(old, new))


def with_new_ids(data):
    """As Copilot sends them: no id of a response or an item stands twice."""
    numbers = count()
    id = rb'("(?:item_)?id": ?")(?:resp|item|msg|rs|fc)_'
    return re.sub(id, lambda match: b"%b%d" % (match[0], next(numbers)), data)


def complete_recordings():
    found = [case for case in cases.recorded() if case.dialect == "responses" and case.is_complete]
    return effort.recordings(found, 10)


@pytest.mark.parametrize(
    "case", [c for c in cases.reported() if c.dialect == "responses"], ids=repr
)
def test_reported_cases(case):
    cases.assert_as_expected(dialects.assemble(case.chunks, "responses", check=False), case.expect)


# Retries, and ids that merely change


@pytest.mark.parametrize("retry_from", [0, 1], ids=["created", "in_progress"])
@pytest.mark.parametrize("cut", range(3, len(STREAM.events)))
def test_a_retry_under_a_new_id_is_an_error_that_keeps_what_came(cut, retry_from):
    first, retry = STREAM.events[:cut], replaced(SOUND.id, "resp_2")[retry_from:]
    result = assembled(first + retry)
    assert (result.status, codes(result.faults)) == ("error", ["second-message"])
    assert said(result) == said(assembled(first))
    assert received(first + retry, "responses").status == "error"


@each_target
def test_ids_that_change_with_every_event_are_one_answer(target):
    out = relayed(with_new_ids(STREAM.data), "responses", to=target)
    assert (said(out.result), codes(out.result.faults)) == (said(SOUND), ["id-changed"])
    got = dialects.assemble(out.data, target)
    assert (said(got), got.faults) == (said(SOUND), [])


@needs_recordings
def test_recordings_under_a_retry_and_under_changing_ids():
    for case in complete_recordings():
        sound = dialects.assemble(case.data)
        assert said(dialects.assemble(with_new_ids(case.data))) == said(sound), case
        half = case.data[: case.data.rindex(b"\n\n", 0, len(case.data) // 2 + 2000) + 2]
        if dialects.assemble(half, check=False).status == "truncated":
            retry = case.data.replace(sound.id.encode(), b"resp_2")
            assert dialects.assemble(half + retry, check=False).status == "error", case


# Deltas that disagree with their closing event


@each_target
@pytest.mark.parametrize("kind", [TEXT, ARGUMENTS, "response.reasoning_summary_text.delta"])
@pytest.mark.parametrize("closers", [(), ("text.done", "arguments.done", "part.done"), (".done",)])
def test_a_missing_tail_is_sent(kind, closers, target):
    events = [event for event in without(kind, -1) if not event["type"].endswith(closers)]
    result = assembled(events)
    assert said(result) == said(SOUND) and "text-mismatch" in codes(result.faults)
    got = received(events, target)
    assert (got.status, got.faults) == ("complete", [])
    if closers == (".done",) and "summary" in kind:  # then the tail comes after the other items
        assert (got.text, got.reasoning) == (SOUND.text, SOUND.reasoning)
    else:
        assert said(got) == said(SOUND)


@each_target
@pytest.mark.parametrize(
    "events",
    [
        without(TEXT, 0),
        without(TEXT, 1),
        without(ARGUMENTS, 0),
        replaced('"delta": "tide "', '"delta": "tide tide "'),
        replaced('"delta": "at six"', '"delta": "at six!"'),
        replaced('"delta": ":1}"', '"delta": ":2}"'),
    ],
    ids=["head", "middle", "head-of-arguments", "repeat", "excess", "other-arguments"],
)
def test_the_closing_text_stands_and_a_client_that_had_another_gets_a_failure(events, target):
    result = assembled(events)
    assert (said(result), codes(result.faults)) == (said(SOUND), ["text-mismatch"])
    assert assembled(events, content=False).faults == result.faults
    assert received(events, target).status == "error"


@each_target
def test_arguments_that_are_only_spelled_otherwise_agree(target):
    events = replaced('"delta": ":1}"', '"delta": " : 1 }"')
    assert assembled(events).faults == []
    assert said(received(events, target)) == said(SOUND)


def test_a_text_that_contradicts_the_one_it_was_added_with_fails_a_repair():
    final = e.said("y")
    events = [e.CREATED, e.added(0, e.said("x")), e.done(0, final), e.lifecycle("completed", final)]
    assert (assembled(events).text, received(events, "responses").status) == ("y", "error")


def test_a_translation_fails_rather_than_jumble_two_interleaved_messages():
    starts = e.added(0, e.said("")), e.added(1, e.said("", id="i2"))
    deltas = e.says("a"), e.says("c", 1), e.says("b")
    events = e.addressed(e.CREATED, *starts, *deltas, e.lifecycle("completed"))
    assert assembled(events).text == received(events, "responses").text == "abc"
    assert "interleaved" in received(events, "chat").error.message


def test_reasoning_that_the_terminal_event_omits_is_put_back():
    end = STREAM.events[-1]
    response = end["response"] | {"output": end["response"]["output"][1:]}
    result = assembled([*STREAM.events[:-1], end | {"response": response}])
    assert (result.response, codes(result.faults)) == (SOUND.response, ["empty-output"])


@pytest.mark.parametrize(("summary", "full"), [("ab", "ab"), ("ab", "cd"), ("ab", "abc")])
def test_the_result_and_the_deltas_agree_on_reasoning_in_two_forms(summary, full):
    item = {"id": "r", "type": "reasoning"}
    item |= {"summary": [{"type": "summary_text", "text": summary}]}
    item |= {"content": [{"type": "reasoning_text", "text": full}]}
    data = dialects.replay(e.lifecycle("completed", item)["response"], "responses")
    deltas = dialects.DeltaReader("responses").feed(data)
    wanted = summary if summary == full else summary + full
    assert "".join(delta.text for delta in deltas) == dialects.assemble(data).reasoning == wanted


# Calls


def one_item(added, done):
    return [e.CREATED, e.added(0, added), e.done(0, done), e.lifecycle("completed", done)]


@each_content
@pytest.mark.parametrize("arguments", ['{"a":', '{"a":1}}', "[1]", "null", "ls"])
def test_invalid_arguments_are_flagged_unless_a_limit_has_cut_them(arguments, content):
    events = one_item(e.called(""), e.called(arguments))
    assert codes(assembled(events, content=content).faults) == ["invalid-arguments"]
    details = {"reason": "max_output_tokens"}
    events[-1] = e.lifecycle("incomplete", e.called(arguments), incomplete_details=details)
    assert assembled(events, content=content).faults == []


@each_target
@pytest.mark.parametrize("blank", ['"call_id": null', '"call_id": ""', '"x": 0'])
def test_clients_get_an_id_for_a_call_that_has_none(blank, target):
    events = replaced(f'"call_id": "{SOUND.tool_calls[0].id}"', blank)
    result, got = assembled(events), received(events, target)
    assert (result.tool_calls[0].id, codes(result.faults)) == (None, ["missing-call-id"])
    assert (got.tool_calls[0].input, got.faults) == ({"a": 1}, [])
    assert got.tool_calls[0].id or target == "gemini"


def test_a_tool_searchs_final_call_id_wins():
    search = {"id": "s", "type": "tool_search_call", "execution": "client", "arguments": {}}
    events = one_item(search | {"call_id": "provisional"}, search | {"call_id": "final"})
    assert assembled(events).response["output"][0]["call_id"] == "final"
    sent = relayed(e.frames(*events), "responses", repair=True).data
    assert (sent.count(b'"final"'), sent.count(b"provisional")) == (3, 0)


@each_target
def test_a_search_that_xai_has_run_is_no_call_for_the_client(target):
    search = {"id": "c", "type": "custom_tool_call", "call_id": "xs_call_1", "status": "completed"}
    search |= {"name": "x_keyword_search", "input": '{"query":"tides"}'}
    events = one_item(search | {"input": ""}, search)
    assert assembled(events).response["output"] == [search]
    for result in (assembled(events), received(events, target)):
        assert (result.tool_calls, result.finish_reason) == ([], "stop")


@pytest.mark.parametrize("between", [e.added(1, e.said()), {"type": "keepalive"}])
def test_no_event_overtakes_a_call_that_is_done_blank(between):
    frames = e.frames(*one_item(e.called(""), e.called(""))[:3], between)
    assert relayed(frames, "responses", repair=True).early[2:] == [b"", frames[2] + frames[3]]


# Routes


@pytest.mark.parametrize("path", ["/v1/responses/resp_1?stream=true", "/openai/v1/responses/r"])
def test_a_resumed_stream_has_a_route(path):
    assert dialects.for_route(path) is dialects.get("responses")
    assert dialects.get("responses").streaming(None, path) == ("stream=true" in path)


@pytest.mark.parametrize("rest", ["resp_1/cancel", "resp_1/input_items", "input_tokens", "compact"])
def test_other_routes_under_responses_are_no_streams(rest):
    assert dialects.for_route(f"/v1/responses/{rest}") is None
