"""Streams with rare fields and further faults of each reported kind. Model-labelled."""

from tests.support import events as e

CASES = []


def case(name, events, status="complete", faults=(), **expect):
    expect |= {"status": status, "faults": list(faults)}
    CASES.append((name, name.partition("-")[0], e.frames(*events), expect))


def calls(*inputs):
    return [{"arguments": input} for input in inputs]


A, B = {"a": 1}, {"b": 2}
MESSAGE = "choices.0.message"

# Chat: content

case(
    "chat-choices-out-of-order",
    [
        *(e.delta(1, role="assistant", content="B"), e.delta(0, role="assistant", content="A")),
        *(e.delta(1, "length"), e.STOP, e.DONE),
    ],
    faults=["bad-index"],
    text="A",
    response_has={"choices.1.message.content": "B", "choices.1.finish_reason": "length"},
)
case(
    "chat-one-of-two-choices-cut",
    [e.ROLE, e.delta(1, role="assistant"), e.STOP, e.USAGE, e.DONE],
    "truncated",
    final=False,
)
case("chat-refusal", e.chat(e.delta(refusal="N"), e.delta(refusal="o")), refusal="No", text="")
case(
    "chat-logprobs",
    e.chat(
        *(
            e.delta(
                content=t,
                choice={
                    "logprobs": {
                        "content": [{"token": t, "logprob": -1, "top_logprobs": []}],
                        "refusal": None,
                    },
                    "token_ids": [n],
                },
            )
            for n, t in enumerate("ab")
        )
    ),
    response_has={"choices.0.logprobs.content.1.token": "b", "choices.0.token_ids": [0, 1]},
)
case(
    "chat-infinite-logprob",
    e.chat(e.delta(content="a", choice={"logprobs": {"content": [{"logprob": float("-inf")}]}})),
    response_has={"choices.0.logprobs.content": [{"logprob": None}]},
)
_CITED = [
    {
        "type": "url_citation",
        "url_citation": {"url": url, "title": "", "start_index": 0, "end_index": 1},
    }
    for url in "uv"
]
case(
    "chat-annotations-in-two-deltas",
    e.chat(e.delta(annotations=_CITED[:1]), e.delta(content="a"), e.delta(annotations=_CITED[1:])),
    faults=["bad-index"],
    response_has={f"{MESSAGE}.annotations": _CITED},
)
case(
    "chat-audio-in-padded-pieces",
    e.chat(
        *(e.delta(audio={"id": "a1", "transcript": "h", "data": "YQ=="}) for _ in "12"),
        e.delta(audio={"expires_at": 9}),
    ),
    faults=["repeated-field"],
    response_has={
        f"{MESSAGE}.audio": {"id": "a1", "transcript": "hh", "data": "YWE=", "expires_at": 9}
    },
)
_DETAILS = [
    {"type": "reasoning.summary", "summary": "a", "format": "x"},
    {"type": "reasoning.summary", "summary": "b", "format": "x"},
    {"type": "reasoning.encrypted", "data": "1"},
    {"type": "reasoning.encrypted", "data": "2"},
    {"type": "reasoning.text", "text": "c", "signature": "s1"},
    {"type": "reasoning.text", "text": "d", "signature": "s2"},
]
case(
    "chat-reasoning-details-alone",
    e.chat(*(e.delta(reasoning_details=[entry]) for entry in _DETAILS)),
    faults=["bad-index"],
    reasoning="abcd",
    response_has={f"{MESSAGE}.reasoning_details": [_DETAILS[0] | {"summary": "ab"}, *_DETAILS[2:]]},
)
case(
    "chat-unknown-fields",
    e.chat(
        e.delta(musing="a", channel="x", tools_run=[{"index": 0, "query": "q"}])
        | {"extra": {"seed": 1}},
        e.delta(musing="a", channel="x", tools_run=[{"index": 0, "query": "q", "output": "o"}])
        | {"extra": {"cost": 2}},
    ),
    response_has={
        "extra": {"seed": 1, "cost": 2},
        f"{MESSAGE}.musing": "aa",
        f"{MESSAGE}.channel": "x",
        f"{MESSAGE}.tools_run": [{"index": 0, "query": "q", "output": "o"}],
    },
)
case(
    "chat-parts-of-every-kind",
    e.chat(
        e.delta(content=["a", {"type": "thinking", "thinking": "t"}, {"type": "image", "url": "u"}])
    ),
    faults=["content-parts"],
    text="a",
    reasoning="t",
    response_has={f"{MESSAGE}.content_parts": [{"type": "image", "url": "u"}]},
)
case(
    "chat-whole-completion-as-an-event",
    [
        e.chunk(
            [
                {
                    "index": 0,
                    "message": {"role": "assistant", "content": "a"},
                    "finish_reason": "stop",
                }
            ],
            object="chat.completion",
        ),
        e.DONE,
    ],
    faults=["missing-field"],
    text="a",
)
case(
    "chat-surrogates-of-two-channels",
    e.chat(
        e.delta(content="\ud83c"), e.delta(reasoning="x\ud83c"), e.delta(content="\udf31\udf31")
    ),
    faults=["split-surrogate"],
    text="🌱\ufffd",
    reasoning="x\ufffd",
)
case(
    "chat-invalid-utf8",
    e.chat(e.frame(e.delta(content="a?b")).replace(b"?", b"\xff")),
    faults=["invalid-utf8"],
    text="a\ufffdb",
)
case(
    "chat-heartbeats",
    e.chat(b"data: ping\n\n", b"data:\n\n", {"type": "ping"}, e.delta(content="a")),
    faults=["stray-event"],
    text="a",
)

# Chat: endings

case(
    "chat-blank-finish-reason",
    [e.delta(role="assistant", content="a", finish=""), e.DONE],
    "truncated",
    ["missing-field"],
    finish_reason=None,
)
case("chat-done-after-a-cut", [e.ROLE, e.delta(content="a"), e.DONE], "truncated", text="a")
case(
    "chat-done-after-running-usage",
    [e.ROLE, *(e.delta(content=t) | {"usage": e.COUNTS} for t in "ab"), e.DONE],
    "truncated",
    final=False,
)
case(
    "chat-doubtful-ending",
    [e.ROLE, e.delta(content="a"), e.USAGE, e.DONE],
    faults=["doubtful-ending"],
    finish_reason=None,
    final=True,
    response_has={"choices.0.finish_reason": "stop"},
)
case(
    "chat-doubtful-ending-inside-a-call",
    [e.ROLE, e.call(0, '{"a":', "f", "x"), e.USAGE, e.DONE],
    "truncated",
    tool_calls=calls(None),
)
case(
    "chat-cut-after-the-finish",
    [e.ROLE, e.STOP, b'data: {"usa'],
    faults=["half-event", "missing-done"],
    usage=None,
)
case(
    "chat-finish-reason-error",
    [e.ROLE, e.delta(content="a", finish="error"), e.DONE],
    "error",
    text="a",
    finish_reason=None,
)
case(
    "chat-error-in-a-choice",
    [e.ROLE, e.delta(choice={"error": {"code": 429, "message": "slow"}})],
    "error",
    error_kind="rate_limit",
)
case(
    "chat-flat-error-event",
    [e.ROLE, b'event: error\ndata: {"message":"no"}\n\n', e.DONE],
    "error",
    error_contains="no",
)
case(
    "chat-plain-text-error-event",
    [e.ROLE, b"event: error\ndata: it broke\n\n"],
    "error",
    error_contains="it broke",
)
case(
    "chat-error-object-of-vllm",
    [{"object": "error", "message": "long", "code": 400}],
    "error",
    error_kind="invalid_request",
)
case(
    "chat-unreadable-payload",
    e.chat(e.delta(content="a"), b'data: {"choices":[{"del\n\n', e.delta(content="c")),
    "error",
    ["unreadable-payload"],
    text="ac",
    error_contains="event 3",
)
case(
    "chat-event-outside-a-data-line",
    e.chat(e.frame(e.delta(content="a"))[6:]),
    "error",
    ["unreadable-payload"],
)
case(
    "chat-content-of-the-wrong-type",
    e.chat(e.delta(content=7), e.delta(content="b")),
    "error",
    ["wrong-type"],
    text="b",
)
case(
    "chat-usage-with-reasoning-apart",
    [
        e.ROLE,
        e.STOP,
        e.chunk(
            [],
            usage=e.COUNTS
            | {"total_tokens": 10, "completion_tokens_details": {"reasoning_tokens": 3}},
        ),
        e.DONE,
    ],
    output_tokens=5,
    reasoning_tokens=3,
    cache_read_tokens=None,
)
case(
    "chat-usage-in-x-groq",
    [e.ROLE, e.STOP | {"x_groq": {"usage": e.COUNTS}}, e.DONE],
    input_tokens=5,
    final=True,
)
case(
    "chat-chunk-after-usage",
    [e.ROLE, e.STOP, e.USAGE, e.chunk([], usage=None), e.DONE],
    faults=["erased-field"],
    input_tokens=5,
)

# Chat: calls

for name, fragments, faults, inputs in [
    ("resent-whole", [(0, '{"a":1}', "f", "x"), (0, '{"a":1}')], ["repeated-arguments"], [A]),
    (
        "resent-with-header",
        [(0, '{"a":1}', "f", "x")] * 2,
        ["repeated-arguments", "repeated-field"],
        [A],
    ),
    (
        "cumulative",
        [(0, '{"a', "f", "x"), (0, '{"a":1'), (0, '{"a":1}')],
        ["repeated-arguments"],
        [A],
    ),
    ("nested-lookalike", [(0, '{"a":', "f", "x"), (0, '{"a":1}'), (0, "}")], [], [{"a": A}]),
    ("braces-last", [(0, '{"a":1}', "f", "x"), (0, "{}")], ["repeated-arguments"], [A]),
    ("braces-meant", [(0, "{}", "f", "x"), (1, '{"b":2}', "g", "y")], [], [{}, B]),
    (
        "braces-in-a-string",
        [(0, '{"a":"\\"}', "f", "x"), (0, "{}"), (0, '"}')],
        [],
        [{"a": '"}{}'}],
    ),
    (
        "placeholders-interleaved",
        [(0, "{}", "f", "x"), (1, "{}", "g", "y"), (0, '{"a":1}'), (1, '{"b":2}')],
        ["placeholder-arguments"],
        [A, B],
    ),
    ("no-ids-one-index", [(0, '{"a":1}', "f"), (0, '{"b":2}', "f")], ["bad-index"], [A, B]),
    (
        "no-ids-two-names",
        [(0, '{"a":1}', "f"), (0, "", "g"), (0, '{"b":2}')],
        ["bad-index"],
        [A, B],
    ),
    ("one-id-two-indexes", [(0, '{"a":1}', "f", "x"), (1, '{"b":2}', "f", "x")], [], [A, B]),
    (
        "interleaved-by-id",
        [
            (0, '{"a":', "f", "x"),
            (0, '{"b":', "g", "y"),
            (0, "1}", None, "x"),
            (0, "2}", None, "y"),
        ],
        ["bad-index", "repeated-field"],
        [A, B],
    ),
    ("index-counts-fragments", [(0, '{"a"', "f", "x"), (1, ":"), (2, "1}")], ["bad-index"], [A]),
    (
        "new-id-and-name-each-time",
        [(0, '{"a"', "f", "x"), (0, ":1}", "f", "y")],
        ["id-changed", "repeated-field"],
        [A],
    ),
    (
        "huge-and-negative-indexes",
        [(10**12, '{"a":1}', "f", "x"), (-1, '{"b":2}', "g", "y")],
        ["bad-index"],
        [A, B],
    ),
    ("name-comes-late", [(0, '{"a":', None, "x"), (0, "1}", "f")], ["missing-field"], [A]),
    ("empty-fragment-first", [(0, ""), (0, '{"a":1}', "f", "x")], ["missing-field"], [A]),
    (
        "surrogates",
        [(0, '{"a":"\ud83c', "f", "x"), (0, '\udf31"}')],
        ["split-surrogate"],
        [{"a": "🌱"}],
    ),
]:
    events = e.chat(*(e.call(*fragment) for fragment in fragments), finish="tool_calls")
    case(f"chat-calls-{name}", events, faults=faults, tool_calls=calls(*inputs))

case(
    "chat-call-name-in-pieces",
    e.chat(e.call(0, None, "get_", "x"), e.call(0, None, "time"), e.call(0, "{}")),
    tool_calls=[{"name": "get_time"}],
)
case(
    "chat-call-name-then-blank-names",
    e.chat(e.call(0, "", "f", "x"), e.call(0, '{"a"', "", ""), e.call(0, ":1}", "", "")),
    faults=["missing-field"],
    tool_calls=[{"id": "x", "name": "f", "arguments": A}],
)
case(
    "chat-call-name-without-end",
    e.chat(e.call(0, None, "f", "x"), *[e.call(0, None, "n" * 1000)] * 7),
    "error",
    ["nameless-call"],
)
case(
    "chat-function-outside-a-call",
    e.chat(e.delta(function={"name": True}), *[e.delta(function={"name": "f"})] * 2),
    response_has={f"{MESSAGE}.function.name": "f"},
)
case(
    "chat-call-never-named",
    e.chat(e.call(0, "{}", None, "x")),
    "error",
    ["missing-field", "nameless-call"],
)
case(
    "chat-call-cut-before-its-text",
    e.chat(e.call(0, "", "f", "x"), finish="length"),
    tool_calls=calls(None),
)
case(
    "chat-call-cut-after-braces",
    [e.ROLE, e.call(0, "{}", "f", "x")],
    "truncated",
    tool_calls=[{"arguments_raw": "{}"}],
)
case(
    "chat-legacy-function-call",
    e.chat(
        *(e.delta(function_call={"name": "f", "arguments": text}) for text in ('{"a"', ":1}")),
        finish="function_call",
    ),
    faults=["repeated-field"],
    tool_calls=[{"name": "f", "arguments": A}],
    finish_reason="tool_calls",
)
case(
    "chat-custom-call",
    e.chat(
        e.delta(
            tool_calls=[
                {"index": 0, "id": "x", "type": "custom", "custom": {"name": "sh", "input": "l"}}
            ]
        ),
        e.delta(tool_calls=[{"index": 0, "custom": {"input": "s"}}]),
    ),
    tool_calls=[{"name": "sh", "arguments_raw": "ls"}],
)

# Anthropic

case(
    "anthropic-tool-start-comes-late",
    e.message(e.add(0, partial_json='{"a":'), e.add(0, partial_json="1}"), e.stop(0), e.tool(0)),
    faults=["missing-block-start"],
    tool_calls=calls(A),
    finish_reason="tool_calls",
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
    faults=["missing-block-start", "repeated-start"],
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
    e.message(e.start(0, text="a"), e.stop(0), e.add(0, text="b"), e.stop(0)),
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
    [e.start(0, text="a"), *e.message(e.stop(0))],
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
    e.message(e.start(0, text="a"), e.stop(0))[:-1],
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
    [{"type": "ping"}, *e.message(e.start(0, text="a"), e.stop(0))],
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
        e.start(1, text="a"),
        e.stop(1),
    ),
    model="other",
    text="a",
    response_has={"incomplete_content": []},
)

# Responses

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

# Gemini

_PIECES = [
    e.function_call(name="f", willContinue=True) | {"thoughtSignature": "c2ln"},
    e.function_call(
        partialArgs=[{"jsonPath": "$.a[0].b", "stringValue": "x", "willContinue": True}],
        willContinue=True,
    ),
    e.function_call(
        partialArgs=[
            {"jsonPath": "$.a[0].b", "stringValue": "y"},
            {"jsonPath": "$.a[999999999999]", "numberValue": 0},
        ],
        willContinue=True,
    ),
    e.function_call(
        partialArgs=[
            {"jsonPath": "$['c \\u0064\\n']", "boolValue": False},
            {"jsonPath": "$.e", "nullValue": "NULL_VALUE"},
        ],
        willContinue=True,
    ),
]
case(
    "gemini-partial-args",
    [
        *map(e.parts, _PIECES),
        e.parts(e.function_call()),
        e.parts(e.function_call(name="g"), finish="STOP"),
    ],
    tool_calls=calls({"a": [{"b": "xy"}, 0], "c d\n": False, "e": None}, {}),
    response_has={"candidates.0.content.parts.0.thoughtSignature": "c2ln"},
)
case(
    "gemini-limit-inside-partial-args",
    [*map(e.parts, _PIECES[:2]), e.parts(finish="MAX_TOKENS")],
    tool_calls=calls(None),
    finish_reason="length",
)
case(
    "gemini-unreadable-path",
    [e.parts(e.function_call(name="f", partialArgs=[{"jsonPath": "a..b"}]), finish="STOP")],
    "error",
    ["wrong-type"],
)
case(
    "gemini-args-as-text",
    [e.parts(e.function_call(name="f", args='{"a":1}'), finish="STOP")],
    faults=["arguments-type"],
    tool_calls=calls(A),
)
case(
    "gemini-args-as-cut-text",
    [e.parts(e.function_call(name="f", args='{"a'), finish="STOP")],
    "error",
    ["arguments-type", "wrong-type"],
    tool_calls=calls(None),
)
case(
    "gemini-blocked-prompt",
    [{"promptFeedback": {"blockReason": "SAFETY"}}],
    finish_reason="content_filter",
)
case(
    "gemini-unspecified-finish",
    [e.parts({"text": "a"}, finish="FINISH_REASON_UNSPECIFIED")],
    "truncated",
    finish_reason=None,
)
case(
    "gemini-one-of-two-candidates-cut",
    [e.parts({"text": "b"}, index=1), e.parts({"text": "a"}, finish="STOP")],
    "truncated",
    text="a",
)
case(
    "gemini-signed-parts-stay-apart",
    [
        e.parts({"text": "a"}),
        e.parts({"text": "b", "thoughtSignature": "c2ln"}),
        e.parts({"text": "c"}),
        e.parts({"text": "d"}, finish="STOP"),
    ],
    response_has={
        "candidates.0.content.parts": [
            {"text": "a"},
            {"text": "b", "thoughtSignature": "c2ln"},
            {"text": "cd"},
        ]
    },
)
case(
    "gemini-grounding-and-late-usage",
    [
        *(
            e.parts(
                {"text": uri},
                finish="STOP",
                groundingMetadata={
                    "groundingChunks": [{"web": {"uri": uri}}],
                    "webSearchQueries": ["q"],
                },
            )
            for uri in "uv"
        ),
        {
            "usageMetadata": {
                "promptTokenCount": 5,
                "toolUsePromptTokenCount": 1,
                "candidatesTokenCount": 2,
                "thoughtsTokenCount": 3,
            }
        },
    ],
    input_tokens=6,
    output_tokens=5,
    final=True,
    response_has={
        "candidates.0.groundingMetadata": {
            "groundingChunks": [{"web": {"uri": "u"}}, {"web": {"uri": "v"}}],
            "webSearchQueries": ["q"],
        }
    },
)
case(
    "gemini-comments-names-and-done",
    [b": hi\n\n", b"event: message\n" + e.frame(e.parts({"text": "a"}, finish="STOP")), e.DONE],
    faults=["unsupported-syntax", "stray-event"],
    text="a",
)
