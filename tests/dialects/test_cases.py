"""Every stream with a known outcome assembles to it."""

import pytest

import dialects
import sse
from fuzz import cases, fast_path, reference
from tests.support import effort

SMALL = [*cases.field(), *cases.reported(), *cases.written()]
needs_recordings = pytest.mark.skipif(not cases.recorded(), reason=cases.NO_RECORDINGS)


@pytest.mark.parametrize("case", SMALL, ids=repr)
def test_small_cases_however_they_are_cut(case):
    result = dialects.assemble(case.chunks, case.dialect, check=False)
    cases.assert_as_expected(result, case.expect)
    for chunks in (case.data, reference.pieces(case.data, 1), reference.pieces(case.data, 7)):
        assert dialects.assemble(chunks, case.dialect, check=False) == result
    detected = dialects.assemble(case.data, check=False)
    assert (detected.status, detected.response) == (result.status, result.response)


@needs_recordings
def test_recorded_streams_on_the_fast_path_and_off_it():
    for case in effort.recordings(cases.recorded()):
        result = dialects.assemble(map(bytes, sse.split(case.data)), check=False)
        cases.assert_as_expected(result, case.expect)
        assert result.dialect in (case.dialect, None), case
        assert dialects.assemble(case.data, check=False) == result, case
        with fast_path.off():
            assert dialects.assemble(case.data, check=False) == result, case


@needs_recordings
def test_the_vendors_own_streams_have_no_faults():
    for case in cases.recorded():
        if case.about["provider"] in ("anthropic", "google", "vertex", "azure"):
            assert dialects.assemble(case.data).faults == [], case


@needs_recordings
@pytest.mark.parametrize(
    ("dialect", "share"), [("chat", 0.85), ("responses", 0.8), ("anthropic", 0.4)]
)
def test_the_fast_path_carries_most_of_a_long_stream(dialect, share):
    """A run too short to repay its start, as in Anthropic's cited blocks, is left alone."""
    carried = events = 0
    for case in cases.recorded():
        if case.dialect == dialect and case.about["events"] >= 100:
            assembler = dialects.Assembler(dialect)
            assembler.feed(case.data)
            carried += fast_path.carried(assembler)
            events += case.about["events"]
    print(f"{dialect}: {carried / events:.1%}")
    assert carried / events >= share


@pytest.mark.parametrize(
    "path", sorted((cases.DATA / "llama-server").iterdir()), ids=lambda p: p.stem
)
def test_llama_servers_streams(path):
    result = dialects.assemble(path.read_bytes())
    if "tool" in path.stem:
        assert [(call.name, list(call.input)) for call in result.tool_calls] == [
            ("weather", ["city"])
        ]
    else:
        assert result.text.startswith("The capital")
