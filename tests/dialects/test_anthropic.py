"""What the table of Anthropic cases cannot say. The expected values are model-labelled."""

import dialects
from dialects.anthropic._mend import AnthropicMend
from tests.support import events as e
from tests.support.relaying import codes, relayed


def test_overlapping_texts_keep_their_bytes():
    stream = e.stream(
        *e.message(
            *(e.start(0), e.add(0, text="a"), e.start(1), e.add(1, text="X")),
            *(e.add(0, text="b"), e.add(1, text="Y"), e.stop(0), e.stop(1)),
        )
    )
    out = relayed(stream, "anthropic", repair=True)
    assert (out.data, out.result.text, out.result.faults) == (stream, "abXY", [])


def test_missing_stops_come_in_order_before_the_stop_reason():
    blocks = (e.start(0, text="a"), e.start(1, text="b"))
    out = relayed(e.frames(*e.message(*blocks)), "anthropic", repair=True)
    assert out.data == e.stream(*e.message(*blocks, e.stop(0), e.stop(1)))
    assert codes(out.result.faults) == ["missing-block-stop"]


def test_the_stop_of_a_call_with_no_input_waits_for_one_event():
    frames = e.frames(*e.message(e.tool(0), e.stop(0)))
    out = relayed(frames, "anthropic", repair=True)
    assert out.early[2:4] == [b"", frames[2] + frames[3]]
    cut = dialects.Assembler()
    cut.feed(b"".join(frames[:3]))
    assert cut.snapshot().tool_calls[0].input == cut.close().tool_calls[0].input == {}


def test_input_that_waits_for_its_start_is_judged_only_twice(monkeypatch):
    judged, delta = [], AnthropicMend.delta
    monkeypatch.setattr(AnthropicMend, "delta", lambda *a: judged.append(1) or delta(*a))
    inputs = [e.add(0, partial_json='{"a":1}'), e.stop(0)] * 50
    starts = [e.tool(0, f"t{number}") for number in range(50)]
    result = dialects.assemble(e.stream(*e.message(*inputs, *starts)))
    assert ([call.input for call in result.tool_calls], len(judged)) == ([{"a": 1}] * 50, 100)


def test_a_stored_chat_completions_messages_are_another_api():
    assert dialects.for_route("/v1/chat/completions/abc/messages") is None
