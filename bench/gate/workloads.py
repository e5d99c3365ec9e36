"""The hot paths that the gate guards."""

from dataclasses import dataclass

from bench import contenders as the
from bench import generated
from bench.contenders import Contender
from bench.stream import Chunks, Cut, Stream, every, per_event


@dataclass(frozen=True)
class Workload:
    name: str
    ours: Contender
    streams: list[Stream]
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


def hot_paths() -> list[Workload]:
    long = {dialect: generated.long(dialect, lengths=(300,)) for dialect in generated.PROVIDERS}
    chat, large_chunks = long["chat"], every(16 * 1024)
    return [
        Workload("split", the.SPLITTER, chat),
        Workload("split, 16 KiB chunks", the.SPLITTER, chat, large_chunks),
        Workload("decode", the.DECODER, chat),
        Workload("decode, 16 KiB chunks", the.DECODER, chat, large_chunks),
        *(Workload(f"assemble {dialect}", the.ASSEMBLER, long[dialect]) for dialect in long),
        Workload("assemble chat, 16 KiB chunks", the.ASSEMBLER, chat, large_chunks),
        Workload("assemble tool arguments", the.ASSEMBLER, generated.long_arguments(150)),
        Workload("assemble short streams", the.ASSEMBLER, generated.short()),
        Workload("relay", the.RELAY, chat),
        Workload("repair", the.REPAIR, chat),
        Workload("translate", the.TRANSLATION, chat),
    ]
