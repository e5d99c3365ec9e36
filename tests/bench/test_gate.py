import os
from zipfile import ZipFile

import pytest

from bench.gate import baseline, verdict
from bench.gate.verdict import Change
from bench.gate.workloads import hot_paths


def changes(**after):
    return [Change(name, events=10, before=1000, after=count) for name, count in after.items()]


@pytest.mark.parametrize(("after", "passes"), [(500, True), (1100, True), (1101, False)])
def test_the_limit_is_ten_percent(after, passes):
    assert verdict.passes(changes(split=after)) is passes


def test_a_loss_is_named_and_no_gain_makes_up_for_it():
    found = changes(split=100, decode=1200, relay=1000)
    conclusion = verdict.conclusion(found)
    assert not verdict.passes(found)
    assert "decode costs +20.0%" in conclusion
    assert "split" not in conclusion and "relay" not in conclusion


def test_only_a_gain_asks_to_be_locked_in():
    assert verdict.ACCEPT in verdict.conclusion(changes(split=900))
    assert verdict.ACCEPT not in verdict.conclusion(changes(split=999, decode=1050))


def test_the_same_source_packs_to_the_same_bytes(tmp_path):
    source = tmp_path / "sse" / "__init__.py"
    source.parent.mkdir()
    source.write_text("ANSWER = 42\n")
    baseline.pack(tmp_path, tmp_path / "first.zip")
    os.utime(source, (10**9, 10**9))
    source.with_suffix(".pyc").write_bytes(b"stale")
    baseline.pack(tmp_path, tmp_path / "second.zip")
    assert (tmp_path / "first.zip").read_bytes() == (tmp_path / "second.zip").read_bytes()

    baseline.unpack(tmp_path / "first.zip", tmp_path / "copy")
    assert (tmp_path / "copy/sse/__init__.py").read_text() == "ANSWER = 42\n"


def test_the_baseline_holds_both_packages():
    with ZipFile(baseline.BASELINE) as archive:
        assert {"sse/__init__.py", "dialects/__init__.py"} <= set(archive.namelist())


@pytest.mark.parametrize("workload", hot_paths(), ids=lambda workload: workload.name)
def test_each_guarded_workload_is_read_rightly(workload):
    workload.verify()
