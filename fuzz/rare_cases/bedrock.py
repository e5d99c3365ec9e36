"""ConverseStream. Its cases are binary, so they are kept apart from those that SSE tools read."""

from fuzz.rare_cases.declare import A, B, calls

CASES = []
CONTENT = "output.message.content"


def case(name, events, status="complete", faults=(), **expect):
    CASES.append((name, events, expect | {"status": status, "faults": list(faults)}))


def start(index, **member):
    return {"contentBlockStart": {"contentBlockIndex": index, "start": member}}


def delta(index, **member):
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": member}}


def stop(index):
    return {"contentBlockStop": {"contentBlockIndex": index}}


def call(index, name="f", **fields):
    return start(index, toolUse={"toolUseId": f"t{index}", "name": name} | fields)


def arguments(index, text):
    return delta(index, toolUse={"input": text})


def thought(index, **member):
    return delta(index, reasoningContent=member)


def message_stop(reason="end_turn", **fields):
    return {"messageStop": {"stopReason": reason} | fields}


def metadata(**fields):
    return {"metadata": {"usage": USAGE, "metrics": {"latencyMs": 9}} | fields}


USAGE = {"inputTokens": 5, "outputTokens": 7, "totalTokens": 12}
START = {"messageStart": {"role": "assistant"}}
HELLO = [delta(0, text="Hel"), delta(0, text="lo"), stop(0)]
END = [message_stop(), metadata()]
CALLED = [message_stop("tool_use"), metadata()]
WHOLE_CALL = [call(0), arguments(0, '{"a"'), arguments(0, ":1}"), stop(0)]
CITATION = {"title": "t", "location": {"web": {"url": "u"}}}
TRACE = {"guardrail": {"inputAssessment": {"g": {"topicPolicy": {"topics": [{"name": "x"}]}}}}}

# As Bedrock writes them

case(
    "guardrail",
    [START, *HELLO, message_stop("guardrail_intervened"), metadata(trace=TRACE)],
    text="Hello",
    finish_reason="content_filter",
    response_has={"trace": TRACE, "stopReason": "guardrail_intervened"},
)
case(
    "guardrail-with-no-text",
    [START, message_stop("guardrail_intervened"), metadata()],
    finish_reason="content_filter",
    response_has={CONTENT: []},
)
case(
    "guardrail-inside-a-call",
    [START, call(0), arguments(0, '{"a'), stop(0), message_stop("guardrail_intervened"), END[1]],
    finish_reason="content_filter",
    tool_calls=[{"arguments": None, "arguments_raw": '{"a'}],
)
for _reason, _neutral in {
    "stop_sequence": "stop",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "content_filtered": "content_filter",
    "malformed_model_output": "other",
    "malformed_tool_use": "other",
    "something_new": "other",
}.items():
    case(_reason, [START, *HELLO, message_stop(_reason), metadata()], finish_reason=_neutral)
case(
    "redacted-reasoning-in-pieces",
    [
        *(START, thought(0, redactedContent="/w=="), thought(0, redactedContent="/v0="), stop(0)),
        *(delta(1, text="a"), stop(1), *END),
    ],
    reasoning="",
    response_has={CONTENT: [{"reasoningContent": {"redactedContent": "//79"}}, {"text": "a"}]},
)
case(
    "signature-in-pieces",
    [
        *(START, thought(0, text="r"), thought(0, signature="si"), thought(0, signature="g")),
        *(stop(0), *END),
    ],
    reasoning="r",
    response_has={f"{CONTENT}.0.reasoningContent.reasoningText": {"text": "r", "signature": "sig"}},
)
case(
    "signature-alone",
    [START, thought(0, signature="sig"), stop(0), *END],
    response_has={f"{CONTENT}.0.reasoningContent.reasoningText": {"text": "", "signature": "sig"}},
)
case(
    "citations",
    [START, delta(0, citation=CITATION), *HELLO, delta(1, citation=CITATION), stop(1), *END],
    text="Hello",
    response_has={
        f"{CONTENT}.0.citationsContent": {"content": [{"text": "Hello"}], "citations": [CITATION]},
        f"{CONTENT}.1.citationsContent": {"content": [], "citations": [CITATION]},
    },
)
case(
    "the-providers-own-tool",
    [
        *(START, call(0, type="server_tool_use"), arguments(0, '{"a":1}'), stop(0)),
        start(1, toolResult={"toolUseId": "t0", "status": "success"}),
        *(delta(1, toolResult=[{"text": "x"}]), delta(1, toolResult=[{"json": B}]), stop(1), *END),
    ],
    tool_calls=[],
    finish_reason="stop",
    response_has={
        f"{CONTENT}.0.toolUse.input": A,
        f"{CONTENT}.1.toolResult.content": [{"text": "x"}, {"json": B}],
    },
)
case(
    "image",
    [
        *(START, start(0, image={"format": "png"}), delta(0, image={"source": {"bytes": "/w=="}})),
        *(delta(0, image={"source": {"bytes": "/v0="}}), stop(0), *END),
    ],
    response_has={CONTENT: [{"image": {"format": "png", "source": {"bytes": "//79"}}}]},
)
case(
    "calls-with-no-text",
    [START, call(0), stop(0), call(1), arguments(1, ""), stop(1), *CALLED],
    tool_calls=calls({}, {}),
)
case(
    "call-cut-before-its-text",
    [START, call(0), stop(0), message_stop("max_tokens"), metadata()],
    tool_calls=calls(None),
)
case("calls-with-end-turn", [START, *WHOLE_CALL, *END], finish_reason="tool_calls")
case(
    "cache",
    [
        *(START, *HELLO, message_stop()),
        metadata(usage=USAGE | {"cacheReadInputTokens": 100, "cacheWriteInputTokens": 20}),
    ],
    input_tokens=125,
    cache_read_tokens=100,
    cache_write_tokens=20,
    final=True,
)
case(
    "unknown-events-blocks-and-fields",
    [
        *(START, {"future": A}, start(0, audio={"format": "wav"}), delta(0, audio=B), stop(0)),
        *(delta(1, text="a"), delta(1, note=A), delta(1, text="b"), stop(1)),
        *(message_stop(additionalModelResponseFields=A), metadata(serviceTier={"type": "flex"})),
    ],
    response_has={
        CONTENT: [{"audio": {"format": "wav"} | B}, {"text": "ab"}],
        "additionalModelResponseFields": A,
        "serviceTier.type": "flex",
    },
)
case(
    "a-long-run-of-each-kind",
    [
        *(START, *[thought(0, text="r")] * 12, stop(0), *[delta(1, text='é"')] * 12, stop(1)),
        *(call(2), arguments(2, '{"a":"'), *[arguments(2, "x")] * 12, arguments(2, '"}'), stop(2)),
        *CALLED,
    ],
    reasoning="r" * 12,
    text='é"' * 12,
    tool_calls=calls({"a": "x" * 12}),
)

# Endings

case("no-metadata", [START, *HELLO, message_stop()], "truncated", usage=None)
case("no-message-stop", [START, *HELLO, metadata()], "truncated", ["stray-stop"], final=False)
case(
    "no-stop-reason",
    [START, *HELLO, {"messageStop": {}}, metadata()],
    "truncated",
    ["missing-field", "stray-stop"],
)
case("metadata-first", [START, *HELLO, *END[::-1]], faults=["stray-stop"], output_tokens=7)
case(
    "metadata-first-and-then-half-a-frame",
    [START, *HELLO, *END[::-1], b"\0\0\0"],
    "truncated",
    ["stray-stop", "half-event"],
)
case(
    "no-counts",
    [START, *HELLO, message_stop(), {"metadata": {"usage": {"outputTokens": 7}}}],
    faults=["missing-field"],
    input_tokens=None,
)
for _name, _reasons, _status, _finish in (
    ("last", ("end_turn", "max_tokens"), "complete", "length"),
    ("first", ("max_tokens", "end_turn"), "complete", "length"),
    ("twice", ("max_tokens", "max_tokens"), "complete", "length"),
):
    case(
        f"two-stops-with-the-limit-{_name}",
        [START, *HELLO, *map(message_stop, _reasons), metadata()],
        _status,
        ["stray-stop"],
        text="Hello",
        finish_reason=_finish,
    )
case(
    "text-after-message-stop",
    [START, *HELLO, message_stop(), delta(1, text="!"), stop(1), metadata()],
    faults=["late-delta"],
    text="Hello!",
)
case(
    "spliced-retry",
    [START, HELLO[0], START, *HELLO, *END],
    "error",
    ["second-message"],
    text="Hel",
)
case(
    "exception",
    [START, HELLO[0], {"throttlingException": {"message": "Slow down"}}, *HELLO, *END],
    "error",
    text="Hel",
    error_kind="rate_limit",
)

# Starts, stops and indexes

case("no-start", [*HELLO, *END], faults=["missing-start"], text="Hello")
case("start-twice", [START, START, *HELLO, *END], faults=["repeated-start"])
case("no-role", [{"messageStart": {}}, *HELLO, *END], faults=["missing-field"])
case("empty-block-start", [START, start(0), *HELLO, *END], faults=["missing-field"], text="Hello")
case(
    "no-block-stops",
    [
        START,
        *HELLO[:2],
        call(1),
        arguments(1, '{"a":1}'),
        call(2),
        arguments(2, '{"b":2}'),
        *CALLED,
    ],
    faults=["missing-block-stop"],
    tool_calls=calls(A, B),
)
case("stop-twice", [START, *HELLO, stop(0), *END], faults=["stray-stop"])
case(
    "index-from-one",
    [START, delta(1, text="a"), stop(1), delta(10**12, text="b"), stop(10**12), *END],
    faults=["bad-index"],
    response_has={CONTENT: [{"text": "a"}, {"text": "b"}]},
)
case(
    "no-index",
    [START, HELLO[0], delta(None, text="lo"), stop(False), *END],
    faults=["bad-index"],
    response_has={CONTENT: [{"text": "Hello"}]},
)
case(
    "one-index-for-all",
    [START, thought(0, text="r"), *HELLO[:2], *WHOLE_CALL, *CALLED],
    faults=["wrong-block", "missing-block-stop", "bad-index"],
    reasoning="r",
    text="Hello",
    tool_calls=calls(A),
)
case(
    "text-after-its-stop",
    [START, *HELLO, delta(0, text="!"), stop(0), *END],
    faults=["late-delta", "bad-index"],
    text="Hello!",
)
case(
    "two-members",
    [START, thought(0, text="r", signature="s", redactedContent=None), stop(0), *END],
    faults=["missing-field"],
    response_has={f"{CONTENT}.0.reasoningContent.reasoningText": {"text": "r", "signature": "s"}},
)
case(
    "surrogate-halves",
    [START, delta(0, text="a\ud83c"), delta(0, text="\udf31\ud83c"), stop(0), *END],
    faults=["split-surrogate"],
    text="a🌱\ufffd",
)

# Calls

case(
    "interleaved-calls",
    [
        *(START, call(0), call(1), arguments(0, '{"a"'), arguments(1, '{"b":2}')),
        *(arguments(0, ":1}"), stop(0), stop(1), *CALLED),
    ],
    tool_calls=calls(A, B),
)
case(
    "late-call-start",
    [START, WHOLE_CALL[1], call(0), *WHOLE_CALL[2:], *CALLED],
    faults=["missing-block-start"],
    tool_calls=calls(A),
)
case(
    "call-start-twice",
    [START, *WHOLE_CALL[:2], call(0), *WHOLE_CALL[2:], *CALLED],
    faults=["repeated-start"],
    tool_calls=calls(A),
)
case(
    "no-call-start",
    [START, *WHOLE_CALL[1:], *CALLED],
    "error",
    ["missing-block-start", "stray-stop", "nameless-call", "missing-call"],
)
case(
    "nameless-call",
    [START, call(0, ""), stop(0), *END],
    "error",
    ["nameless-call", "stray-stop"],
)
case(
    "no-call-id",
    [START, call(0, toolUseId=None), *WHOLE_CALL[1:], *CALLED],
    faults=["missing-call-id"],
    tool_calls=[{"id": None, "arguments": A}],
)
case(
    "one-id-for-two-calls",
    [START, *WHOLE_CALL, call(1, toolUseId="t0"), stop(1), *CALLED],
    faults=["repeated-call-id"],
)
case("no-call", [START, *HELLO, *CALLED], faults=["missing-call"])
case(
    "invalid-arguments",
    [START, *WHOLE_CALL[:2], stop(0), *CALLED],
    faults=["invalid-arguments"],
    tool_calls=calls(None),
    response_has={f"{CONTENT}.0.toolUse.input": '{"a"'},
)
case(
    "invalid-arguments-before-the-cut-call",
    [START, *WHOLE_CALL[:2], stop(0), call(1), stop(1), message_stop("max_tokens"), metadata()],
    faults=["invalid-arguments"],
)
for _name, _events, _code in (
    (
        "placeholder",
        [call(0), arguments(0, "{}"), arguments(0, '{"a":1}')],
        "placeholder-arguments",
    ),
    ("twice", [call(0), *[arguments(0, '{"a":1}')] * 2], "repeated-arguments"),
    ("as-an-object", [call(0), arguments(0, A)], "arguments-type"),
):
    case(
        f"arguments-{_name}",
        [START, *_events, stop(0), *CALLED],
        faults=[_code],
        tool_calls=calls(A),
    )
case(
    "arguments-in-the-start",
    [START, *HELLO, call(1, input=A), stop(1), *CALLED],
    "error",
    ["wrong-type", "stray-stop", "missing-call"],
    error_contains="start.toolUse has an `input`",
    text="Hello",
    tool_calls=[],
)
case(
    "blank-arguments-in-the-start",
    [START, call(0, input={}), *WHOLE_CALL[1:], *CALLED],
    tool_calls=calls(A),
)
case(
    "arguments-after-their-stop",
    [START, *WHOLE_CALL[:2], stop(0), WHOLE_CALL[2], *CALLED],
    "error",
    ["late-delta", "invalid-arguments"],
)

# Lost content

case("text-of-the-wrong-type", [START, delta(0, text=[1]), *HELLO, *END], "error", ["wrong-type"])
case(
    "blob-that-is-not-base64",
    [START, thought(0, redactedContent="é"), stop(0), *END],
    "error",
    ["wrong-type"],
)
case(
    "result-with-no-start",
    [START, delta(0, toolResult=[{"text": "x"}]), *END],
    "error",
    ["missing-block-start"],
)
