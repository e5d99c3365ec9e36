"""The command line: its arguments, its help, and how it exits."""

import argparse
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from importlib import metadata

from dialects._registry import NAMES
from dialects.cli import _commands
from dialects.cli._capture import UnreadableCapture, read_capture
from dialects.cli._terminal import complain

Command = Callable[[argparse.Namespace, Iterator[bytes]], int]

_ABOUT = """\
Read, check, repair and translate the event streams of LLM APIs.

FILE is a stream or a saved capture of one: CRLF, UTF-16, gzip, `curl -i` headers, lost blank
lines, one JSON chunk per line and Gemini's JSON array are all read. The default is standard input.
"""
_EXAMPLES = """\
examples:
  sse assemble capture.sse                  the response, as if it had not been streamed
  curl -sN "$URL" -d @request.json | sse check     why does my client fail on this?
  curl -sN "$URL" -d @request.json | sse repair    the same stream, mended, live

exit status: 0 if all is well; 1 for a cut, failed or (in check) faulty stream; 2 for wrong usage
"""
_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as shells report SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(argv)
    if options.file is None and sys.stdin.isatty():
        parser.error("give a FILE, or pipe a stream in")
    try:
        is_stdin = options.file in (None, "-")
        with nullcontext(sys.stdin.buffer) if is_stdin else open(options.file, "rb") as file:
            command: Command = options.command
            return command(options, read_capture(file))
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Or the interpreter would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except UnreadableCapture as error:
        complain(str(error))
        return 1
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 2 if error.filename else 1


def _parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        "sse", description=_ABOUT, epilog=_EXAMPLES, formatter_class=raw
    )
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
    add(_commands.repair, "sse repair broken.sse > mended.sse")
    replay = add(_commands.replay, "sse replay response.json")
    replay.add_argument("--no-usage", action="store_true", help="leave the usage out")
    translate = add(_commands.translate, "sse translate --to anthropic chat.sse")
    translate.add_argument("--to", choices=NAMES, required=True, help="the output's dialect")
    return parser


_SUMMARIES = {
    "assemble": "print the response that a stream stands for",
    "events": "print each event, as a browser would see it",
    "check": "list a stream's faults, and what each breaks",
    "repair": "write the stream, mended for strict clients",
    "replay": "write a complete JSON response as a stream",
    "translate": "write the stream in another dialect",
}


def _version() -> str:
    try:
        return metadata.version("sse-dialects")
    except metadata.PackageNotFoundError:
        return "(not installed)"
