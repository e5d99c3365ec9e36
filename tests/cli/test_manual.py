"""The manual page's examples print what it shows, and it names every option."""

import os
import re
import shlex
import subprocess

import pytest

from tests.cli.running import PROGRAM, ROOT, each_command, run

MANUAL = (ROOT / "docs" / "command.md").read_text("utf-8")
SESSIONS = re.findall(r"```console\n(.*?)```", MANUAL, re.DOTALL)


def test_every_block_is_one_that_runs():
    assert MANUAL.count("```") == 2 * len(SESSIONS) > 0


@pytest.mark.sampled(1)
@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("session", SESSIONS, ids=range(len(SESSIONS)))
def test_example(session, tmp_path):
    lines = session.splitlines()
    typed = [line[2:].replace("/tmp/", f"{tmp_path}/") for line in lines if line.startswith("$ ")]
    script = "\n".join(["exec 2>&1", f'sse() {{ {shlex.join(PROGRAM)} "$@"; }}', *typed])
    shown = subprocess.run(["sh", "-c", script], cwd=ROOT, capture_output=True, timeout=120).stdout
    assert shown.decode().splitlines() == [line for line in lines if not line.startswith("$ ")]


@each_command
def test_the_table_has_each_commands_options(command):
    def options(text):
        return set(re.findall(r"--[a-z-]+", text)) - {"--help", "--dialect"}

    row = re.search(rf"^\| `sse {command[0]}` .*", MANUAL, re.MULTILINE)[0]
    assert options(row) == options(run(command[0], "--help").out.decode())
