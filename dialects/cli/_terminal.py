"""Output that is plain when piped, and readable and safe on a terminal."""

import json
import os
import re
import sys
from enum import IntEnum
from typing import Any, TextIO

from dialects._json.values import dump

# C0 and C1 controls, and the marks that reorder or break a line.
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_JSON_STRING = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(:?)')


class Colour(IntEnum):
    DIM = 2
    RED = 31
    GREEN = 32
    YELLOW = 33
    CYAN = 36


def is_terminal() -> bool:
    return sys.stdout.isatty()


def printable(text: str, keep: str = "") -> str:
    """Upstream's text with its control codes spelled out, so that it cannot drive a terminal."""
    return _CONTROLS.sub(lambda c: c[0] if c[0] in keep else f"\\u{ord(c[0]):04x}", text)


def paint(text: str, colour: Colour, stream: TextIO | None = None) -> str:
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{colour:d}m{text}\x1b[0m" if wanted and (stream or sys.stdout).isatty() else text


def compact(value: Any) -> str:
    text = dump(value).decode()
    return printable(text) if is_terminal() else text


def pretty(value: Any) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    if not is_terminal():
        return text
    return _JSON_STRING.sub(
        lambda match: paint(match[1], Colour.CYAN if match[2] else Colour.GREEN) + match[2],
        printable(text, keep="\n"),
    )


def write(data: str | bytes) -> None:
    """Write and flush, as UTF-8 whatever the locale."""
    if data:
        sys.stdout.buffer.write(data.encode() if isinstance(data, str) else data)
        sys.stdout.buffer.flush()


def complain(message: str, colour: Colour = Colour.RED) -> None:
    if sys.stderr is not None:  # if it is closed, `print` would write to stdout instead
        print(paint("sse:", colour, sys.stderr), printable(message), file=sys.stderr)
