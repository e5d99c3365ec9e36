"""The short table alone, in about a minute, for whoever is tuning. It needs no pytest."""

import argparse
import sys
import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import commits, recorded, rows, table
from bench.commits import Copy
from bench.figure import Figure, compare
from bench.race import Race
from bench.rows import Row
from bench.table import number, verdict
from fuzz.cases import NO_RECORDINGS

_SECONDS_A_ROW = 1.5
_LIKENESS = 0.25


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
    parser.add_argument(
        "--twins",
        action="store_true",
        help="also time each row's generated twin, and fail if it is over a quarter off",
    )
    options = parser.parse_args()

    if options.twins and not recorded.short():
        parser.error(f"--twins has nothing to compare with: {NO_RECORDINGS}")
    usual = rows.RECORDED if recorded.short() else rows.TWINS
    usual = usual if options.twins else [*usual, *rows.PRODUCTION]
    chosen = [row for row in usual if rows.is_named(row.work, options.words)]
    if not chosen:
        parser.error("no such row among:\n" + "\n".join(row.work for row in usual))
    with TemporaryDirectory() as directory:
        try:
            copy = _copy_of(options.commit, Path(directory)) if options.commit else None
        except commits.NoHistory as error:
            sys.exit(str(error))
        return _report(chosen, copy, options)


def measure(row: Row, copy: Copy | None = None) -> Outcome:
    """Against the row's first rival."""
    race, earlier = Race(row.workload(), row.cut), replace(row.ours, copy=copy)
    for contender in dict.fromkeys([row.ours, row.rival, earlier]):
        race.enter(contender)
    for _ in range(race.warm_up(_SECONDS_A_ROW)):
        race.run_round()

    rival, ours, theirs = row.rival.name, race.laps(row.ours), race.laps(row.rival)
    then, providers = None, []
    if copy and (laps := race.laps(earlier)):
        shared = {place: lap for place, lap in theirs.items() if place in laps}
        then = compare(row.work, row.source, laps, rival, shared)
    for name in sorted({lap.provider for lap in theirs.values()}):
        own = {place: lap for place, lap in theirs.items() if lap.provider == name}
        providers.append(compare(f"  {name}", row.source, ours, rival, own))
    now = compare(row.work, row.source, ours, rival, theirs, row.rivals[row.rival])
    return Outcome(now, then, providers)


def _copy_of(commit: str, directory: Path) -> Copy:
    commits.extract(commits.ROOT, commit, directory)
    return Copy(directory)


def _report(chosen: list[Row], copy: Copy | None, options: argparse.Namespace) -> int:
    lines, problems = [], []
    for row in chosen:
        if not row.rival.is_installed:
            print(f"Left out {row.work}: {row.rival.module} is not installed", file=sys.stderr)
            continue
        try:
            outcome = measure(row, copy)
        except Exception:  # the other rows are still worth having
            problems.append(f"{row.work}\n{traceback.format_exc()}")
            continue
        twin = measure(_twin_of(row)).now.value if options.twins else None
        if twin and abs(twin / outcome.now.value - 1) > _LIKENESS:
            problems.append(f"{row.work}: its twin is over a quarter off. See bench/twins.py")
        then = outcome.then.value if outcome.then else None
        lines.append(_cells(outcome.now, {f"At {options.commit}": then, "Twin": twin}))
        if options.providers:
            lines += [_cells(provider, {}) for provider in outcome.providers]
    if lines:
        sources = " and ".join(dict.fromkeys(row.source for row in chosen))
        print(f"On {sources} streams. Result is the rival's time divided by ours.\n")
        print(_table(lines))
    for problem in problems:
        print(f"FAILED: {problem}", file=sys.stderr)
    return 1 if problems else 0


def _twin_of(row: Row) -> Row:
    return next(twin for twin in rows.TWINS if twin.work == row.work)


def _cells(figure: Figure, beside: dict[str, float | None]) -> dict[str, str]:
    target = figure.target
    return {
        "Work": figure.work,
        "ns/event": number(figure.ns_per_event),
        "Against": figure.against,
        "Result": number(figure.value, "x"),
        **{heading: number(ratio, "x") for heading, ratio in beside.items()},
        "Must": verdict(figure, target.must if target else None),
        "Aim": verdict(figure, target.aim if target else None),
    }


def _table(lines: list[dict[str, str]]) -> str:
    """Without the columns that are empty."""
    headings = tuple(name for name in lines[0] if any(line.get(name) for line in lines))
    cells = [tuple(line.get(name, "") for name in headings) for line in lines]
    return table.aligned([headings, *cells], set(headings) - {"Work", "Against", "Must", "Aim"})


if __name__ == "__main__":
    sys.exit(main())
