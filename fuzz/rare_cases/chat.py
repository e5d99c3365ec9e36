"""Chat: content and endings."""

from fuzz import events as e
from fuzz.rare_cases.declare import MESSAGE, calls, case

# Content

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
case(
    "chat-choice-index-as-a-float",
    [
        *(e.delta(0, role="assistant", content="A"), e.delta(1.0, role="assistant", content="B")),
        *(e.STOP, e.delta("1", "stop"), e.DONE),
    ],
    faults=["bad-index"],
    text="A",
    response_has={"choices.1.message.content": "B"},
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
    faults=["missing-field", "non-finite-number"],
    response_has={"choices.0.logprobs.content": [{"logprob": None}]},
)
_CERTAIN = {"token": "a", "top_logprobs": [{"token": "a", "logprob": 0}]}
case(
    "chat-omitted-logprob-of-zero",
    e.chat(e.delta(content="a", choice={"logprobs": {"content": [_CERTAIN]}})),
    faults=["missing-field"],
    response_has={"choices.0.logprobs.content.0.logprob": 0},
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

# Endings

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
    e.chat(e.delta(content=7.5), e.delta(content="b")),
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

for name, report, kind in [
    ("bare", {"code": 503, "message": "boom"}, "overloaded"),
    ("as-a-flag", {"error": True, "message": "boom"}, "server"),
    ("beside-its-code", {"error": "boom", "code": 429}, "rate_limit"),
    ("from-groq", e.delta() | {"x_groq": {"error": "boom"}}, "server"),
]:
    events = [e.ROLE, e.delta(content="a"), report, e.USAGE, e.DONE]
    case(f"chat-error-{name}", events, "error", text="a", error_contains="boom", error_kind=kind)

# Messages in place of deltas


def _message(text, **choice):
    message = {"role": "assistant", "content": text}
    return e.chunk([{"index": 0, "message": message, "finish_reason": None} | choice])


for name, events, faults in [
    ("after-a-role", [e.ROLE, _message("abb")], ["missing-field", "repeated-field"]),
    ("beside-an-empty-delta", [_message("abb", delta={})], ["missing-field"]),
    ("in-pieces", list(map(_message, "abb")), ["missing-field", "repeated-field"]),
    ("cumulative", [_message("ab"), _message("abb")], ["missing-field", "repeated-field"]),
    ("as-a-recap", [e.ROLE, e.delta(content="abb"), _message("abb", delta={})], ["repeated-field"]),
]:
    case(f"chat-message-{name}", [*events, e.STOP, e.DONE], faults=faults, text="abb")

# Later blanks

case(
    "chat-usage-of-nulls",
    [e.ROLE, e.STOP, e.USAGE, e.chunk([], usage=dict.fromkeys(e.COUNTS)), e.DONE],
    faults=["erased-field"],
    input_tokens=5,
    output_tokens=2,
)

# Thoughts


def _thought(**fields):
    return {"type": "reasoning.text", "index": 0, **fields}


_PIECES = [{"text": "a"}, {"signature": "s"}, {"text": "b"}, {"text": "c"}, {"signature": "t"}]
case(
    "chat-two-signed-thoughts",
    e.chat(*(e.delta(reasoning_details=[_thought(**piece)]) for piece in _PIECES)),
    response_has={
        f"{MESSAGE}.reasoning_details": [
            _thought(text="a", signature="s"),
            _thought(text="bc", signature="t"),
        ]
    },
)

# Others

case(
    "chat-finish-reason-twice-for-one-of-two-choices",
    [e.ROLE, e.delta(1, role="assistant"), e.STOP, e.STOP, e.DONE],
    "truncated",
    ["repeated-field"],
)
case(
    "chat-legacy-text-in-place-of-a-delta",
    e.chat(e.chunk([{"index": 0, "text": "a"}])),
    faults=["missing-field"],
    text="a",
)
