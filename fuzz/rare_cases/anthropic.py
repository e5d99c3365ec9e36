"""Anthropic."""

from fuzz import events as e
from fuzz.rare_cases.declare import A, B, calls, case

case(
    "anthropic-tool-start-comes-late",
    e.message(e.add(0, partial_json='{"a":'), e.add(0, partial_json="1}"), e.stop(0), e.tool(0)),
    faults=["missing-block-start"],
    tool_calls=calls(A),
)
case(
    "anthropic-all-input-before-all-starts",
    e.message(
        *(e.add(0, partial_json='{"a":1}'), e.add(1, partial_json='{"b":2}')),
        *(e.tool(0), e.stop(0), e.tool(1, id="t2"), e.stop(1)),
    ),
    faults=["missing-block-start"],
    tool_calls=calls(A, B),
)
case(
    "anthropic-retry-under-the-same-id",
    [e.MESSAGE_START, e.start(0), e.add(0, text="a"), *e.message(e.start(0), e.add(0, text="ab"))],
    "error",
    ["repeated-start", "second-message"],
    text="a",
)
case(
    "anthropic-tool-never-starts",
    e.message(e.add(0, partial_json="{}"), e.stop(0)),
    "error",
    ["nameless-call"],
    tool_calls=[],
)
case(
    "anthropic-text-start-comes-late",
    e.message(e.add(0, text="a"), e.start(0, text="b"), e.add(0, text="c"), e.stop(0)),
    faults=["missing-block-start", "content-in-start", "repeated-start"],
    response_has={"content": [{"type": "text", "text": "abc"}]},
)
case(
    "anthropic-thinking-never-starts",
    e.message(
        e.add(0, thinking="t"), e.add(0, signature="s"), e.add(1, text="a"), e.stop(1), e.stop(0)
    ),
    faults=["missing-block-start", "missing-block-stop", "stray-stop"],
    response_has={
        "content": [
            {"type": "thinking", "thinking": "t", "signature": "s"},
            {"type": "text", "text": "a"},
        ]
    },
)
case(
    "anthropic-text-after-its-stop",
    e.message(e.start(0), e.add(0, text="a"), e.stop(0), e.add(0, text="b"), e.stop(0)),
    faults=["missing-block-start", "bad-index"],
    text="ab",
)
case(
    "anthropic-signature-after-its-stop",
    e.message(e.start(0, "thinking"), e.stop(0), e.add(0, signature="s")),
    faults=["late-delta"],
    response_has={"content.0.signature": "s"},
)
case(
    "anthropic-tools-interleaved",
    e.message(
        e.tool(0),
        e.tool(1, "t2"),
        e.add(0, partial_json='{"a":'),
        e.add(1, partial_json='{"b":2}'),
        e.add(0, partial_json="1}"),
        e.stop(0),
        e.stop(1),
    ),
    tool_calls=calls(A, B),
)
case(
    "anthropic-placeholder-braces",
    e.message(
        e.tool(0),
        e.add(0, partial_json="{}"),
        {"type": "ping"},
        e.add(0, partial_json='{"a":1}'),
        e.stop(0),
    ),
    faults=["placeholder-arguments"],
    tool_calls=calls(A),
)
case(
    "anthropic-input-in-the-start",
    e.message(e.tool(0, input=A), e.add(0, partial_json=""), e.stop(0)),
    faults=["erased-field"],
    tool_calls=calls(A),
)
case(
    "anthropic-limit-before-any-input",
    e.message(e.tool(0), e.stop(0), reason="max_tokens"),
    tool_calls=calls(None),
)
case(
    "anthropic-no-message-start",
    e.message(e.start(5), e.add(5, text="a"), e.stop(5))[1:],
    faults=["missing-start", "bad-index"],
    text="a",
    id=None,
    input_tokens=None,
)
case(
    "anthropic-message-start-comes-late",
    [e.start(0), e.add(0, text="a"), *e.message(e.stop(0))],
    faults=["missing-start", "repeated-start"],
    id="m1",
    input_tokens=5,
    output_tokens=2,
)
case(
    "anthropic-no-usage",
    [
        {"type": "message_start", "message": e.MESSAGE | {"usage": None}},
        e.message_delta() | {"usage": None},
        e.MESSAGE_STOP,
    ],
    faults=["missing-field"],
    usage=None,
)
case(
    "anthropic-usage-in-a-second-delta",
    [
        e.MESSAGE_START,
        e.message_delta("max_tokens"),
        e.message_delta(
            None,
            output_tokens=9,
            input_tokens=None,
            cache_read_input_tokens=3,
            cache_creation_input_tokens=4,
        ),
        e.MESSAGE_STOP,
    ],
    faults=["erased-field"],
    finish_reason="length",
    input_tokens=12,
    cache_write_tokens=4,
    output_tokens=9,
)
case(
    "anthropic-doubtful-ending",
    e.message(e.start(0), e.add(0, text="a"), e.stop(0))[:-1],
    faults=["doubtful-ending"],
    finish_reason="stop",
)
case(
    "anthropic-doubtful-ending-inside-a-call",
    e.message(e.tool(0), e.add(0, partial_json="{"), e.stop(0))[:-1],
    "truncated",
)
case("anthropic-lone-stop", [e.MESSAGE_STOP], "truncated")
case(
    "anthropic-ping-first",
    [{"type": "ping"}, *e.message(e.start(0), e.add(0, text="a"), e.stop(0))],
    text="a",
)
case(
    "anthropic-surrogate-never-finished",
    e.message(e.start(0), e.add(0, text="a\ud83c"), e.stop(0)),
    faults=["split-surrogate"],
    text="a\ufffd",
)
case(
    "anthropic-beta-blocks",
    e.message(
        *(
            e.start(0, "compaction", content=None),
            e.add(0, content="c", encrypted_content="x"),
            e.stop(0),
        ),
        *(
            e.start(1, "mcp_tool_use", id="m", name="n", server_name="s", input={}),
            e.add(1, partial_json='{"a":1}'),
            e.stop(1),
        ),
        *(e.start(2), e.add(2, citation={"cited_text": "q"}), e.add(2, text="a"), e.stop(2)),
        *(
            e.start(3, "hologram", beam=""),
            e.add(3, beam="x"),
            e.add(3, beam="y", watts=2),
            e.stop(3),
        ),
        reason="pause_turn",
    ),
    tool_calls=[],
    finish_reason="other",
    response_has={
        "content.0": {"type": "compaction", "content": "c", "encrypted_content": "x"},
        "content.1.input": A,
        "content.2.citations": [{"cited_text": "q"}],
        "content.3": {"type": "hologram", "beam": "xy", "watts": 2},
    },
)
_INCOMPLETE = (e.tool(0), e.add(0, partial_json='{"a'), e.stop(0, incomplete=True))
case(
    "anthropic-incomplete-block",
    e.message(*_INCOMPLETE, reason="max_tokens"),
    tool_calls=[],
    response_has={
        "content": [],
        "incomplete_content": [
            {"type": "incomplete_tool_use", "name": "f", "tool_use_id": "t1", "partial_json": '{"a'}
        ],
    },
)
case(
    "anthropic-fallback",
    e.message(
        *_INCOMPLETE,
        e.start(0, "fallback", to={"model": "other"}),
        e.stop(0),
        e.start(1),
        e.add(1, text="a"),
        e.stop(1),
    ),
    model="other",
    text="a",
    response_has={"incomplete_content": []},
)

# Blocks that overlap

case(
    "anthropic-thinking-and-text-overlap",
    e.message(
        *(e.start(0, "thinking"), e.add(0, thinking="a"), e.start(1), e.add(1, text="X")),
        *(e.add(0, thinking="b"), e.add(0, signature="s"), e.add(1, text="Y")),
        *(e.stop(0), e.stop(1)),
    ),
    response_has={
        "content": [
            {"type": "thinking", "thinking": "ab", "signature": "s"},
            {"type": "text", "text": "XY"},
        ]
    },
)
case(
    "anthropic-text-goes-on-after-a-call-starts",
    e.message(
        *(e.start(0), e.add(0, text="a"), e.tool(1), e.add(1, partial_json='{"a":1}')),
        *(e.add(0, text="b"), e.stop(0), e.stop(1)),
    ),
    tool_calls=calls(A),
    response_has={"content.0.text": "ab"},
)
case(
    "anthropic-text-goes-on-after-a-call-stops",
    e.message(
        *(e.start(0), e.add(0, text="a"), e.tool(1), e.add(1, partial_json='{"a":1}'), e.stop(1)),
        *(e.add(0, text="b"), e.stop(0)),
    ),
    faults=["missing-block-stop"],
    tool_calls=calls(A),
    response_has={"content.0.text": "ab"},
)
case(
    "anthropic-text-inside-a-call",
    e.message(
        *(e.tool(0), e.add(0, partial_json='{"a":'), e.add(0, text="a"), e.add(0, text="b")),
        *(e.add(0, partial_json="1}"), e.stop(0)),
    ),
    faults=["wrong-block", "bad-index", "missing-block-stop"],
    tool_calls=calls(A),
    response_has={"content.1.text": "ab"},
)
case(
    "anthropic-two-placeholders",
    e.message(
        *(e.tool(0), e.add(0, partial_json="{}"), e.tool(1, "t2"), e.add(1, partial_json="{}")),
        *(e.add(0, partial_json='{"a":1}'), e.add(1, partial_json='{"b":2}')),
        *(e.stop(0), e.stop(1)),
    ),
    faults=["placeholder-arguments"],
    tool_calls=calls(A, B),
)

# Input outside its block

_TEXT = (e.start(0), e.add(0, text="x"), e.stop(0))
_A, _B = e.add(0, partial_json='{"a":1}'), e.add(0, partial_json='{"b":2}')
case(
    "anthropic-input-at-the-texts-index",
    e.message(
        *(*_TEXT, e.tool(1), e.add(0, partial_json='{"a"'), e.add(0, partial_json=":1}")),
        e.stop(1),
    ),
    faults=["wrong-block", "bad-index"],
    tool_calls=calls(A),
)
case(
    "anthropic-input-ends-in-the-next-text",
    e.message(
        *(e.tool(0), e.add(0, partial_json='{"a":'), e.stop(0)),
        *(e.start(1), e.add(1, partial_json="1}"), e.add(1, text="x"), e.stop(1)),
    ),
    faults=["late-delta", "bad-index"],
    tool_calls=calls(A),
)
case(
    "anthropic-input-in-text-is-not-a-finished-calls",
    e.message(e.tool(0), e.stop(0), e.start(1), e.add(1, partial_json='{"a":1}'), e.stop(1)),
    "error",
    ["nameless-call"],
    tool_calls=calls({}),
)
case(
    "anthropic-input-for-either-of-two-calls",
    e.message(*_TEXT, e.tool(1), e.tool(2, "t2"), _A, e.stop(1), e.stop(2)),
    "error",
    ["nameless-call"],
)
case(
    "anthropic-input-again-after-its-stop",
    e.message(e.tool(0), _A, e.stop(0), _A),
    "error",
    ["nameless-call"],
    tool_calls=calls(A),
)
case(
    "anthropic-other-input-after-the-stop",
    e.message(e.tool(0), _A, e.stop(0), _B),
    "error",
    ["nameless-call"],
)
case(
    "anthropic-input-after-a-call-that-started-whole",
    e.message(e.tool(0, input=A), e.stop(0), _B),
    "error",
    ["nameless-call"],
    tool_calls=calls(A),
)
case(
    "anthropic-second-call-alike-never-starts",
    e.message(e.tool(0), _A, e.stop(0), _A, e.stop(0)),
    "error",
    ["nameless-call", "stray-stop"],
)

# Starts that come again

case(
    "anthropic-second-start-has-the-input",
    e.message(e.tool(0), e.tool(0, input=A), e.stop(0)),
    faults=["repeated-start"],
    tool_calls=calls(A),
)
case(
    "anthropic-second-start-and-deltas-have-the-input",
    e.message(e.tool(0), e.tool(0, input=A), e.add(0, partial_json='{"a": 1}'), e.stop(0)),
    faults=["repeated-start", "repeated-arguments"],
    tool_calls=calls(A),
)
case(
    "anthropic-second-start-has-no-name",
    e.message(
        *(e.tool(0), e.add(0, partial_json='{"a":')),
        *(e.tool(0, name=""), e.add(0, partial_json="1}"), e.stop(0)),
    ),
    faults=["repeated-start"],
    tool_calls=[{"name": "f", "arguments": A}],
)
case(
    "anthropic-same-id-and-another-name",
    e.message(e.tool(0), _A, e.tool(0, name="g"), _B),
    faults=["missing-block-stop", "repeated-call-id", "bad-index"],
    tool_calls=[{"name": "f", "arguments": A}, {"name": "g", "arguments": B}],
)
_ZEROS = e.MESSAGE_START | {
    "message": e.MESSAGE | {"usage": {"input_tokens": 0, "output_tokens": 0}}
}
case(
    "anthropic-second-start-has-the-usage",
    [_ZEROS, *e.message(_ZEROS, *_TEXT)],
    faults=["repeated-start"],
    input_tokens=5,
    output_tokens=2,
)
case(
    "anthropic-cut-after-the-start-with-the-usage",
    [_ZEROS, e.MESSAGE_START],
    "truncated",
    ["repeated-start"],
    input_tokens=5,
)

# Values that are blank, or in the wrong place


def _raw(**delta):
    return {"type": "content_block_delta", "index": 0, "delta": delta}


def _ending(**fields):
    return [e.MESSAGE_START, *_TEXT, e.message_delta() | fields, e.MESSAGE_STOP]


case("anthropic-blank-id-and-model-at-the-end", _ending(id="", model=""), id="m1", model="toy")
case(
    "anthropic-usage-inside-the-delta",
    _ending(delta={"stop_reason": "end_turn", "usage": {"output_tokens": 7}}, usage=None),
    faults=["missing-field"],
    output_tokens=7,
    final=True,
)
case(
    "anthropic-error-inside-the-delta",
    _ending(delta={"stop_reason": "end_turn", "error": {"type": "overloaded", "message": "boom"}}),
    "error",
    error_contains="boom",
    error_kind="overloaded",
    text="x",
    output_tokens=2,
)
case("anthropic-stop-reason-is-error", _ending(delta={"stop_reason": "error"}), "error")
case(
    "anthropic-blank-error-inside-the-delta",
    _ending(delta={"stop_reason": "end_turn", "error": {"message": ""}}),
    finish_reason="stop",
)
case(
    "anthropic-untyped-delta-with-a-blank-text",
    e.message(e.tool(0), _raw(text="", partial_json='{"a":1}'), e.stop(0)),
    faults=["missing-field"],
    tool_calls=calls(A),
)
case(
    "anthropic-untyped-delta-of-two-kinds",
    e.message(e.tool(0), _raw(text="x", partial_json='{"a":1}'), e.stop(0)),
    "error",
    ["wrong-type"],
)
case(
    "anthropic-delta-of-type-text",
    e.message(e.start(0), _raw(type="text", text="a"), e.stop(0)),
    faults=["missing-field"],
    text="a",
)
case(
    "anthropic-signature-on-a-thinking-delta",
    e.message(e.start(0, "thinking"), e.add(0, thinking="t", signature="s"), e.stop(0)),
    faults=["missing-field"],
    response_has={"content": [{"type": "thinking", "thinking": "t", "signature": "s"}]},
)
case(
    "anthropic-blank-signature-after-the-real-one",
    e.message(e.start(0, "thinking"), e.add(0, signature="s"), e.add(0, signature=""), e.stop(0)),
    faults=["erased-field"],
    response_has={"content.0.signature": "s"},
)
case(
    "anthropic-untranslated-chat-chunk",
    e.message(e.delta(content="a")),
    "error",
    ["event-name", "wrong-type"],
)
case(
    "anthropic-input-in-the-start-as-text",
    e.message(e.tool(0, input='{"a":1}'), e.stop(0)),
    faults=["arguments-type"],
    response_has={"content.0.input": A},
)
case(
    "anthropic-blank-input-in-the-start",
    e.message(e.start(0, "tool_use", id="t1", name="f", input=""), e.stop(0)),
    faults=["missing-field"],
    response_has={"content.0.input": {}},
)
case(
    "anthropic-input-opens-with-a-space",
    e.message(e.tool(0), e.add(0, partial_json=" "), _A, e.stop(0)),
    faults=["missing-field"],
    tool_calls=calls(A),
)
case(
    "anthropic-space-after-a-placeholder",
    e.message(e.tool(0), e.add(0, partial_json="{}"), e.add(0, partial_json=" "), _A, e.stop(0)),
    faults=["missing-field", "placeholder-arguments"],
    tool_calls=calls(A),
)

# Others

case(
    "anthropic-call-with-no-name",
    e.message(e.tool(0, name=""), e.stop(0)),
    "error",
    ["nameless-call"],
)
case(
    "anthropic-input-as-an-object",
    e.message(e.tool(0), e.add(0, partial_json=A), e.stop(0)),
    faults=["arguments-type"],
    tool_calls=calls(A),
)
case(
    "anthropic-text-under-another-key",
    e.message(e.start(0), _raw(type="text_delta", content="a"), e.stop(0)),
    "error",
    ["wrong-type", "missing-field"],
)
case(
    "anthropic-two-texts-at-one-index",
    e.message(e.start(0), e.add(0, text="a"), e.start(0, text="b"), e.stop(0)),
    faults=["content-in-start", "missing-block-stop", "bad-index"],
    response_has={"content.1.text": "b"},
)
case(
    "anthropic-two-calls-with-one-id",
    e.message(e.tool(0), _A, e.stop(0), e.tool(0), _B, e.stop(0)),
    faults=["repeated-call-id", "bad-index"],
    tool_calls=calls(A, B),
)
case(
    "anthropic-unstopped-call-goes-on-after-a-text-starts",
    e.message(e.tool(0), e.add(0, partial_json='{"a":'), e.start(1), e.add(0, partial_json="1}")),
    faults=["missing-block-stop"],
    tool_calls=calls(A),
)
case(
    "anthropic-signature-in-the-next-text",
    e.message(
        *(e.start(0, "thinking"), e.add(0, thinking="t"), e.stop(0)),
        *(e.start(1), e.add(1, signature="s"), e.stop(1)),
    ),
    faults=["late-delta", "bad-index"],
    response_has={"content.0.signature": "s"},
)
case(
    "anthropic-no-indexes",
    e.message(*(event | {"index": None} for event in (*_TEXT, e.tool(1), _A, e.stop(1)))),
    faults=["bad-index"],
    text="x",
    tool_calls=calls(A),
)

# Content in a start

_THOUGHT = {"type": "thinking", "thinking": "t", "signature": "s"}
_SOURCE = {"type": "web_search_result_location", "cited_text": "q", "url": "https://example.com"}
_SOURCE |= {"title": "t", "encrypted_index": "x"}
_CITED = {"type": "text", "text": "a", "citations": [_SOURCE]}
_CALL = {"type": "tool_use", "id": "t1", "name": "f", "input": A}
_NO_TOKENS = {"input_tokens": 0, "output_tokens": 0}


def _opening(**fields):
    return e.MESSAGE_START | {"message": e.MESSAGE | fields}


case(
    "anthropic-whole-blocks-in-their-starts",
    e.message(e.start(0, **_THOUGHT), e.stop(0), e.start(1, **_CITED), e.stop(1)),
    faults=["content-in-start"],
    response_has={"content": [_THOUGHT, _CITED]},
)
case(
    "anthropic-whole-blocks-in-message-start",
    [_opening(content=[_THOUGHT, _CITED, _CALL]), *e.message(reason="tool_use")[1:]],
    faults=["content-in-start"],
    response_has={"content": [_THOUGHT, _CITED, _CALL]},
)
case(
    "anthropic-call-from-code-execution",
    [_opening(content=[_CALL], stop_reason="tool_use", usage=_NO_TOKENS), e.MESSAGE_STOP],
    tool_calls=calls(A),
    finish_reason="tool_calls",
    final=True,
)

# Endings

case("anthropic-stop-after-a-cut-text", [e.MESSAGE_START, *_TEXT[:2], e.MESSAGE_STOP], "truncated")
case("anthropic-stop-after-only-the-start", [e.MESSAGE_START, e.MESSAGE_STOP], "truncated")
case(
    "anthropic-stop-after-a-cut-call",
    [e.MESSAGE_START, e.tool(0), e.add(0, partial_json="{"), e.stop(0), e.MESSAGE_STOP],
    "truncated",
)
case(
    "anthropic-end-turn-after-a-limit",
    e.message(*_TEXT, e.message_delta("max_tokens")),
    faults=["erased-field"],
    finish_reason="length",
)

# Usage

_CACHED = {"input_tokens": 3, "cache_read_input_tokens": 40, "output_tokens": 1}
case(
    "anthropic-every-input-count-zeroed",
    [_opening(usage=_CACHED), *_ending(usage=dict.fromkeys(_CACHED, 0) | {"output_tokens": 2})[1:]],
    faults=["erased-field"],
    input_tokens=43,
    cache_read_tokens=40,
)
case(
    "anthropic-all-input-turns-out-cached",
    _ending(usage={"input_tokens": 0, "cache_read_input_tokens": 5, "output_tokens": 2}),
    input_tokens=5,
    cache_read_tokens=5,
)
case(
    "anthropic-output-count-zeroed",
    [*_ending()[:-1], e.message_delta(output_tokens=0), e.MESSAGE_STOP],
    faults=["erased-field"],
    output_tokens=2,
)
case(
    "anthropic-usage-only-on-message-stop",
    [*_ending(usage=None)[:-1], e.MESSAGE_STOP | {"usage": _CACHED | {"output_tokens": 9}}],
    faults=["missing-field"],
    input_tokens=43,
    output_tokens=9,
    final=True,
)
case(
    "anthropic-same-usage-on-message-stop",
    [*_ending()[:-1], e.MESSAGE_STOP | {"usage": {"input_tokens": 5, "output_tokens": 2}}],
    input_tokens=5,
    output_tokens=2,
)
case(
    "anthropic-no-input-count-at-the-start",
    [_opening(usage={"output_tokens": 1}), *_ending()[1:]],
    faults=["missing-field"],
    input_tokens=None,
)
_PASS = {"input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 10}
_PASSES = [_PASS | {"type": kind} for kind in ("compaction", "advisor_message", "compaction")]
_PASSES.append({"type": "message", "input_tokens": 5, "output_tokens": 2})
case(
    "anthropic-compactions-beside-an-advisor",
    _ending(usage={"output_tokens": 2, "iterations": _PASSES}),
    input_tokens=245,
    cache_write_tokens=40,
    output_tokens=22,
    response_has={"usage.input_tokens": 5},
)
case(
    "anthropic-no-output-count-and-then-a-zero",
    [
        *(e.MESSAGE_START, e.message_delta() | {"usage": {}}),
        *(e.message_delta(output_tokens=0), e.MESSAGE_STOP),
    ],
    faults=["missing-field", "erased-field"],
    output_tokens=1,
)
