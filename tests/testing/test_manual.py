"""The manual page's lists are the code's, and its test passes."""

import re

import pytest

from dialects.testing._damage import edits
from dialects.testing._scenarios import scenarios
from dialects.testing.turns import ALL_DIALECTS
from tests.cli.running import ROOT, run
from tests.test_docs import run as run_examples

PAGE = ROOT / "docs" / "testing.md"
MANUAL = PAGE.read_text("utf-8")


def test_the_examples_tests_pass():
    tests = [test for name, test in run_examples(PAGE).items() if name.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        test()


def test_every_scenario_is_listed():
    every = {s.name: s.about for dialect in ALL_DIALECTS for s in scenarios(dialect)}
    table = MANUAL.partition("## Scenarios")[2].partition("\n## ")[0]
    assert dict(re.findall(r"(?m)^\| `([a-z-]+)` \| (.*?) \|", table)) == every


def test_every_damage_is_listed():
    table = MANUAL.partition("| Dialect | Damages |")[2].partition("\n\n")[0]
    listed = set(re.findall(r"`([a-z0-9-]+)`", table))
    assert listed == {name for dialect in ALL_DIALECTS for name in edits(dialect)}


@pytest.mark.parametrize("command", ["serve", "probe"])
def test_every_option_is_named(command):
    options = set(re.findall(r"--[a-z-]+", run(command, "--help").out.decode())) - {"--help"}
    assert "--port" in options and all(option in MANUAL for option in options)
