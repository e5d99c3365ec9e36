"""Where the fuzzers start: the project's own cases, and generated streams with every habit."""

import json
from pathlib import Path

from dialects.testing.turns import HABITS, SSE_DIALECTS, Style, Turn, write
from fuzz import binary, cases, requests
from fuzz import events as e
from fuzz.rare_cases import bedrock

FOUND = Path(__file__).parent / "found"

_PROSE = Turn(text=["a", " b", '"c"', "é\n", "d", "d", "e"], reasoning=["r", "s", "t", "u"])
_CALLS = Turn(text=["a"], calls=[("f", ['{"a', '":"', "x", "y", "{", 'z"', "}"]), ("g", ["{}"])])


def seeds(target):
    """The inputs for a target, those that once failed included."""
    found = [path.read_bytes() for path in sorted(FOUND.glob(f"{target}-*"))]
    if target == "requests":
        return found + requests.seeds()
    if target == "framing":
        return found + [bytes.fromhex(case["input_hex"]) for case in cases.whatwg()]
    if target == "binary-framing":
        found.append(binary.raw_frame(binary.EVERY_HEADER, b"{}"))
        return found + [b"".join(binary.frames("bedrock", *case[1])) for case in bedrock.CASES]
    if target == "bedrock":
        return found + [e.stream(*events) for _, events, _ in bedrock.CASES]
    if target == "bedrock-invoke":
        return found + seeds("anthropic")
    known = (*cases.field(), *cases.reported(), *cases.written())
    streams = [(case.dialect, case.data) for case in known]
    for dialect in SSE_DIALECTS:
        streams.append((dialect, write(dialect, _CALLS).data))
        whole = write(dialect, _CALLS).response
        streams.append((dialect, json.dumps(whole).encode()))
        for habit in HABITS[dialect]:
            style = Style(frozenset([habit]), "\r\n" if dialect == "gemini" else "\n")
            streams.append((dialect, write(dialect, _PROSE, style).data))
    return found + [
        data for dialect, data in streams if target in (dialect,) or target not in SSE_DIALECTS
    ]
