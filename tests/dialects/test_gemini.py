"""What the table of Gemini cases cannot say. The expected values are model-labelled."""

import json
from itertools import chain

import pytest

import dialects
from fuzz import cases, reference
from fuzz import events as e
from tests.support import effort
from tests.support.floods import MIB, flooded
from tests.support.relaying import codes, relayed, said

DIALECTS = ("chat", "responses", "anthropic", "gemini")
needs_recordings = pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)


def test_a_name_repeated_without_its_id_is_the_same_call():
    """google-genai hands on each named piece as a call, so it cannot judge this one."""
    piece = {"jsonPath": "$.a", "stringValue": "x"}
    stream = e.stream(
        e.parts(e.function_call(name="f", id="c", willContinue=True)),
        e.parts(e.function_call(name="f", partialArgs=[piece]), finish="STOP"),
    )
    calls = dialects.assemble(stream).tool_calls
    assert [(call.id, call.name, call.input) for call in calls] == [("c", "f", {"a": "x"})]


def test_the_routes_colon_may_be_escaped_in_either_case():
    for colon in ("%3a", "%3A"):
        path = f"/v1beta/models/g{colon}streamGenerateContent?alt=sse"
        assert dialects.for_route(path).streaming({}, path)


def repaired(*events):
    return relayed(e.frames(*events), "gemini", repair=True)


def outputs(chunks):
    """What a client assembles after a repair and after each translation."""
    for to in DIALECTS:
        options = {"repair": True} if to == "gemini" else {"to": to}
        yield dialects.assemble(relayed(chunks, "gemini", **options).data, to, check=False)


@pytest.mark.parametrize("case", [c for c in cases.reported() if c.dialect == "gemini"], ids=repr)
def test_reported_cases(case):
    result = dialects.assemble(case.chunks, check=False)
    cases.assert_as_expected(result, case.expect)
    for output in outputs(case.chunks):
        assert output.status == result.status
        if case.is_complete:
            assert (output.text, output.faults) == (result.text, [])
            calls = [[(c.name, c.input) for c in one.tool_calls] for one in (output, result)]
            assert calls[0] == calls[1]
            assert output.finish_reason == result.finish_reason


def recorded_events():
    for case in effort.recordings(cases.recorded()):
        if case.dialect == "gemini":
            yield [json.loads(data) for _, data, _ in reference.events(case.data)]


@needs_recordings
def test_a_recorded_stream_that_is_cut_anywhere_and_retried_fails():
    for events in recorded_events():
        retry = [event | {"responseId": "retry"} for event in events]
        for cut in range(1, len(events) + 1):
            before = dialects.assemble(e.stream(*events[:cut]), check=False)
            result = dialects.assemble(e.stream(*events[:cut], *retry), check=False)
            if before.response["candidates"][0]["content"]["parts"] == [{"text": ""}]:
                # Nothing had been said, so the retry is the whole answer.
                assert said(result) == said(dialects.assemble(e.stream(*events)))
                continue
            assert result.status == "error"
            assert "second-message" in codes(result.faults)
            assert result.text.startswith(before.text)


@needs_recordings
def test_a_recorded_stream_with_a_new_id_on_every_event_is_the_same_answer():
    for events in recorded_events():
        renamed = [event | {"responseId": f"r{n}"} for n, event in enumerate(events)]
        assert said(dialects.assemble(e.stream(*renamed))) == said(
            dialects.assemble(e.stream(*events))
        )


FILTERS = ["SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"]
FILTERS += ["IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "LANGUAGE"]
FILTERS += ["ESCALATION", "PUP_LIMITED_DISABLED"]
UNUSABLE = ["MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL"]
UNUSABLE += ["TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE"]


@pytest.mark.parametrize("reason", [*FILTERS, 3, 4, 7, 8])
def test_a_filter_is_a_filter_in_every_dialect(reason):
    chunks = e.frames(e.parts({"text": "a"}, finish=reason))
    assert {output.finish_reason for output in outputs(chunks)} == {"content_filter"}


@pytest.mark.parametrize("reason", [*UNUSABLE, 10])
def test_unusable_output_is_never_a_clean_stop(reason):
    chunks = e.frames(e.parts({"text": "a"}, finish=reason))
    assert dialects.assemble(chunks).finish_reason == "other"
    for output in outputs(chunks):
        assert output.status == "error" or output.finish_reason == "other"


@pytest.mark.parametrize("reason", ["OTHER", "NO_IMAGE", "CONTINUATION", "NEW_WORD", 99])
def test_any_other_reason_is_complete_and_listed_as_dropped(reason):
    run = relayed(e.frames(e.parts({"text": "a"}, finish=reason)), "gemini", to="chat")
    assert (run.result.status, run.result.finish_reason) == ("complete", "other")
    assert codes(run.relay.dropped) == ["dropped-finish-reason"]


@pytest.mark.parametrize(
    ("part", "fields", "code"),
    [
        ({"text": "", "thoughtSignature": "c2ln"}, {}, "dropped-signature"),
        ({"inlineData": {"data": "AA=="}}, {}, "dropped-media"),
        ({"executableCode": {"code": "1"}}, {}, "dropped-item"),
        ({"text": "a"}, {"urlContextMetadata": {"urlMetadata": [{}]}}, "dropped-citation"),
        ({"text": "a"}, {"logprobsResult": {"chosenCandidates": [{}]}}, "dropped-logprobs"),
    ],
)
def test_a_translation_lists_what_it_loses(part, fields, code):
    run = relayed(e.frames(e.parts(part, finish="STOP", **fields)), "gemini", to="chat")
    assert codes(run.relay.dropped) == [code]


def test_calls_need_no_id_and_a_repair_gives_them_none():
    event = e.parts(*[e.function_call(name="f", args={"a": 1})] * 2, finish="STOP")
    run = repaired(event)
    assert (run.result.faults, run.data) == ([], e.frame(event))


def test_only_the_client_gets_a_new_id_for_a_repeated_one():
    run = repaired(e.parts(*[e.function_call(name="f", id="c", args={"a": 1})] * 3, finish="STOP"))
    assert codes(run.result.faults) == ["repeated-call-id"]
    assert [call.id for call in run.result.tool_calls] == ["c"] * 3
    ids = [call.id for call in dialects.assemble(run.data).tool_calls]
    assert (ids[0], len(set(ids))) == ("c", 3)


@pytest.mark.parametrize("following", [{"text": ""}, e.function_call(name="g", args={"a": 1})])
@pytest.mark.parametrize("content", [True, False])
def test_a_call_in_pieces_that_never_ends_is_flagged(following, content):
    events = (
        e.parts(e.function_call(name="f", willContinue=True)),
        e.parts(following, finish="STOP"),
    )
    result = dialects.assemble(e.stream(*events), content=content)
    assert codes(result.faults) == ["invalid-arguments"]
    assert not content or result.tool_calls[0].input is None


def test_arguments_that_come_after_their_call_has_gone_out_fail_the_output():
    chunks = e.frames(
        e.parts(e.function_call(name="f", args={}), finish="STOP"),
        e.parts(e.function_call(args={"a": 1}), finish="STOP"),
    )
    assert [call.input for call in dialects.assemble(chunks).tool_calls] == [{"a": 1}]
    assert {output.status for output in outputs(chunks)} == {"error"}


def test_a_plain_relay_edits_wrapped_events_too():
    reply = e.parts({"text": "a"}, finish="STOP") | {"modelVersion": "m"}
    event = {"response": reply | {"usageMetadata": {"promptTokenCount": 1}}}
    run = relayed(e.frame(event), "gemini", model="other", drop_usage=True)
    result = dialects.assemble(run.data)
    assert (result.text, result.model, result.usage) == ("a", "other", None)


OPEN_CALL = e.parts(e.function_call(name="f", willContinue=True))


def piece(path):
    pieces = [{"jsonPath": path, "stringValue": "x" * 20, "willContinue": True}]
    return e.parts(e.function_call(partialArgs=pieces, willContinue=True))


FLOODS = {
    "candidates": lambda n: e.parts({"text": "a"}, index=n),
    "parts": lambda n: e.parts(*[{}] * 50),
    "thoughts and texts": lambda n: e.parts(*[{"text": "a"}, {"text": "b", "thought": True}] * 9),
    "calls": lambda n: e.parts(*(e.function_call(name="f", id=f"{n}.{i}") for i in range(9))),
    "citations": lambda n: e.parts(citationMetadata={"citations": [{}] * 50}),
    "fields": lambda n: e.parts(**{f"k{n}.{i}": [] for i in range(20)}),
    "paths": lambda n: piece(f"$.k{n}"),
    "deep paths": lambda n: piece(f"$.k{n}" + ".a" * 90),
}


@pytest.mark.sampled(1)
@pytest.mark.parametrize("options", [None, {"repair": True}, {"to": "chat"}], ids=str)
@pytest.mark.parametrize("flood", FLOODS)
def test_a_flood_stays_within_ten_times_the_limit(flood, options):
    start = OPEN_CALL if "paths" in flood else e.parts()
    result, peak = flooded("gemini", chain([start], map(FLOODS[flood], range(20_000))), options)
    assert (result.status, result.error.kind) == ("error", "limit")
    assert peak < 10 * MIB


def test_one_event_of_deep_paths_is_refused_before_they_are_built():
    pieces = [{"jsonPath": f"$.k{n}" + ".a" * 90, "numberValue": n} for n in range(2000)]
    stream = e.stream(e.parts(e.function_call(name="f", partialArgs=pieces), finish="STOP"))
    result = dialects.assemble(stream, max_response_size=MIB, check=False)
    assert (result.status, result.error.kind) == ("error", "limit")
    assert len(result.tool_calls[0].input) < 100
