"""What each command prints when piped, and its exit status."""

import json
from dataclasses import asdict

import pytest

import dialects
import sse
from dialects.testing import turns
from fuzz import cases, grammar, reference
from fuzz import events as e
from tests.cli.running import each_command, run
from tests.cli.samples import CHAT, STREAMS, TEXT, each_stream

each_case = pytest.mark.parametrize("case", [*cases.field(), *cases.written()], ids=repr)
CUT = b"".join(CHAT.frames[:3])
FAILED = CUT + e.frame({"error": {"message": "Slow down", "code": "rate_limit_exceeded"}})
UNOPENED = e.stream(*e.message(e.add(0, text="Hi"), e.stop(0)))
DOUBTFUL = e.stream(e.ROLE, e.delta(content="Hi"), e.USAGE, e.DONE)
# The command puts these down to whatever saved the stream.
EXCUSED = ("byte-order-mark", "unterminated-event")


@each_stream
def test_assemble_prints_the_response_or_its_text(stream, tmp_path):
    (file := tmp_path / "saved.sse").write_bytes(stream.data)
    outcome = run("assemble", file)
    assert (outcome.status, outcome.json, outcome.err) == (0, stream.response, "")
    assert run("assemble", stdin=stream.data) == run("assemble", "-", stdin=stream.data) == outcome
    assert run("assemble", "--text", file).out.decode() == TEXT + "\n"


@pytest.mark.sampled(35)
@each_case
def test_assemble_agrees_with_the_library(case):
    result = dialects.assemble(case.data, check=False)
    outcome = run("assemble", stdin=case.chunks)
    assert outcome.status == (0 if case.is_complete else 1)
    assert (outcome.json if outcome.out else None) == result.response
    assert case.is_complete or result.error.message in outcome.err


@pytest.mark.parametrize(
    ("data", "cause"),
    [(CUT, "truncated (interrupted): the stream ended"), (FAILED, "error (rate_limit): Slow down")],
)
def test_assemble_prints_what_came_of_a_cut_or_failed_stream(data, cause):
    outcome = run("assemble", "--text", stdin=data)
    assert (outcome.status, outcome.out) == (1, b"Low tide\n")
    assert outcome.err.startswith(f"sse: {cause}")


@pytest.mark.parametrize(
    ("data", "code"),
    [(CHAT.data.replace(b"six", b"s\xe9pt"), "invalid-utf8"), (DOUBTFUL, "doubtful-ending")],
)
def test_assemble_warns_where_the_text_may_not_be_the_models(data, code):
    outcome = run("assemble", stdin=data)
    assert outcome.status == 0 and code in outcome.err


@pytest.mark.parametrize(
    "command", [["assemble"], ["check"], ["repair"], ["translate", "--to=gemini"]]
)
def test_strict_counts_a_doubtful_ending_as_cut(command):
    assert "truncated" not in run(*command, stdin=DOUBTFUL).err
    outcome = run(*command, "--strict", stdin=DOUBTFUL)
    assert outcome.status == 1 and "truncated" in outcome.err


@each_command
def test_every_command_names_a_cut_a_failure_and_a_wrong_dialect(command):
    for data, cause in [(CUT, "truncated"), (FAILED, "Slow down")]:
        outcome = run(*command, stdin=data)
        assert outcome.status == 1 and cause in outcome.err
    if command != ["events"]:
        outcome = run(*command, "--dialect", "gemini", stdin=CHAT.data)
        assert outcome.status == 1 and "chat dialect" in outcome.err


def events_in(outcome):
    return [tuple(json.loads(line).values()) for line in outcome.out.splitlines()]


@each_stream
def test_events_prints_a_json_line_for_each(stream):
    outcome = run("events", stdin=stream.data)
    assert (outcome.status, outcome.err) == (0, "")
    assert events_in(outcome) == reference.events(stream.data)
    assert list(json.loads(outcome.out.splitlines()[0])) == ["event", "data", "id"]


def test_events_takes_any_sse():
    data = b": hi\nretry: 5\n\nevent: tick\nid: 7\ndata: a\ndata: b\n\ndata: c\nid: 8\n\n"
    outcome = run("events", stdin=data)
    assert outcome.status == 0
    assert events_in(outcome) == [("tick", "a\nb", "7"), ("message", "c", "8")]
    cut = run("events", stdin=data + b"data: d")
    assert (cut.status, cut.out) == (1, outcome.out) and "inside an event" in cut.err


def test_events_points_an_unstreamed_response_to_replay():
    outcome = run("events", stdin=json.dumps(CHAT.response).encode())
    assert (outcome.status, outcome.out) == (1, b"") and "sse replay" in outcome.err


@pytest.mark.sampled(35)
@each_case
def test_check_reports_the_librarys_faults(case):
    result = dialects.assemble(case.data, case.dialect, check=False)
    faults = [asdict(fault) for fault in result.faults if fault.code not in EXCUSED]
    outcome = run("check", "--dialect", case.dialect, stdin=case.chunks)
    assert outcome.json == {
        "faults": faults,
        "status": result.status,
        "dialect": case.dialect,
        "error": result.error and asdict(result.error),
    }
    assert outcome.status == (1 if faults or result.error else 0)
    assert faults == [*map(asdict, result.faults)] or "saving may have caused" in outcome.err


def test_check_as_lines():
    outcome = run("check", "--text", stdin=UNOPENED)
    fault, summary = outcome.out.decode().splitlines()
    assert fault.startswith("event 2: missing-block-start: ") and "block not found" in fault
    assert (outcome.status, summary) == (1, "anthropic: complete, faults: 1")
    clean = run("check", "--text", stdin=CHAT.data)
    assert (clean.status, clean.out, clean.err) == (0, b"chat: complete, faults: 0\n", "")


@each_stream
def test_a_well_formed_stream_keeps_its_bytes(stream):
    for command in (["repair"], ["translate", "--to", stream.dialect]):
        outcome = run(*command, stdin=reference.pieces(stream.data, 50))
        assert (outcome.status, outcome.out, outcome.err) == (0, stream.data, "")


@pytest.mark.sampled(35)
@each_case
def test_repair_writes_a_well_formed_stream_or_a_failure(case):
    outcome = run("repair", "--dialect", case.dialect, stdin=case.chunks)
    again = dialects.assemble(outcome.out, case.dialect, check=False)
    assert (outcome.status, again.status) == ((0, "complete") if case.is_complete else (1, "error"))
    if case.is_complete:
        grammar.check(case.dialect, outcome.out)
        relay = dialects.Relay(case.dialect, repair=True)
        mended = relay.feed(case.data)
        relay.close()
        assert again.text == dialects.assemble(mended + relay.release()).text


@each_stream
@pytest.mark.parametrize("indent", [None, 2])
def test_replay_writes_a_response_as_a_stream(stream, indent):
    body = json.dumps(stream.response, indent=indent).encode() + b"\n"
    outcome = run("replay", stdin=reference.pieces(body, 50))
    result = dialects.assemble(outcome.out)
    assert (outcome.status, result.response, result.faults) == (0, stream.response, [])
    assert [fault["code"] for fault in run("check", stdin=body).json["faults"]] == [
        "unstreamed-body"
    ]


def test_replay_without_usage():
    outcome = run("replay", "--no-usage", stdin=json.dumps(CHAT.response).encode())
    assert dialects.assemble(outcome.out).usage is None


def test_replay_refuses_a_response_with_no_stop_reason():
    data = e.stream(e.MESSAGE_START, e.start(0, text="Hi"), e.stop(0), e.MESSAGE_STOP)
    outcome = run("replay", stdin=data)
    assert (outcome.status, outcome.out) == (1, b"") and "only a complete" in outcome.err


@pytest.mark.sampled(35)
@each_case
def test_replay_writes_all_or_nothing(case):
    outcome = run("replay", stdin=case.data)
    has_second_stream = str(case) == "responses-events-after-the-end"
    assert bool(outcome.out) == case.is_complete
    assert outcome.status == (0 if case.is_complete and not has_second_stream else 1)


@each_stream
@pytest.mark.parametrize("target", turns.DIALECTS)
def test_translate(stream, target):
    outcome = run("translate", "--to", target, stdin=stream.frames)
    result = dialects.assemble(outcome.out)
    assert (outcome.status, result.dialect, result.text, result.faults) == (0, target, TEXT, [])
    assert [call.input for call in result.tool_calls] == [{"port": "Hull"}]
    is_signed = stream.dialect not in ("chat", target)
    assert ("dropped-signature" in outcome.err) == is_signed


def test_translate_detects_the_dialect_behind_a_large_first_event():
    text = "x" * 2_000_000
    data = e.stream(e.parts({"text": text, "thoughtSignature": "c2ln"}, finish="STOP"))
    assert run("translate", "--to", "gemini", stdin=data).out == data


def test_translate_fails_where_the_target_would_show_a_broken_call_as_whole():
    data = e.stream(*e.chat(e.call(0, '{"to": "ba', "pay", "c1"), finish="tool_calls"))
    outcome = run("translate", "--to", "anthropic", stdin=data)
    assert outcome.status == 1 and "cannot translate to anthropic" in outcome.err
    assert dialects.assemble(outcome.out, check=False).status == "error"


def test_translate_passes_a_failure_on_with_its_class():
    outcome = run("translate", "--to", "anthropic", stdin=FAILED)
    assert sse.parse(next(sse.split(outcome.out, reverse=True))).event == "error"
    assert b"rate_limit_error" in outcome.out


def test_assemble_and_replay_are_inverses_in_a_pipeline():
    data = STREAMS["anthropic"].data
    response = run("assemble", stdin=data).out
    assert run("assemble", stdin=run("replay", stdin=response).out).out == response


def test_a_replay_in_pieces():
    response = b'{"choices": [{"message": {"content": "Hello"}, "finish_reason": "stop"}]}'
    deltas = dialects.DeltaReader().feed(run("replay", "--piece", 3, stdin=response).out)
    assert [delta.text for delta in deltas] == ["Hel", "lo"]
    refused = run("replay", "--piece", 0, stdin=response)
    assert refused.status == 2 and "1 or more" in refused.err
