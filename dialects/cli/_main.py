"""The command line: its arguments, its help, and how it exits."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from importlib import metadata
from typing import NoReturn

import regex

from dialects._registry import NAMES
from dialects.cli import _commands, _proxy_options
from dialects.cli._capture import Capture
from dialects.cli._terminal import complain, printable
from dialects.edit import Redact

Command = Callable[[argparse.Namespace, Capture], int]

_ABOUT = """\
Read, check, repair and translate the event streams of LLM APIs.

Most commands read a FILE, or else standard input. It may be a saved capture:
CRLF, UTF-16, gzip, `curl -i` headers, lost blank lines, one JSON chunk per line
and Gemini's JSON array are all read.
"""
_EXAMPLES = """\
examples:
  sse assemble capture.sse               the response, as if not streamed
  sse check capture.sse                  why does my client fail on this?
  curl -sN ... | sse repair              the same stream, mended, live
  sse translate --to anthropic chat.sse  the same stream, in another dialect
  sse probe URL --port 9000              which streams does my proxy break?

exit status: 0 if all is well, 1 for a cut, failed or (in check) faulty stream,
2 for wrong usage
"""
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as shells report SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Return the exit status. As with any argparse program, help and wrong usage exit at once."""
    if sys.stdout is None:
        complain("standard output is closed")
        return 2
    try:
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()  # argparse leaves its help in the buffer
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        # Otherwise Python would try again, and complain, when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        complain(f"cannot write the output: {error.strerror}")
        return 1


def _run(argv: Sequence[str] | None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if "file" not in options:
        return _proxy_options.run(options)
    is_stdin = options.file in (None, "-")
    if is_stdin and (sys.stdin is None or (options.file is None and sys.stdin.isatty())):
        parser.error("give a FILE, or pipe a stream in")
    try:
        source = nullcontext(sys.stdin.buffer) if is_stdin else open(options.file, "rb")  # noqa: SIM115
    except OSError as error:
        complain(f"{options.file}: {error.strerror}")
        return 2
    with source as file:
        command: Command = options.command
        capture = Capture(file)
        status = command(options, capture)
        capture.check_rest()
        return status or int(capture.has_failed)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Escape control codes, since the message may quote an untrusted file name."""
        super().error(printable(message))


def _parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    parser = _Parser("sse", description=_ABOUT, epilog=_EXAMPLES, formatter_class=raw)
    parser.add_argument("--version", action="version", version=f"sse-dialects {_version()}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)

    def add(command: Command, example: str) -> argparse.ArgumentParser:
        name, about = command.__name__, _SUMMARIES[command.__name__]
        epilog = f"example:\n  {example}"
        sub = commands.add_parser(
            name, help=about, description=about, epilog=epilog, formatter_class=raw
        )
        sub.set_defaults(command=command)
        sub.add_argument("file", metavar="FILE", nargs="?", help="default: standard input")
        if command is not _commands.events:
            sub.add_argument("--dialect", choices=NAMES, help="the input's (default: detected)")
        if command not in (_commands.events, _commands.replay):
            sub.add_argument("--strict", action="store_true", help="count a doubtful ending as cut")
        return sub

    assemble = add(_commands.assemble, "sse assemble --text capture.sse")
    assemble.add_argument("--text", action="store_true", help="print the text alone")
    add(_commands.events, "sse events capture.sse | jq -r .data")
    form = add(_commands.check, "sse check capture.sse").add_mutually_exclusive_group()
    form.add_argument("--json", action="store_true", help="print JSON (the default when piped)")
    form.add_argument("--text", action="store_true", help="print lines (the default on a terminal)")
    _add_editors(add(_commands.repair, "sse repair broken.sse > mended.sse"))
    replay = add(_commands.replay, "sse replay response.json")
    replay.add_argument("--no-usage", action="store_true", help="leave the usage out")
    replay.add_argument("--piece", type=_length, metavar="N", help="at most N characters a token")
    translate = add(_commands.translate, "sse translate --to anthropic chat.sse")
    translate.add_argument("--to", choices=NAMES, required=True, help="the output's dialect")
    _add_editors(translate)
    _proxy_options.add_commands(commands.add_parser)
    return parser


_SUMMARIES = {
    "assemble": "print the response that a stream stands for",
    "events": "print each event, as a browser would see it",
    "check": "list a stream's faults, and what each breaks",
    "repair": "write the stream, mended for strict clients",
    "replay": "write a complete JSON response as a stream",
    "translate": "write the stream in another dialect",
}


def _add_editors(parser: argparse.ArgumentParser) -> None:
    about = "replace this regular expression's matches (may be repeated)"
    parser.add_argument(
        "--redact", type=_redactor, action="append", default=[], metavar="PATTERN", help=about
    )
    parser.add_argument("--think-tags", action="store_true", help="make <think> text reasoning")


def _redactor(pattern: str) -> Redact:
    try:
        if not pattern:  # as from an unset shell variable
            raise ValueError("it is empty")
        return Redact(pattern)
    except (regex.error, ValueError) as error:
        raise argparse.ArgumentTypeError(f"not a usable pattern: {error}") from None


def _length(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("expected a number of characters, 1 or more")
    return int(text)


def _version() -> str:
    try:
        return metadata.version("sse-dialects")
    except metadata.PackageNotFoundError:
        return "(not installed)"
