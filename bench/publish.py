"""Put a run's figures, and what they were measured on, into the docs."""

import os
import platform
from importlib.metadata import version
from pathlib import Path

from cpuinfo import get_cpu_info

from bench import table
from bench.figure import Figure

_START, _END = "<!-- figures: start -->", "<!-- figures: end -->"
_PACKAGES = (
    *("pydantic-core", "regex", "httpx-sse", "sseclient-py"),
    *("openai", "anthropic", "verifiers", "litellm"),
)


def rewrite(page: Path, figures: list[Figure]) -> None:
    before, rest = page.read_text("utf-8").split(_START)
    _, after = rest.split(_END)
    middle = "\n\n".join([_START, _conditions(), table.render(figures), _END])
    page.write_text(before + middle + after, "utf-8")


def _conditions() -> str:
    machine = f"{get_cpu_info()['brand_raw']}, {os.cpu_count()} cores, {platform.system()}"
    python = f"{platform.python_implementation()} {platform.python_version()}"
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return f"Measured on {machine}, {python}, with\n{packages}."
