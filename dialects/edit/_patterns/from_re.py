"""Spell a compiled `re` pattern so that it means the same to `regex`.

The two differ in syntax (`{id}`, `[[:alpha:]]`), in what `\\w`, `\\s` and `\\b` take, and in which
letters are cases of one another. So the pattern is written anew, from the tree that `re` makes.
"""

import re
import sys
from functools import cache
from importlib import import_module
from typing import Any

import regex

from dialects.edit._patterns.tree import refusal

_PARSER = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_UNICODE = {"DIGIT": r"\d", "SPACE": r"\s\x1c-\x1f", "WORD": r"\p{L}\p{N}_"}
_ASCII = {"DIGIT": "0-9", "SPACE": r"\t-\r\x20", "WORD": "0-9A-Za-z_"}
_MODES = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}
_LAST_CASED = 0x1E943


def from_re(pattern: re.Pattern[str]) -> str:
    names = {number: name for name, number in pattern.groupindex.items()}
    items = _PARSER.parse(pattern.pattern, pattern.flags)
    return "(?V1)(?-f)" + _sequence(items, pattern.flags, names)


def _sequence(items: Any, flags: int, names: dict[int, str]) -> str:
    return "".join(_item(str(kind), value, flags, names) for kind, value in items)


def _item(kind: str, value: Any, flags: int, names: dict[int, str]) -> str:
    def inner(items: Any) -> str:
        return _sequence(items or (), flags, names)

    match kind, value:
        case "LITERAL", _:
            return _set([(kind, value)], flags)
        case "NOT_LITERAL", _:
            return _set([("NEGATE", None), ("LITERAL", value)], flags)
        case "IN", _:
            return _set(value, flags)
        case "ANY", _:
            return "(?s:.)" if flags & re.DOTALL else "."
        case "AT", _:
            return _anchor(str(value), flags)
        case "BRANCH", (_, branches):
            return f"(?:{'|'.join(map(inner, branches))})"
        case "SUBPATTERN", (group, on, off, items):
            opening = f"?P<{names[group]}>" if group in names else "" if group else "?:"
            off |= re.ASCII if on & re.UNICODE else 0
            return f"({opening}{_sequence(items, (flags | on) & ~int(off), names)})"
        case "ATOMIC_GROUP", _:
            return f"(?>{inner(value)})"
        case _, (least, most, items) if kind in _MODES:
            counts = f"{least},{'' if most == _PARSER.MAXREPEAT else most}"
            return f"(?:{inner(items)}){{{counts}}}{_MODES[kind]}"
        case (("ASSERT" | "ASSERT_NOT"), (direction, items)):
            return f"(?{'<' * (direction < 0)}{'=' if kind == 'ASSERT' else '!'}{inner(items)})"
        case "FAILURE", _:
            return "(?!)"
        case "GROUPREF", _ if not flags & re.IGNORECASE:
            return rf"\g<{value}>"
        case "GROUPREF", _:
            raise refusal("a backreference under re.IGNORECASE (give it as a string)")
        case "GROUPREF_EXISTS", (group, yes, no):
            return f"(?({group}){inner(yes)}|{inner(no)})"
    raise refusal(f"re's {kind}")


def _anchor(name: str, flags: int) -> str:
    word = f"[{_classes(flags)['WORD']}]"
    lines = "m" if flags & re.MULTILINE else ""
    return {
        "AT_BEGINNING": f"(?{lines}:^)",
        "AT_END": f"(?{lines}:$)",
        "AT_BEGINNING_STRING": r"\A",
        "AT_END_STRING": r"\Z",
        "AT_BOUNDARY": f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))",
        "AT_NON_BOUNDARY": f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))",
    }[name]


def _set(members: Any, flags: int) -> str:
    for_re = for_regex = ""
    for kind, value in members:
        if str(kind) == "CATEGORY":
            name, negation = str(value).rpartition("_")[2], "^" * ("NOT" in str(value))
            for_re += "\\" + (name[0] if negation else name[0].lower())
            for_regex += f"[{negation}{_classes(flags)[name]}]"
        else:
            codes = value if type(value) is tuple else (value,)
            member = "^" if str(kind) == "NEGATE" else "-".join(map(_escaped, codes))
            for_re, for_regex = for_re + member, for_regex + member
    source = f"[{for_regex}]"
    if flags & re.IGNORECASE:  # ask `re` which letters it takes
        wanted = set(re.findall(f"[{for_re}]", _cased(), flags & (re.IGNORECASE | re.ASCII)))
        taken = set(regex.findall(source, _cased(), regex.V1))
        for operator, letters in (("||", wanted - taken), ("--", taken - wanted)):
            if letters:
                source = f"[{source}{operator}[{''.join(sorted(letters))}]]"
    return source


def _classes(flags: int) -> dict[str, str]:
    return _ASCII if flags & re.ASCII else _UNICODE


def _escaped(code: int) -> str:
    return rf"\U{code:08x}"


@cache
def _cased() -> str:
    characters = map(chr, range(_LAST_CASED + 1))
    return "".join(each for each in characters if each.lower() != each or each.upper() != each)
