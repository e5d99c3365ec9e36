"""Seeded streams with each provider's habits. They need no recordings."""

import json
import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from bench.stream import Stream
from dialects.testing import turns
from dialects.testing.turns import Style, Turn


def _style(*habits: str, **options: Any) -> Style:
    return Style(frozenset(habits), **options)


PROVIDERS = {
    "chat": {
        "baseten": _style("counters"),
        "deepseek": _style("created"),
        "groq": _style("ids"),
        "llamacpp": _style("created", "sorted"),
        "mistral": _style("p"),
        "openai": _style("obfuscation"),
        "openrouter": _style("details", "role", comments=True),
        "together": _style("text"),
    },
    "responses": {"azure": _style("obfuscation", "sorted"), "openai": _style("obfuscation")},
    "anthropic": {"anthropic": _style("blanks", "ping")},
    "gemini": {"google": _style("counters", line_end="\r\n", spaced=True)},
}

_WORDS = (
    "the of a to and in is that it for stream event proxy token model client reads each line "
    "when with before after every answer because however response 12 2048 whole first last"
)
# About one token in twelve needs an escape or is not ASCII.
PROSE = [*(f" {word}" for word in _WORDS.split()), *",.,.:", "ing", "ed", "**", ".\n\n", "\n"]
PROSE += [' "', " —"]
NON_ASCII = ["数据", "流", "的", "。", "ストリーム", " поток", " ροή", " déjà", " 🙂", "\n"]


def tokens(count: int, seed: int = 0, vocabulary: Sequence[str] = PROSE) -> list[str]:
    return random.Random(seed).choices(vocabulary, k=count)


def write(dialect: str, provider: str, turn: Turn, **options: Any) -> Stream:
    """The turn as this provider sends it. The options override its `Style`."""
    style = replace(PROVIDERS[dialect][provider], **options)
    return Stream(dialect, provider, turns.write(dialect, turn, style).frames, expected(turn))


def expected(turn: Turn) -> dict[str, Any]:
    calls = [{"name": name, "arguments": json.loads("".join(text))} for name, text in turn.calls]
    return {
        "status": "complete",
        "text": "".join(turn.text),
        "reasoning": "".join(turn.reasoning),
        "tool_calls": calls,
        "output_tokens": turns.USAGE["output"],
    }


@cache
def long(dialect: str, lengths: tuple[int, ...] = (150, 400, 1000), **options: Any) -> list[Stream]:
    """A stream of each length from each provider. Every second one reasons first."""
    streams: list[Stream] = []
    for provider in PROVIDERS[dialect]:
        for length in lengths:
            seed = len(streams)
            pieces = tokens(length, seed)
            thought = length // 3 if seed % 2 == 0 else 0
            turn = Turn(reasoning=pieces[:thought], text=pieces[thought:])
            streams.append(write(dialect, provider, turn, seed=seed, **options))
    return streams


@cache
def non_ascii() -> list[Stream]:
    """Chat in other scripts, as UTF-8 and as `\\u` escapes."""
    turn = Turn(text=tokens(500, vocabulary=NON_ASCII))
    return [
        write("chat", provider, turn, escaped=escaped)
        for provider in PROVIDERS["chat"]
        for escaped in (False, True)
    ]


@cache
def long_arguments(length: int = 2000) -> list[Stream]:
    """One call that writes a file. Gemini is left out: it sends arguments whole."""
    turn = Turn(calls=[("write_file", arguments(length))])
    return [
        write(dialect, provider, turn)
        for dialect in ("chat", "responses", "anthropic")
        for provider in PROVIDERS[dialect]
    ]


def one_large_event(size: int) -> Stream:
    """As when an image comes in base64."""
    return write("chat", "openai", Turn(text=["iVBORw0K" * (size // 8)]))


def arguments(length: int) -> list[str]:
    pieces = tokens(length, vocabulary=[*PROSE, " {", "}", "(", ");\n"])
    return ['{"', "text", '":"', *(json.dumps(piece)[1:-1] for piece in pieces), '"}']
