"""Well-formed streams that look like a model's, and awkward ways to chunk them."""

import json
import re
from itertools import pairwise
from random import Random

import dialects
from dialects.testing._variations import split_at
from dialects.testing.turns import HABITS, MALFORMED, Style, Turn, write

_WORDS = (
    *("the", "a", "of", "and", "to", "in", "is", "it", "that", "for", "with", "will", "be"),
    *("weather", "train", "leaves", "morning", "river", "cold", "clear", "city", "first", "then"),
    *("12", "°C", "Zürich", "café", "東京", "🌱", '"quoted"', "`C:\\temp`", "**bold**", "—"),
)
_STOPS = (",", ",", ".", ".", ":", ".\n\n", "\n", " ")
_TOOLS = ("get_weather", "search", "read_file", "send_message")
# No vendor leaves out the `event:` lines, or alternates between the pieces of its calls.
_UNUSUAL = {*MALFORMED, "unnamed", "interleaved"}

# Each pattern ends where a careless reader goes wrong if its chunk ends there.
_AWKWARD = [
    re.compile(pattern)
    for pattern in (
        rb"\r(?=\n)",  # inside a CRLF
        rb"[\x80-\xff](?=[\x80-\xbf])",  # inside a character
        rb"\\(?=.)",  # after the backslash of an escape
        rb"\\u[0-9a-fA-F]{2}",  # among its digits
        rb"\\u[dD][89abAB][0-9a-fA-F]{2}",  # between the halves of a surrogate pair
        rb"[^\r\n](?:\r\n|\n|\r)(?=[\r\n])",  # before the blank line
        rb"(?m)^(?:da|eve|data:)",  # inside a field's name, or before its space
        rb"\[DO",
        rb"\0(?=\0)",  # inside the length of a binary frame
    )
]
_CUTS_OF_A_KIND = 4


def generate(dialect: str | dialects.Dialect, *, seed: int = 0) -> bytes:
    """A well-formed, realistic stream: the same for the same seed.

    It always has text. Of any four seeds in a row, two add reasoning and two add tool calls, where
    the dialect has them. Seed 0 adds both.
    """
    name, rng = dialects.get(dialect).name, Random(seed)
    text = _prose(rng, rng.randrange(8, 60))
    reasoning = _prose(rng, rng.randrange(4, 30)) if seed % 4 in (0, 3) else []
    calls = [_call(rng) for _ in range({0: 2, 2: rng.randint(1, 3)}.get(seed % 4, 0))]
    prompt = rng.randrange(20, 4000)
    usage = {
        "input": prompt,
        "cached": prompt // 1024 * 1024,
        "output": len(text) + len(reasoning) + sum(len(pieces) for _, pieces in calls),
        "reasoning": len(reasoning),
    }
    usual = [habit for habit in HABITS[name] if habit not in _UNUSUAL]
    style = Style(
        habits=frozenset(habit for habit in usual if rng.random() < 0.25),
        line_end="\r\n" if name == "gemini" or rng.random() < 0.2 else "\n",
        spaced=rng.random() < 0.3,
        escaped=rng.random() < 0.3,
        seed=rng.getrandbits(32),
    )
    return write(name, Turn(text, reasoning, calls, usage=usage), style).data


def cuts(data: bytes, *, seed: int = 0) -> list[bytes]:
    """The bytes as awkward chunks, none of them empty.

    Where the data has such places, some cuts fall inside a CRLF, a character, an escape, a field's
    name and `[DONE]`. A few more fall anywhere, so that other chunks hold several events.
    """
    data, rng = as_bytes(data), Random(seed)
    places: list[int] = []
    for kind in (*awkward_places(data), range(len(data))):
        places += rng.sample(kind, min(len(kind), _CUTS_OF_A_KIND))
    return split_at([data], places)


def awkward_places(data: bytes) -> list[list[int]]:
    """The offsets of each kind of cut on which readers go wrong."""
    return [[match.end() for match in pattern.finditer(data)] for pattern in _AWKWARD]


def as_bytes(data: bytes) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TypeError(f"expected bytes, got {type(data).__name__}")
    return bytes(data)


def _prose(rng: Random, length: int) -> list[str]:
    tokens = [rng.choice(("The", "First", "Sure", "It"))]
    for _ in range(length):
        tokens.append(rng.choice(_STOPS) if rng.random() < 0.15 else f" {rng.choice(_WORDS)}")
    return [*tokens, "."]


def _call(rng: Random) -> tuple[str, list[str]]:
    arguments: dict[str, object] = {"query": "".join(_prose(rng, rng.randrange(1, 6)))}
    if rng.random() < 0.5:
        arguments["options"] = {"limit": rng.randrange(100), "exact": False, "tags": ["new", None]}
    text = json.dumps(arguments, ensure_ascii=False)
    ends = sorted(rng.sample(range(1, len(text)), len(text) // 6))
    return rng.choice(_TOOLS), [text[start:end] for start, end in pairwise([0, *ends, len(text)])]
