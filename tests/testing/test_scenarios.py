"""A scenario is fair only if the vendor's own SDK reads it as the probe does."""

import pytest

import dialects
from dialects.testing._editing import ERROR_MESSAGE
from dialects.testing._scenarios import scenarios
from dialects.testing.turns import DIALECTS
from tests.support import sdks

CASES = [pytest.param(d, s, id=f"{d}-{s.name}") for d in DIALECTS for s in scenarios(d)]


@pytest.mark.parametrize(("dialect", "scenario"), CASES)
def test_the_sdk_agrees(dialect, scenario):
    chunks = scenario.chunks(dialect)
    ours = dialects.assemble(chunks, dialect, check=False)
    assert {fault.code for fault in ours.faults} <= {"half-event"}
    if "error" in scenario.name:
        assert ours.error.message == ERROR_MESSAGE
    elif scenario.name.startswith(("cut", "dropped")):
        assert (ours.status, ours.finish_reason) == ("truncated", None)
    else:
        theirs = sdks.read(dialect, chunks)
        assert ours.status == "complete" and theirs.finish_reason == ours.finish_reason
        assert (theirs.text, theirs.reasoning) == (ours.text, ours.reasoning)
        assert theirs.calls == [(call.id, call.name, call.input) for call in ours.tool_calls]
        assert theirs.usage["output_tokens"] == ours.usage.output_tokens
