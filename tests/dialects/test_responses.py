"""What the Responses cases cannot say: whole envelopes, and live order. Model-labelled."""

import json

import pytest

import dialects
from dialects.testing.turns import Turn, write
from fuzz import events as e
from fuzz import reference
from tests.support.relaying import relayed

COUNTS = {"input_tokens": 5, "output_tokens": 7, "total_tokens": 12}
BLANK, CALL = e.called(""), e.called('{"a":1}')


def assembled(*events):
    return dialects.assemble(e.stream(*events), "responses", check=False)


def test_a_sparse_terminal_event_keeps_the_settings_but_no_placeholders():
    zeros = dict.fromkeys(COUNTS, 0)
    created = e.lifecycle("created", temperature=1, user=None, completed_at=0, usage=zeros)
    result = assembled(created, {"type": "response.completed", "response": {"id": "r1"}})
    assert (result.response, result.usage) == (e.RESPONSE | {"temperature": 1}, None)


def test_a_full_terminal_event_is_the_response_exactly():
    end = e.lifecycle("completed")
    assert assembled(e.lifecycle("created", temperature=1), end).response == end["response"]


def test_a_start_that_was_made_up_adds_nothing_to_the_terminal_event():
    sparse = {"id": "r1", "output": []}
    assert assembled({"type": "response.completed", "response": sparse}).response == sparse


def test_a_late_start_still_says_which_model_answers():
    result = assembled(e.says("a"), e.CREATED)
    assert (result.status, result.id, result.model) == ("truncated", "r1", "toy")


def test_null_usage_at_the_end_leaves_the_running_total():
    progress = e.lifecycle("in_progress", usage=COUNTS)
    usage = assembled(e.CREATED, progress, e.lifecycle("completed", usage=None)).usage
    assert (usage.input_tokens, usage.output_tokens, usage.final) == (5, 7, False)


@pytest.mark.parametrize("blank", ["", None])
def test_an_error_of_blanks_leaves_the_finish_reason(blank):
    end = e.lifecycle("completed", error={"code": blank, "message": blank})
    assert assembled(e.CREATED, end).finish_reason == "stop"


def test_two_calls_that_share_every_label_stay_two():
    events = [
        event
        for text in ('{"a":1}', '{"b":2}')
        for event in (e.added(0, BLANK), e.argues(text), e.done(0, e.called(text)))
    ]
    result = assembled(e.CREATED, *events, e.lifecycle("completed"))
    assert [call.input for call in result.tool_calls] == [{"a": 1}, {"b": 2}]


def test_arguments_that_come_after_a_blank_call_went_out_fail_a_translation():
    items = e.added(0, BLANK), e.done(0, BLANK), e.added(1, e.said()), e.done(1, e.said())
    out = relayed(
        e.frames(e.CREATED, *items, e.lifecycle("completed", CALL)), "responses", to="chat"
    )
    assert out.result.tool_calls[0].input == {"a": 1}
    assert "is not the final text" in out.relay.failure.message


def test_text_in_added_reaches_a_reader_though_the_stream_is_cut():
    reader = dialects.DeltaReader("responses")
    deltas = reader.feed(e.stream(e.CREATED, e.added(0, e.said("xy"))))
    reader.close()
    assert deltas + reader.remaining == [dialects.Text("xy")]


def _repaired_events(*events):
    sent = relayed(e.frames(*events), "responses", repair=True).data
    return [json.loads(data) for _, data, _ in reference.events(sent)]


@pytest.mark.parametrize("missing", [".done", "_part.added"])
def test_a_repair_writes_back_each_event_that_is_missing_with_a_number(missing):
    turn = Turn(text=["a", "b"], reasoning=["c"], calls=[("f", ['{"a"', ":1}"])])
    events = write("responses", turn).events
    mended = _repaired_events(*(event for event in events if not event["type"].endswith(missing)))
    kinds = [sorted(event["type"] for event in stream) for stream in (mended, events)]
    numbers = [event["sequence_number"] for event in mended]
    assert kinds[0] == kinds[1] and numbers == sorted(numbers)


@pytest.mark.parametrize(
    ("ending", "last_text", "statuses"),
    [
        ("completed", "{}", ["completed", "completed"]),
        ("completed", '{"a":', ["completed", "incomplete"]),
        ("incomplete", "", ["completed", "incomplete"]),
    ],
)
def test_only_a_cut_item_is_closed_as_incomplete(ending, last_text, statuses):
    first, last = (e.called("", id) | {"status": "in_progress"} for id in ("f1", "f2"))
    events = (e.added(0, first), e.argues("{}"), e.added(1, last), e.argues(last_text, 1))
    output = _repaired_events(e.CREATED, *events, e.lifecycle(ending))[-1]["response"]["output"]
    assert [item["status"] for item in output] == statuses


def test_an_item_that_is_never_added_keeps_the_id_of_its_deltas():
    delta = e.says("a") | {"item_id": "theirs"}
    assert _repaired_events(e.CREATED, delta)[1]["item"]["id"] == "theirs"


def test_an_item_that_is_added_late_has_upstreams_id_in_the_result():
    result = assembled(e.CREATED, e.argues('{"a":1}'), e.added(0, BLANK), e.lifecycle("completed"))
    assert result.response["output"][0]["id"] == BLANK["id"]
