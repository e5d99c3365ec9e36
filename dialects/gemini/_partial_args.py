"""A function call whose arguments Vertex sends as values at JSON paths."""

import re
from itertools import pairwise
from typing import Any

from dialects._base.building import built
from dialects._json.budget import RECORD
from dialects._json.values import Json, Path, dump, mapping, string, without_halves

_DEEPEST = 100
_VALUES = ("stringValue", "numberValue", "boolValue")
_STEP = re.compile(
    r"""\.([^.\[]+)|\[\s*(?:([0-9]{1,18})|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*\]"""
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}


def parse_path(text: Any) -> Path:
    """The steps of a path like `$.a[0]['b c']` (RFC 9535). Empty unless it leads into an object."""
    if type(text) is not str or not text.startswith("$"):
        return ()
    steps: list[str | int] = []
    position = 1
    while len(steps) < _DEEPEST and (step := _STEP.match(text, position)):
        name, index, *quoted = step.groups()
        steps.append(name or (int(index) if index else _unescape(quoted[0] or quoted[1] or "")))
        position = step.end()
    return tuple(steps) if position == len(text) and steps and type(steps[0]) is str else ()


def _unescape(name: str) -> str:
    return without_halves(_ESCAPE.sub(lambda match: _character(match[1]), name))


def _character(escape: str) -> str:
    return chr(int(escape[1:], 16)) if len(escape) > 1 else _ESCAPED.get(escape, escape)


def is_partial(call: Json) -> bool:
    return bool(call.get("willContinue") or call.get("partialArgs"))


class PartialCall:
    """A call from its first part on. It changes nothing in the parts that it is given."""

    def __init__(self, part: Json) -> None:
        self._size_of_paths = 0  # the memory that the nested objects will take
        self._is_open = True
        self._part: Json = {}
        self._call: Json = {}
        self._values: dict[Path, Any] = {}
        self._continued: set[Path] = set()  # the strings of which more will come
        self.add(part)

    def is_continued_by(self, call: Json) -> bool:
        """A part with a name opens another call, unless it names this one and has no `args`."""
        if not call.get("name"):
            return True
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
        for key, value in mapping(call.get("args")).items():
            self._values[key,] = value
            self._size_of_paths += len(key)
        for piece in call.get("partialArgs") or ():
            self._set(parse_path(piece["jsonPath"]), piece)
        self._is_open = bool(call.get("willContinue"))

    def part(self) -> Json:
        call = self._call | {"args": _nested(self._values)}
        if self._is_open:
            call["willContinue"] = True
        return self._part | {"functionCall": call}

    def kept(self) -> tuple[Any, ...]:
        return self._size_of_paths, self._part, self._call, list(self._values.values())

    def _set(self, path: Path, piece: Json) -> None:
        if path not in self._values:
            self._size_of_paths += RECORD * len(path) + len(piece["jsonPath"])
        text, value = string(piece.get("stringValue")).encode(), _value_of(piece)
        if path in self._continued and type(self._values[path]) is bytearray:
            self._values[path] += text
        elif value not in (None, "") or piece.get("nullValue") or self._values.get(path) is None:
            self._values[path] = bytearray(text) if type(value) is str else value
        if piece.get("willContinue"):
            self._continued.add(path)
        else:
            self._continued.discard(path)


def _value_of(piece: Json) -> Any:
    """Some servers write every kind of value, with null or zero for those that are not meant."""
    values = [piece[key] for key in _VALUES if piece.get(key) is not None]
    zero = values[0] if values and not piece.get("nullValue") else None
    return next(filter(None, values), zero)


def arguments_of(call: Json) -> str:
    """A call's JSON text. That of an unfinished call is left open, so that it is not whole."""
    text = dump(mapping(call.get("args"))).decode()
    return text[:-1] if call.get("willContinue") else text


def _nested(values: dict[Path, Any]) -> Any:
    """The object that has these values at these paths."""
    root: dict[str | int, Any] = {}
    for path, value in values.items():
        node = root
        for key, following in pairwise(path):
            child = node.get(key)
            if type(child) is not dict or type(next(iter(child), None)) is not type(following):
                child = node[key] = {}
            node = child
        node[path[-1]] = built(value)
    return _with_lists(root)


def _with_lists(node: Any) -> Any:
    """An index only orders a list's entries, so that a huge one costs nothing."""
    if type(node) is not dict:
        return node
    if type(next(iter(node), None)) is int:
        return [_with_lists(node[index]) for index in sorted(node)]
    return {key: _with_lists(child) for key, child in node.items()}
