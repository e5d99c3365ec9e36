"""The commands stop at the terminal event, and say so if another stream follows."""

import subprocess

import pytest

from dialects.testing.turns import ALL_DIALECTS, Turn, write
from fuzz import events as e
from tests.cli.running import COMMANDS, PROGRAM, ROOT, run

STOPPING = [command for command in COMMANDS if command != ["events"]]


@pytest.mark.parametrize("command", STOPPING, ids=lambda command: command[0])
@pytest.mark.parametrize("dialect", [name for name in ALL_DIALECTS if name != "gemini"])
def test_two_streams_in_a_file(dialect, command, tmp_path):
    first, second = (write(dialect, Turn([text])).data for text in ("a" * 70_000, "second"))
    (path := tmp_path / "two").write_bytes(first + second)
    outcome = run(*command, path)
    assert outcome.status == 1 and "a second stream" in outcome.err


def test_a_second_stream_that_a_pipe_brings_later():
    stream = write("chat", Turn(["first"])).data
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*PROGRAM, "assemble"], cwd=ROOT, **pipes) as program:
        padding = b":" + b" " * (2**16 - len(stream) - 2) + b"\n"  # so the first read ends with it
        out, err = program.communicate(padding + stream + stream, timeout=60)
    assert program.returncode == 1 and b"first" in out and b"a second stream" in err


def test_usage_or_a_ping_after_the_end_is_no_stream(tmp_path):
    (path := tmp_path / "one").write_bytes(e.stream(*e.chat(), e.USAGE, b": hi\n\n", e.DONE))
    outcome = run("assemble", path)
    assert (outcome.status, outcome.err) == (0, "")
