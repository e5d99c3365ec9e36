"""What the last release made of a stream, today's code makes too, and its pickles still load."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import dialects
from bench import commits
from fuzz import cases
from tests.release import outcomes
from tests.support.relaying import said

RELEASE = "250f231"

# Where the release was wrong, by the end of the stream's name.
FAULTS_THAT_IT_MISSED = {
    "-c4035e.sse": {"missing-field"},  # a token has no logprob
    "-c7831b.sse": {"missing-call-id"},
    "-0aa18f.sse": {"invalid-arguments"},
    "-4f697b.sse": {"invalid-arguments"},
    "-28c539.sse": {"stray-event"},  # `reasoning_part` for `content_part`
    "-f07396.sse": {"text-mismatch"},
}
# It left compaction out of the usage, and a token without its logprob of 0.
CORRECTED = ("-abe669.sse", "-c4035e.sse")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Runs jobs under the release's code. The outcomes come back as its pickles."""
    folder = tmp_path_factory.mktemp("release")
    try:
        commits.extract(commits.ROOT, RELEASE, folder)
    except commits.NoHistory as why:
        pytest.skip(f"the release is not at hand. {why}")

    def run(jobs):
        environment = os.environ | {"PYTHONPATH": str(folder)}
        command = [sys.executable, outcomes.__file__]
        pickled = subprocess.check_output(command, input=pickle.dumps(jobs), env=environment)
        module, found = pickle.loads(pickled)
        assert Path(module).is_relative_to(folder)
        return found

    return run


@pytest.mark.parametrize("source", [cases.field, cases.recorded])
@pytest.mark.parametrize("dialect", outcomes.DIALECTS)
def test_nothing_changes_for_users(release, dialect, source):
    streams = [case for case in source() if case.dialect == dialect]
    if not streams:
        pytest.skip(cases.NO_RECORDINGS)
    others = [name for name in outcomes.DIALECTS if name != dialect]
    jobs = [(dialect, case.chunks, others[n % 3]) for n, case in enumerate(streams)]
    for case, job, old in zip(streams, jobs, release(jobs), strict=True):
        new = outcomes.outcome(*job)
        assert new["deltas"] == old["deltas"], case
        assert new["relayed"].startswith(old["relayed"]), case
        missed = FAULTS_THAT_IT_MISSED.get(case.name[-11:], set())
        assert codes(new["result"]) == codes(old["result"]) | missed, case
        if case.name.endswith(CORRECTED):
            continue
        assert without_wording(new["result"]) == without_wording(old["result"]), case
        for output, spoken in (("repaired", dialect), ("translated", job[2])):
            assert reading(new[output], spoken) == reading(old[output], spoken), (case, output)
        if old["result"].status == "complete":
            replayed = dialects.replay(old["result"].response, dialect)
            assert said(dialects.assemble(replayed, dialect))[:2] == said(old["result"])[:2], case


def codes(result):
    return {fault.code for fault in result.faults}


def without_wording(result):
    return replace(result, faults=[], error=result.error and replace(result.error, message=""))


def reading(data, dialect):
    result = dialects.assemble(data, dialect, check=False)
    calls = [(call.name, call.input) for call in result.tool_calls]
    usage = result.usage and (result.usage.input_tokens, result.usage.output_tokens)
    return result.status, result.text, result.reasoning, calls, result.finish_reason, usage
