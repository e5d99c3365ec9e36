"""Gemini."""

from fuzz import events as e
from fuzz.rare_cases.declare import A, B, calls, case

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
    faults=["late-delta"],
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


def _in_pieces(*pieces):
    """One call, with an event for each piece."""
    middle = [e.function_call(partialArgs=[piece], willContinue=True) for piece in pieces]
    opening = e.function_call(name="f", willContinue=True)
    return [*map(e.parts, (opening, *middle)), e.parts(e.function_call(), finish="STOP")]


case(
    "gemini-pieces-with-every-kind-of-value",
    _in_pieces(
        {"jsonPath": "$.n", "stringValue": None, "numberValue": 5},
        {"jsonPath": "$.b", "numberValue": None, "boolValue": False},
        {"jsonPath": "$.t", "stringValue": "", "numberValue": 0, "boolValue": True},
        {"jsonPath": "$.s", "stringValue": "", "nullValue": None},
    ),
    tool_calls=calls({"n": 5, "b": False, "t": True, "s": ""}),
)
case(
    "gemini-later-piece-with-no-value",
    _in_pieces(
        {"jsonPath": "$.a", "stringValue": "x"},
        {"jsonPath": "$.a"},
        {"jsonPath": "$.a", "stringValue": ""},
    ),
    tool_calls=calls({"a": "x"}),
)
case(
    "gemini-surrogate-halves-in-pieces",
    _in_pieces(
        {"jsonPath": "$.a", "stringValue": "\ud83c", "willContinue": True},
        {"jsonPath": "$.b", "stringValue": "x\ud83c", "willContinue": True},
        {"jsonPath": "$.a", "stringValue": "\udf31"},
    ),
    faults=["split-surrogate"],
    tool_calls=calls({"a": "\U0001f331", "b": "x\ufffd"}),
)
case(
    "gemini-null-signature-then-the-real-one",
    [
        e.parts(e.function_call(name="f", willContinue=True) | {"thoughtSignature": None}),
        e.parts(e.function_call() | {"thoughtSignature": "c2ln"}, finish="STOP"),
    ],
    response_has={"candidates.0.content.parts.0.thoughtSignature": "c2ln"},
)
case(
    "gemini-empty-call-after-a-whole-one",
    [e.parts(e.function_call(name="f", args=A)), e.parts(e.function_call(), finish="STOP")],
    faults=["stray-stop"],
    tool_calls=calls(A),
)
case(
    "gemini-empty-call-alone",
    [e.parts(e.function_call(), finish="STOP")],
    "error",
    ["nameless-call"],
)
case(
    "gemini-null-lists-erase-nothing",
    [
        e.parts(
            {"text": "a"},
            finish=finish,
            groundingMetadata={"groundingChunks": chunks},
            citationMetadata={"citationSources": sources},
        )
        for finish, chunks, sources in (
            (None, [{"web": {"uri": "u"}}], [{"uri": "v"}]),
            ("STOP", None, None),
        )
    ],
    response_has={
        "candidates.0.groundingMetadata.groundingChunks": [{"web": {"uri": "u"}}],
        "candidates.0.citationMetadata.citationSources": [{"uri": "v"}],
    },
)
_COUNTS = {"usageMetadata": {"promptTokenCount": 4, "candidatesTokenCount": 3}}
_NO_COUNTS = {"usageMetadata": {"trafficType": "ON_DEMAND"}}
case(
    "gemini-usage-with-no-counts-comes-last",
    [e.parts({"text": "a"}, finish="STOP") | _COUNTS, _NO_COUNTS],
    faults=["erased-field"],
    input_tokens=4,
    output_tokens=3,
    final=True,
)
case(
    "gemini-usage-never-has-counts", [e.parts({"text": "a"}) | _NO_COUNTS], "truncated", usage=None
)
case(
    "gemini-indexes-as-strings",
    [e.parts({"text": text}, finish="STOP", index=index) for text, index in ("a0", "b1")],
    faults=["bad-index"],
    text="a",
    response_has={"candidates.1.content.parts": [{"text": "b"}]},
)


def _with_ids(ids, *events):
    return [event | {"responseId": id} for id, event in zip(ids, events, strict=True)]


_A, _B, _NOTHING = (e.parts({"text": text}) for text in ("a", "b", ""))
_LAST, _STOP = (e.parts({"text": text}, finish="STOP") for text in ("c", ""))
for _name, _events, _text in (
    ("on-every-event", _with_ids("xyz", _A, _B, _LAST), "abc"),
    ("on-every-event-but-the-last", _with_ids("xyzz", _A, _B, _LAST, _COUNTS), "abc"),
    ("before-any-output", _with_ids("xxyy", _NOTHING, _NOTHING, _A, _LAST), "ac"),
    ("after-all-output", _with_ids("xxyy", _A, _B, _STOP, _COUNTS), "ab"),
):
    case(f"gemini-new-id-{_name}", _events, faults=["id-changed"], text=_text, id="x")
case("gemini-id-left-out", _with_ids(["", "x", None, "x"], _A, _B, _A, _LAST), text="abac", id="x")
case(
    "gemini-retry-after-two-events",
    _with_ids("xxy", _A, _B, _LAST),
    "error",
    ["second-message"],
    text="ab",
)
case(
    "gemini-retry-after-one-event",
    _with_ids("xyy", _A, _A, _STOP),
    "error",
    ["id-changed", "second-message"],
)
case(
    "gemini-retry-that-opens-with-nothing",
    _with_ids("xxyy", _A, _B, _NOTHING, _LAST),
    "error",
    ["id-changed", "second-message"],
    text="ab",
)
case("gemini-answered-twice", _with_ids("xy", _LAST, _LAST), "error", ["second-message"], text="c")
case(
    "gemini-wrapped-events",
    [{"response": event, "traceId": "t"} for event in (_A, _A, _A, _A, _LAST | _COUNTS)],
    faults=["wrapped-event"],
    text="aaaac",
    output_tokens=3,
)
case("gemini-wrapped-and-cut", [{"response": _A}], "truncated", ["wrapped-event"], text="a")
case(
    "gemini-limit-as-a-number",
    [e.parts({"text": "a"}, finishReason=0), e.parts({"text": "b"}, finish=2)],
    faults=["enum-number"],
    finish_reason="length",
    response_has={"candidates.0.finishReason": "MAX_TOKENS"},
)
case(
    "gemini-block-reason-as-a-number",
    [{"promptFeedback": {"blockReason": 1}}],
    faults=["enum-number"],
    finish_reason="content_filter",
)
case(
    "gemini-stop-after-the-limit",
    [e.parts({"text": "a"}, finish="MAX_TOKENS"), _STOP],
    faults=["erased-field", "repeated-field"],
    finish_reason="length",
)
case("gemini-text-after-the-finish", [_LAST, _A], faults=["late-delta"], text="ca")

_BARE = e.function_call(name="f", args={})
case(
    "gemini-arguments-follow-each-name",
    [
        e.parts(_BARE),
        _NOTHING,
        e.parts(e.function_call(args=A) | {"thoughtSignature": "c2ln"}, e.function_call(name="g")),
        e.parts(e.function_call(args=B), finish="STOP"),
    ],
    faults=["placeholder-arguments"],
    tool_calls=calls(A, B),
    response_has={"candidates.0.content.parts.0.thoughtSignature": "c2ln"},
)
case(
    "gemini-arguments-follow-under-the-same-id",
    [
        e.parts(e.function_call(name="f", id="c")),
        e.parts(e.function_call(name="f", id="c", args=A), finish="STOP"),
    ],
    faults=["placeholder-arguments"],
    tool_calls=[{"id": "c", "arguments": A}],
)
case(
    "gemini-one-function-without-and-with-arguments",
    [e.parts(_BARE), e.parts(e.function_call(name="f", args=A), finish="STOP")],
    tool_calls=calls({}, A),
)
case(
    "gemini-nameless-arguments-after-a-whole-call",
    [e.parts(e.function_call(name="f", args=A)), e.parts(e.function_call(args=B), finish="STOP")],
    "error",
    ["nameless-call"],
)
case(
    "gemini-block-reason-after-a-limit",
    [e.parts({"text": "a"}, finish="MAX_TOKENS"), {"promptFeedback": {"blockReason": "SAFETY"}}],
    finish_reason="length",
)
case(
    "gemini-block-reason-in-mid-answer",
    [e.parts({"text": "a"}), {"promptFeedback": {"blockReason": "SAFETY"}}],
    finish_reason="content_filter",
    text="a",
)
