"""The short table alone, in about a minute, for whoever is tuning. It needs no pytest."""

import argparse
import sys
import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import commits, rows, table
from bench.commits import Copy
from bench.figure import Figure, compare
from bench.race import Race
from bench.rows import Row
from bench.table import number, verdict
from fuzz.cases import NO_RECORDINGS

_SECONDS_A_ROW = 1.5


@dataclass(frozen=True)
class Outcome:
    now: Figure
    then: Figure | None
    """At the other commit, if it can do this work."""
    providers: list[Figure]


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.quick", description=__doc__)
    parser.add_argument("words", nargs="*", help="run the rows whose names have one of these")
    parser.add_argument("--commit", help="also time the library as it was at this commit")
    parser.add_argument("--providers", action="store_true", help="add a line for each provider")
    options = parser.parse_args()

    chosen = [row for row in rows.RECORDED if _is_named(row, options.words)]
    if not chosen:
        parser.error("no such row among:\n" + "\n".join(row.work for row in rows.RECORDED))
    with TemporaryDirectory() as directory:
        copy = None
        if options.commit:
            try:
                commits.extract(commits.ROOT, options.commit, Path(directory))
            except commits.NoHistory as error:
                sys.exit(str(error))
            copy = Copy(Path(directory))
        outcomes, status = [], 0
        for row in chosen:
            try:
                if outcome := measure(row, copy):
                    outcomes.append(outcome)
            except Exception:
                print(f"FAILED: {row.work}\n{traceback.format_exc()}", file=sys.stderr)
                status = 1
    if outcomes:
        print(_table(outcomes, options.commit, options.providers))
    return status


def measure(row: Row, copy: Copy | None = None) -> Outcome | None:
    """Against the row's first rival. `None`, and a word on stderr, if something is not at hand."""
    rival, target = next(iter(row.rivals.items()))
    if not (streams := row.workload()) or not rival.is_installed:
        reason = f"{rival.module} is not installed" if streams else NO_RECORDINGS
        print(f"Left out {row.work}: {reason}", file=sys.stderr)
        return None
    race, earlier = Race(streams, row.cut), replace(row.ours, copy=copy)
    for contender in dict.fromkeys([row.ours, rival, earlier]):
        race.enter(contender)
    for _ in range(race.warm_up(_SECONDS_A_ROW)):
        race.run_round()

    ours, theirs = race.laps(row.ours), race.laps(rival)
    then, providers = None, []
    if copy and (laps := race.laps(earlier)):
        shared = {place: lap for place, lap in theirs.items() if place in laps}
        then = compare(row.work, row.source, laps, rival.name, shared)
    for name in sorted({lap.provider for lap in theirs.values()}):
        own = {place: lap for place, lap in theirs.items() if lap.provider == name}
        providers.append(compare(name, row.source, ours, rival.name, own))
    return Outcome(compare(row.work, row.source, ours, rival.name, theirs, target), then, providers)


def _is_named(row: Row, words: list[str]) -> bool:
    return not words or any(word.lower() in row.work.lower() for word in words)


def _table(outcomes: list[Outcome], commit: str | None, with_providers: bool) -> str:
    lines = []
    for outcome in outcomes:
        now, target = outcome.now, outcome.now.target
        lines.append(
            _cells(now)
            | {
                f"At {commit}": number(outcome.then and outcome.then.value, "x"),
                "Must": verdict(now, target and target.must),
                "Aim": verdict(now, target and target.aim),
            }
        )
        if with_providers:
            lines += [_cells(each) | {"Work": f"  {each.work}"} for each in outcome.providers]
    headings = tuple(name for name in lines[0] if any(line.get(name) for line in lines))
    cells = [tuple(line.get(name, "") for name in headings) for line in lines]
    return table.aligned([headings, *cells], {"ns/event", "Result", f"At {commit}"})


def _cells(figure: Figure) -> dict[str, str]:
    return {
        "Work": figure.work,
        "ns/event": number(figure.ns_per_event),
        "Against": figure.against,
        "Result": number(figure.value, "x"),
    }


if __name__ == "__main__":
    sys.exit(main())
