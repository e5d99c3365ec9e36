"""Responses."""

from fuzz import events as e
from fuzz.rare_cases import declare
from fuzz.rare_cases.declare import A, B, calls


def case(name, events, *outcome, **expect):
    declare.case(name, e.addressed(*events), *outcome, **expect)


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
    faults=["missing-block-start", "missing-block-stop", "empty-output", "missing-field"],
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
    [
        *_OPEN,
        e.says("a"),
        e.done(0, e.said("a")),
        e.lifecycle("completed", e.said("a")),
        e.says("b"),
        e.DONE,
    ],
    text="a",
)
case(
    "responses-cut-with-rare-deltas",
    [
        *(*_OPEN, e.says("a") | {"logprobs": [{"token": "a"}]}),
        e.within(
            "output_text.annotation.added",
            content_index=0,
            annotation_index=0,
            annotation={"type": "file_path"},
        ),
        e.within("content_part.added", content_index=1, part={"type": "refusal", "refusal": ""}),
        e.within("refusal.delta", content_index=1, delta="no"),
        e.added(1, {"id": "r", "type": "reasoning", "summary": []}),
        e.within("reasoning_text.delta", 1, content_index=0, delta="t"),
        e.added(2, {"id": "s", "type": "shell_call", "call_id": "s", "action": {"commands": []}}),
        e.within("shell_call_command.added", 2, command_index=0, command="l"),
        e.within("shell_call_command.delta", 2, command_index=0, delta="s"),
        e.within("shell_call_command.added", 2, command_index=1, command="w"),
        e.added(3, {"id": "o", "type": "shell_call_output", "call_id": "s", "output": []}),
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
    ["missing-block-start"],
    refusal="no",
    reasoning="t",
    tool_calls=[{"name": "sh", "arguments_raw": "pwd"}],
    response_has={
        "output.0.content.0.annotations": [{"type": "file_path"}],
        "output.0.content.0.logprobs": [{"token": "a"}],
        "output.2.action.commands": ["ls", "w"],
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
    faults=["text-mismatch"],
    reasoning="t",
)

_A, _B = '{"a":1}', '{"b":2}'
_CALL, _BLANK, _BRACES = e.called(_A), e.called(""), e.called("{}")
_NAMELESS, _OTHER = e.called("", name=""), e.called(_B, "f2")
_ADDED, _ARGUED = e.added(0, _BLANK), e.argues(_A)
_CALLED = (_ADDED, _ARGUED, e.done(0, _CALL))
_XY, _SILENT = e.said("xy"), e.said()
_SAID = (e.added(0, _SILENT), e.PART, e.says("xy"), e.done(0, _XY))
_THOUGHT = {"id": "r", "type": "reasoning", "summary": []}
_BARE = {"type": "response.output_text.delta", "delta": "xy"}


def _end(*output, **fields):
    return e.lifecycle("completed", *output, **fields)


def _arguments_done(text, **fields):
    return e.within("function_call_arguments.done", arguments=text, **fields)


def _without(item, key):
    return {name: value for name, value in item.items() if name != key}


def _one_call(name, faults, *events):
    call = {"id": "call_f1", "name": "f", "arguments": A}
    case(f"responses-{name}", [e.CREATED, *events], faults=faults.split(), tool_calls=[call])


def _one_text(name, faults, *events):
    case(f"responses-{name}", [e.CREATED, *events], faults=faults.split(), text="xy")


# A blank in a closing event erases nothing.
_EMPTY, _NO_START, _NO_STOP = "empty-output", "missing-block-start", "missing-block-stop"
_MISMATCH = "text-mismatch"
_one_call("arguments-only-in-done", _EMPTY, _ADDED, e.done(0, _CALL), _end(_BLANK))
_one_call("arguments-only-in-added", _EMPTY, e.added(0, _CALL), e.done(0, _BLANK), _end())
_one_text(
    "text-only-in-done", f"{_EMPTY} {_MISMATCH}", e.added(0, _SILENT), e.done(0, _XY), _end(_SILENT)
)
_one_call(
    "unannounced-and-blank-in-done", f"{_EMPTY} {_NO_START}", _ARGUED, e.done(0, _BLANK), _end()
)
_one_call(
    "unannounced-and-blank-at-the-end",
    f"{_EMPTY} {_NO_START} {_NO_STOP}",
    _ARGUED,
    _end(_BLANK),
)
_one_call("braces-in-done", _EMPTY, _ADDED, _ARGUED, e.done(0, _BRACES), _end())
_one_call(
    "braces-in-arguments-done",
    f"{_EMPTY} {_NO_STOP}",
    _ADDED,
    _ARGUED,
    _arguments_done("{}"),
    _end(),
)
_one_call("braces-at-the-end", _EMPTY, *_CALLED, _end(_BRACES))
case(
    "responses-braces-in-two-deltas",
    [e.CREATED, _ADDED, e.argues("{ "), e.argues("}"), e.done(0, _BRACES), _end(_BRACES)],
    tool_calls=calls({}),
)
case(
    "responses-cut-after-a-placeholder",
    [e.CREATED, e.added(0, _BRACES)],
    "truncated",
    tool_calls=calls(None),
)
case(
    "responses-only-a-placeholder",
    [e.CREATED, e.added(0, _BRACES), _end()],
    faults=[_EMPTY, _NO_STOP],
    tool_calls=[{"arguments_raw": "{}"}],
)

# Names and ids.
_one_call(
    "name-blank-in-done",
    "missing-field",
    _ADDED,
    _ARGUED,
    e.done(0, _CALL | {"name": ""}),
    _end(_CALL),
)
_one_call("name-absent-at-the-end", "missing-field", *_CALLED, _end(_without(_CALL, "name")))
_one_call(
    "name-only-in-arguments-done",
    f"{_EMPTY} {_NO_STOP}",
    e.added(0, _NAMELESS),
    _ARGUED,
    _arguments_done(_A, name="f"),
    _end(),
)
_one_call(
    "name-only-in-a-second-added",
    f"{_EMPTY} {_NO_STOP} repeated-start",
    e.added(0, _NAMELESS),
    _ADDED,
    _ARGUED,
    _end(),
)
_NO_CALL_ID = e.added(0, _BLANK | {"call_id": ""})
_one_call("call-id-only-in-done", "missing-field", _NO_CALL_ID, *_CALLED[1:], _end(_CALL))
_one_call("call-id-only-at-the-end", f"missing-field {_NO_STOP}", _NO_CALL_ID, _ARGUED, _end(_CALL))
_one_text(
    "item-id-blank-in-added",
    "id-changed missing-field",
    e.added(0, e.said(id="")),
    *_SAID[1:],
    _end(_XY),
)

# The terminal event leaves something out.
case(
    "responses-end-omits-a-call",
    [e.CREATED, *_SAID, e.added(1, _BLANK), e.argues(_A, 1), e.done(1, _CALL), _end(_XY)],
    faults=[_EMPTY],
    response_has={"output": [_XY, _CALL]},
    finish_reason="tool_calls",
)
case(
    "responses-end-omits-a-message",
    [e.CREATED, *_SAID, e.added(1, _BLANK), e.argues(_A, 1), e.done(1, _CALL), _end(_CALL)],
    faults=[_EMPTY],
    response_has={"output": [_XY, _CALL]},
)
_one_call("end-has-only-a-blank-message", _EMPTY, *_CALLED, _end(e.said("")))
case(
    "responses-end-omits-one-call-and-renames-another",
    [e.CREATED, *_CALLED, e.added(1, _OTHER), e.done(1, _OTHER), _end(e.called(_B, "new"))],
    faults=[_EMPTY, "id-changed"],
    response_has={"output": [_CALL, _OTHER]},
)
_X, _Y = e.said("x"), e.said("y", id="i2")
_one_text(
    "end-merges-messages",
    _MISMATCH,
    e.added(0, _X),
    e.done(0, _X),
    e.added(1, _Y),
    e.done(1, _Y),
    _end(_XY),
)
_one_text("end-renames-a-message", "", *_SAID, _end(e.said("xy", id="new")))
_UNDONE = (
    e.CREATED,
    e.added(0, _THOUGHT),
    e.done(0, _THOUGHT),
    e.added(1, _SILENT),
    e.PART | {"output_index": 1},
    e.says("xy", 1),
)
_ERROR = {"code": "server_error", "message": "boom"}
case(
    "responses-incomplete-lists-only-done-items",
    [
        *_UNDONE,
        e.lifecycle("incomplete", _THOUGHT, incomplete_details={"reason": "max_output_tokens"}),
    ],
    faults=[_EMPTY, _NO_STOP],
    text="xy",
)
for _name, _output in (("lists-only-done-items", ()), ("has-a-blank-item", (_SILENT,))):
    case(
        f"responses-failed-{_name}",
        [*_UNDONE, e.lifecycle("failed", _THOUGHT, *_output, error=_ERROR)],
        "error",
        [_EMPTY],
        text="xy",
    )
case(
    "responses-end-omits-a-nameless-call",
    [e.CREATED, *_SAID, e.argues(_A, 1), _end(_XY)],
    "error",
    ["nameless-call"],
)

# One item is not two, nor are two one.
_IMPLIED = f"{_EMPTY} {_NO_START} bad-index id-changed"
_one_text("bare-deltas-then-done", f"{_IMPLIED} missing-field", _BARE, e.done(0, _XY), _end())
_one_text(
    "bare-deltas-then-added",
    f"{_IMPLIED} missing-field repeated-start",
    _BARE,
    _SAID[0],
    e.done(0, _XY),
    _end(),
)
_NO_ID = e.added(0, _without(_BLANK, "id"))
_one_call(
    "added-twice-with-no-id",
    f"{_EMPTY} repeated-start missing-field id-changed",
    _NO_ID,
    _NO_ID,
    *_CALLED[1:],
    _end(),
)
_one_call(
    "added-twice-with-two-ids",
    f"{_EMPTY} repeated-start id-changed",
    _ADDED,
    e.added(0, _BLANK | {"id": "x"}),
    *_CALLED[1:],
    _end(),
)
_one_call("call-sent-twice", f"{_EMPTY} repeated-start stray-stop", *_CALLED, *_CALLED, _end())
_one_text(
    "done-twice-with-two-ids",
    f"{_EMPTY} stray-stop",
    *_SAID,
    e.done(0, e.said("xy", id="x")),
    _end(),
)
_one_text(
    "done-early-and-again",
    _IMPLIED,
    *_SAID[:2],
    e.says("x"),
    e.done(0, _X),
    e.says("y"),
    e.done(0, _XY),
    _end(),
)
declare.case(
    "responses-done-early-and-again-with-no-item-ids",
    [e.CREATED, *_SAID[:2], e.says("x"), e.done(0, _X), e.says("y"), e.done(0, _XY), _end()],
    faults=[*_IMPLIED.split(), "missing-field"],
    text="xy",
)
_one_text(
    "two-messages-share-an-id",
    f"{_EMPTY} {_NO_START} id-changed",
    e.done(0, _X),
    e.done(1, e.said("y")),
    _end(),
)
_one_call(
    "delta-repeats-arguments-done",
    f"{_EMPTY} {_NO_STOP}",
    _ADDED,
    _arguments_done(_A),
    _ARGUED,
    _end(),
)

# Text that an `added` already has.
_one_call(
    "deltas-repeat-added",
    f"{_EMPTY} {_NO_STOP}",
    e.added(0, _CALL),
    e.argues('{"a"'),
    e.argues(":1}"),
    _end(),
)
_one_text(
    "deltas-repeat-an-added-message",
    "",
    e.added(0, _XY),
    e.says("x"),
    e.says("y"),
    e.done(0, _XY),
    _end(_XY),
)
_one_text(
    "deltas-repeat-an-added-part",
    f"{_EMPTY} {_NO_STOP}",
    _SAID[0],
    e.PART | {"part": _XY["content"][0]},
    e.says("x"),
    e.says("y"),
    _end(),
)
_one_text(
    "deltas-continue-added", f"{_EMPTY} {_NO_STOP} {_MISMATCH}", e.added(0, _X), e.says("y"), _end()
)

# Deltas that are addressed otherwise than the final item has them.
_one_text("part-added-twice", "repeated-start", e.added(0, e.said("")), *_SAID[1:], _end(_XY))
_one_text(
    "content-index-is-off",
    "bad-index",
    *_SAID[:2],
    e.says("xy") | {"content_index": 1},
    e.done(0, _XY),
    _end(_XY),
)
_one_text(
    "output-index-is-off", "bad-index", *_SAID[:2], e.says("xy", 1), e.done(0, _XY), _end(_XY)
)
_TWO_PARTS = _THOUGHT | {"summary": [{"type": "summary_text", "text": text} for text in "tu"]}
case(
    "responses-summary-parts-have-no-index",
    [
        e.CREATED,
        e.added(0, _THOUGHT),
        *(e.within("reasoning_summary_text.delta", delta=text) for text in "tu"),
        e.done(0, _TWO_PARTS),
        _end(_TWO_PARTS),
    ],
    faults=[_NO_START, "bad-index"],
    reasoning="tu",
)

# An item is done blank, and its text comes later.
_TOO_EARLY = (_ADDED, e.done(0, _BLANK))
_one_call("arguments-after-done", f"stray-stop {_NO_STOP}", *_TOO_EARLY, _ARGUED, _end(_CALL))
_one_call(
    "arguments-between-two-dones",
    f"stray-stop {_EMPTY}",
    *_TOO_EARLY,
    *_CALLED[1:],
    _end(),
)
_one_call(
    "arguments-in-a-second-done",
    f"stray-stop {_EMPTY}",
    *_TOO_EARLY,
    e.done(0, _CALL),
    _end(),
)
_one_call("arguments-only-at-the-end", f"stray-stop {_NO_STOP}", *_TOO_EARLY, _end(_CALL))
_one_text(
    "text-only-at-the-end", "unstreamed-item id-changed", _SAID[0], e.done(0, _SILENT), _end(_XY)
)
case(
    "responses-call-has-no-arguments", [e.CREATED, *_TOO_EARLY, _end(_BLANK)], tool_calls=calls({})
)
case(
    "responses-arguments-after-done-and-nowhere-else",
    [e.CREATED, *_TOO_EARLY, e.added(1, _XY), e.done(1, _XY), _ARGUED, _end(_BLANK, _XY)],
    "error",
    ["late-delta", _MISMATCH],
)

# The envelope.
case(
    "responses-model-blank-later",
    [e.CREATED, e.lifecycle("in_progress", model="")],
    "truncated",
    model="toy",
)

# Others

_CALL = (e.CREATED, e.added(0, e.called("")))
case(
    "responses-argument-delta-as-an-object",
    [*_CALL, e.argues(A), e.done(0, e.called('{"a":1}')), e.lifecycle("completed")],
    faults=["arguments-type", "empty-output"],
    tool_calls=calls(A),
)
_END, _REBUILT = e.lifecycle("completed"), ["missing-block-stop", "empty-output"]
case(
    "responses-two-open-calls-at-one-index",
    [*_CALL, e.argues('{"a":1}'), e.added(0, e.called("", "f2")), e.argues('{"b":2}'), _END],
    faults=["bad-index", *_REBUILT],
    tool_calls=calls(A, B),
)
case(
    "responses-early-arguments-of-two-calls",
    [
        *(e.CREATED, e.argues('{"a":1}', 0), e.argues('{"b":2}', 1)),
        *(e.added(0, e.called("")), e.added(1, e.called("", "f2")), _END),
    ],
    faults=["missing-block-start", "missing-field", *_REBUILT],
    tool_calls=calls(A, B),
)
case(
    "responses-text-only-in-a-repeated-part",
    [e.CREATED, e.added(0, e.said("")), e.PART | {"part": e.said("a")["content"][0]}, _END],
    faults=["repeated-start", _MISMATCH, *_REBUILT],
    text="a",
)
case(
    "responses-part-with-no-item",
    [e.CREATED, e.PART, e.says("a"), _END],
    faults=["missing-block-start", *_REBUILT],
    text="a",
)
