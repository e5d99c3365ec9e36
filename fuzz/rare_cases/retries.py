"""Retries that keep the id, and good streams that look like them."""

from fuzz import events as e
from fuzz.rare_cases.declare import A, B, calls, case

_BLENDED = "error", ["second-message"]
_PAY, _TEN, _OTHER = (e.delta(content=text) for text in ("Pay ", "10", "Give "))
_CALL = e.call(0, '{"a":1}', "f", "x")


def _with_role(event):
    return e.delta(role="assistant", **event["choices"][0]["delta"])


for name, first, second in [
    ("after-the-finish", [e.ROLE, _PAY, _TEN, e.STOP], [e.ROLE, _OTHER]),
    ("in-mid-answer", [e.ROLE, _PAY, _TEN], [e.ROLE, _PAY]),
    ("of-a-whole-call", [e.ROLE, _PAY, _TEN, _CALL], [e.ROLE, e.call(0, '{"a":1}', "f", "y")]),
]:
    events = [*first, *second, e.STOP, e.DONE]
    faults = ["repeated-field", "second-message"]
    case(f"chat-retry-{name}", events, "error", faults, text="Pay 10")
case(
    "chat-retry-with-the-role-on-its-first-token",
    [_with_role(_PAY), _TEN, _with_role(_PAY), _TEN, e.STOP, e.DONE],
    *_BLENDED,
    text="Pay 10",
)
case(
    "chat-retry-of-a-cut-call",
    [_with_role(e.call(0, "", "f", "x")), e.call(0, '{"a'), _with_role(_CALL), e.STOP, e.DONE],
    *_BLENDED,
)
case("chat-retry-with-no-role", e.chat(_PAY, _TEN, e.STOP, _PAY, _TEN), *_BLENDED, text="Pay 10")
for name, events, text in [
    ("alone-in-mid-answer", [_PAY, e.ROLE, _TEN], "Pay 10"),
    ("on-like-tokens", [_with_role(_TEN)] * 3, "101010"),
    ("before-a-second-call", [_CALL, e.ROLE, e.call(1, '{"a":1}', "f", "y")], ""),
]:
    case(f"chat-role-again-{name}", e.chat(*events), faults=["repeated-field"], text=text)
case(
    "chat-stop-on-like-tokens",
    [e.delta(role="assistant", content="ha", finish="stop")] * 3 + [e.DONE],
    faults=["repeated-field", "late-delta"],
    text="hahaha",
)

_TEXT = [e.legacy("a"), e.legacy("b", finish="stop")]
case("completions-retry-under-the-same-id", [*_TEXT, *_TEXT, e.DONE], *_BLENDED, text="ab")

_TEXT = [e.parts({"text": "a"}), e.parts({"text": "b"}, finish="STOP")]
case("gemini-retry-under-the-same-id", _TEXT * 2, *_BLENDED, text="ab")
_CALLS = [e.parts(e.function_call(name="f", args=args), finish="STOP") for args in (A, A, B)]
case("gemini-retry-of-a-call", _CALLS[:2], *_BLENDED, tool_calls=calls(A))
_EARLY = ["late-delta"]
case("gemini-stop-after-each-call", _CALLS[1:], faults=_EARLY, tool_calls=calls(A, B))
case("gemini-stop-on-like-tokens", _TEXT[1:] * 3, faults=_EARLY, text="bbb")

_RESTARTED = "error", ["repeated-start", "second-message"]
_CUT = [e.MESSAGE_START, e.tool(0), e.add(0, partial_json='{"a": "C')]
case("anthropic-retry-of-a-cut-call", [*_CUT, *_CUT, e.stop(0)], *_RESTARTED)
case(
    "anthropic-retry-that-counts-on",
    [*e.message(e.start(0), e.add(0, text="a"), e.stop(0))[:-1], e.MESSAGE_START, e.start(1)],
    *_RESTARTED,
)
_RUN = [e.CREATED, e.added(0, e.called("")), e.done(0, e.called('{"a":1}'))]
case(
    "responses-retry-under-the-same-id",
    [*_RUN, e.CREATED, e.added(0, e.called("", "f2")), e.lifecycle("completed")],
    *_RESTARTED,
    tool_calls=calls(A),
)
