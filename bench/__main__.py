"""Run the benchmarks and print one table. Other arguments go to pytest: -k selects rows."""

import argparse
import sys
from pathlib import Path

import pytest

from bench import table
from bench.figure import Figure


class Collector:
    """A pytest plugin that gathers the figures."""

    def __init__(self) -> None:
        self.figures: list[Figure] = []
        self.is_partial = False

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self.is_partial |= bool(items)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.is_partial |= not report.passed
        if report.when == "call":
            self.figures += [
                value for _, value in report.user_properties if isinstance(value, Figure)
            ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    options, for_pytest = parser.parse_known_args()

    collector = Collector()
    suite = Path(__file__).with_name("suite.py")
    usual = ["-q", "--benchmark-quiet", "--benchmark-timer=time.process_time", "--tb=short"]
    status = pytest.main([str(suite), *usual, *for_pytest], plugins=[collector])
    if figures := collector.figures:
        judged = [figure for figure in figures if figure.target]
        missed = sum(figure.misses_must for figure in judged)
        print(f"\n{table.render(figures)}\n\nMusts met: {len(judged) - missed} of {len(judged)}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
