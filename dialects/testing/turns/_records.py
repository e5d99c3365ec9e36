"""A model's turn, a way to write it, and the stream that comes of the two."""

import random
import string
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

MODEL = "toy-model"
SIGNATURE = "c2ln"
USAGE = {"input": 120, "output": 57, "cached": 100, "reasoning": 7}


@dataclass
class Turn:
    """What a model said, token by token."""

    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    calls: list[tuple[str, list[str]]] = field(default_factory=list)
    """For each call, its name and its JSON arguments in pieces."""
    cut_by_limit: bool = False
    usage: dict[str, int] = field(default_factory=USAGE.copy)
    """`input` includes `cached`, and `output` includes `reasoning`."""

    @property
    def finish_reason(self) -> str:
        return "length" if self.cut_by_limit else "tool_calls" if self.calls else "stop"

    def numbered_calls(self) -> list[tuple[str, str, list[str]]]:
        return [(f"call_{n}", name, pieces) for n, (name, pieces) in enumerate(self.calls)]


@dataclass
class Style:
    """How a provider spells a stream."""

    habits: frozenset[str] = frozenset()
    line_end: str = "\n"
    spaced: bool = False
    """JSON has a space after each colon and comma."""
    escaped: bool = False
    """JSON is ASCII, with escapes for other characters."""
    comments: bool = False
    seed: int = 0


@dataclass
class Stream:
    dialect: str
    frames: list[bytes]
    events: list[Json]
    response: Json
    """What the same request would have returned without streaming."""

    @property
    def data(self) -> bytes:
        return b"".join(self.frames)


def noise(rng: random.Random, length: int | None = None) -> str:
    """Letters and digits, for an id or for padding."""
    length = rng.randrange(16) if length is None else length
    return "".join(rng.choices(string.ascii_letters + string.digits, k=length))
