"""Chat: tool calls."""

from fuzz import events as e
from fuzz.rare_cases.declare import MESSAGE, A, B, calls, case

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
    (
        "cumulative-at-a-colon",
        [(0, '{"', "f", "x"), (0, '{"a":'), (0, '{"a":1'), (0, '{"a":1}')],
        ["repeated-arguments"],
        [A],
    ),
    ("cumulative-spaced", [(0, '{ "a', "f", "x"), (0, '{ "a": 1 }')], ["repeated-arguments"], [A]),
    (
        "resent-respelled",
        [(0, '{"a": 1, "b": 2}', "f", "x"), (0, '{"b":2,"a":1}', "f", "x")],
        ["repeated-arguments", "repeated-field"],
        [A | B],
    ),
    (
        "true-is-not-1",
        [(0, '{"a":1}', "f", "x"), (0, '{"a":true}', "f", "x")],
        ["bad-index", "repeated-call-id"],
        [A, {"a": True}],
    ),
    ("text-at-the-next-index", [(0, "", "f", "x"), (1, '{"a":1}')], ["bad-index"], [A]),
    (
        "placeholder-then-the-next-index",
        [(0, "{}", "f", "x"), (1, '{"a":1}')],
        ["bad-index", "placeholder-arguments"],
        [A],
    ),
    ("no-index-fragments", [(None, '{"a":', "f", "x"), (None, "1}")], ["bad-index"], [A]),
    ("no-ids-two-empty-calls", [(0, "{}", "f"), (0, "{}", "f")], ["bad-index"], [{}, {}]),
    (
        "one-id-interleaved",
        [
            (0, "", "f", "x"),
            (1, "", "g", "x"),
            (0, '{"a":1}', None, "x"),
            (1, '{"b":2}', None, "x"),
        ],
        ["repeated-call-id", "repeated-field"],
        [A, B],
    ),
    ("header-without-index", [(None, "", "f", "x"), (0, '{"a":1}')], ["bad-index"], [A]),
    (
        "headers-all-at-0",
        [(0, "", "f", "x"), (0, '{"a":1}'), (0, "", "g", "y"), (1, '{"b":2}')],
        ["bad-index"],
        [A, B],
    ),
    (
        "text-all-at-0",
        [(0, "", "f", "x"), (0, '{"a":1}'), (1, "", "g", "y"), (0, '{"b"'), (0, ":2}")],
        ["bad-index"],
        [A, B],
    ),
    (
        "resent-while-the-next-is-blank",
        [(0, '{"a":1}', "f", "x"), (1, "", "g", "y"), (0, '{"a":1}'), (1, '{"b":2}')],
        ["repeated-arguments"],
        [A, B],
    ),
    ("no-ids-first-has-no-text", [(0, "", "f"), (0, '{"b":2}', "g")], ["bad-index"], [{}, B]),
    (
        "no-ids-one-name-headers-apart",
        [(0, "", "f"), (0, '{"a":1}'), (0, "", "f"), (0, '{"b":2}')],
        ["bad-index", "missing-field", "repeated-field"],
        [A, B],
    ),
    ("name-again-at-the-end", [(0, '{"a":1}', "f"), (0, "", "f")], ["repeated-field"], [A]),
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
    (
        "one-id-two-indexes",
        [(0, '{"a":1}', "f", "x"), (1, '{"b":2}', "f", "x")],
        ["repeated-call-id"],
        [A, B],
    ),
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
    (
        "name-comes-late",
        [(0, '{"a":', None, "x"), (0, "1}", "f")],
        ["missing-field", "repeated-field"],
        [A],
    ),
    ("empty-fragment-first", [(0, ""), (0, '{"a":1}', "f", "x")], ["missing-field"], [A]),
    (
        "surrogates",
        [(0, '{"a":"\ud83c', "f", "x"), (0, '\udf31"}')],
        ["split-surrogate"],
        [{"a": "🌱"}],
    ),
]:
    events = e.chat(*(e.call(*fragment) for fragment in fragments), finish="tool_calls")
    if not any(len(fragment) == 4 for fragment in fragments):
        faults = [*faults, "missing-call-id"]
    case(f"chat-calls-{name}", events, faults=faults, tool_calls=calls(*inputs))

case(
    "chat-call-name-in-pieces",
    e.chat(e.call(0, None, "get_", "x"), e.call(0, None, "time"), e.call(0, "{}")),
    faults=["repeated-field"],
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
    ["nameless-call", "repeated-field"],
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

_SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
case(
    "chat-call-repeats-its-signature",
    e.chat(
        e.call(0, "", "f", "x"),
        *[e.delta(tool_calls=[{"index": 0, "function": {"arguments": ""}} | _SIGNED])] * 2,
    ),
    response_has={f"{MESSAGE}.tool_calls.0.extra_content": _SIGNED["extra_content"]},
)
_BODY = {"name": "f", "arguments": '{"a":1}'}
case(
    "chat-call-mirrored-for-older-clients",
    e.chat(
        e.delta(
            tool_calls=[{"index": 0, "id": "x", "type": "function", "function": _BODY}],
            function_call=_BODY,
        )
    ),
    faults=["repeated-field"],
    tool_calls=calls(A),
)
_CUSTOM = {"index": 0, "id": "x", "type": "custom", "custom": {"name": "sh", "input": "ls"}}
case(
    "chat-custom-call-with-a-blank-function",
    e.chat(e.delta(tool_calls=[_CUSTOM]), e.call(0, "")),
    faults=["missing-field"],
    tool_calls=[{"name": "sh", "arguments_raw": "ls"}],
)
_FIRST = [e.ROLE, e.call(0, '{"a":1}', "f", "x"), e.delta(finish="tool_calls")]
for name, text, ending, status, input in [
    ("cut-in-its-text", '{"b', [e.DONE], "truncated", None),
    ("cut-after-its-header", "", [], "truncated", None),
    ("with-no-text", "", [e.DONE], "complete", {}),
    ("whole", '{"b":2}', [e.DONE], "complete", B),
]:
    events = [*_FIRST, e.call(1, text, "g", "y"), *ending]
    name = f"chat-call-after-the-finish-{name}"
    case(name, events, status, ["late-delta"], tool_calls=calls(A, input))
case(
    "chat-call-cut-under-running-usage",
    [*(event | {"usage": e.COUNTS} for event in (e.ROLE, e.call(0, "", "f", "x"))), e.DONE],
    "truncated",
    tool_calls=calls(None),
)
case(
    "chat-call-with-a-number-for-an-id",
    e.chat(e.call(0, "{}", "f", 7)),
    faults=["missing-field"],
    tool_calls=[{"id": "7"}],
)
case(
    "chat-call-name-grows-cumulatively",
    e.chat(e.call(0, None, "get", "x"), e.call(0, "{}", "get_time")),
    faults=["repeated-field"],
    tool_calls=[{"name": "get_time"}],
)
case(
    "chat-call-id-and-arguments-disagree",
    e.chat(
        e.call(0, '{"a":1}', "f", "x"), e.call(1, "", "g", "y"), e.call(0, '{"b":2}', None, "x")
    ),
    "error",
    ["bad-index", "invalid-arguments", "repeated-field"],
)
case(
    "chat-call-both-custom-and-function",
    e.chat(e.delta(tool_calls=[_CUSTOM]), e.call(0, "{}")),
    "error",
    ["wrong-type"],
)
case(
    "chat-call-after-an-empty-one-in-its-delta",
    e.chat(
        e.delta(tool_calls=[{}, {"index": 0, "id": "x", "type": "function", "function": _BODY}])
    ),
    faults=["missing-field"],
    tool_calls=calls(A),
)
case(
    "chat-call-invalid-before-the-finish-is-not-a-cut",
    e.chat(e.call(0, '{"a":', "f", "x"), finish="tool_calls"),
    faults=["invalid-arguments"],
    tool_calls=calls(None),
)
case(
    "chat-call-with-a-doubtful-ending",
    [e.ROLE, e.call(0, '{"a":[{"b":"\\""}]}', "f", "x"), e.USAGE, e.DONE],
    faults=["doubtful-ending"],
    response_has={"choices.0.finish_reason": "tool_calls"},
)
case(
    "chat-call-cut-after-an-inner-bracket",
    [e.ROLE, e.call(0, '{"a":[{"b":"\\""}]', "f", "x"), e.USAGE, e.DONE],
    "truncated",
)
case(
    "chat-call-cut-after-early-usage",
    [e.ROLE | {"usage": e.COUNTS}, e.call(0, "", "f", "x"), e.DONE],
    "truncated",
    ["erased-field"],
)
case(
    "chat-legacy-call-before-another-call",
    e.chat(
        e.delta(function_call={"name": "g", "arguments": '{"b":2}'}),
        e.delta(tool_calls=[{"index": 0, "id": "x", "type": "function", "function": _BODY}]),
        finish="tool_calls",
    ),
    "error",
    ["mixed-calls"],
    tool_calls=calls(A, B),
)
