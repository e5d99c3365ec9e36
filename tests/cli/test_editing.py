"""`--redact` and `--think-tags`."""

import pytest

import dialects
from dialects.testing.turns import Turn, write
from tests.cli.running import run

STREAM = write("chat", Turn(["<thi", "nk>a 12</think>", "call 3", "4 or Bob"])).data


@pytest.mark.parametrize("command", [["repair"], ["translate", "--to", "responses"]])
def test_the_editors_run(command):
    outcome = run(*command, "--redact", r"\d+", "--think-tags", "--redact", "Bob", stdin=STREAM)
    result = dialects.assemble(outcome.out)
    assert (result.reasoning, result.text) == ("a [redacted]", "call [redacted] or [redacted]")
    assert (outcome.status, outcome.err) == (0, "")


@pytest.mark.parametrize("pattern", ["(", r"a\Kb", ""])
def test_a_bad_pattern_is_wrong_usage(pattern):
    outcome = run("repair", "--redact", pattern, stdin=STREAM)
    assert (outcome.status, outcome.out) == (2, b"") and "not a usable pattern" in outcome.err
