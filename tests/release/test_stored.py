"""What users stored with any release opens, whole, in today's code."""

import pickle
from dataclasses import MISSING, fields, is_dataclass

import pytest

import dialects
from fuzz import cases
from tests.release import streams
from tests.release.releases import EVERY_RELEASE, RELEASE
from tests.support.relaying import said

FIRST_DIALECTS = ("chat", "responses", "anthropic", "gemini")
each_release = pytest.mark.parametrize("release", EVERY_RELEASE, indirect=True)
each_source = pytest.mark.parametrize("source", [cases.field, streams.recordings])


def readable(release, source):
    known = streams.DIALECTS if release.commit == RELEASE else FIRST_DIALECTS
    return [case for case in source() if case.dialect in known] or pytest.skip(cases.NO_RECORDINGS)


@each_release
@each_source
def test_pickled_results_and_deltas_load(release, source):
    for case in readable(release, source):
        with release.library() as old:
            result = old.assemble(case.data, case.dialect, check=False)
            stored = [result, *old.DeltaReader(case.dialect).feed(case.data)]
            pickled = pickle.dumps(stored)
        assert_whole(pickle.loads(pickled), stored, case)


def assert_whole(loaded, stored, case):
    """Today's class, with each stored field as it was and each new one at its default."""
    if isinstance(stored, list):
        for pair in zip(loaded, stored, strict=True):
            assert_whole(*pair, case)
    elif is_dataclass(stored):
        assert type(loaded) is getattr(dialects, type(stored).__name__), case
        names = {field.name for field in fields(stored)}
        for name in names:
            assert_whole(getattr(loaded, name), getattr(stored, name), case)
        for new in (field for field in fields(loaded) if field.name not in names):
            default = new.default_factory() if new.default is MISSING else new.default
            assert getattr(loaded, new.name) == default, case
    else:
        assert loaded == stored, case


@each_release
@each_source
def test_stored_responses_replay(release, source):
    for case in readable(release, source):
        with release.library() as old:
            stored = old.assemble(case.data, case.dialect, check=False)
        if stored.status == "complete":
            replayed = dialects.replay(stored.response, case.dialect)
            assert said(dialects.assemble(replayed, case.dialect))[:2] == said(stored)[:2], case


@pytest.mark.parametrize("target", [name for name in streams.DIALECTS if name != "completions"])
@pytest.mark.parametrize("source", [cases.written, streams.recordings])
def test_carried_signatures_are_read(release, source, target):
    count = 0
    for case in readable(release, source):
        if b"ignature" not in case.data and b"encrypted" not in case.data:
            continue
        with release.library() as old:
            relay = old.Relay(case.dialect, to=target, carry_signatures=True)
            sent = relay.feed(case.data)
            relay.close()
            kept = old.assemble(sent + relay.release(), target, check=False).response or {}
            carried = old.signatures_in(kept)
        assert_whole(dialects.signatures_in(kept), carried, case)
        count += len(carried)
    assert count
