"""Real providers' streams, where the recordings are at hand. Otherwise each list is empty."""

import re
from functools import cache
from typing import Any

from bench.stream import Stream
from dialects.testing.turns._frames import split
from fuzz import cases

_FRAME = re.compile(rb".*?(?:\r?\n\r?\n|\Z)", re.DOTALL)


def long(dialect: str) -> list[Stream]:
    return [stream for stream in _all() if stream.dialect == dialect and stream.events >= 100]


def short() -> list[Stream]:
    return [stream for stream in _all() if stream.events <= 30]


def converse(fewest_events: int = 0) -> list[Stream]:
    return [
        Stream(case.dialect, "bedrock", split(case.dialect, case.data), case.expect)
        for case in cases.more_recorded()
        if case.dialect == "bedrock" and case.about["verbatim"]
        if case.about["events"] >= fewest_events
    ]


@cache
def _all() -> list[Stream]:
    """Those that are complete, and byte for byte as the provider sent them."""
    return [
        Stream(
            case.dialect,
            case.about["provider"],
            [frame for frame in _FRAME.findall(case.data) if frame],
            _without_ids(case.expect),
        )
        for case in cases.recorded()
        if case.about["verbatim"] and case.is_complete
    ]


def _without_ids(expect: dict[str, Any]) -> dict[str, Any]:
    """Ids change with every round."""
    if "tool_calls" not in expect:
        return expect
    calls = [{key: call[key] for key in call.keys() - {"id"}} for call in expect["tool_calls"]]
    return expect | {"tool_calls": calls}
