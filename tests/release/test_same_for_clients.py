"""A client assembles the same from today's output as from the release's. The bytes may differ.

Run a slice with `-k "anthropic and editing"`, which names upstream's dialect and a job.
`STREAMS='*-c4035e.sse'` narrows it to the streams of that name.
"""

import os
import pickle
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import pytest

import dialects
from tests.release import comparing, jobs, outcomes, streams
from tests.release.deliberate import DELIBERATE

CODE = [Path(module.__file__).read_bytes() for module in (jobs, outcomes, streams)]
each_job = pytest.mark.parametrize("job", jobs.JOBS)


@each_job
@pytest.mark.parametrize("dialect", streams.DIALECTS)
def test_recordings(release, dialect, job):
    if dialect not in streams.dialects_in(streams.recordings):
        pytest.skip("the recorded streams are not in ../shared")
    assert_same(release, streams.recordings, dialect, job)


@each_job
@pytest.mark.parametrize("dialect", streams.dialects_in(streams.known_cases))
def test_cases(release, dialect, job):
    assert_same(release, streams.known_cases, dialect, job)


@each_job
@pytest.mark.parametrize("dialect", streams.dialects_in(streams.rare_shapes))
def test_rare_shapes(release, dialect, job):
    assert_same(release, streams.rare_shapes, dialect, job)


def test_a_planted_bug_is_reported_with_its_path(release, monkeypatch):
    real = dialects.replay

    def with_another_model(response, *arguments, **options):
        return real(response | {"model": "wrong"}, *arguments, **options)

    monkeypatch.setattr(dialects, "replay", with_another_model)
    monkeypatch.delenv("STREAMS", raising=False)
    with pytest.raises(pytest.fail.Exception, match=r"whole  response\.model\n.*\n +now 'wrong'"):
        assert_same(release, streams.known_cases, "chat", "replay")


def assert_same(release, source, dialect, job):
    chosen = prepared(release, source, dialect, os.environ.get("STREAMS", "*"))
    if not chosen:
        pytest.skip("STREAMS names none of these")

    def released(library):
        return [outcomes_of(library, jobs.outputs(job, library, one), one) for one in chosen]

    expected = release.cached(released, *CODE, job.encode(), fingerprint(chosen))
    report = []
    for stream, was in zip(chosen, expected, strict=True):
        outputs = jobs.outputs(job, dialects, stream)
        with release.library() as client:
            now = outcomes_of(client, outputs, stream)
        report += first_differences(stream, job, was, now)
    if report:
        count = len({difference.stream for difference in report})
        headline = f"{count} of {len(chosen)} streams differ from {release.commit}:"
        pytest.fail("\n".join([headline, *map(str, report)]), pytrace=False)


@cache
def prepared(release, source, dialect, names):
    chosen = [c for c in source() if c.dialect == dialect and fnmatchcase(c.name, names)]
    with release.library() as library:
        return [streams.prepare(library, case) for case in chosen]


def fingerprint(chosen):
    return pickle.dumps([(stream.name, stream.dialect, stream.chunks) for stream in chosen])


def outcomes_of(client, outputs, stream):
    return {name: outcomes.outcome(client, output, stream) for name, output in outputs.items()}


def first_differences(stream, job, was, now):
    """Each variant's first that is not deliberate. Of those at the same path, one is enough."""
    found = {}
    for variant in was:
        for place in comparing.between_outcomes(was[variant], now[variant]):
            difference = comparing.Difference(stream.name, f"{job}/{variant}", *place)
            if not any(map(difference.is_covered_by, DELIBERATE)):
                found.setdefault(difference.path, difference)
                break
    return found.values()
