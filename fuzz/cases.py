"""Streams with known outcomes: field reports, our own rarer shapes, and recorded traffic."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

DATA = Path(__file__).parents[1] / "tests" / "data"
RECORDED = Path(__file__).parents[2] / "shared" / "streams"
NO_RECORDINGS = "the recorded streams are not in ../shared/streams"
MORE_RECORDED = RECORDED.with_name("more-streams")
NO_MORE_RECORDINGS = "the recorded streams are not in ../shared/more-streams"

# Faults in what the model said, which a repair or a replay has to pass on as they are.
INCURABLE = {"invalid-arguments", "missing-call"}

# It ends with a tool search for the client to run, which the index takes for a finished turn.
_CORRECTED = {"responses/openai-gpt-5-4-server-tool-ef6d8d.sse": {"finish_reason": "tool_calls"}}


@dataclass(repr=False)
class Case:
    name: str
    dialect: str
    chunks: list[bytes]
    expect: dict
    about: dict

    @property
    def data(self):
        return b"".join(self.chunks)

    @property
    def is_complete(self):
        return self.expect["status"] == "complete"

    def __repr__(self):
        return self.name


@cache
def whatwg():
    return json.loads((DATA / "whatwg.json").read_bytes())


@cache
def field():
    return _from_file("field.json")


@cache
def reported():
    return _from_file("reported.json") + _from_file("reported-more.json")


def _from_file(name):
    found = []
    for case in json.loads((DATA / name).read_bytes()):
        chunks = [chunk.encode() for chunk in case.get("chunks", ())]
        chunks += map(bytes.fromhex, case.get("chunks_hex", ()))
        found.append(Case(case["name"], case["dialect"], chunks, case["expect"], case))
    return found


@cache
def written():
    from fuzz import rare_cases

    return [Case(*case, {}) for case in rare_cases.CASES]


@cache
def recorded():
    return _recordings(RECORDED)


@cache
def more_recorded():
    """Those of Bedrock and of legacy completions."""
    return _recordings(MORE_RECORDED)


def _recordings(folder):
    """Empty where the recordings are absent: they belong to those who made them."""
    if not folder.is_dir():
        return []
    rows = [*map(json.loads, (folder / "index.jsonl").read_bytes().splitlines())]
    for row in rows:
        row["expect"] |= _CORRECTED.get(row["file"], {})
    return [
        Case(row["file"], row["dialect"], [(folder / row["file"]).read_bytes()], row["expect"], row)
        for row in rows
    ]


def assert_as_expected(result, expect):
    for key, value in expect.items():
        if key == "tool_calls":
            names = {"arguments": "input", "arguments_raw": "arguments"}
            assert len(result.tool_calls) == len(value)
            for call, fields in zip(result.tool_calls, value, strict=True):
                assert {name: getattr(call, names.get(name, name)) for name in fields} == fields
        elif key == "error_contains":
            assert value in result.error.message
        elif key == "error_kind":
            assert result.error.kind == value
        elif key == "flagged":
            assert bool(result.faults) == value
        elif key == "faults":
            assert sorted(fault.code for fault in result.faults) == sorted(value)
        elif key == "response_contains":
            assert all(part in json.dumps(result.response, ensure_ascii=False) for part in value)
        elif key == "response_has":
            for path, wanted in value.items():
                found = result.response
                for step in path.split("."):
                    found = found[int(step) if step.isdigit() else step]
                assert found == wanted
        elif key.endswith("_tokens") or key == "final":
            assert getattr(result.usage, key) == value
        else:
            assert getattr(result, key) == value
