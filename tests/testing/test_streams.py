"""`generate`, `cuts`, `damage`, and their strategies."""

import subprocess
import sys
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dialects
from dialects._registry import NAMES
from dialects.testing import cuts, damage, damages, generate, strategies
from tests.cli.running import ROOT
from tests.support import effort, sdks

each_dialect = pytest.mark.parametrize("dialect", NAMES)


@each_dialect
def test_generated_streams_are_well_formed_and_varied(dialect):
    streams = [generate(dialect, seed=seed) for seed in range(40)]
    results = [dialects.assemble(stream, dialect) for stream in streams]
    assert len(set(streams)) == 40 and streams[7] == generate(dialect, seed=7)
    assert all(result.text and result.usage.final and not result.faults for result in results)
    shapes = {(bool(result.reasoning), bool(result.tool_calls)) for result in results}
    assert len(shapes) == (1 if dialect == "completions" else 4)


@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic", "gemini", "completions"])
def test_the_vendors_sdk_reads_a_generated_stream(dialect):
    for seed in range(12):
        stream = generate(dialect, seed=seed)
        ours, theirs = dialects.assemble(stream), sdks.read(dialect, cuts(stream, seed=seed))
        assert (theirs.text, theirs.reasoning) == (ours.text, ours.reasoning)
        assert theirs.calls == [(call.id, call.name, call.input) for call in ours.tool_calls]


def test_a_seed_gives_the_same_stream_in_another_process():
    script = "from dialects.testing import *; print(cuts(generate('chat', seed=3), seed=1))"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert printed.strip() == str(cuts(generate("chat", seed=3), seed=1))


@given(st.binary(), st.integers())
def test_cuts_lose_nothing(data, seed):
    chunks = cuts(data, seed=seed)
    assert b"".join(chunks) == data and all(chunks)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("before", [b"\r", b"\xc3", b"\\", b"\\u00", b"[DO"])
def test_cuts_fall_at_the_awkward_places(before, seed):
    data = b'data: "' + b"x" * 5000 + b'\xc3\xa9\\u00e9"\r\n\r\ndata: [DONE]\r\n\r\n'
    assert any(sent.endswith(before) for sent in accumulate(cuts(data, seed=seed)))


@pytest.mark.sampled(20)
@pytest.mark.parametrize(("dialect", "name"), [(d, n) for d in NAMES for n in damages(d)])
def test_a_damage_shows_and_a_mended_one_loses_nothing(dialect, name):
    for seed in range(8):
        stream = generate(dialect, seed=seed)
        damaged = damage(stream, dialect, name)
        if damaged == stream:
            assert seed != 0  # which has a place for every damage
            continue
        before, after = (dialects.assemble(s, dialect, check=False) for s in (stream, damaged))
        assert after.faults or after.error
        if not after.error and name != "invalid-utf8":
            assert (after.text, after.reasoning) == (before.text, before.reasoning)
            assert [c.input for c in after.tool_calls] == [c.input for c in before.tool_calls]


@each_dialect
@pytest.mark.parametrize("data", [b"", b"<html>", b"\xff\0\n\n"])
def test_what_is_no_stream_has_no_place_for_damage(dialect, data):
    for name in set(damages(dialect)) - {"unterminated-event"}:
        assert damage(data, dialect, name) == data, name


@pytest.mark.sampled(2)
@each_dialect
def test_damages_can_be_combined(dialect):
    for first in damages(dialect):
        damaged = damage(generate(dialect, seed=2), dialect, first)
        assert all(type(damage(damaged, dialect, second)) is bytes for second in damages(dialect))


def test_wrong_arguments_raise():
    with pytest.raises(
        ValueError, match="unknown damage 'missing-role' for gemini: use one of cut"
    ):
        damage(b"", "gemini", "missing-role")
    for function in (generate, damages, strategies.streams):
        with pytest.raises(ValueError, match="unknown dialect"):
            function("claude")
    with pytest.raises(TypeError, match="expected bytes, got str"):
        cuts("data: x")


@pytest.mark.sampled(2)
@each_dialect
@settings(max_examples=effort.size(quick=5, full=25))
@given(data=st.data())
def test_the_strategies_draw_sound_and_damaged_streams(dialect, data):
    stream = data.draw(strategies.streams(dialect))
    chunks = data.draw(strategies.cuts(stream))
    assert b"".join(chunks) == stream and dialects.assemble(chunks, dialect).faults == []
    damaged = data.draw(strategies.cuts(strategies.damaged_streams(dialect)))
    result = dialects.assemble(damaged, dialect, check=False)
    assert result.faults or result.error


def test_only_the_strategies_need_hypothesis():
    script = """
import sys
sys.modules["hypothesis"] = None
import dialects.cli
assert not any(name.startswith("dialects.testing") for name in sys.modules)
from dialects.testing import probe
assert probe(iter, "gemini").passed
import dialects.testing.strategies
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert done.stderr.strip().endswith("pip install 'sse-dialects[testing]'")


def test_the_fuzzers_and_benchmarks_import_no_tests():
    sources = [path for top in ("fuzz", "bench") for path in (ROOT / top).rglob("*.py")]
    lines = [line.split() for path in sources for line in path.read_text("utf-8").splitlines()]
    imported = {words[1] for words in lines if words[1:] and words[0] in ("import", "from")}
    assert "dialects" in imported and "tests" not in {name.split(".")[0] for name in imported}
