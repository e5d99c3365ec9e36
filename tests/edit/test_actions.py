"""`ReviewCalls` sees every Responses item that the client would run."""

import json
from dataclasses import replace

import pytest

import dialects
from dialects.edit import Editor, Redact, ReviewCalls
from dialects.testing.turns import Turn, write
from fuzz import events as e
from tests.support import sdks
from tests.support.relaying import relayed

CALL = {"id": "i1", "call_id": "c1", "status": "completed"}
RUN = {"commands": ["wipe"]}
APPROVAL = {"name": "wipe", "arguments": "{}", "server_label": "s"}
CLICKS = {"actions": [{"type": "type", "text": "wipe"}], "pending_safety_checks": []}
ACTIONS = [
    (CALL | {"type": "shell_call", "action": RUN}, RUN),
    (CALL | {"type": "local_shell_call", "action": RUN}, RUN),
    (CALL | {"type": "apply_patch_call", "operation": {"path": "wipe"}}, {"path": "wipe"}),
    (CALL | {"type": "computer_call", "action": {"text": "wipe"}}, {"text": "wipe"}),
    (CALL | {"type": "computer_call"} | CLICKS, CLICKS),
    (CALL | {"type": "tool_search_call", "execution": "client", "arguments": RUN}, RUN),
    ({"id": "i1", "type": "mcp_approval_request"} | APPROVAL, APPROVAL),
    (CALL | {"type": "robot_call", "move": "wipe"}, {"move": "wipe"}),
]
SHELL = ACTIONS[0][0]
each_action = pytest.mark.parametrize(("item", "input"), ACTIONS, ids=lambda x: x.get("type", ""))


def streamed(*items):
    response = write("responses", Turn(["Hi"])).response | {"output": list(items)}
    return dialects.replay(response, "responses")


def only_in_the_terminal_event(item):
    return e.stream(e.CREATED, e.lifecycle("completed", item))


def never_done(item):
    return e.stream(e.CREATED, e.added(0, item), e.lifecycle("completed", item))


def output_of(stream, editor):
    sent = relayed(stream, "responses", edit=[editor]).data
    return dialects.assemble(sent).response["output"], sent


@each_action
@pytest.mark.parametrize("stream_of", [streamed, only_in_the_terminal_event, never_done])
def test_a_removed_action_never_shows(item, input, stream_of):
    seen = []
    output, sent = output_of(stream_of(item), ReviewCalls(seen.append))
    [call] = seen
    assert (call.kind, call.name, call.input) == (item["type"], item["type"], input)
    assert call.id == item.get("call_id", item["id"])
    assert (output, b"wipe" in sent) == ([], False)


@each_action
@pytest.mark.parametrize("editor", [Editor, lambda: ReviewCalls(lambda call: call)])
def test_one_that_passes_is_as_it_came(item, input, editor):
    assert output_of(streamed(item), editor())[0] == [item]


@each_action
def test_a_change_is_written_back(item, input):
    def decide(call):
        return replace(call, arguments=call.arguments.replace("wipe", "list"))

    output, sent = output_of(streamed(item), ReviewCalls(decide))
    assert output == json.loads(json.dumps([item]).replace("wipe", "list")) and b"wipe" not in sent


def test_the_sdk_reads_a_changed_action():
    review = ReviewCalls(lambda call: replace(call, input={"commands": ["ls"]}))
    reading = sdks.read("responses", output_of(streamed(SHELL), review)[1])
    assert reading.response["output"][0]["action"]["commands"] == ["ls"]


@pytest.mark.parametrize("change", [{"name": "other"}, {"arguments": "[1]"}])
def test_a_change_that_cannot_be_written_back_raises(change):
    review = ReviewCalls(lambda call: replace(call, **change))
    with pytest.raises(ValueError):
        dialects.Relay("responses", edit=[review]).feed(streamed(SHELL))


def test_the_terminal_event_cannot_swap_a_reviewed_action():
    harmless = SHELL | {"action": {"commands": ["ls"]}}
    events = [e.CREATED, e.added(0, harmless), e.done(0, harmless), e.lifecycle("completed", SHELL)]
    output, sent = output_of(e.stream(*events), ReviewCalls(lambda call: call))
    assert (output, b"wipe" in sent) == ([harmless], False)


@pytest.mark.parametrize(
    "items",
    [
        [SHELL, {"id": "i2", "type": "shell_call_output", "call_id": "c1", "output": []}],
        [SHELL | {"environment": {"type": "container_reference", "container_id": "x"}}],
        [CALL | {"type": "tool_search_call", "execution": "server", "arguments": {}}],
        [{"id": "i1", "type": "novel_notice", "text": "No call_id."}],
    ],
)
def test_what_the_provider_has_run_is_not_reviewed(items):
    assert output_of(streamed(*items), ReviewCalls(lambda call: None))[0] == items


def test_a_review_is_told_a_calls_kind_and_namespace():
    function = CALL | {"type": "function_call", "name": "f", "arguments": "{}", "namespace": "crm"}
    custom = {"id": "i2", "call_id": "c2", "type": "custom_tool_call", "name": "g", "input": "x"}
    seen = []
    output_of(streamed(function, custom), ReviewCalls(seen.append))
    assert [(call.kind, call.namespace) for call in seen] == [("function", "crm"), ("custom", None)]


@pytest.mark.parametrize(
    "first",
    [
        {"type": "custom_tool_call", "name": "patch", "input": "x sk-abc"},
        {"type": "function_call", "name": "f", "arguments": ""},
    ],
)
def test_an_edit_keeps_the_order_of_the_items(first):
    items = [{"id": "i0", "call_id": "c0", "status": "completed"} | first, SHELL, e.said("Done.")]
    output, _ = output_of(streamed(*items), Redact(r"sk-\w+|Done"))
    assert [item["type"] for item in output] == [item["type"] for item in items]
