"""The speed comparisons: what is timed, on which streams, against whom, and the targets."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from bench import contenders as the
from bench import generated, recorded
from bench.contenders import Contender
from bench.figure import Target
from bench.stream import Cut, Stream, every, per_event, ragged, whole

Workload = Callable[[], list[Stream]]
Rivals = dict[Contender, Target | None]

SAMPLE = "long chat, a sample"
LONG_CHAT = "long chat"


@dataclass(frozen=True)
class Row:
    ours: Contender
    streams: str
    workload: Workload
    rivals: Rivals
    cut: Cut = per_event
    source: str = "generated"

    @property
    def work(self) -> str:
        return f"{self.ours.name}, {self.streams}"


def one_per_provider(workload: Workload) -> list[Stream]:
    """Each provider's stream of median length, for peers that are too slow to read them all."""
    by_provider: dict[str, list[Stream]] = {}
    for stream in sorted(workload(), key=lambda stream: stream.events):
        by_provider.setdefault(stream.provider, []).append(stream)
    return [streams[(len(streams) - 1) // 2] for streams in by_provider.values()]


def translatable(workload: Workload) -> list[Stream]:
    """Anthropic has no place for a call whose arguments are not JSON."""
    return [
        stream
        for stream in workload()
        if all("arguments" in call for call in stream.expect["tool_calls"])
    ]


def _usual(source: str, long: Callable[[str], list[Stream]], short: Workload) -> Iterator[Row]:
    row = partial(Row, source=source)
    chat, responses, anthropic = (
        partial(long, name) for name in ("chat", "responses", "anthropic")
    )
    sample, sound = partial(one_per_provider, chat), partial(translatable, chat)
    decoders = dict.fromkeys([the.SSECLIENT, the.OPENAI_DECODER, the.ANTHROPIC_DECODER])
    verifiers = dict.fromkeys([the.VERIFIERS, the.VERIFIERS_PARSER])

    yield row(the.SPLITTER, LONG_CHAT, chat, {the.REGEX_LOOP: Target(15, 25)})
    yield row(the.DECODER, LONG_CHAT, chat, {the.HTTPX_SSE: Target(2.5, 4), **decoders})
    rivals = {the.HAND_LOOP: Target(2.5, 4), **verifiers, the.VERIFIERS: Target(10, 20)}
    yield row(the.ASSEMBLER, LONG_CHAT, chat, rivals)
    yield row(the.ASSEMBLER, SAMPLE, sample, {the.OPENAI: Target(100, 250)})
    rivals = {the.HAND_LOOP: Target(2.5, 5)}
    yield row(the.ASSEMBLER, "long chat, 16 KiB chunks", chat, rivals, every(16 * 1024))
    yield row(the.ASSEMBLER, "long chat, ragged chunks", chat, {the.HAND_LOOP: None}, ragged)
    yield row(the.ASSEMBLER, "long chat, whole", chat, {the.HAND_LOOP: None}, whole)
    rivals = {the.HAND_LOOP: Target(1.5, 3), **verifiers, the.OPENAI: None}
    yield row(the.ASSEMBLER, "long Responses", responses, rivals)
    rivals = {the.HAND_LOOP: Target(1, 2), **verifiers, the.ANTHROPIC: None}
    yield row(the.ASSEMBLER, "long Anthropic", anthropic, rivals)
    yield row(the.ASSEMBLER, "short streams", short, {the.HAND_LOOP: Target(0.5, 1)})
    yield row(the.RELAY, LONG_CHAT, chat, {the.ASSEMBLER: Target(0.75)})
    yield row(the.REPAIR, LONG_CHAT, chat, {the.ASSEMBLER: None})
    yield row(the.TRANSLATION, LONG_CHAT, sound, {the.HAND_LOOP: Target(1 / 3, 1)})
    yield row(the.TRANSLATION, SAMPLE, partial(one_per_provider, sound), {the.LITELLM: Target(10)})


def _converse() -> Iterator[Row]:
    row = partial(Row, the.ASSEMBLER, source="recorded")
    yield row("ConverseStream", recorded.converse, {the.BOTOCORE: Target(3, 10)})
    yield row("long ConverseStream", partial(recorded.converse, 100), {the.BOTOCORE: None})


def _unusual() -> Iterator[Row]:
    yield Row(
        the.ASSEMBLER, "long Gemini", partial(generated.long, "gemini"), {the.HAND_LOOP: None}
    )
    yield Row(the.ASSEMBLER, "long tool arguments", generated.long_arguments, {the.HAND_LOOP: None})
    yield Row(the.ASSEMBLER, "non-ASCII chat", generated.non_ascii, {the.HAND_LOOP: None})

    chat = partial(generated.long, "chat")
    crlf = partial(generated.long, "chat", line_end="\r\n")
    for ours, rival in ((the.SPLITTER, the.REGEX_LOOP), (the.DECODER, the.HTTPX_SSE)):
        yield Row(ours, "long chat, 16 KiB chunks", chat, {rival: None}, every(16 * 1024))
        yield Row(ours, "long chat, ragged chunks", chat, {rival: None}, ragged)
        yield Row(ours, "long chat, CRLF", crlf, {rival: None})
    yield Row(the.ASSEMBLER, "long chat, CRLF", crlf, {the.HAND_LOOP: None})

    # The hand loop and the SDKs' decoders copy their whole tail for each piece, so they sit out.
    for ours, rival in (
        (the.SPLITTER, the.REGEX_LOOP),
        (the.DECODER, the.HTTPX_SSE),
        (the.ASSEMBLER, the.VERIFIERS),
    ):
        yield Row(ours, "a 10 MB event in 1 KiB pieces", _ten_megabytes, {rival: None}, every(1024))


def _ten_megabytes() -> list[Stream]:
    return [generated.one_large_event(10_000_000)]


ROWS = [
    *_usual("recorded", recorded.long, recorded.short),
    *_converse(),
    *_usual("generated", generated.long, generated.short),
    *_unusual(),
]
