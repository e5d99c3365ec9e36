import shutil
import subprocess
from dataclasses import replace

import pytest

from bench import commits, contenders, twins
from bench.gate import baseline, verdict
from bench.gate.verdict import Change
from bench.gate.workloads import guarded
from bench.stream import per_event


def changes(**after):
    return [Change(name, events=10, before=1000, after=count) for name, count in after.items()]


@pytest.mark.parametrize(("after", "passes"), [(500, True), (1030, True), (1031, False)])
def test_the_limit_is_three_percent(after, passes):
    assert verdict.passes(changes(split=after)) is passes


def test_a_loss_is_named_and_no_gain_makes_up_for_it():
    found = changes(split=100, decode=1200, relay=1000)
    conclusion = verdict.conclusion(found)
    assert not verdict.passes(found)
    assert "decode costs +20.0%" in conclusion
    assert "split" not in conclusion and "relay" not in conclusion


def test_only_a_gain_asks_to_be_locked_in():
    assert baseline.ACCEPT in verdict.conclusion(changes(split=900))
    assert baseline.ACCEPT not in verdict.conclusion(changes(split=999, decode=1020))


@pytest.mark.sampled(12)
@pytest.mark.parametrize("workload", guarded(), ids=lambda workload: workload.name)
def test_each_guarded_workload_is_read_rightly(workload):
    workload.verify()


def test_no_two_workloads_share_a_name():
    assert len({workload.name for workload in guarded()}) == len(guarded())


def git(root, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    settings += ["-c", "commit.gpgsign=false"]
    subprocess.run(["git", *settings, *arguments], cwd=root, check=True, capture_output=True)


def commit(root, version, *, accept=False):
    for package in commits.PACKAGES:
        (root / package).mkdir(exist_ok=True)
    source = f"Event = None\ndef Splitter(): raise LookupError({version!r})\n"
    (root / "sse/__init__.py").write_text(source)
    (root / "dialects/__init__.py").write_text("Result = Relay = None\n")
    if accept:
        assert baseline.accept(root)
    git(root, "add", ".")
    git(root, "commit", "-m", version)


def source_of_baseline(root):
    directory = root.with_name("extracted")
    commits.extract(root, baseline.find(root), directory)
    return (directory / "sse/__init__.py").read_text()


@pytest.fixture
def project(tmp_path):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    root = tmp_path / "project"
    (root / baseline.PIN).parent.mkdir(parents=True)
    git(root, "init")
    commit(root, "first")
    commit(root, "accepted", accept=True)
    commit(root, "later")
    return root


def test_the_baseline_stays_until_another_is_accepted_and_committed(project):
    assert "accepted" in source_of_baseline(project)
    assert baseline.accept(project) and not baseline.accept(project)
    assert "accepted" in source_of_baseline(project)
    git(project, "commit", "-am", "move it")
    assert "later" in source_of_baseline(project)


def test_the_baseline_survives_a_rewritten_history(project):
    before = baseline.find(project)
    git(project, "rebase", "--root", "--signoff")
    assert baseline.find(project) != before
    assert "accepted" in source_of_baseline(project)


def test_a_shallow_clone_is_told_what_to_do(project):
    clone = project.with_name("clone")
    git(project, "clone", "--depth=1", project.as_uri(), str(clone))
    with pytest.raises(commits.NoHistory, match=r"shallow.*git fetch --unshallow"):
        baseline.find(clone)
    with pytest.raises(commits.NoHistory, match=r"shallow.*git fetch --unshallow"):
        commits.extract(clone, baseline.find(project), clone / "old")
    git(clone, "fetch", "--unshallow")
    assert "accepted" in source_of_baseline(clone)


def test_an_unknown_commit_is_named(project):
    with pytest.raises(commits.NoHistory, match="nowhere"):
        commits.extract(project, "nowhere", project / "old")


def test_another_commit_runs_beside_the_working_tree(project, tmp_path):
    commits.extract(project, "HEAD", tmp_path / "old")
    earlier = replace(contenders.SPLITTER, copy=commits.Copy(tmp_path / "old"))
    stream = twins.short()[0]
    for _ in range(2):
        with pytest.raises(LookupError, match="later"):
            earlier.verify(stream, per_event)
        contenders.SPLITTER.verify(stream, per_event)
