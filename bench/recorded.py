"""Real providers' streams, where the recordings are at hand. Otherwise each list is empty."""

import re
from functools import cache
from typing import Any

from bench.stream import Stream, one_per_provider
from dialects.testing.turns._frames import split
from fuzz import cases

_FRAME = re.compile(rb".*?(?:\r?\n\r?\n|\Z)", re.DOTALL)


def short() -> list[Stream]:
    return [stream for stream in _usual() if stream.events <= 30]


def middling() -> list[Stream]:
    return [stream for stream in _usual() if 30 < stream.events < 100]


def long(dialect: str) -> list[Stream]:
    return [stream for stream in _usual() if stream.dialect == dialect and stream.events >= 100]


def sample() -> list[Stream]:
    return one_per_provider(long("chat"))


def every_length(dialect: str) -> list[Stream]:
    """Of Bedrock or legacy completions, which have too few recordings to sort by length."""
    return [stream for stream in _streams(cases.more_recorded()) if stream.dialect == dialect]


@cache
def _usual() -> list[Stream]:
    return _streams(cases.recorded())


def _streams(recordings: list[cases.Case]) -> list[Stream]:
    """Those that are complete, and byte for byte as the provider sent them."""
    return [
        Stream(case.dialect, case.about["provider"], _frames(case), _without_ids(case.expect))
        for case in recordings
        if case.about["verbatim"] and case.is_complete
    ]


def _frames(case: cases.Case) -> list[bytes]:
    if case.dialect.startswith("bedrock"):
        return split(case.dialect, case.data)
    return [frame for frame in _FRAME.findall(case.data) if frame]


def _without_ids(expect: dict[str, Any]) -> dict[str, Any]:
    """Ids change with every round."""
    if "tool_calls" not in expect:
        return expect
    calls = [{key: call[key] for key in call.keys() - {"id"}} for call in expect["tool_calls"]]
    return expect | {"tool_calls": calls}
