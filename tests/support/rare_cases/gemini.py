"""Gemini."""

from tests.support import events as e
from tests.support.rare_cases.declare import A, calls, case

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
