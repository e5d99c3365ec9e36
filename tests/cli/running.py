"""Run the command: in this process, so that coverage sees it, or as a program of its own."""

import io
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from dialects.cli import main

ROOT = Path(__file__).parents[2]
PROGRAM = [sys.executable, "-m", "dialects.cli"]
COMMANDS = [["assemble"], ["events"], ["check"], ["repair"], ["replay"]]
COMMANDS.append(["translate", "--to", "anthropic"])

each_command = pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])


@dataclass
class Outcome:
    status: int
    out: bytes
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class _Pipe(io.RawIOBase):
    """Gives one chunk per read, and asks for the next only then."""

    def __init__(self, chunks):
        self._chunks = filter(None, [chunks] if type(chunks) is bytes else chunks)
        self._rest = memoryview(b"")

    def readable(self):
        return True

    def readinto(self, buffer):
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size


def call(argv, stdin=b"", **streams):
    """The exit status, with these in place of the standard streams."""
    if stdin is not None and not isinstance(stdin, io.IOBase):
        stdin = io.TextIOWrapper(io.BufferedReader(_Pipe(stdin)))
    with mock.patch.multiple(sys, stdin=stdin, **streams):
        try:
            return main([*map(str, argv)])
        except SystemExit as exit:
            return exit.code


def run(*argv, stdin=b"", out=None):
    """`stdin` is bytes or an iterable of chunks. `out` gets only what has been flushed."""
    out, err = out or io.BytesIO(), io.StringIO()
    stdout = io.TextIOWrapper(io.BufferedWriter(out), "ascii")  # the locale must not matter
    status = call(argv, stdin, stdout=stdout, stderr=err)
    stdout.detach().detach()
    return Outcome(status, out.getvalue(), err.getvalue())


@contextmanager
def terminal(shown):
    """A real pseudo-terminal. What reaches it is added to the bytearray `shown`."""
    pty, tty = pytest.importorskip("pty"), pytest.importorskip("tty")
    screen, device = pty.openpty()
    tty.setraw(device)

    def watch():
        with suppress(OSError):  # how Linux reports the end
            while data := os.read(screen, 65536):
                shown.extend(data)
        os.close(screen)

    with ThreadPoolExecutor(1) as pool, open(device, "w", encoding="utf-8") as file:
        pool.submit(watch)
        yield file


def run_on_terminal(*argv, stdin=b"", **environment):
    out, err = bytearray(), bytearray()
    with ExitStack() as stack:
        stack.enter_context(
            mock.patch.dict(os.environ, {"TERM": "xterm"} | environment, clear=True)
        )
        stdout, stderr = stack.enter_context(terminal(out)), stack.enter_context(terminal(err))
        status = call(argv, stdin, stdout=stdout, stderr=stderr)
    return Outcome(status, bytes(out), err.decode())


@contextmanager
def started(*argv):
    options = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    if os.name == "posix":  # a shell's background job ignores Ctrl-C, and so would its children
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*PROGRAM, *argv], cwd=ROOT, bufsize=0, **options) as process:
        try:
            yield process
        finally:
            process.kill()
