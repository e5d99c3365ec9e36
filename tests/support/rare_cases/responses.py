"""Responses."""

from tests.support import events as e
from tests.support.rare_cases.declare import A, B, calls, case

_OPEN = (e.CREATED, e.added(0, e.said()), e.PART)
case(
    "responses-no-closing-events",
    [*_OPEN, e.says("a"), e.lifecycle("completed")],
    faults=["missing-block-stop", "empty-output"],
    response_has={"output": [e.said("a")]},
)
case(
    "responses-only-the-terminal-event",
    [e.lifecycle("completed", e.said("a"), e.called('{"a":1}'))],
    faults=["missing-start", "unstreamed-item"],
    text="a",
    tool_calls=calls(A),
)
case(
    "responses-done-item-is-empty",
    [*_OPEN, e.says("a"), e.done(0, e.said()), e.lifecycle("completed")],
    faults=["empty-output"],
    text="a",
)
case(
    "responses-done-alone",
    [
        e.CREATED,
        e.done(3, e.said("a")),
        e.done(3, e.said("a")),
        e.lifecycle("completed", e.said("a")),
    ],
    faults=["missing-block-start", "bad-index", "stray-stop"],
    text="a",
)
case(
    "responses-id-changes",
    [e.CREATED, e.CREATED, e.lifecycle("completed", id="r2")],
    faults=["repeated-start", "id-changed"],
    id="r1",
)
case(
    "responses-resumed",
    [e.says("b"), e.lifecycle("completed", e.said("b"))],
    faults=["missing-start", "missing-block-start", "missing-block-stop", "id-changed"],
    id="r1",
    text="b",
)
case(
    "responses-call-announced-late",
    [
        e.CREATED,
        e.argues('{"a":'),
        e.added(0, e.called("")),
        e.argues("1}"),
        e.lifecycle("completed"),
    ],
    faults=["missing-block-start", "missing-block-stop", "empty-output"],
    tool_calls=calls(A),
)
case(
    "responses-call-never-announced",
    [e.CREATED, e.argues("{}"), e.lifecycle("completed")],
    "error",
    ["nameless-call"],
)
case(
    "responses-cut-inside-a-call",
    [e.CREATED, e.added(0, e.called("{}")), e.argues('{"a":')],
    "truncated",
    tool_calls=[{"arguments_raw": '{"a":', "arguments": None}],
)
case(
    "responses-one-index-for-all",
    [
        e.CREATED,
        *(
            step(0, e.called(text, id))
            for id, text in (("x", '{"a":1}'), ("y", '{"b":2}'))
            for step in (e.added, e.done)
        ),
        e.lifecycle("completed"),
    ],
    faults=["bad-index", "empty-output"],
    tool_calls=calls(A, B),
)
case(
    "responses-usage-without-a-total",
    [
        e.CREATED,
        e.lifecycle(
            "incomplete",
            usage={"input_tokens": 1, "output_tokens": 2, "input_tokens_details": {}},
            incomplete_details={"reason": "content_filter"},
        ),
    ],
    faults=["missing-field"],
    finish_reason="content_filter",
    cache_read_tokens=None,
    response_has={"usage.total_tokens": 3},
)
case(
    "responses-flat-error",
    [*_OPEN, e.says("a"), {"type": "error", "code": "rate_limit_exceeded", "message": "slow"}],
    "error",
    text="a",
    error_kind="rate_limit",
)
case(
    "responses-completed-but-failed",
    [e.CREATED, e.lifecycle("completed", status="failed")],
    "error",
    finish_reason=None,
)
case(
    "responses-done-after-a-cut",
    [*_OPEN, e.says("a"), e.DONE],
    "truncated",
    ["stray-event"],
    text="a",
)
case(
    "responses-events-after-the-end",
    [*_OPEN, e.done(0, e.said("a")), e.lifecycle("completed", e.said("a")), e.says("b"), e.DONE],
    text="a",
)
case(
    "responses-cut-with-rare-deltas",
    [
        *(*_OPEN, e.says("a") | {"logprobs": [{"token": "a"}]}),
        e.within("output_text.annotation.added", content_index=0, annotation={"type": "file_path"}),
        e.within("content_part.added", content_index=1, part={"type": "refusal", "refusal": ""}),
        e.within("refusal.delta", content_index=1, delta="no"),
        e.added(1, {"id": "r", "type": "reasoning", "summary": []}),
        e.within("reasoning_text.delta", 1, content_index=0, delta="t"),
        e.added(2, {"id": "s", "type": "shell_call"}),
        e.within("shell_call_command.added", 2, command_index=0, command="l"),
        e.within("shell_call_command.delta", 2, command_index=0, delta="s"),
        e.added(3, {"id": "o", "type": "shell_call_output"}),
        *(
            e.within("shell_call_output_content.delta", 3, command_index=0, delta={"stdout": t})
            for t in "xy"
        ),
        e.within("shell_call_output_content.done", 3, command_index=1, output=[{"stdout": "z"}]),
        e.added(
            4, {"id": "c", "type": "custom_tool_call", "call_id": "c", "name": "sh", "input": ""}
        ),
        e.within("custom_tool_call_input.delta", 4, delta="pwd"),
    ],
    "truncated",
    refusal="no",
    reasoning="t",
    tool_calls=[{"name": "sh", "arguments_raw": "pwd"}],
    response_has={
        "output.0.content.0.annotations": [{"type": "file_path"}],
        "output.0.content.0.logprobs": [{"token": "a"}],
        "output.2.action.commands": ["ls"],
        "output.3.output": [{"stdout": "xy", "stderr": ""}, {"stdout": "z"}],
    },
)
_MIRRORED = {
    "id": "r",
    "type": "reasoning",
    "summary": [{"type": "summary_text", "text": "t"}],
    "content": [{"type": "reasoning_text", "text": "t"}],
}
case(
    "responses-reasoning-mirrored",
    [e.CREATED, e.added(0, _MIRRORED), e.done(0, _MIRRORED), e.lifecycle("completed", _MIRRORED)],
    reasoning="t",
)
