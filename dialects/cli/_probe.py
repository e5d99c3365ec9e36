"""`sse probe`: run every scenario through a proxy over HTTP, and print what its client lost."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

from dialects._json.values import Json
from dialects.cli._caller import caller_for
from dialects.cli._rig import Rig
from dialects.cli._terminal import Colour, compact, complain, paint, write
from dialects.cli._upstream import CannotRun, serving
from dialects.testing import Finding, Report
from dialects.testing._probe import Deliver, examine, holding, shrunk
from dialects.testing._scenarios import Scenario, scenarios

_ATTEMPTS = 16  # to find a smaller failing input; each is a request


def probe(options: Namespace) -> int:
    try:
        caller = caller_for(options.url, options.model, dict(options.header))
        rig = Rig(caller, options.upstream, options.timeout)
        with serving(options.host, options.port, rig.answer) as url:
            complain(f"upstream is on {url}; calling the proxy at {caller.address}", Colour.DIM)
            dialect = rig.greet(url)
            chosen = holding(scenarios(dialect, caller.dialect), options.hold)
            deliver = partial(rig.deliver, dialect)
            return _run(deliver, chosen, dialect, caller.dialect, options.json)
    except CannotRun as error:
        complain(str(error))
        return 2


def _run(deliver: Deliver, chosen: list[Scenario], dialect: str, to: str, as_json: bool) -> int:
    names, findings = [], []
    try:
        for scenario, found in zip(chosen, _findings(deliver, chosen, dialect, to), strict=True):
            names.append(scenario.name)
            findings += found
            _show_row(scenario, found, f"{len(names):2}/{len(chosen)}", as_json)
    except CannotRun as error:
        if findings and not as_json:
            write(f"\n{Report(dialect, to, names, findings)}\n")
        raise CannotRun(f"stopped at the scenario {chosen[len(names)].name}: {error}") from None
    report = Report(dialect, to, names, findings)
    write(compact(_as_json(report)) + "\n" if as_json else f"\n{report}\n")
    return 0 if report.passed else 1


def _findings(
    deliver: Deliver, chosen: list[Scenario], dialect: str, to: str
) -> Iterator[list[Finding]]:
    """Each scenario's findings. To save time, only the first of each kind is shrunk."""
    kinds: set[str] = set()
    for scenario in chosen:
        found = []
        for loss in examine(deliver, scenario, dialect, to):
            attempts = 0 if loss.kind in kinds else _ATTEMPTS
            found.append(shrunk(deliver, scenario, dialect, to, loss, attempts=attempts))
            kinds.add(loss.kind)
        yield found


def _show_row(scenario: Scenario, found: list[Finding], count: str, as_json: bool) -> None:
    """Rows are printed as they come, to show progress. With JSON output they go to stderr."""
    stream = sys.stderr if as_json else sys.stdout
    if stream is not None:
        word, colour = ("FAIL", Colour.RED) if found else ("ok  ", Colour.GREEN)
        row = f"{count} {paint(word, colour, stream)} {scenario.name:18} {scenario.about}"
        print(row, file=stream, flush=True)


def _as_json(report: Report) -> Json:
    findings = [
        {
            "scenario": finding.scenario,
            "message": finding.message,
            "chunks": [chunk.decode("utf-8", "backslashreplace") for chunk in finding.chunks],
            "chunks_hex": [chunk.hex() for chunk in finding.chunks],
        }
        for finding in report.findings
    ]
    fields = {"passed": report.passed, "dialect": report.dialect, "to": report.to}
    return {**fields, "scenarios": report.scenarios, "findings": findings}
