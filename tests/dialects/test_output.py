"""Every kind of output counts as output, and none waits behind a call's `{}`."""

import pytest

import dialects
from fuzz import events as e
from tests.support.relaying import relayed

CHAT = {
    "text": e.delta(content="a"),
    "parts": e.delta(content=[{"type": "text", "text": "a"}]),
    "thinking-parts": e.delta(content=[{"type": "thinking", "thinking": "a"}]),
    "details": e.delta(reasoning_details=[{"type": "reasoning.text", "text": "a"}]),
    "arguments": e.call(1, '{"a":', "g", "y"),
    "legacy-arguments": e.delta(function_call={"name": "g", "arguments": '{"a":'}),
}
OUTPUTS = [
    *([e.ROLE, event] for event in CHAT.values()),
    [e.ROLE, e.call(0, "", "f", "x")],
    [e.ROLE, e.delta(function_call={"name": "f"})],
    [e.ROLE, e.delta(audio={"data": "YQ=="})],
    [e.ROLE, e.delta(audio={"transcript": "a"})],
    [e.MESSAGE_START, e.start(0), e.add(0, text=""), e.add(0, text="a")],
    [e.MESSAGE_START, e.start(0, text="a")],
    [e.MESSAGE_START, e.tool(0)],
    [e.CREATED, e.added(0, e.said()), e.PART, e.says("a")],
    [e.CREATED, e.added(0, e.called(""))],
    [e.CREATED, e.added(0, e.said()), e.done(0, e.said("a"))],
    [e.parts({"text": ""}), e.parts(e.function_call(name="f"), {"text": ""})],
    [e.parts({"text": ""}), e.parts({"inlineData": {"data": "YQ=="}})],
    [e.parts({"text": ""}), e.parts({"executableCode": {"code": "1"}})],
]


@pytest.mark.parametrize("events", OUTPUTS)
def test_has_output_turns_at_the_last_of_these(events):
    assembler, seen = dialects.Assembler(), []
    for frame in e.frames(*events):
        assembler.feed(frame)
        seen.append(assembler.has_output)
    assert seen == [False] * (len(events) - 1) + [True]


@pytest.mark.parametrize("event", [*CHAT.values(), e.STOP], ids=[*CHAT, "finish"])
def test_it_sends_held_braces_on_their_way(event):
    frames = e.frames(e.ROLE, e.call(0, "{}", "f", "x"), e.chunk([]), event, e.chunk([]))
    early = relayed(frames, "chat", repair=True).early
    counts = [sent.count(b"data: ") for sent in early]
    # A finish reason itself waits for one event, in case the answer goes on.
    assert counts == ([1, 0, 0, 0, 4] if event is e.STOP else [1, 0, 0, 3, 1])
