"""Help, wrong usage, and what a shell may do to a process."""

import errno
import io
import os
import signal
from importlib import metadata

import pytest

from tests.cli.running import COMMANDS, call, each_command, run, started
from tests.cli.samples import CHAT


def test_help_lists_every_command_with_examples():
    outcome = run("--help")
    assert outcome.status == 0 and b"examples:" in outcome.out
    assert all(f"    {command[0]}".encode() in outcome.out for command in COMMANDS)


@each_command
def test_each_commands_help_has_an_example(command):
    outcome = run(command[0], "--help")
    assert outcome.status == 0 and f"example:\n  sse {command[0]} ".encode() in outcome.out


def test_version(monkeypatch):
    monkeypatch.setattr(metadata, "version", {"sse-dialects": "1.2.3"}.get)
    assert run("--version").out == b"sse-dialects 1.2.3\n"


def test_version_in_a_bare_checkout(monkeypatch):
    def version(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", version)
    assert run("--version").out == b"sse-dialects (not installed)\n"


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ([], "COMMAND"),
        (["fold"], "invalid choice"),
        (["translate"], "--to"),
        (["assemble", "--dialect", "openai"], "chat"),
        (["check", "--json", "--text"], "not allowed"),
        (["assemble", "missing.sse"], f"missing.sse: {os.strerror(errno.ENOENT)}"),
        (["assemble", "."], "sse: .: "),
    ],
)
def test_wrong_usage_exits_2(argv, cause):
    outcome = run(*argv)
    assert (outcome.status, outcome.out) == (2, b"") and cause in outcome.err


def until(error):
    yield from CHAT.frames[:3]
    raise error


@each_command
def test_ctrl_c_is_quiet(command):
    outcome = run(*command, stdin=until(KeyboardInterrupt))
    assert (outcome.status, outcome.err) == (130, "")


def test_a_failed_read_is_a_cut_stream():
    outcome = run("assemble", "--text", stdin=until(OSError(errno.EIO, "Input/output error")))
    assert (outcome.status, outcome.out) == (1, b"Low tide\n")
    assert "Input/output error" in outcome.err


@pytest.mark.parametrize("command", [*COMMANDS, ["--help"]], ids=lambda command: command[0])
def test_a_closed_pipe_is_quiet(command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as stdout:
        assert call(command, CHAT.data, stdout=stdout, stderr=(err := io.StringIO())) == 141
    assert err.getvalue() == ""


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_is_named(capsys):
    with open("/dev/full", "w") as stdout:
        assert call(["repair"], CHAT.data, stdout=stdout) == 1
    assert os.strerror(errno.ENOSPC) in capsys.readouterr().err


def test_closed_standard_streams(capsys):
    assert call(["assemble"], None) == 2
    assert call(["assemble"], CHAT.data, stdout=None) == 2
    assert call(["assemble"], b"", stderr=None) == 1
    out, err = capsys.readouterr()
    assert out == "" and "give a FILE" in err and "output is closed" in err


def relay_one_frame(process):
    process.stdin.write(CHAT.frames[0])
    assert process.stdout.readline() + process.stdout.readline() == CHAT.frames[0]


def test_a_real_process_is_live_and_does_not_wait_for_the_pipe_to_close():
    with started("repair") as process:
        relay_one_frame(process)
        process.stdin.write(b"".join(CHAT.frames[1:]))
        assert process.wait(60) == 0
        assert process.stdout.read() == b"".join(CHAT.frames[1:])


def test_a_real_process_is_quiet_when_its_reader_leaves():
    with started("repair") as process:
        relay_one_frame(process)
        process.stdout.close()
        process.stdin.write(CHAT.frames[1])
        assert (process.wait(60), process.stderr.read()) == (141, b"")


@pytest.fixture
def sigint_is_not_ignored():
    """A shell's background job ignores it, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_a_real_process_is_quiet_on_sigint(sigint_is_not_ignored):
    with started("repair") as process:
        relay_one_frame(process)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (130, b"")
