"""Repair writes what the strictest client accepts, and changes nothing else."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.testing.strategies import turn_streams
from dialects.testing.turns import Turn, write
from fuzz import cases, fast_path, reference
from fuzz import events as e
from fuzz.outputs import check_repair
from tests.support import effort
from tests.support.relaying import codes, relayed, said
from tests.support.sse_strategies import cuts

SMALL = [*cases.field(), *cases.reported(), *cases.written()]


def repaired(chunks, dialect):
    return relayed(chunks, dialect, repair=True)


@pytest.mark.sampled(140)
@pytest.mark.parametrize("case", SMALL, ids=repr)
def test_small_cases(case):
    check_repair(case.dialect, case.chunks)
    check_repair(case.dialect, reference.pieces(case.data, 1))


@pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)
def test_recorded_streams():
    for case in effort.recordings(cases.recorded()):
        check_repair(case.dialect, case.chunks)


@given(turn_streams(), cuts)
def test_generated_streams_on_either_path(example, offsets):
    stream = example[1]
    check_repair(stream.dialect, stream.frames)
    with fast_path.off():
        expected = repaired(stream.data, stream.dialect).data
    assert repaired(reference.cut(stream.data, offsets), stream.dialect).data == expected


@pytest.mark.parametrize("dialect", ["anthropic", "responses"])
@given(data=st.data())
def test_any_starts_and_stops_may_be_missing(dialect, data):
    turn = Turn(text=["a", "b"], reasoning=["c"], calls=[("f", ['{"a"', ":1}"]), ("g", ["{}"])])
    stream = write(dialect, turn)
    kept = [x for x in stream.events if not (_is_dispensable(x) and data.draw(st.booleans()))]
    if dialect == "responses":  # a stream whose numbers start late is a resumed one
        kept = [event | {"sequence_number": number} for number, event in enumerate(kept)]
    frames = e.frames(*kept)
    check_repair(dialect, frames)
    assert said(repaired(frames, dialect).result) == said(dialects.assemble(stream.data))


def _is_dispensable(event):
    """Anything but content, a call's name, and the ending."""
    opens = event.get("content_block") or event.get("item") or {}
    if event["type"].endswith(("start", "added")):
        return "name" not in opens
    return event["type"].endswith(("block_stop", ".done", "created", "in_progress"))


def test_an_unopened_text_block_is_cured_live_and_other_events_keep_their_bytes():
    delta = e.frame(e.add(0, text="Hi")).replace(b'":', b'" : ')
    out = repaired(e.frames(e.MESSAGE_START, delta, e.message_delta(), e.MESSAGE_STOP), "anthropic")
    assert out.early[1] == e.frame(e.start(0)) + delta
    assert codes(out.result.faults) == ["missing-block-start", "missing-block-stop"]


def test_a_tools_deltas_wait_for_a_late_start():
    arguments = e.add(0, partial_json='{"a":1}')
    out = repaired(e.frames(*e.message(arguments, e.tool(0), e.stop(0))), "anthropic")
    assert out.early[1:3] == [b"", e.stream(e.tool(0), arguments)]


def test_a_tool_block_that_never_starts_fails_clearly():
    out = repaired(e.frames(*e.message(e.add(0, partial_json='{"a":1}'), e.stop(0))), "anthropic")
    assert b"content_block_start never came" in out.ending and b"message_stop" not in out.data


def test_braces_wait_only_until_they_can_be_judged():
    frames = e.frames(*e.chat(e.call(0, "", "f", "c"), e.call(0, "{}"), e.call(0, '{"a":1}')))
    out = repaired(frames, "chat")
    assert [bool(sent) for sent in out.early[:4]] == [True, True, False, True]
    assert dialects.assemble(out.data).tool_calls[0].arguments == '{"a":1}'


def test_a_comment_keeps_its_place_behind_held_braces():
    stream = e.stream(*e.chat(e.call(0, "{}", "f", "c"), b": hi\n\n", e.chunk([]), b": ho\n\n"))
    assert repaired(stream, "chat").data == stream


@pytest.mark.parametrize("dialect", ["anthropic", "responses", "bedrock", "bedrock-invoke"])
def test_no_ping_follows_the_terminal_event(dialect):
    stream, late = write(dialect, Turn(["a"])).data, dialects.Writer(dialect, model="m").keepalive()
    if dialect in ("anthropic", "responses"):
        late = e.frame({"type": "ping"}) + e.frame({"type": "keepalive", "sequence_number": 9})
    assert repaired(stream + late, dialect).data == stream


def test_content_after_the_terminal_event_is_dropped():
    stream = e.stream(e.CREATED, e.lifecycle("completed"))
    assert repaired(stream + e.stream(e.says("late"), e.DONE), "responses").data == stream + e.DONE


@pytest.mark.parametrize("repair", [False, True])
@pytest.mark.parametrize("dialect", ["chat", "completions"])
def test_a_doubtful_ending_is_still_complete_without_its_usage(dialect, repair):
    events = (e.ROLE, e.delta(content="a"), e.USAGE)
    if dialect == "completions":
        events = (e.legacy("a"), e.LEGACY_USAGE)
    out = relayed(e.frames(*events, e.DONE), dialect, drop_usage=True, repair=repair)
    assert "doubtful-ending" in codes(out.result.faults)
    seen = dialects.assemble(out.data)
    assert (seen.text, seen.finish_reason, seen.usage, seen.faults) == ("a", "stop", None, [])


def test_a_call_that_is_mirrored_in_later_chunks_counts_once_and_fails_a_repair():
    mirror = e.delta(function_call={"name": "f", "arguments": '{"a":1}'})
    out = repaired(e.frames(*e.chat(e.call(0, '{"a":1}', "f", "c"), mirror)), "chat")
    assert [(call.id, call.input) for call in out.result.tool_calls] == [("c", {"a": 1})]
    assert (out.result.status, codes(out.result.faults)) == ("complete", ["repeated-field"])
    assert "second time" in out.relay.failure.message


def test_braces_before_a_calls_name_are_a_placeholder_too():
    frames = e.frames(*e.chat(e.call(0, "{}"), e.call(0, '{"a":1}', "f", "c")))
    seen = dialects.assemble(repaired(frames, "chat").data)
    assert ([call.arguments for call in seen.tool_calls], seen.faults) == (['{"a":1}'], [])


def test_a_missing_done_is_added_to_the_withheld_ending():
    assert repaired(e.frames(e.ROLE, e.STOP, e.USAGE), "chat").ending == e.DONE


def test_a_translation_to_the_same_dialect_is_a_repair():
    frames = e.frames(e.ROLE, e.ROLE, e.STOP)
    assert relayed(frames, "chat", to=dialects.get("chat")).data == repaired(frames, "chat").data


def test_what_came_before_the_dialect_was_known_is_kept_only_if_harmless():
    chat, gemini = e.stream(*e.chat()), e.stream(e.parts({"text": "a"}, finish="STOP"))
    assert repaired(b": hi\n\n" + chat, None).data == b": hi\n\n" + chat
    assert repaired(b": hi\n\n" + gemini, None).data == gemini
