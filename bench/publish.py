"""Put a run's figures, and what they were measured on, into the docs."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from textwrap import fill

from bench import rows
from bench.figure import Figure
from bench.table import aligned, number

# Selects the benchmarks that the page and the chart need.
BENCHMARKS = "recorded or production or test_memory"

_START, _END = "<!-- figures: start -->", "<!-- figures: end -->"
_HEADINGS = ("Work", "ns per event", "Against", "Speed", "Median stream", "Worst provider")
_PACKAGES = (
    *("pydantic-core", "regex", "botocore", "httpx-sse", "sseclient-py"),
    *("openai", "anthropic", "verifiers", "litellm"),
)


def rewrite(page: Path, figures: list[Figure], conditions: str) -> None:
    before, rest = page.read_text("utf-8").split(_START)
    _, after = rest.split(_END)
    notes = [fill(note, 100, break_on_hyphens=False) for note in (_memory(figures), conditions)]
    page.write_text(before + "\n\n".join([_START, _table(figures), *notes, _END]) + after, "utf-8")


def conditions() -> str:
    from cpuinfo import get_cpu_info  # it comes with pytest-benchmark, which the tests lack

    machine = f"{get_cpu_info()['brand_raw']}, {os.cpu_count()} cores, {platform.system()}"
    python = f"{platform.python_implementation()} {platform.python_version()}"
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return f"Measured on {machine}, {python}, with {packages}."


def _table(figures: list[Figure]) -> str:
    found = {(figure.work, figure.source, figure.against): figure for figure in figures}
    shown = [(row, row.rival) for row in rows.RECORDED]
    shown += [(row, rival) for row in rows.PRODUCTION for rival in row.rivals]
    lines = [_cells(found[row.work, row.source, rival.name]) for row, rival in shown]
    return aligned([_HEADINGS, *lines], {"ns per event", "Speed", "Median stream"})


def _cells(figure: Figure) -> tuple[str, ...]:
    worst = figure.worst
    return (
        figure.work,
        number(figure.ns_per_event),
        figure.rival,
        number(figure.value, "x"),
        number(figure.median, "x"),
        f"{number(worst[1], 'x')} {worst[0]}" if worst else "",
    )


def _memory(figures: list[Figure]) -> str:
    held = [figure.value for figure in figures if figure.unit == " KiB"]
    return (
        f"After 2,000 tokens an open `Assembler` holds {min(held):.0f} to {max(held):.0f} KiB, "
        "text included, by `tracemalloc` on generated streams."
    )
