"""Legacy completions."""

from fuzz import events as e
from fuzz.rare_cases.declare import case

_A, _B, _STOP = e.legacy("a"), e.legacy("b"), e.legacy("", finish="stop")
_LAST = e.legacy("c", finish="length")


def _logprobs(token, offset):
    top = {"top_logprobs": [{token: -0.5}], "text_offset": [offset]}
    return {"tokens": [token], "token_logprobs": [-0.5], **top}


def _with_ids(ids, *events):
    return [*(event | {"id": id} for id, event in zip(ids, events, strict=True)), e.DONE]


case(
    "completions-logprobs",
    [*(e.legacy(t, logprobs=_logprobs(t, n)) for n, t in enumerate("abababab")), _STOP, e.DONE],
    text="abababab",
    response_has={
        "choices.0.logprobs": {
            "tokens": [*"abababab"],
            "token_logprobs": [-0.5] * 8,
            "top_logprobs": [{"a": -0.5}, {"b": -0.5}] * 4,
            "text_offset": [*range(8)],
        }
    },
)
case(
    "completions-choices-interleave",
    [e.legacy("x", 1), _A, e.legacy("y", 1, "stop"), _LAST, e.LEGACY_USAGE, e.DONE],
    text="ac",
    finish_reason="length",
    output_tokens=2,
    final=True,
    response_has={
        "choices.1": {"index": 1, "text": "xy", "logprobs": None, "finish_reason": "stop"}
    },
)
case("completions-one-of-two-choices-cut", [e.legacy("x", 1), _LAST, e.DONE], "truncated", text="c")
case(
    "completions-finish-reason-twice",
    [_LAST | {"usage": e.COUNTS}, e.legacy("", finish="length"), e.DONE],
    text="c",
    output_tokens=2,
)
case(
    "completions-stop-after-the-limit",
    [_LAST, _STOP, e.DONE],
    faults=["erased-field"],
    finish_reason="length",
)
case(
    "completions-filter",
    [_A, e.legacy("", finish="content_filter"), e.DONE],
    finish_reason="content_filter",
)
case("completions-text-after-the-finish", [_LAST, _A, e.DONE], faults=["late-delta"], text="ca")
case("completions-missing-done", [_A, _STOP], faults=["missing-done"], text="a")
case("completions-cut-then-done", [_A, _B, e.DONE], "truncated", text="ab")
case(
    "completions-running-usage-cut-then-done",
    [_A | {"usage": e.COUNTS}, e.DONE],
    "truncated",
    final=False,
)
case(
    "completions-closing-usage-and-no-finish-reason",
    [_A, e.LEGACY_USAGE, e.DONE],
    faults=["doubtful-ending"],
    finish_reason=None,
)
case(
    "completions-null-text",
    [_A, e.legacy(None, finish="stop"), e.DONE],
    faults=["missing-field"],
    text="a",
)
case("completions-text-is-a-number", [_A, e.legacy(1), _STOP, e.DONE], "error", ["wrong-type"])
case(
    "completions-chat-chunk-inside",
    [_A, e.delta(content="b"), _STOP, e.DONE],
    "error",
    ["missing-field", "wrong-type"],
    text="a",
)
case("completions-index-as-text", [_A, e.legacy("b", "0"), _STOP, e.DONE], faults=["bad-index"])
case(
    "completions-surrogate-halves",
    [e.legacy("\ud83c"), e.legacy("\udf31"), _STOP, e.DONE],
    faults=["split-surrogate"],
    text="\U0001f331",
)
case("completions-aborted", [_A, e.legacy("b", finish="abort"), e.DONE], "error", text="ab")
case(
    "completions-flat-error",
    [_A, {"object": "error", "message": "no memory", "code": 500}, e.DONE],
    "error",
    text="a",
    error_contains="no memory",
)
case(
    "completions-retry",
    _with_ids("xxyyy", _A, _B, _A, _B, _STOP),
    "error",
    ["id-changed", "second-message"],
)
case("completions-answered-twice", _with_ids("xy", _LAST, _LAST), "error", ["second-message"])
case(
    "completions-new-id-on-every-chunk",
    _with_ids("wxyz", _A, _B, _A, _STOP),
    faults=["id-changed"],
    text="aba",
    id="w",
)
case(
    "completions-an-id-for-each-prompt",
    _with_ids("xxyyy", _A, _STOP, e.legacy("x", 1), e.legacy("y", 1), e.legacy("", 1, "stop")),
    faults=["id-changed"],
    response_has={"choices.1.text": "xy"},
)
