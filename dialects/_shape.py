"""The shape of look-alike events: fixed bytes, with holes where they differ.

A frame fits if it is the fixed bytes with a valid JSON value of the right kind in each hole.
It then parses exactly as the frame that taught the shape did, but for those values. No
pattern is compiled from upstream's bytes, so nothing is cached and nothing can be injected.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final

from pydantic_core import from_json

from dialects._json import Json, Path, at
from dialects._mend import Token

# Kinds of hole. A twin is the token again.
TOKEN, TWIN, STRING, NUMBER, BLANKS = range(5)

# `body.translate(PLAIN) == body` says in 60 ns that a string body is ASCII with no escapes.
PLAIN: Final = bytes(
    byte if 32 <= byte < 127 and byte not in b'"\\' else byte ^ 1 for byte in range(256)
)

_NUMBER = rb"-?(?:0|[1-9][0-9]{0,30})(?:\.[0-9]{1,30})?(?:[eE][-+]?[0-9]{1,2})?"
_is_number = re.compile(_NUMBER).fullmatch
_value_after_key = re.compile(rb' *: *(?:"([^"\\]*(?:\\.[^"\\]*)*)"|(%b))' % _NUMBER).match

# Searching costs by the needle's length, and comparing almost nothing. So a hole's end is found
# by the first few fixed bytes after it, and the rest of them are compared.
_NEEDLE = 4
_MAX_HOLES = 12
_PROBE = 7_190_283_465

Hole = tuple[int, int, int, Path]  # start, end, kind, path


def string_of(body: bytes) -> str | None:
    """The text, if this is a whole JSON string's inside with no bad UTF-8 or surrogate half."""
    try:
        text: str = from_json(b'"%b"' % body, cache_strings=False)
    except ValueError:
        return None
    return text


class Shape:
    __slots__ = ("_first", "_kinds", "_last", "_literals", "_steps", "free", "token")

    def __init__(self, frame: bytes, holes: list[Hole], token: Token) -> None:
        self.token = token
        self.free = [path for _, _, kind, path in holes if kind in (STRING, NUMBER)]
        self._kinds = [kind for _, _, kind, _ in holes]
        edges = [0, *(edge for start, end, _, _ in holes for edge in (start, end)), len(frame)]
        self._literals = [frame[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]
        self._first, *inner, self._last = self._literals
        self._steps = [
            (kind, literal[:_NEEDLE], literal[_NEEDLE:])
            for kind, literal in zip(self._kinds, [*inner, b""], strict=True)
        ]

    def token_in(self, frame: bytes, values: list[bytes] | None = None) -> bytes | None:
        """The token's escaped bytes, if the frame fits. `values` gets what is in each hole."""
        rest = frame.removeprefix(self._first).removesuffix(self._last)
        if len(frame) - len(rest) != len(self._first) + len(self._last):
            return None
        token = None
        for kind, needle, more in self._steps:
            if needle:
                value, found, rest = rest.partition(needle)
                if not found or (more and rest == (rest := rest.removeprefix(more))):
                    return None
            else:
                value = rest
            if kind == NUMBER:
                if not (
                    (value.isdigit() and value >= b"1" and len(value) < 20) or _is_number(value)
                ):
                    return None
            elif kind == BLANKS:
                if value.strip(b" "):
                    return None
            elif kind == TWIN:
                if value != token:
                    return None
            elif value.translate(PLAIN) != value and string_of(value) is None:
                return None
            elif kind == TOKEN:
                token = value
            if values is not None:
                values.append(value)
        return token

    def around_token(self, frame: bytes) -> list[bytes]:
        """A frame that fits, cut at its tokens: `token.join` of these puts another one in."""
        values: list[bytes] = []
        self.token_in(frame, values)
        pieces = [self._first]
        for kind, value, literal in zip(self._kinds, values, self._literals[1:], strict=True):
            if kind in (TOKEN, TWIN):
                pieces.append(literal)
            else:
                pieces[-1] += value + literal
        return pieces


def payload_of(frame: bytes) -> bytes:
    """The JSON in a frame whose last field is its one `data` line."""
    return frame[frame.index(b"{") :]


def learn(
    earlier: bytes,
    frame: bytes,
    token_of: Callable[[Json], Token | None],
    may_vary: Callable[[Path], bool],
    known_to_vary: Iterable[Path],
) -> Shape | None:
    """The shape of two consecutive frames, if they only append and differ only where they may."""
    try:
        event, before = from_json(payload_of(frame)), from_json(payload_of(earlier))
    except ValueError:
        return None
    token = token_of(event)
    if token is None:
        return None
    paths = dict.fromkeys(token.paths)
    for path in _differences(before, event, ()):
        if path not in paths and (len(paths) >= _MAX_HOLES or not may_vary(path)):
            return None
        paths[path] = None
    for path in known_to_vary:
        if len(paths) < _MAX_HOLES and type(at(event, *path)) in (str, int, float):
            paths[path] = None
    holes = _locate(frame, event, paths, token)
    if holes is None or not _is_proven(frame, event, holes):
        return None
    # Anthropic pads with spaces before the last brace.
    end = frame.rindex(b"}")
    start = len(frame[:end].rstrip(b" "))
    if (start < end or earlier.rstrip().endswith(b" }")) and start > holes[-1][1]:
        holes.append((start, end, BLANKS, ()))
    return Shape(frame, holes, token)


def _differences(before: Any, after: Any, path: Path) -> Iterator[Path]:
    """The paths at which two values differ. Where their structure does, no hole will be found."""
    if type(before) is dict and type(after) is dict and before.keys() == after.keys():
        keys: Iterable[Any] = after
    elif type(before) is list and type(after) is list and len(before) == len(after):
        keys = range(len(after))
    else:
        yield path
        return
    for key in keys:
        if before[key] != after[key]:
            yield from _differences(before[key], after[key], (*path, key))


def _locate(frame: bytes, event: Json, paths: Iterable[Path], token: Token) -> list[Hole] | None:
    """Guess where each path's value is written, from its key and its value."""
    found: dict[int, Hole] = {}
    for path in paths:
        if not path or type(path[-1]) is not str:
            return None
        key, wanted = b'"%b"' % path[-1].encode(), at(event, *path)
        position = 0
        while position := frame.find(key, position) + 1:
            match = _value_after_key(frame, position - 1 + len(key))
            if match and match.start(group := match.lastindex or 0) not in found:
                quoted = group == 1
                if (string_of(match[1]) if quoted else from_json(match[2])) == wanted:
                    kind = TWIN if path in token.paths else STRING if quoted else NUMBER
                    found[match.start(group)] = (*match.span(group), kind, path)
                    break
        else:
            return None
    holes = sorted(found.values())
    first = next(number for number, hole in enumerate(holes) if hole[2] == TWIN)
    holes[first] = (*holes[first][:2], TOKEN, holes[first][3])
    return holes


def _is_proven(frame: bytes, event: Json, holes: list[Hole]) -> bool:
    """Write a different mark in each hole, and see that each shows up at the hole's path."""
    pieces, position = [], 0
    for number, (start, end, _, _) in enumerate(holes):
        pieces += [frame[position:start], b"%d" % (_PROBE + number)]
        position = end
    pieces.append(frame[position:])
    try:
        probe = from_json(payload_of(b"".join(pieces)))
    except ValueError:
        return False
    for number, (_, _, kind, path) in enumerate(holes):
        mark = _PROBE + number if kind == NUMBER else str(_PROBE + number)
        if at(probe, *path) != mark or at(event, *path) == mark:
            return False
    return True
