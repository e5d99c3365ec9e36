"""The benchmarks, as pytest-benchmark runs them. Each hands its figures to `report`.

Rivals run in each round's setup or teardown. So they alternate with us, and pytest-benchmark's own
statistics and profiles describe our side alone.
"""

import re
import statistics
from collections.abc import Callable, Iterable
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench import cold, contenders, generated, memory
from bench.contenders import Contender
from bench.figure import Figure, Lap, compare
from bench.growth import GROWTHS, LINEAR, Growth
from bench.race import Race
from bench.rows import ROWS, Row
from dialects.testing.turns import Turn
from fuzz.cases import NO_RECORDINGS

Report = Callable[[Figure], None]

_SECONDS_A_ROW = 2


def _slug(text: str) -> str:
    return re.sub(r"[\s,:]+", "-", re.sub(r"(?<=\d),", "", text.lower()))


@pytest.mark.parametrize("row", ROWS, ids=lambda row: _slug(f"{row.source} {row.work}"))
def test_speed(benchmark: BenchmarkFixture, report: Report, row: Row) -> None:
    streams = row.workload()
    if not streams:
        pytest.skip(NO_RECORDINGS)
    rivals = _installed(row.rivals)
    race = Race(streams, row.cut)
    _run(benchmark, race, row.ours, rivals)
    for rival in rivals:
        ours, theirs = race.laps(row.ours), race.laps(rival)
        report(compare(row.work, row.source, ours, rival.name, theirs, row.rivals[rival]))
    _say_who_is_absent(row.rivals)


def test_cold_process(benchmark: BenchmarkFixture, report: Report) -> None:
    stream = generated.write("chat", "openai", Turn(text=generated.tokens(400)))
    wanted = [contenders.HAND_LOOP, contenders.OPENAI]
    ours, rivals = contenders.ASSEMBLER, _installed(wanted)
    runs: dict[Contender, list[tuple[Lap, Lap]]] = {each: [] for each in (ours, *rivals)}

    def run(*these: Contender) -> None:
        for contender in these:
            number = len(runs[contender])
            runs[contender].append(cold.first_stream(contender, stream.reissued(number)))

    benchmark.pedantic(lambda: run(ours), setup=lambda: run(*rivals), rounds=5)
    for part, work in enumerate(("a cold process's first stream", "the same with its imports")):
        best = {
            contender: {0: min((laps[part] for laps in all_laps), key=lambda lap: lap.ns)}
            for contender, all_laps in runs.items()
        }
        for rival in rivals:
            report(compare(f"Assembler, {work}", "generated", best[ours], rival.name, best[rival]))
    _say_who_is_absent(wanted)


@pytest.mark.parametrize("growth", GROWTHS, ids=lambda g: _slug(f"{g.ours.name} {g.shape}"))
def test_growth(benchmark: BenchmarkFixture, report: Report, growth: Growth) -> None:
    race = Race([growth.make(growth.size // 10), growth.make(growth.size)], growth.cut)
    _run(benchmark, race, growth.ours, [])
    # A short lap meets a quiet moment more often than a long one, so least times would mislead.
    rounds = zip(*race.times[growth.ours].values(), strict=True)
    factor = statistics.median(large / small for small, large in rounds)
    _, large = race.laps(growth.ours).values()
    report(
        Figure(
            growth.work,
            "generated",
            "a tenth of the work",
            factor,
            target=LINEAR,
            ns_per_event=large.ns / large.events,
            megabytes_per_second=1000 * large.size / large.ns,
        )
    )


@pytest.mark.parametrize("dialect", generated.PROVIDERS)
def test_memory(report: Report, dialect: str) -> None:
    report(memory.after_2000_tokens(dialect))


def test_memory_without_content(report: Report) -> None:
    report(memory.without_content())


@pytest.fixture
def report(record_property: Callable[[str, Any], None]) -> Report:
    return lambda figure: record_property("figure", figure)


def _run(benchmark: BenchmarkFixture, race: Race, ours: Contender, rivals: list[Contender]) -> None:
    waiting: list[Contender] = []

    def setup() -> None:
        waiting[:] = race.next_round()
        while (contender := waiting.pop(0)) != ours:
            race.run(contender)

    def teardown() -> None:
        for contender in waiting:
            race.run(contender)

    for contender in (ours, *rivals):
        race.enter(contender)
        assert race.times[contender], f"{contender.name} read none of the streams rightly"
    rounds = race.warm_up(_SECONDS_A_ROW)
    benchmark.pedantic(lambda: race.run(ours), setup=setup, teardown=teardown, rounds=rounds)


def _installed(rivals: Iterable[Contender]) -> list[Contender]:
    return [rival for rival in rivals if rival.is_installed]


def _say_who_is_absent(rivals: Iterable[Contender]) -> None:
    if absent := sorted({rival.module for rival in rivals if not rival.is_installed}):
        pytest.skip(f"not installed, so left out: {', '.join(absent)}")
