"""The speed comparisons: what is timed, on which streams, against whom, and the targets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from types import ModuleType

from bench import contenders as the
from bench import generated, production, recorded, twins
from bench.contenders import Contender
from bench.figure import Target
from bench.stream import Crowd, Cut, Stream, every, per_event, ragged, whole

Workload = Callable[[], list[Stream]]
Rivals = dict[Contender, Target | None]

SAMPLE = "long chat, one stream per provider"
LONG_CHAT = "long chat"
SHORT = "up to 30 events"
TOKEN_IDS = "code with token ids"
LOGPROBS = "code with logprobs and ids"

_CROWD = 360


@dataclass(frozen=True)
class Row:
    ours: Contender
    streams: str
    workload: Workload | Callable[[], list[Crowd]]
    rivals: Rivals
    cut: Cut = per_event
    source: str = "generated"

    @property
    def rival(self) -> Contender:
        """The one that the short table shows."""
        return next(iter(self.rivals))

    @property
    def work(self) -> str:
        return f"{self.ours.name}, {self.streams}"


def is_named(work: str, words: list[str]) -> bool:
    """Whether a command line that gave these words asks for this work."""
    return not words or any(word.lower() in work.lower() for word in words)


def translatable(workload: Workload) -> list[Stream]:
    """Anthropic has no place for a call whose arguments are not JSON."""
    return [
        stream
        for stream in workload()
        if all("arguments" in call for call in stream.expect["tool_calls"])
    ]


def crowded(workload: Workload) -> list[Crowd]:
    streams = workload()
    return [Crowd(list(islice(cycle(streams), _CROWD)))] if streams else []


def headline(source: str, streams: ModuleType) -> list[Row]:
    """The rows of the short table, on recorded streams or on their generated twins."""
    row = partial(Row, source=source)
    chat, responses, anthropic = (
        partial(streams.long, name) for name in ("chat", "responses", "anthropic")
    )
    converse, completions = (
        partial(streams.every_length, name) for name in ("bedrock", "completions")
    )
    sample, sound = streams.sample, partial(translatable, chat)
    decoders = dict.fromkeys([the.SSECLIENT, the.OPENAI_DECODER, the.ANTHROPIC_DECODER])
    verifiers = dict.fromkeys([the.VERIFIERS, the.VERIFIERS_PARSER])

    def hand(must: float, aim: float) -> Rivals:
        return {the.HAND_LOOP: Target(must, aim)}

    return [
        row(the.ASSEMBLER, SHORT, streams.short, hand(0.55, 1)),
        row(the.ASSEMBLER, "31 to 99 events", streams.middling, hand(1, 1.5)),
        row(
            the.ASSEMBLER,
            LONG_CHAT,
            chat,
            hand(2.5, 4) | verifiers | {the.VERIFIERS: Target(10, 20)},
        ),
        row(the.ASSEMBLER, "long chat, 16 KiB chunks", chat, hand(2.2, 4), every(16 * 1024)),
        row(
            the.ASSEMBLERS,
            f"long chat, {_CROWD} streams interleaved",
            partial(crowded, chat),
            {the.HAND_LOOPS: Target(2.3, 3)},
        ),
        # The targets are those for providers that we have never seen, of which we can have no
        # recording. This comes nearest: a few much-recorded providers cannot carry the figure.
        row(the.ASSEMBLER, SAMPLE, sample, hand(1.5, 2.5) | {the.OPENAI: Target(100, 250)}),
        row(
            the.ASSEMBLER,
            "long Responses",
            responses,
            hand(1.5, 3) | verifiers | {the.OPENAI: None},
        ),
        row(
            the.ASSEMBLER,
            "long Anthropic",
            anthropic,
            hand(0.9, 1.5) | verifiers | {the.ANTHROPIC: None},
        ),
        row(the.ASSEMBLER, "completions", completions, {the.HAND_LOOP: None}),
        row(the.ASSEMBLER, "ConverseStream", converse, {the.BOTOCORE: Target(3, 10)}),
        row(the.RELAY, LONG_CHAT, chat, {the.HAND_LOOP: None, the.ASSEMBLER: Target(0.75)}),
        row(the.REPAIR, LONG_CHAT, chat, hand(1, 2.5)),
        row(the.TRANSLATION, LONG_CHAT, sound, hand(1, 2)),
        row(the.REDACT, LONG_CHAT, chat, hand(0.4, 1)),
        row(the.SPLITTER, LONG_CHAT, chat, {the.BYTES_SPLIT: None, the.REGEX_LOOP: Target(15, 25)}),
        row(the.DECODER, LONG_CHAT, chat, {the.HTTPX_SSE: Target(2.5, 4), **decoders}),
    ]


def _production() -> Iterator[Row]:
    """Long streams of the kinds that test recordings lack."""
    row = partial(Row, source="production")
    trainers = dict.fromkeys([the.VERIFIERS, the.VERIFIERS_PARSER, the.OPENAI])

    def hand(must: float, aim: float) -> Rivals:
        return {the.HAND_LOOP: Target(must, aim)}

    yield row(the.ASSEMBLER, "code", production.code, hand(4.5, 5.9))
    yield row(the.ASSEMBLER, "code, whole", production.code, hand(4.9, 7), whole)
    yield row(the.ASSEMBLER, "Chinese", production.chinese, hand(3.6, 4.8))
    yield row(the.ASSEMBLER, "an Anthropic call", production.anthropic_call, hand(3.4, 4.5))
    yield row(the.ASSEMBLER, TOKEN_IDS, production.token_ids, hand(2.4, 3.4) | trainers)
    yield row(the.RELAY, TOKEN_IDS, production.token_ids, hand(1.9, 2.6))
    yield row(the.ASSEMBLER, LOGPROBS, production.logprobs_and_ids, hand(0.95, 1.3) | trainers)
    yield row(the.TAP, LOGPROBS, production.logprobs_and_ids, hand(2.1, 3.1))
    # The hand loop copies its whole tail for each chunk, so it is no measure here.
    rivals: Rivals = {the.REGEX_LOOP: None}
    yield row(the.ASSEMBLER, "a 10 MB event, 16 KiB chunks", _ten_megabytes, rivals, every(16384))


def _further(source: str, streams: ModuleType) -> Iterator[Row]:
    row = partial(Row, source=source)
    chat = partial(streams.long, "chat")
    sample = partial(translatable, streams.sample)
    yield row(the.ASSEMBLER, "long chat, ragged chunks", chat, {the.HAND_LOOP: None}, ragged)
    yield row(the.ASSEMBLER, "long chat, whole", chat, {the.HAND_LOOP: None}, whole)
    yield row(the.TRANSLATION, SAMPLE, sample, {the.LITELLM: Target(10)})


def _unusual() -> Iterator[Row]:
    yield Row(
        the.ASSEMBLER, "long Gemini", partial(generated.long, "gemini"), {the.HAND_LOOP: None}
    )
    yield Row(the.ASSEMBLER, "long tool arguments", generated.long_arguments, {the.HAND_LOOP: None})
    yield Row(the.ASSEMBLER, "non-ASCII chat", generated.non_ascii, {the.HAND_LOOP: None})
    yield Row(the.ASSEMBLER, "long chat, rare habits", twins.rare, {the.HAND_LOOP: None})

    chat = partial(generated.long, "chat")
    crlf = partial(generated.long, "chat", line_end="\r\n")
    splitters: Rivals = {the.BYTES_SPLIT: None, the.REGEX_LOOP: None}
    for ours, rivals in ((the.SPLITTER, splitters), (the.DECODER, {the.HTTPX_SSE: None})):
        yield Row(ours, "long chat, 16 KiB chunks", chat, rivals, every(16 * 1024))
        yield Row(ours, "long chat, ragged chunks", chat, rivals, ragged)
    for ours, rival in ((the.SPLITTER, the.REGEX_LOOP), (the.DECODER, the.HTTPX_SSE)):
        yield Row(ours, "long chat, CRLF", crlf, {rival: None})
    yield Row(the.ASSEMBLER, "long chat, CRLF", crlf, {the.HAND_LOOP: None})

    # The hand loop, `bytes.split` and the SDKs copy their whole tail for each piece: they sit out.
    for ours, rival in (
        (the.SPLITTER, the.REGEX_LOOP),
        (the.DECODER, the.HTTPX_SSE),
        (the.ASSEMBLER, the.VERIFIERS),
    ):
        yield Row(ours, "a 10 MB event in 1 KiB pieces", _ten_megabytes, {rival: None}, every(1024))


def _ten_megabytes() -> list[Stream]:
    return [generated.one_large_event(10_000_000)]


RECORDED = headline("recorded", recorded)
TWINS = headline("generated", twins)
PRODUCTION = [*_production()]
ROWS = [
    *RECORDED,
    *PRODUCTION,
    *_further("recorded", recorded),
    *TWINS,
    *_further("generated", twins),
    *_unusual(),
]
