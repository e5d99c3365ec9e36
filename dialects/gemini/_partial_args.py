"""A function call whose arguments Vertex sends as values at JSON paths."""

import re
from itertools import pairwise
from typing import Any

from dialects._base.json import Json, Path, cleaned, dump, mapping, string, without_halves

_DEEPEST = 100
_VALUES = ("stringValue", "numberValue", "boolValue")
_STEP = re.compile(
    r"""\.([^.\[]+)|\[\s*(?:([0-9]{1,18})|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*\]"""
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


class _Array(dict[int, Any]):
    """Its indexes are labels, so that a huge one costs nothing."""


def parse_path(text: Any) -> Path | None:
    """The steps of a path like `$.a[0]['b c']` (RFC 9535), if it leads into an object."""
    if type(text) is not str or not text.startswith("$"):
        return None
    steps: list[str | int] = []
    position = 1
    while len(steps) < _DEEPEST and (step := _STEP.match(text, position)):
        name, index, *quoted = step.groups()
        steps.append(name or (int(index) if index else _unescape(quoted[0] or quoted[1] or "")))
        position = step.end()
    return tuple(steps) if position == len(text) and steps and type(steps[0]) is str else None


def _unescape(name: str) -> str:
    return without_halves(_ESCAPE.sub(lambda match: _character(match[1]), name))


def _character(escape: str) -> str:
    return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPED.get(escape, escape)


def is_partial(call: Json) -> bool:
    return bool(call.get("willContinue") or call.get("partialArgs"))


class PartialCall:
    def __init__(self) -> None:
        self.is_open = True
        self._part: Json = {}
        self._call: Json = {}
        self._args: Json = {}
        self._growing: dict[Path, bytearray] = {}

    def is_continued_by(self, call: Json) -> bool:
        """A part with a name opens a call, unless it is this one's again and has only pieces."""
        if not (self.is_open and call.get("name")):
            return self.is_open
        id, own_id = call.get("id"), self._call.get("id")
        is_same = call["name"] == self._call.get("name") and (id == own_id or not (id and own_id))
        return is_same and not call.get("args")

    def add(self, part: Json) -> None:
        call = part["functionCall"]
        for key, value in part.items():
            if not self._part.get(key):
                self._part[key] = value
        for key, value in call.items():
            if value and key not in ("args", "partialArgs", "willContinue"):
                self._call.setdefault(key, value)
        self._args.update(cleaned(mapping(call.get("args"))))
        for piece in call.get("partialArgs") or ():
            self._set(parse_path(piece["jsonPath"]) or (), piece)
        self.is_open = bool(call.get("willContinue"))

    def part(self) -> Json:
        call = self._call | {"args": _built(self._args)}
        if self.is_open:
            call["willContinue"] = True
        return self._part | {"functionCall": call}

    def _set(self, path: Path, piece: Json) -> None:
        growing = self._growing.pop(path, None)
        value = _value_of(piece)
        is_blank = value in (None, "") and not piece.get("nullValue")
        if type(value) is str or growing:
            value = growing or bytearray()
            value += string(piece.get("stringValue")).encode()
            if piece.get("willContinue"):
                self._growing[path] = value
        node: Any = self._args
        for key, following in pairwise(path):
            kind = _Array if type(following) is int else dict
            if type(node.get(key)) is not kind:
                node[key] = kind()
            node = node[key]
        if not is_blank or node.get(path[-1]) is None:
            node[path[-1]] = value


def _value_of(piece: Json) -> Any:
    """Some servers write every kind of value, with null or zero for those that are not meant."""
    values = [piece[key] for key in _VALUES if piece.get(key) is not None]
    zero = values[0] if values and not piece.get("nullValue") else None
    return next(filter(None, values), zero)


def arguments_of(call: Json) -> str:
    """A call's JSON text. That of an unfinished call is left open, so that it is not whole."""
    text = dump(mapping(call.get("args"))).decode()
    return text[:-1] if call.get("willContinue") else text


def _built(node: Any) -> Any:
    if type(node) is _Array:
        return [_built(node[index]) for index in sorted(node)]
    if type(node) is dict:
        return {key: _built(child) for key, child in node.items()}
    return node.decode() if type(node) is bytearray else node
