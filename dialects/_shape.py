"""The shape of one stream's look-alike events: fixed bytes, with holes where they differ.

A frame fits if it is the fixed bytes with a valid JSON value of the right kind in each hole.
It then parses exactly as the frame that gave the shape did, but for those values. Patterns
skip the fixed bytes by their length, to be compared apart, so no byte of upstream's is ever
part of one.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter
from typing import Any, Final

from pydantic_core import from_json

# Kinds of hole. An echo repeats the token in a place where only the last value matters.
TOKEN, ECHO, STRING, NUMBER, BLANKS = range(5)

# `body.translate(PLAIN) == body` says in 60 ns that a string body is ASCII with no escapes.
PLAIN: Final = bytes(
    byte if 32 <= byte < 127 and byte not in b'"\\' else byte ^ 1 for byte in range(256)
)

# Each can match in one way only, so a frame that almost fits costs linear time. An empty
# alternative is quicker than `*` or `?` on a group.
_FIRST_TOKEN = rb'(?P<token>[^"\\]*(?:|(?:\\.[^"\\]*)+))(?![^"])'
_HOLES = {
    TOKEN: rb"((?P=token))",
    ECHO: rb"(?P=token)",
    STRING: rb'[ !#-\[\]-~]*(?![^"])',
    NUMBER: rb"(?:[1-9][0-9]{0,18}|-?(?:0|[1-9][0-9]{0,18})(?:\.[0-9]{1,30})?(?:e-?[0-9]{1,2})?)"
    rb"(?![.e0-9])",
    BLANKS: rb" *(?! )",
}

Hole = tuple[int, int, int]  # start, end, kind
Plan = tuple[int, ...]  # the holes' kinds, and between each two the number of fixed bytes
Match = Callable[[bytes], "re.Match[bytes] | None"]


def string_of(body: bytes) -> str | None:
    """The text, if this is a whole JSON string's inside with no bad UTF-8 or surrogate half."""
    try:
        text: str = from_json(b'"%b"' % body)
    except ValueError:
        return None
    return text


def plan_of(holes: list[Hole]) -> Plan:
    plan = [holes[0][2]]
    for (_, end, _), (start, _, kind) in pairwise(holes):
        plan += start - end, kind
    return tuple(plan)


class Shape:
    """The caller must still check that what is in the token's hole is a string's inside."""

    __slots__ = ("_token_groups", "head", "literals", "literals_in", "match", "tail", "token_group")

    def __init__(self, frame: bytes, holes: list[Hole], plan: Plan) -> None:
        start, end = holes[0][0], holes[-1][1]
        self.head, self.tail = frame[:start], frame[end:]
        self.match, self.literals_in, self.token_group, self._token_groups = _compiled(plan)
        match = self.match(frame[start:end])
        self.literals = match and self.literals_in(match)
        """The fixed bytes between the holes."""

    def around_token(self, frame: bytes) -> list[bytes] | None:
        """The frame, if it fits, cut at its tokens: `token.join` of these puts another one in."""
        if not (frame.startswith(self.head) and frame.endswith(self.tail)):
            return None
        offset = len(self.head)
        match = self.match(frame[offset : -len(self.tail)])
        if not match or self.literals_in(match) != self.literals:
            return None
        pieces, position = [], 0
        for group in self._token_groups:
            start, end = match.span(group)
            pieces.append(frame[position : offset + start])
            position = offset + end
        pieces.append(frame[position:])
        return pieces


@lru_cache(maxsize=512)
def _compiled(plan: Plan) -> tuple[Match, Callable[[Any], Any], int, list[int]]:
    """The matcher, what picks the fixed bytes from a match, the group that holds the token,
    and the groups that a merged frame's token goes in."""
    pattern, literal_groups, token_groups, groups, token_group = b"", [], [], 0, 0
    for position, step in enumerate(plan):
        if position % 2:
            pattern += b"(.{%d})" % step
            literal_groups.append(groups := groups + 1)
            continue
        if step in (TOKEN, ECHO) and not token_group:
            pattern += _FIRST_TOKEN
            token_group = groups = groups + 1
        else:
            pattern += _HOLES[step]
            groups += step == TOKEN
        if step == TOKEN:
            token_groups.append(groups)
    literals_in = itemgetter(*literal_groups) if literal_groups else bool
    return re.compile(pattern, re.DOTALL).fullmatch, literals_in, token_group, token_groups
