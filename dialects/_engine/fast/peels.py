"""Take the values that vary off a look-alike frame, from both ends, until its token is left."""

import re
import sys
from collections.abc import Callable
from itertools import starmap
from string import ascii_letters, digits
from typing import Final

from pydantic_core import from_json

from dialects._engine.fast.lists import MOST_DIGITS, ListColumn

# `body.translate(PLAIN) == body` says in 60 ns that a string body is ASCII with no escapes.
PLAIN: Final = bytes(
    byte if 32 <= byte < 127 and byte not in b'"\\' else byte ^ 1 for byte in range(256)
)
TOKEN, STRING, COUNT, FRACTION, BLANKS, _LOGPROB = range(6)
PADDING: Final = {STRING: f"{digits}{ascii_letters}-_".encode(), BLANKS: b" "}
"""All that most holes of these kinds hold."""
# Not zero, which mends take for a missing value.
_is_fraction = re.compile(rb"(?=[-0.]*[1-9])-?(0|[1-9]\d{0,18})\.\d{1,30}(e[-+]?\d\d?)?").fullmatch
# A repeat that keeps no way back is quicker, where Python has it.
_REPEAT = b"*+" if sys.version_info >= (3, 11, 5) else b"*"
_PATTERNS = {
    STRING: rb"[\w-]*",
    COUNT: rb"[1-9][0-9]{0,17}",
    _LOGPROB: rb'\{"token":"\1","logprob":-?[0-9]\.[0-9]{1,30}(?:e-[0-9][0-9]?|),'
    rb'"bytes":\[[1-9][0-9]{0,2}(?:,[1-9][0-9]{0,2})%b\],"top_logprobs":\[\]\}' % _REPEAT,
}

Hole = tuple[int, int, int | ListColumn]
"""Its start, its end, and its kind. A string's quotes and a list's brackets are outside it."""

Cut = tuple[int | ListColumn, bytes, bool]
"""An outermost hole's kind, the fixed bytes on its inner side, and whether it is the left one."""

Peel = Callable[[bytes], bytes]
"""Takes a hole and the fixed bytes beside it off one end. Leaves nothing if they are not there."""


def string_of(body: bytes) -> str | None:
    """The text, if this is a whole JSON string's inside with no bad UTF-8 or surrogate half."""
    try:
        text: str = from_json(b'"' + body + b'"', cache_strings=False)
    except ValueError:
        return None
    return text


def peel_for(cuts: list[Cut], between_copies: list[bytes]) -> Peel:
    """What leaves the token of all that stands from the first hole to the last."""
    if len(cuts) == 1 and type(cuts[0][0]) is int and not between_copies:
        return _peel(*cuts[0])  # padding alone, as in most short streams, where a try must be cheap
    peels = [*starmap(_peel, cuts)]
    if between_copies:
        peels.append(twins(between_copies))
    peel = peels[0] if len(peels) == 1 else _in_turn(peels)
    return peel if between_copies else _unbuilt(cuts, peel)


def _unbuilt(cuts: list[Cut], otherwise: Peel) -> Peel:
    """Where logprobs are not kept, one pattern checks the usual frame without building them.

    It takes half the time. It is made of kinds and lengths alone, so none of upstream's bytes can
    become its syntax or stay in the cache of patterns.
    """
    if not isinstance(cuts[-1][0], ListColumn) or cuts[-1][0].is_kept or cuts[-1][0].has_ids:
        return otherwise
    pattern, gaps = rb'([^"]*)', tuple(fixed for _, fixed, _ in reversed(cuts))
    for kind, fixed, from_left in reversed(cuts):
        if isinstance(kind, ListColumn):
            kind = COUNT if kind.has_ids else _LOGPROB
        if from_left or kind not in _PATTERNS:
            return otherwise
        pattern += b"(.{%d})" % len(fixed) + _PATTERNS[kind]
    matches = re.compile(pattern, re.DOTALL).fullmatch

    def peel(inside: bytes) -> bytes:
        if (match := matches(inside)) and (groups := match.groups())[1:] == gaps:
            return groups[0]
        return otherwise(inside)

    return peel


def _in_turn(peels: list[Peel]) -> Peel:
    first, second, *rest = peels
    if not rest:
        return lambda inside: second(first(inside))
    others = rest[0] if len(rest) == 1 else _in_turn(rest)
    return lambda inside: others(second(first(inside)))


def _peel(kind: int | ListColumn, fixed: bytes, from_left: bool) -> Peel:
    """Searching costs by the needle's length and comparing almost nothing, so the usual kinds
    first seek the hole's end in a cheaper way. A call to share their code would add a tenth."""
    if kind in (STRING, BLANKS):
        return _string(kind == STRING, fixed, from_left)
    if kind == COUNT:
        return _count(fixed, from_left)
    if not isinstance(kind, ListColumn):
        return _any_value(_is_fraction, fixed, from_left)
    peel = _any_value(kind.take, fixed, from_left)
    return _count(fixed, from_left, kind.cells, peel) if kind.has_ids else peel


def _any_value(accepts: Callable[[bytes], object], fixed: bytes, from_left: bool) -> Peel:
    def peel(inside: bytes) -> bytes:
        if from_left:
            value, _, inner = inside.partition(fixed)
        else:
            inner, _, value = inside.rpartition(fixed)
        return inner if accepts(value) else b""

    return peel


def _string(is_text: bool, fixed: bytes, from_left: bool) -> Peel:
    """Unless it `is_text`, it has only spaces."""
    usual = PADDING[STRING if is_text else BLANKS]

    def peel(inside: bytes) -> bytes:
        if from_left:
            rest = inside.lstrip(usual)
            inner = rest.removeprefix(fixed)
        else:
            rest = inside.rstrip(usual)
            inner = rest.removesuffix(fixed)
        if inner != rest:
            return inner
        return _any_value(string_of, fixed, from_left)(inside) if is_text else b""

    return peel


def _count(
    fixed: bytes, from_left: bool, ids: list[bytes] | None = None, otherwise: Peel | None = None
) -> Peel:
    """For a positive integer. In a list it is added to `ids`, and there may be more `otherwise`."""
    edge, more = (fixed[:1], fixed[1:]) if from_left else (fixed[-1:], fixed[:-1])

    def peel(inside: bytes) -> bytes:
        if from_left:
            value, _, rest = inside.partition(edge)
            inner = rest.removeprefix(more)
        else:
            rest, _, value = inside.rpartition(edge)
            inner = rest.removesuffix(more)
        if inner != rest and value.isdigit() and value >= b"1" and len(value) <= MOST_DIGITS:
            if ids is not None:
                ids.append(value)
            return inner
        return otherwise(inside) if otherwise else b""

    return peel


def twins(between: list[bytes]) -> Peel:
    """For a token that stands more than once. Each copy must be the same."""
    pieces = [b"", *between, b""]
    fixed, copies = sum(map(len, between)), len(between) + 1

    def peel(inside: bytes) -> bytes:
        token = inside[: (len(inside) - fixed) // copies]
        return token if token.join(pieces) == inside else b""

    return peel
