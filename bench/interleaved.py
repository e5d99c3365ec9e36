"""Many streams at once, an event from each in turn, so that no parser stays in the CPU's cache."""

from itertools import cycle, islice, zip_longest
from time import process_time_ns

import dialects
from bench import checks, generated
from bench.figure import Figure, Lap, compare
from bench.readers.baselines import hand_loop
from bench.readers.ours import built
from bench.stream import Stream

_STREAMS = 1000


class Crowd:
    def __init__(self) -> None:
        self._kinds = generated.long("chat", lengths=(150,))
        self._streams: list[Stream] = []
        self._issued = 0
        self._results: list[dialects.Result] = []
        self._ours: list[int] = []
        self._theirs: list[int] = []

    def next_round(self) -> None:
        kinds = enumerate(islice(cycle(self._kinds), _STREAMS), self._issued)
        self._streams = [stream.reissued(number) for number, stream in kinds]
        self._issued += _STREAMS

    def run_assemblers(self) -> None:
        start = process_time_ns()
        assemblers = [dialects.Assembler(stream.dialect) for stream in self._streams]
        for chunks in zip_longest(*(stream.frames for stream in self._streams)):
            for assembler, chunk in zip(assemblers, chunks, strict=True):
                if chunk:
                    assembler.feed(chunk)
        self._results = [built(assembler.close()) for assembler in assemblers]
        self._ours.append(process_time_ns() - start)

    def run_hand_loops(self) -> None:
        start = process_time_ns()
        loops = [hand_loop(stream.frames, stream.dialect) for stream in self._streams]
        while loops:
            loops = [loop for loop in loops if next(loop, None)]
        self._theirs.append(process_time_ns() - start)

    def check(self) -> None:
        for stream, result in zip(self._streams, self._results, strict=True):
            checks.result(stream, [result])
        for stream in self._kinds:
            checks.payloads(stream, list(hand_loop(stream.frames, stream.dialect)))

    def figure(self) -> Figure:
        events = sum(stream.events for stream in self._streams)
        size = sum(stream.size for stream in self._streams)
        ours, theirs = ({0: Lap("all", events, size, min(ns))} for ns in (self._ours, self._theirs))
        work = f"Assembler, {_STREAMS:,} chat streams interleaved"
        return compare(work, "generated", ours, "hand loop", theirs)
