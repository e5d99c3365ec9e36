"""Redact a text that is there in full: an aside, or a call's arguments."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from operator import itemgetter

from dialects.edit._patterns import Match
from dialects.edit._substitution import Rule, Substitution

# A token limit may have cut the last string anywhere.
_STRING = re.compile(r'"(?P<body>[^"\\]*(?:\\.[^"\\]*)*\\?)(?P<end>"?)', re.DOTALL)
_TOKEN = re.compile(_STRING.pattern + r'|[][{}]|[^][{}",:\s]+|[,:\s]+', re.DOTALL)
_ESCAPE = re.compile(
    r'\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|["\\/bfnrt])'
)
_NUMBER = re.compile(r"-?[0-9]")
_MOST_READINGS = 8

_Change = tuple[int, int, str]  # a start, an end, and what stands there instead


def redact_text(rule: Rule, text: str) -> str:
    if rule.window and len(text) > rule.window:
        substitution = Substitution(rule)
        return substitution.feed(text) + substitution.close()
    if not (first := rule.pattern.search(text)):
        return text
    matches = rule.pattern.matches(text, first.start())
    return _changed(text, ((*match.span(), rule.replace(match)) for match in matches))


def redact_free_text(rule: Rule, text: str) -> str:
    """As plain text, and also inside each JSON string in it, after unescaping."""
    changes: list[_Change] = []
    is_like_json = text.lstrip().startswith("{")
    for string in _STRING.finditer(text):
        body = string["body"]
        if matches := rule.pattern.matches(_unescaped(body)):
            places = _places(body, string.start("body"))
            for match in matches:
                new = rule.replace(match)
                new = _quoted(new)[1:-1] if is_like_json else new
                changes.append((places[match.start()], places[match.end()], new))
    spans = {change[:2] for change in changes}
    plain = (match for match in rule.pattern.matches(text) if match.span() not in spans)
    changes += ((*match.span(), rule.replace(match)) for match in plain)
    return _changed(text, sorted(changes, key=itemgetter(0, 1)))


def redact_json(rule: Rule, text: str) -> str:
    """It stays valid, or as far as it went if it was cut. What has no match keeps its spelling."""
    tokens: list[str] = []
    plainly: list[str] = []  # the same without needless escapes
    new: dict[int, str] = {}  # by the token's number
    for number, found in enumerate(_TOKEN.finditer(text)):
        token = plain = found[0]
        if (body := found["body"]) is not None:
            if "\\" in body:
                body = _unescaped(body)
                plain = _quoted(body)[:-1] + found["end"]
            if body and (edited := redact_text(rule, body)) != body:
                new[number] = _quoted(edited)[:-1] + found["end"]
        elif _NUMBER.match(token) and (edited := redact_text(rule, token)) != token:
            new[number] = _quoted(edited)
        tokens.append(token)
        plainly.append(plain)
    for value, match in list(_values_matched_with_keys(rule, plainly, set(new))):
        new.update(dict.fromkeys(range(value.first, value.last + 1), ""))
        new[value.first] = _quoted(rule.replace(match))
    return "".join(new.get(number, token) for number, token in enumerate(tokens)) if new else text


@dataclass(slots=True)
class _Value:
    """The numbers of a member's tokens."""

    key: int
    first: int
    last: int


def _values_matched_with_keys(
    rule: Rule, tokens: list[str], changed: set[int]
) -> Iterator[tuple[_Value, Match]]:
    """The values that a match in the JSON text reaches from their keys."""
    text = "".join(tokens)
    if not (match := rule.pattern.search(text)):
        return
    starts = [0, *accumulate(map(len, tokens))]
    values = _values(tokens)
    keys = [value.key for value in values]
    is_key = set(keys)
    replaced, to_spare = -1, _MOST_READINGS * len(text)
    while match:
        start, end = match.span()
        first, last = (bisect_right(starts, at) - 1 for at in (start, max(start, end - 1)))
        resume = max(end, start + 1)
        if first in changed and first not in is_key and to_spare > 0:
            # As `sk-\S+` does, it has run on from a value, and says nothing of later members.
            resume = min(resume, starts[first + 1])
        else:
            sees_key = rule.pattern.needs_text_before and start <= starts[first] + 1
            earliest = first - 2 if sees_key and first not in changed else first
            for value in values[bisect_left(keys, earliest) : bisect_right(keys, last)]:
                content = starts[value.first] + (tokens[value.first][0] in '"[{')
                if value.first > replaced and end > content and tokens[value.first] != '""':
                    replaced = value.last
                    yield value, match
            if first < last and last in is_key and to_spare > 0:  # that key may start its own
                resume = starts[last]
        to_spare -= max(end - resume, 0)
        match = rule.pattern.search(text, resume) if resume < len(text) else None


def _values(tokens: list[str]) -> list[_Value]:
    """In the order of their keys."""
    values: list[_Value] = []
    enclosing: list[_Value | None] = []
    for number, token in enumerate(tokens):
        value = None
        if number >= 2 and tokens[number - 1].strip() == ":":
            values.append(value := _Value(number - 2, number, number))
        if token in ("{", "["):
            enclosing.append(value)
            if value:
                value.last = len(tokens) - 1  # unless it is closed
        elif token in ("}", "]") and enclosing and (value := enclosing.pop()):
            value.last = number
    return values


def _changed(text: str, changes: Iterable[_Change]) -> str:
    """Changes that overlap become one."""
    pieces: list[str] = []
    copied = 0
    for start, end, new in changes:
        if start >= copied:
            pieces += text[copied:start], new
        copied = max(copied, end)
    return "".join(pieces) + text[copied:]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _unescaped(body: str) -> str:
    try:
        return json.loads(f'"{body}"') if "\\" in body else body
    except ValueError:
        return _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), body)


def _places(body: str, offset: int) -> list[int]:
    """Where each character of the unescaped body starts, and where the last one ends."""
    places: list[int] = []
    at = 0
    for escape in _ESCAPE.finditer(body):
        places += range(offset + at, offset + escape.start() + 1)
        at = escape.end()
    return [*places, *range(offset + at, offset + len(body) + 1)]
