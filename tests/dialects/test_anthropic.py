"""What the table of Anthropic cases cannot say. The expected values are model-labelled."""

import dialects
from dialects.anthropic._mend import AnthropicMend
from fuzz import events as e
from tests.support.relaying import codes, relayed


def test_blocks_that_open_together_keep_their_bytes():
    stream = e.stream(
        *e.message(
            *(e.start(0), e.start(1), e.add(0, text="a"), e.add(1, text="X")),
            *(e.add(0, text="b"), e.add(1, text="Y"), e.stop(0), e.stop(1)),
        )
    )
    out = relayed(stream, "anthropic", repair=True)
    assert (out.data, out.result.text, out.result.faults) == (stream, "abXY", [])


def test_a_missing_stop_comes_before_the_next_start():
    first, second, third = e.start(0, text="a"), e.tool(1, input={"a": 1}), e.start(2, text="b")
    out = relayed(e.frames(*e.message(first, second, third)), "anthropic", repair=True)
    assert out.data == e.stream(*e.message(first, e.stop(0), second, e.stop(1), third, e.stop(2)))
    assert codes(out.result.faults) == ["missing-block-stop"]


def test_a_call_with_no_input_is_not_held_back():
    frames = e.frames(*e.message(e.tool(0), e.add(0, partial_json=""), e.stop(0)))
    assert relayed(frames, "anthropic", repair=True).early[:-1] == frames[:-1]


def test_input_that_waits_for_its_start_is_judged_only_twice(monkeypatch):
    judged, delta = [], AnthropicMend.delta
    monkeypatch.setattr(AnthropicMend, "delta", lambda *a: judged.append(1) or delta(*a))
    inputs = [e.add(0, partial_json='{"a":1}'), e.stop(0)] * 50
    starts = [e.tool(0, f"t{number}") for number in range(50)]
    result = dialects.assemble(e.stream(*e.message(*inputs, *starts)))
    assert ([call.input for call in result.tool_calls], len(judged)) == ([{"a": 1}] * 50, 100)


def test_a_stored_chat_completions_messages_are_another_api():
    assert dialects.for_route("/v1/chat/completions/abc/messages") is None
