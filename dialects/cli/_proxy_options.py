"""The arguments of `sse serve` and `sse probe`, the commands that test a proxy."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable
from functools import partial

from dialects._registry import NAMES

_SERVE = """\
The prompt's text names the scenario, such as split-character or damage:cut.

example:
  sse serve --port 9000
"""
_PROBE = """\
Start the proxy with http://127.0.0.1:PORT as its upstream. This command serves
that upstream, and sends a request to URL for each scenario.

example:
  sse probe http://127.0.0.1:8080/v1/chat/completions --port 9000

exit status: 0 if it passed, 1 for findings, 2 if it could not run
"""


def add_commands(add_parser: Callable[..., ArgumentParser]) -> None:
    def add(name: str, about: str, epilog: str) -> ArgumentParser:
        raw = RawDescriptionHelpFormatter
        parser = add_parser(name, help=about, description=about, epilog=epilog, formatter_class=raw)
        parser.add_argument("--host", default="127.0.0.1", help="to listen on (default: loopback)")
        return parser

    serve = add("serve", "be a mock upstream for every dialect's route", _SERVE).add_argument
    serve("--port", type=partial(_port, 0), default=8000, help="default: 8000; 0 for a free one")
    probe = add("probe", "find the streams that a running proxy breaks", _PROBE).add_argument
    probe("url", metavar="URL", help="the proxy's, with the route that its clients call")
    probe("--port", type=partial(_port, 1), required=True, help="where the proxy calls upstream")
    probe("--model", default="toy-model", help="the one to ask for (default: toy-model)")
    probe("--header", type=_header, action="append", default=[], help="'Name: value'; repeatable")
    probe("--upstream", choices=NAMES, help="upstream's dialect (default: by the route called)")
    probe("--timeout", type=_seconds, default=10, help="the longest wait, in seconds (default: 10)")
    probe("--hold", type=_hold, default=0, help="characters that it may hold back (default: 0)")
    probe("--json", action="store_true", help="print JSON, and the table on standard error")


def run(options: Namespace) -> int:
    # Imported here, so that the other commands load neither HTTP nor the test kit.
    from dialects.cli._probe import probe
    from dialects.cli._serve import serve

    return probe(options) if "url" in options else serve(options)


def _port(lowest: int, text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,5}", text) and lowest <= int(text) <= 65535):
        raise ArgumentTypeError(f"expected a port from {lowest} to 65535")
    return int(text)


def _hold(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text):
        raise ArgumentTypeError("expected a number of characters, from 0 to 99999")
    return int(text)


def _seconds(text: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+", text) and 0 < float(text) <= 86400):
        raise ArgumentTypeError("expected seconds, above 0 and up to 86400")
    return float(text)


def _header(text: str) -> tuple[str, str]:
    """The message does not quote the header, which may hold a key."""
    if not (match := re.fullmatch(r"([\w!#$%&'*+.^`|~-]+):([ -~\t]*)", text, re.ASCII)):
        raise ArgumentTypeError("expected 'Name: value', in ASCII on one line")
    return match[1].lower(), match[2].strip()
