"""A scenario is fair only if the vendor's own SDK reads it as the probe does."""

import json

import pytest

import dialects
from dialects._registry import NAMES
from dialects.testing._editing import ERROR_MESSAGE
from dialects.testing._scenarios import scenarios
from tests.support import sdks
from tests.support.bedrock_clients import real_clients


def ending_of(scenario):
    if "error" in scenario.name:
        return "error"
    return "truncated" if scenario.name.startswith(("cut", "dropped")) else "complete"


def each_scenario(*names, ending=None):
    cases = [
        pytest.param(dialect, scenario, id=f"{dialect}-{scenario.name}")
        for dialect in names
        for scenario in scenarios(dialect)
        if ending in (None, ending_of(scenario))
    ]
    return pytest.mark.parametrize(("dialect", "scenario"), cases)


@pytest.fixture(scope="module")
def bedrock():
    with real_clients() as clients:
        yield clients


@pytest.mark.sampled(105)
@each_scenario(*NAMES)
def test_a_scenario_ends_as_its_name_says_and_has_no_other_fault(dialect, scenario):
    result = dialects.assemble(scenario.chunks(dialect), dialect, check=False)
    assert result.status == ending_of(scenario)
    assert len(result.faults) == (scenario.name == "cut-in-event")
    assert (result.finish_reason is None) == (result.status != "complete")
    assert result.status != "error" or result.error.message == ERROR_MESSAGE


@pytest.mark.sampled(40)
@each_scenario("chat", "responses", "anthropic", "gemini", "completions", ending="complete")
def test_the_sdk_agrees(dialect, scenario):
    chunks = scenario.chunks(dialect)
    ours, theirs = dialects.assemble(chunks, dialect), sdks.read(dialect, chunks)
    assert (theirs.text, theirs.reasoning) == (ours.text, ours.reasoning)
    assert theirs.calls == [(call.id, call.name, call.input) for call in ours.tool_calls]
    assert theirs.finish_reason == ours.finish_reason
    assert theirs.usage["output_tokens"] == ours.usage.output_tokens


@pytest.mark.sampled(8)
@each_scenario("bedrock", "bedrock-invoke")
def test_boto3_agrees(dialect, scenario, bedrock):
    data = b"".join(scenario.chunks(dialect))
    ours, heard = dialects.assemble(data, dialect, check=False), bedrock.boto3_stream(dialect, data)
    if dialect == "bedrock":
        events = [event.get("contentBlockDelta", {}) for event in heard.events]
    else:
        events = [json.loads(event["chunk"]["bytes"]) for event in heard.events]
    assert "".join(event.get("delta", {}).get("text", "") for event in events) == ours.text
    assert ERROR_MESSAGE in str(heard.error) if ours.status == "error" else heard.error is None
