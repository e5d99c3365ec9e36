"""Run the benchmarks and print one table. Other arguments go to pytest: -k selects rows."""

import argparse
import sys
from pathlib import Path

import pytest

from bench import chart, publish, table
from bench.figure import Figure

_ROOT = Path(__file__).parent.parent
_PAGE = "docs/performance.md"


class Collector:
    """A pytest plugin that gathers the figures."""

    def __init__(self) -> None:
        self.figures: list[Figure] = []
        self.is_partial = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.is_partial |= not report.passed
        if report.when == "call":
            self.figures += [
                value for _, value in report.user_properties if isinstance(value, Figure)
            ]


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--publish",
        action="store_true",
        help="run only what docs/ shows, and rewrite the figures and the chart there",
    )
    options, for_pytest = parser.parse_known_args()
    if options.publish:
        if for_pytest:
            parser.error("--publish chooses its own rows, and takes no other argument")
        for_pytest = ["-k", publish.BENCHMARKS]

    collector = Collector()
    usual = ["-q", "--benchmark-quiet", "--benchmark-timer=time.process_time", "--tb=short"]
    status = pytest.main([str(_ROOT / "bench/suite.py"), *usual, *for_pytest], plugins=[collector])
    figures = collector.figures
    if not figures:
        return status
    judged = [figure for figure in figures if figure.target]
    met = sum(not figure.misses_must for figure in judged)
    print(f"\n{table.render(figures)}\n\nMusts met: {met} of {len(judged)}.")

    if options.publish:
        if status or collector.is_partial:
            sys.exit("Nothing was published: that needs every peer, the recordings and no failure.")
        publish.rewrite(_ROOT / _PAGE, figures, publish.conditions())
        print(f"Wrote {_PAGE}")
    if image := chart.draw(figures):
        path = Path("docs" if options.publish else ".benchmarks", "speed.svg")
        (_ROOT / path).parent.mkdir(exist_ok=True)
        (_ROOT / path).write_text(image, "utf-8")
        print(f"Wrote {path}")
    return status


if __name__ == "__main__":
    sys.exit(main())
