"""Every Bedrock stream with a known outcome has it, and keeps the fuzzers' invariants."""

import random

import pytest

import dialects
from dialects.testing.turns._frames import split
from fuzz import bedrock, binary, cases, fast_path, grammar, reference
from fuzz.rare_cases.bedrock import CASES
from tests.support import effort
from tests.support.relaying import codes, relayed

RECORDED = [case for case in cases.more_recorded() if case.dialect in binary.BINARY]
ANTHROPIC = [case for case in (*cases.field(), *cases.reported()) if case.dialect == "anthropic"]
needs_recordings = pytest.mark.skipif(not RECORDED, reason=cases.NO_MORE_RECORDINGS)
each_case = pytest.mark.parametrize(("name", "events", "expect"), CASES, ids=[c[0] for c in CASES])


@pytest.mark.sampled(20)
@each_case
def test_a_case_however_it_is_cut(name, events, expect):
    frames = binary.frames("bedrock", *events)
    result = dialects.assemble(frames, "bedrock", check=False)
    cases.assert_as_expected(result, expect)
    assert dialects.assemble(reference.pieces(b"".join(frames), 1), check=False) == result
    bedrock.check("bedrock", frames, random.Random(name))


@each_case
def test_a_case_with_no_fault_is_repaired_and_replayed_to_itself(name, events, expect):
    data = b"".join(binary.frames("bedrock", *events))
    mended = relayed(data, "bedrock", repair=True)
    if expect["status"] == "complete" and not expect["faults"]:
        assert mended.data == data
        again = dialects.assemble(dialects.replay(mended.result.response, "bedrock"))
        assert (again.response, again.faults) == (mended.result.response, [])
    elif expect["status"] == "complete":
        assert bool(mended.relay.failure) == (name == "text-after-message-stop")


@pytest.mark.parametrize("case", ANTHROPIC, ids=repr)
def test_anthropics_events_come_to_the_same_in_chunks(case):
    frames = binary.frames_of_text("bedrock-invoke", case.data)
    payloads = [text for _, text, _ in reference.events(case.data)]
    as_sse = dialects.assemble(
        (f"data: {text}\n\n".encode() for text in payloads), "anthropic", check=False
    )
    result = dialects.assemble(frames, "bedrock-invoke", check=False)
    if all(text.startswith('{"type"') for text in payloads):
        assert (result.status, result.response) == (as_sse.status, as_sse.response)
        assert set(codes(result.faults)) == set(codes(as_sse.faults)) - {"event-name"}
    bedrock.check("bedrock-invoke", frames, random.Random(case.name))


@needs_recordings
def test_recorded_streams():
    for case in effort.recordings(RECORDED, 6):
        result = dialects.assemble(case.data)
        cases.assert_as_expected(result, case.expect)
        assert (result.dialect, result.faults) == (case.dialect, []), case
        grammar.check(case.dialect, case.data)
        bedrock.check(case.dialect, split(case.dialect, case.data), random.Random(case.name))
        assert relayed(case.data, case.dialect, repair=True).data == case.data, case
        replayed = dialects.replay(result.response, case.dialect)
        assert dialects.assemble(replayed).response == result.response, case


@needs_recordings
def test_the_fast_path_carries_most_of_a_long_converse_stream():
    carried = events = 0
    for case in RECORDED:
        if case.dialect == "bedrock" and case.about["events"] >= 100:
            assembler = dialects.Assembler()
            assembler.feed(case.data)
            carried += fast_path.carried(assembler)
            events += case.about["events"]
    assert carried / events >= 0.85
