"""The loops that proxies write for themselves."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

# `re` has atomic groups from 3.11 on. The lookahead means the same.
_DELIMITER = re.compile(
    rb"(?>\r\n|\r|\n){2}" if sys.version_info >= (3, 11) else rb"(?:\r\n|\r(?!\n)|\n){2}"
)


def hand_loop(chunks: list[bytes], dialect: str) -> Iterator[Any]:
    """Parses each event's JSON, and assembles nothing."""
    tail = b""
    for chunk in chunks:
        *frames, tail = (tail + chunk).replace(b"\r\n", b"\n").split(b"\n\n")
        for frame in frames:
            for line in frame.split(b"\n"):
                if line.startswith(b"data: {"):
                    yield from_json(line[6:])


def hand_loop_crowd(arrivals: list[tuple[int, bytes]], dialect: str) -> Iterator[Any]:
    """The hand loop, with a tail for each stream."""
    tails: dict[int, bytes] = defaultdict(bytes)
    for place, chunk in arrivals:
        *frames, tails[place] = (tails[place] + chunk).replace(b"\r\n", b"\n").split(b"\n\n")
        for frame in frames:
            for line in frame.split(b"\n"):
                if line.startswith(b"data: {"):
                    yield from_json(line[6:])


def bytes_split(chunks: list[bytes], dialect: str) -> Iterator[bytes]:
    """Finds no frame where lines end in CR or CRLF, and searches an unfinished one again."""
    tail = b""
    for chunk in chunks:
        *frames, tail = (tail + chunk).split(b"\n\n")
        yield from frames
    if tail:
        yield tail


def regex_loop(chunks: list[bytes], dialect: str) -> Iterator[bytes]:
    """Finds frames, and does not search the same bytes twice."""
    buffer, start = bytearray(), 0
    for chunk in chunks:
        buffer += chunk
        while match := _DELIMITER.search(buffer, start):
            yield bytes(buffer[: match.end()])
            del buffer[: match.end()]
            start = 0
        start = max(0, len(buffer) - 3)
    if buffer:
        yield bytes(buffer)
