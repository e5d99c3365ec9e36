"""Read the calls that open models write into their text.

Hermes, Qwen 2.5 and Qwen 3 write JSON, and Qwen3-Coder writes tags, each on a line of its own:

    <tool_call> {"name": "f", "arguments": {"a": 1}} </tool_call>
    <tool_call> <function=f> <parameter=a> 1 </parameter> </function> </tool_call>
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dialects._json.values import Json, is_finite, mapping, whole

OPENING, CLOSING, FUNCTION = "<tool_call>", "</tool_call>", "<function="

Tools = Mapping[str, Any]

_BLANKS = re.compile(r"\s*")
_JSON_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?', re.DOTALL)  # it may be cut
_JSON_MARK = re.compile(_JSON_STRING.pattern + "|[{}<]", re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x1f]")
_FUNCTION_START = re.compile(r"<function=([^<>\s]{0,256})(>?)")
_XML_TAG = re.compile(r"<(function|parameter)=([^<>\n]{1,256})>|</(function|parameter|tool_call)>")
# The chat template writes these with Python's `str`, and so the model does too.
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_SCHEMA_TYPES: dict[type, set[str]] = {
    type(None): {"null"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"integer", "number"},
    list: {"array"},
    dict: {"object"},
}


@dataclass(slots=True)
class Found:
    """What the text is, up to `end`."""

    end: int
    calls: list[tuple[str, Json]] | None = None
    """Each with its name and its input. `None` if it is only text."""


def read_calls(text: str, tools: Tools, *, is_last: bool) -> Found | None:
    """The text starts with `OPENING` or `FUNCTION`. `None` if only more of it can tell."""
    # Qwen3-Coder often leaves out the opening tag. The closing one then shows that it is a call.
    is_opened = text.startswith(OPENING)
    calls: list[tuple[str, Json]] = []
    end = len(OPENING) if is_opened else 0
    while True:
        start = _after_blanks(text, end)
        ahead = text[start : start + len(CLOSING)]
        if ahead == CLOSING:
            return Found(start + len(CLOSING), calls or None)
        if ahead.startswith(("{", FUNCTION)):  # Ollama's templates put several in one tag
            found = (_hermes if ahead[0] == "{" else _qwen)(text, start, tools)
            if found is None or found.calls is None:
                return found
            calls += found.calls
            end = found.end
        elif ahead.startswith(OPENING):
            return Found(end, calls if calls and is_opened else None)
        elif not any(tag.startswith(ahead) for tag in (OPENING, CLOSING, FUNCTION)):
            return Found(end)
        elif is_last and is_opened and calls:  # a stop sequence or a limit took the closing tag
            return Found(len(text) if CLOSING.startswith(ahead) else end, calls)
        else:
            return None


def _after_blanks(text: str, start: int) -> int:
    blanks = _BLANKS.match(text, start)
    return blanks.end() if blanks else start


def _hermes(text: str, start: int, tools: Tools) -> Found | None:
    depth = 0
    for mark in _JSON_MARK.finditer(text, start):
        if mark[0] == "<":  # a brace is missing
            return Found(mark.start())
        depth += (mark[0] == "{") - (mark[0] == "}")
        if depth == 0:
            return Found(mark.end(), _hermes_call(text[start : mark.end()], tools))
    return None


def _hermes_call(source: str, tools: Tools) -> list[tuple[str, Json]] | None:
    call = dict(mapping(_parsed(source)))
    name = call.pop("name", None)
    # With other keys alone, reading no arguments would lose what the model meant.
    input = call.get("arguments", call.get("parameters")) if call else {}
    if type(input) is str:
        input = _parsed(input)
    return [(name, input)] if type(name) is str and name in tools and type(input) is dict else None


def _parsed(source: str) -> Any:
    """Models leave line breaks unescaped in long strings."""

    def escaped(string: re.Match[str]) -> str:
        return _CONTROL.sub(lambda control: json.dumps(control[0])[1:-1], string[0])

    value = whole(source)
    if value is None:
        value = whole(_JSON_STRING.sub(escaped, source))
    return value if is_finite({"": value}) else None


def _qwen(text: str, start: int, tools: Tools) -> Found | None:
    """Values are not escaped, so a tag inside one counts only where nothing else can be meant."""
    head = _FUNCTION_START.match(text, start)
    assert head
    if not head[2]:
        return None if head.end() == len(text) else Found(head.end())
    name, schema = head[1], mapping(tools.get(head[1]))
    properties = mapping(schema.get("properties"))
    values: dict[str, str] = {}
    key, end, depth, is_sound = None, head.end(), 0, name in tools
    for tag in _XML_TAG.finditer(text, end):
        if key is not None and (depth or tag[1] == "function"):  # a call that a value quotes
            depth += (tag[1] == "function") - (tag[3] == "function")
            continue
        if key is None:
            is_next = _after_blanks(text, end) == tag.start()
            if not (is_next and (tag[1] == "parameter" or tag[3] == "function")):
                return Found(end)
        elif _ends_value(tag, properties, values):
            values[key] = text[end : tag.start()].removeprefix("\n").removesuffix("\n")
        else:
            continue
        if tag[3] == "function":
            input = {k: _typed(v, _types(properties.get(k), schema)) for k, v in values.items()}
            return Found(tag.end(), [(name, input)] if is_sound else None)
        key, end = tag[2], tag.end()
        if key is not None:
            is_sound &= key not in values
            values[key] = ""
    is_prose = key is None and text[_after_blanks(text, end) :][:1] not in ("", "<")
    return Found(end) if is_prose else None


def _ends_value(tag: re.Match[str], properties: Json, values: Mapping[str, str]) -> bool:
    """The model sometimes forgets `</parameter>`. The next tag then starts a line."""
    text = tag.string
    following = _after_blanks(text, tag.end())
    if tag[3] == "parameter":
        return text.startswith(("<parameter=", "</function>"), following)
    if text[tag.start() - 1] != "\n":
        return False
    if tag[3] == "function":
        return text.startswith(CLOSING, following)
    return tag[2] in properties and tag[2] not in values


def _typed(text: str, types: set[str]) -> Any:
    """A value that fits none of its types stays text, for the tool to refuse."""
    source = _PYTHON_WORDS.get(text.strip(), text.strip())
    value = _parsed(source) if types - {"string"} else None
    is_value = value is not None or source == "null"
    return value if is_value and types & _SCHEMA_TYPES.get(type(value), set()) else text


def _types(schema: Any, root: Json, depth: int = 4) -> set[str]:
    """The JSON types that a schema names. `depth` ends a `$ref` that leads back to itself."""
    if type(schema) is not dict or not depth:
        return set()
    named = schema.get("type")
    types = {str(each).lower() for each in (named if type(named) is list else [named]) if each}
    types |= {"null"} if schema.get("nullable") else set()
    for value in [] if types else _listed(schema, "enum"):
        types |= _SCHEMA_TYPES.get(type(value), {"string"})
    others = [each for key in ("anyOf", "oneOf", "allOf") for each in _listed(schema, key)]
    if type(reference := schema.get("$ref")) is str:
        target: Any = root
        for key in reference.split("/")[1:]:
            target = mapping(target).get(key)
        others.append(target)
    return types.union(*(_types(other, root, depth - 1) for other in others))


def _listed(schema: Json, key: str) -> list[Any]:
    return value if type(value := schema.get(key)) is list else []
