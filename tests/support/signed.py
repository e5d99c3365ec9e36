"""Streams with each place where a provider puts a signature, and what a gateway must get back."""

from dataclasses import dataclass

from fuzz import events as e
from fuzz.binary import chunk_frame, event_frame

# The first has base64's two disputed characters and its padding; the second is no base64 at all.
ONE, TWO = "+/+/c2lnbw==", 'gAAAA-_"\u00e9?>>>???'


@dataclass
class Signed:
    dialect: str
    events: list
    wanted: list[tuple[str, int | None, bool]]  # value, the call that it signs, encrypted


def _thought(**fields):
    return {"id": "rs", "type": "reasoning", "summary": []} | fields


def _responses(*items):
    events = [(e.added(n, item), e.done(n, item)) for n, item in enumerate(items)]
    ending = e.lifecycle("completed", *items)
    return [e.CREATED, *(event for pair in events for event in pair), ending]


def _google_call(index, signature):
    call = e.call(index, '{"a":1}', "f", f"c{index}")
    extra = {"google": {"thought_signature": signature}}
    call["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = extra
    return call


def _invoked(events):
    return list(map(chunk_frame, events))


def _conversed(*blocks):
    frames = [event_frame("messageStart", {"role": "assistant"})]
    for index, deltas in enumerate(blocks):
        place = {"contentBlockIndex": index}
        frames += [event_frame("contentBlockDelta", place | {"delta": delta}) for delta in deltas]
        frames.append(event_frame("contentBlockStop", place))
    usage = {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}
    frames.append(event_frame("messageStop", {"stopReason": "end_turn"}))
    return [*frames, event_frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}})]


_CALL = e.function_call(name="f", args={"a": 1})
_THINKING = [e.start(0, "thinking"), e.add(0, thinking="Hm"), e.add(0, signature=ONE), e.stop(0)]
_SUMMARY = [{"type": "summary_text", "text": "Hm"}]
_DETAIL = {"index": 0, "type": "reasoning.text"}

CASES = {
    "gemini-first-of-two-calls": Signed(
        "gemini",
        [
            e.parts({"text": "Hm", "thought": True}),
            e.parts(_CALL | {"thoughtSignature": ONE}, _CALL, finish="STOP"),
        ],
        [(ONE, 0, False)],
    ),
    "gemini-text-and-second-call": Signed(
        "gemini",
        [
            e.parts({"text": "So", "thoughtSignature": ONE}, _CALL),
            e.parts(_CALL | {"thoughtSignature": "dHdv"}, finish="STOP"),
        ],
        [(ONE, None, False), ("dHdv", 1, False)],
    ),
    "gemini-last-empty-part": Signed(
        "gemini",
        [e.parts({"text": "So"}), e.parts({"text": "", "thoughtSignature": ONE}, finish="STOP")],
        [(ONE, None, False)],
    ),
    "gemini-after-the-calls-start": Signed(
        "gemini",
        [
            e.parts(e.function_call(name="f", willContinue=True)),
            e.parts(e.function_call() | {"thoughtSignature": ONE}, finish="STOP"),
        ],
        [(ONE, 0, False)],
    ),
    "bedrock-signed-and-redacted": Signed(
        "bedrock",
        _conversed(
            [{"reasoningContent": {"text": "Hm"}}, {"reasoningContent": {"signature": TWO}}],
            [{"reasoningContent": {"redactedContent": ONE}}],
            [{"text": "So"}],
        ),
        [(TWO, None, False), (ONE, None, True)],
    ),
    "bedrock-invoke-thinking": Signed(
        "bedrock-invoke", _invoked(e.message(*_THINKING)), [(ONE, None, False)]
    ),
    "anthropic-thinking-and-redacted": Signed(
        "anthropic",
        e.message(
            *_THINKING,
            *(e.start(1, "redacted_thinking", data=TWO), e.stop(1)),
            *(e.tool(2), e.add(2, partial_json='{"a":1}'), e.stop(2)),
            reason="tool_use",
        ),
        [(ONE, None, False), (TWO, None, True)],
    ),
    "anthropic-the-last-signature-wins": Signed(
        "anthropic",
        e.message(*_THINKING[:2], e.add(0, signature="old"), *_THINKING[2:]),
        [(ONE, None, False)],
    ),
    "responses-with-and-without-a-summary": Signed(
        "responses",
        _responses(
            _thought(summary=_SUMMARY, encrypted_content=ONE),
            _thought(id="rs2", encrypted_content=TWO),
            e.said("So"),
        ),
        [(ONE, None, True), (TWO, None, True)],
    ),
    "chat-googles-field": Signed(
        "chat",
        e.chat(_google_call(0, ONE), _google_call(1, TWO), finish="tool_calls"),
        [(ONE, 0, False), (TWO, 1, False)],
    ),
    "chat-reasoning-details": Signed(
        "chat",
        e.chat(
            e.delta(reasoning="Hm", reasoning_details=[_DETAIL | {"text": "Hm"}]),
            e.delta(reasoning_details=[_DETAIL | {"signature": ONE}]),
            e.delta(reasoning_details=[{"index": 1, "type": "reasoning.encrypted", "data": TWO}]),
            e.delta(content="So"),
        ),
        [(ONE, None, False), (TWO, None, True)],
    ),
    "chat-thinking-blocks": Signed(
        "chat",
        e.chat(
            e.delta(thinking_blocks=[{"type": "thinking", "thinking": "Hm"}]),
            e.delta(thinking_blocks=[{"type": "thinking", "thinking": "", "signature": ONE}]),
            e.delta(thinking_blocks=[{"type": "redacted_thinking", "data": TWO}]),
            e.delta(content="So"),
        ),
        [(ONE, None, False), (TWO, None, True)],
    ),
}


def assert_found(found, case, call_ids):
    """`call_ids` are the calls' ids as the client has them."""
    # A chat message has its calls and its reasoning in separate fields, in either order.
    found = sorted(found, key=lambda signature: signature.call_id is not None)
    assert [(s.dialect, s.value, s.call_id, s.encrypted) for s in found] == [
        (case.dialect, value, None if call is None else call_ids[call], encrypted)
        for value, call, encrypted in case.wanted
    ]
