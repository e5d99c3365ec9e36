"""Generated twins of the recorded workloads, for the gate and for machines without recordings.

Each has its recordings' mix of lengths, habits, token sizes and block sizes, at a tenth of the
size or less. `python -m bench.quick --twins` shows whether they still cost what the recordings do.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from random import Random

from bench import details, generated
from bench.details import Detail
from bench.stream import Stream, one_per_provider
from dialects.testing import turns
from dialects.testing.turns import Style, Turn
from dialects.testing.turns._frames import encode


@dataclass(frozen=True)
class Source:
    """A kind of provider, named for its habit."""

    dialect: str
    name: str
    habits: str = ""
    details: tuple[Detail, ...] = ()
    words_a_token: int = 1
    style: Style | None = None


PLAIN = Source("chat", "plain", "created reasoning_content")
SORTED = Source("chat", "sorted keys", "created sorted reasoning_content")
NEW_IDS = Source("chat", "new ids", "ids")
SEARCHING = Source("chat", "a large event", "ids", (details.tool_report,))
COUNTERS = Source("chat", "counters", "counters reasoning_content")
PADDED = Source("chat", "padding", "obfuscation")
TERSE = Source("chat", "no closing events", "p", (details.finish_with_usage,), 2)
PARTS = Source("chat", "content parts", "p", (details.thinking_parts,))
MIRRORED = Source("chat", "mirrored reasoning", "details role")
DOUBLED = Source("chat", "doubled text", "text role", words_a_token=3)
LOGPROBS = Source("chat", "logprobs", "logprobs")
FILTERED = Source("chat", "filter verdicts", "sorted", (details.filter_verdicts,))
CUMULATIVE = Source(
    "chat", "whole message", "counters", (details.whole_message,), 2, Style(spaced=True)
)
RESPONSES = Source("responses", "responses", "obfuscation", (details.request_settings,))
ANTHROPIC = Source("anthropic", "anthropic", "blanks ping", (details.cache_counts,), 4)
CITING = replace(ANTHROPIC, details=(details.cache_counts, details.web_search), words_a_token=7)
GEMINI = Source(
    "gemini",
    "gemini",
    "counters",
    (details.ending_in_last_part,),
    20,
    Style(line_end="\r\n", spaced=True),
)
CONVERSE = Source("bedrock", "converse", "p", words_a_token=3)
INVOKE = replace(ANTHROPIC, dialect="bedrock-invoke", name="invoke", habits="p metrics")
COMPLETIONS = Source(
    "completions", "completions", "", (details.finish_with_usage,), style=Style(spaced=True)
)

_REASONERS = (PLAIN, SORTED, NEW_IDS, COUNTERS, PARTS, MIRRORED, DOUBLED, RESPONSES, CONVERSE)

# For `Redact` to find.
_KEY = [" sk", "-", "0123456789", "abcdefghij", "klm", " "]

# A mix lists sources, each with the number of tokens in each of its streams.
_SHORT = [
    (PADDED, (1, 2, 5, 7, 8, 9, 12, 17, 22)),
    (TERSE, (1, 2, 2, 3, 3, 5, 8, 18)),
    (PLAIN, (1, 4, 9, 15, 22)),
    (SORTED, (2, 10)),
    (COUNTERS, (2, 12)),
    (MIRRORED, (3, 12)),
    (CUMULATIVE, (1, 6)),
    (NEW_IDS, (12,)),
    (DOUBLED, (11,)),
    (FILTERED, (10,)),
    (ANTHROPIC, (1, 1, 2, 2, 4, 5, 14)),
    (CITING, (4,)),
    (RESPONSES, (1, 2, 2, 4, 5, 7, 9, 14, 18)),
    (GEMINI, (1, 1, 2, 2, 2, 2, 3, 4, 9)),
]
_MIDDLING = [
    (MIRRORED, (35, 48, 75)),
    (PLAIN, (35, 55, 80)),
    (DOUBLED, (40, 65)),
    (PADDED, (32, 55)),
    (COUNTERS, (45,)),
    (NEW_IDS, (58,)),
    (TERSE, (50,)),
    (FILTERED, (45,)),
    (CUMULATIVE, (70,)),
    (ANTHROPIC, (28, 36, 55)),
    (CITING, (30,)),
    (RESPONSES, (30, 60)),
]
_LONG = {
    "chat": [
        (PLAIN, (120, 200, 330, 900)),
        (SORTED, (150, 450)),
        (NEW_IDS, (600,)),
        (SEARCHING, (400,)),
        (COUNTERS, (470,)),
        (MIRRORED, (160, 420)),
        (DOUBLED, (130, 330)),
        (PADDED, (200,)),
        (PARTS, (200,)),
        (FILTERED, (140,)),
    ],
    "responses": [(RESPONSES, (100, 160, 190, 260, 380, 450))],
    "anthropic": [(CITING, (75, 80, 90, 110, 150)), (ANTHROPIC, (110, 200))],
}
_EVERY_LENGTH = {
    "bedrock": [(CONVERSE, (1, 2, 2, 4, 5, 7, 8, 14, 18, 21, 28, 45, 60, 100, 260))],
    "bedrock-invoke": [(INVOKE, (1, 2, 4, 5, 9, 15, 27))],
    "completions": [(COMPLETIONS, (7, 9, 16, 16, 16, 16, 18, 20, 26, 210))],
}
_RARE = [
    Source("chat", "token ids", details=(details.token_ids,)),
    Source("chat", "timings", details=(details.timings,)),
    Source("chat", "sequence numbers", details=(details.sequence_numbers,)),
    Source("chat", "spelling", style=Style(line_end="\r\n", spaced=True, escaped=True)),
]


@cache
def short() -> list[Stream]:
    return _streams(_SHORT)


@cache
def middling() -> list[Stream]:
    return _streams(_MIDDLING)


@cache
def long(dialect: str) -> list[Stream]:
    return _streams(_LONG[dialect])


@cache
def sample() -> list[Stream]:
    """Two costly habits are too rare for the long mix, but each has a provider here."""
    return one_per_provider(long("chat")) + _streams([(LOGPROBS, (230,)), (CUMULATIVE, (130,))])


@cache
def every_length(dialect: str) -> list[Stream]:
    return _streams(_EVERY_LENGTH[dialect])


@cache
def rare() -> list[Stream]:
    """Long chat with habits that few or no recordings have, as a new provider might."""
    return _streams((source, (250,)) for source in _RARE)


def _streams(mix: Iterable[tuple[Source, tuple[int, ...]]]) -> list[Stream]:
    wanted = [(source, length) for source, lengths in mix for length in lengths]
    return [_stream(source, length, seed) for seed, (source, length) in enumerate(wanted)]


def _stream(source: Source, length: int, seed: int) -> Stream:
    rng, turn = Random(seed), _turn(source, length, seed)
    style = replace(source.style or Style(), habits=frozenset(source.habits.split()), seed=seed)
    plain = turns.write(source.dialect, turn, style)
    events = plain.events
    for add in source.details:
        events = add(events, rng)
    frames = [encode(source.dialect, event, style, rng) for event in events]
    frames += plain.frames[len(plain.events) :]  # `[DONE]`, where the dialect has it
    return Stream(source.dialect, source.name, frames, generated.expected(turn))


def _turn(source: Source, length: int, seed: int) -> Turn:
    """One in five short turns is a call. A reasoning model mostly reasons first."""
    size = source.words_a_token
    words = generated.tokens(length * size, seed)
    tokens = ["".join(words[start : start + size]) for start in range(0, len(words), size)]
    if length >= 400:
        tokens[-10:-10] = _KEY
    if source in (CITING, CUMULATIVE, LOGPROBS, COMPLETIONS):
        return Turn(text=tokens)
    if seed % 5 == 4 and length < 60:
        return Turn(calls=[("search", generated.arguments(max(1, length - 4)))])
    thought = length * 3 // 4 if length >= 12 and source in _REASONERS and seed % 3 else 0
    return Turn(reasoning=tokens[:thought], text=tokens[thought:])
