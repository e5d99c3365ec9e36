"""What the table of Anthropic cases cannot say. The expected values are model-labelled."""

import pytest

import dialects
from fuzz import cases
from fuzz import events as e
from tests.support.relaying import codes, relayed


def test_blocks_that_open_together_keep_their_bytes():
    stream = e.stream(
        *e.message(
            *(e.start(0), e.start(1), e.add(0, text="a"), e.add(1, text="X")),
            *(e.add(0, text="b"), e.add(1, text="Y"), e.stop(0), e.stop(1)),
        )
    )
    out = relayed(stream, "anthropic", repair=True)
    assert (out.data, out.result.text, out.result.faults) == (stream, "abXY", [])


def test_missing_stops_come_in_the_order_of_the_starts():
    text = e.start(0), e.add(0, text="a")
    call = e.tool(1), e.add(1, partial_json='{"a":1}')
    out = relayed(e.frames(*e.message(*text, *call, e.stop(1))), "anthropic", repair=True)
    assert out.data == e.stream(*e.message(*text, *call, e.stop(0), e.stop(1)))
    assert [(fault.code, fault.event) for fault in out.result.faults] == [("missing-block-stop", 4)]


def test_a_repair_stops_a_call_only_after_input_that_comes_late():
    head, rest = e.add(0, partial_json='{"a":'), e.add(0, partial_json="1}")
    came = e.message(e.tool(0), head, e.stop(0), e.start(1), e.stop(1), rest)
    sent = e.message(e.tool(0), head, e.start(1), rest, e.stop(0), e.stop(1))
    assert relayed(e.frames(*came), "anthropic", repair=True).data == e.stream(*sent)


def test_a_repair_fails_if_a_call_went_out_as_having_no_input():
    blocks = e.tool(0), e.stop(0), *_call(0, '{"a":1}')
    out = relayed(e.frames(*e.message(*blocks)), "anthropic", repair=True)
    assert [call.input for call in out.result.tool_calls] == [{"a": 1}]
    assert codes(out.result.faults) == ["repeated-start", "late-delta", "stray-stop"]
    assert dialects.assemble(out.data, check=False).status == "error"


@pytest.mark.parametrize("between", [(), ({"type": "ping"},)])
def test_a_call_that_the_limit_cuts_keeps_its_bytes(between):
    events = e.message(*_call(0, '{"a":'), *between, reason="max_tokens")
    frames = [frame.replace(b"}\n\n", b"  }\n\n") for frame in e.frames(*events)]
    assert relayed(frames, "anthropic", repair=True).data == b"".join(frames)


def test_a_call_with_no_input_is_not_held_back():
    frames = e.frames(*e.message(e.tool(0), e.add(0, partial_json=""), e.stop(0)))
    assert relayed(frames, "anthropic", repair=True).early[:-1] == frames[:-1]


def test_a_stored_chat_completions_messages_are_another_api():
    assert dialects.for_route("/v1/chat/completions/abc/messages") is None


@pytest.mark.parametrize(
    "case", [c for c in cases.reported() if c.dialect == "anthropic"], ids=repr
)
def test_reported_cases(case):
    cases.assert_as_expected(dialects.assemble(case.chunks, "anthropic"), case.expect)
    repaired = dialects.assemble(relayed(case.chunks, "anthropic", repair=True).data)
    cases.assert_as_expected(repaired, case.expect | {"faults": [], "flagged": False})


def _call(index, text, **fields):
    return e.tool(index, **fields), e.add(index, partial_json=text), e.stop(index)


@pytest.mark.parametrize("content", [True, False])
@pytest.mark.parametrize(
    ("blocks", "reason", "faults"),
    [
        (_call(0, '{"a":'), "tool_use", ["invalid-arguments"]),
        (_call(0, "[1]"), "end_turn", ["invalid-arguments"]),
        ((e.tool(0, input=[1]), e.stop(0)), "tool_use", ["invalid-arguments"]),
        ((e.tool(0, input="{a"), e.stop(0)), "tool_use", ["invalid-arguments"]),
        ((*_call(0, "{"), *_call(1, "{", id="t2")), "max_tokens", ["invalid-arguments"]),
        (_call(0, '{"a":'), "max_tokens", []),
        (_call(0, '{"a":'), "refusal", []),
        (_call(0, ""), "tool_use", []),
        (_call(0, "{}", id=None), "tool_use", ["missing-call-id"]),
        (_call(0, "{}", id=""), "tool_use", ["missing-call-id"]),
        ((*_call(0, "{}"), *_call(1, "{}")), "tool_use", ["repeated-call-id"]),
        ((e.start(0), e.stop(0)), "tool_use", ["missing-call"]),
        ((e.start(0, "server_tool_use", input={}), e.stop(0)), "tool_use", ["missing-call"]),
    ],
)
def test_a_call_that_cannot_be_run_or_answered_is_flagged(blocks, reason, faults, content):
    result = dialects.assemble(e.stream(*e.message(*blocks, reason=reason)), content=content)
    assert (result.status, codes(result.faults)) == ("complete", faults)


@pytest.mark.parametrize("options", [{"repair": True}, {"to": "chat"}, {"to": "responses"}])
def test_clients_get_an_id_for_each_call_and_the_result_has_upstreams(options):
    ids = [None, "t1", "t1", None]
    blocks = [event for index, id in enumerate(ids) for event in _call(index, "{}", id=id)]
    out = relayed(e.frames(*e.message(*blocks, reason="tool_use")), "anthropic", **options)
    sent = [call.id for call in dialects.assemble(out.data).tool_calls]
    assert [call.id for call in out.result.tool_calls] == ids
    assert (len(set(sent) - {None}), sent[1]) == (4, "t1")


@pytest.mark.parametrize("target", ["chat", "responses", "gemini"])
def test_a_translation_lists_what_it_loses(target):
    call = e.start(0, "tool_use", id="t1", name="f", input={}, toolset_name="files")
    ending = e.message_delta(output_tokens=2, cost=0.1)
    ending["delta"] = {"stop_reason": "stop_sequence", "stop_sequence": "END"}
    frames = e.frames(e.MESSAGE_START, call, e.stop(0), ending, e.MESSAGE_STOP)
    dropped = relayed(frames, "anthropic", to=target).relay.dropped
    assert codes(dropped) == ["dropped-namespace", "dropped-stop-sequence", "dropped-cost"]


@pytest.mark.parametrize("target", ["chat", "responses", "gemini"])
@pytest.mark.parametrize("reason", ["server_timeout", "compaction", "something_new"])
def test_a_finish_that_the_target_lacks_is_never_a_silent_stop(reason, target):
    frames = e.frames(*e.message(e.start(0), e.add(0, text="a"), e.stop(0), reason=reason))
    out = relayed(frames, "anthropic", to=target)
    assert (out.result.status, out.result.finish_reason) == ("complete", "other")
    is_kept = dialects.assemble(out.data).finish_reason == "other"
    assert is_kept or codes(out.relay.dropped) == ["dropped-finish-reason"]


def test_a_translation_fails_rather_than_jumble_two_interleaved_texts():
    texts = e.add(0, text="a"), e.add(1, text="X"), e.add(0, text="b")
    frames = e.frames(*e.message(e.start(0), e.start(1), *texts, e.stop(0), e.stop(1)))
    out = relayed(frames, "anthropic", to="chat")
    assert (out.result.text, dialects.assemble(out.data, check=False).status) == ("abX", "error")


def test_a_message_stop_with_no_stop_reason_is_doubtful():
    stream = e.stream(e.MESSAGE_START, *_call(0, "{}"), e.MESSAGE_STOP)
    out = relayed(stream, "anthropic", repair=True)
    assert (out.result.finish_reason, codes(out.result.faults)) == (None, ["doubtful-ending"])
    assert dialects.assemble(out.data).response["stop_reason"] == "tool_use"
    assert dialects.assemble(stream, strict=True, check=False).status == "truncated"


def test_a_repair_does_not_repeat_large_stop_details():
    first = e.message_delta()
    first["delta"] = {"stop_reason": "refusal", "stop_details": {"explanation": "x" * 10_000}}
    stream = e.stream(e.MESSAGE_START, first, *[e.message_delta(None)] * 500, e.MESSAGE_STOP)
    sent = relayed(stream, "anthropic", repair=True).data
    assert len(sent) < len(stream)
    assert dialects.assemble(sent).finish_reason == "content_filter"
