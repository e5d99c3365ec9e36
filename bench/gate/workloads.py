"""What the gate guards: the twins of the short table's rows, and the paths that those leave out."""

from dataclasses import dataclass

from bench import contenders as the
from bench import generated, growth, rows, twins
from bench.contenders import Contender
from bench.stream import Chunks, Crowd, Cut, Stream, every, per_event, ragged


@dataclass(frozen=True)
class Workload:
    name: str
    ours: Contender
    streams: list[Stream] | list[Crowd]
    cut: Cut = per_event

    @property
    def events(self) -> int:
        return sum(stream.events for stream in self.streams)

    def verify(self) -> None:
        for stream in self.streams:
            self.ours.verify(stream, self.cut)

    def inputs(self, number: int) -> list[tuple[Chunks, str]]:
        """The reader's arguments for each stream, with this round's ids."""
        return [(self.cut(s.reissued(number).frames), s.dialect) for s in self.streams]


def guarded() -> list[Workload]:
    chat, short = twins.long("chat"), twins.short()
    others = [*twins.long("responses"), *twins.long("anthropic")]
    bedrock = [*twins.every_length("bedrock"), *twins.every_length("bedrock-invoke")]
    workloads = [
        Workload(row.work, row.ours, row.workload(), row.cut)
        for row in (*rows.TWINS, *rows.PRODUCTION)
        if row.ours != the.ASSEMBLERS
    ]

    def add(ours: Contender, name: str, streams: list, cut: Cut = per_event) -> None:
        workloads.append(Workload(f"{ours.name}, {name}", ours, streams, cut))

    # Instructions do not show cache misses, so a larger crowd would only take longer.
    add(the.ASSEMBLERS, "long chat, interleaved", [Crowd(chat)])
    # In a real mix the fast path is too small a share of the cost for a loss on it to stand out.
    add(the.ASSEMBLER, "the fast path alone", [growth.many_tokens(3000)])
    add(the.ASSEMBLER, "long chat, rare habits", twins.rare())
    add(the.ASSEMBLER, "long chat, ragged chunks", chat, ragged)
    add(the.ASSEMBLER, "long tool arguments", generated.long_arguments(150))
    add(the.ASSEMBLER, "long Gemini", generated.long("gemini", lengths=(300,)))
    add(the.ASSEMBLER, "Bedrock's invoke", twins.every_length("bedrock-invoke"))
    for ours in (the.SPLITTER, the.DECODER):
        add(ours, "long chat, 16 KiB chunks", chat, every(16 * 1024))
    for ours in (the.RELAY, the.REPAIR, the.TRANSLATION, the.REDACT):
        add(ours, rows.SHORT, short)
        add(ours, "long Responses and Anthropic", others)
        add(ours, "Bedrock", bedrock)
    return workloads
