"""Every complete stream, in every other dialect, is read rightly by that dialect's SDK."""

import json

import pytest

import dialects
from tests.sdk import corpus, relaying
from tests.support import grammar, reference, sdks, turns


@corpus.each_complete
def test_translated(case):
    result = relaying.assembled(case)
    for target in turns.DIALECTS:
        if target != case.dialect:
            assert_translated_rightly(case, result, target)


def assert_translated_rightly(case, result, target):
    relay = dialects.Relay(case.dialect, to=target)
    data = relaying.relayed(relay, case.chunks)
    if relay.failure:
        assert would_look_whole(case, result, target), relay.failure
        with pytest.raises(sdks.REPORTED):
            sdks.read(target, data)
        return
    grammar.check(target, data, ours=True)
    got = sdks.read(target, data)
    wanted = what_fits(target, relaying.expected(result), {fault.code for fault in relay.dropped})
    if case.dialect == "responses":
        wanted.reasoning = streamed_summary(case, wanted.reasoning)
    for part, whole in (("reasoning", "output"), ("cache_read", "input")):
        part, whole = f"{part}_tokens", f"{whole}_tokens"
        if (size := wanted.usage.get(part, 0)) > (total := wanted.usage.get(whole, size)):
            # A part above its whole, where the target gives the two as a sum: one must yield.
            counts = got.usage.pop(part), got.usage.pop(whole)
            assert counts in ((size, total), (size, size), (total, total))
            del wanted.usage[part], wanted.usage[whole]
    relaying.assert_alike(got, wanted, target)
    assert got.live_text in (None, got.text)
    ids = [id for id, _, _ in got.calls]
    assert all(ids) and len(set(ids)) == len(ids)


def would_look_whole(case, result, target):
    """Whether the client already has a bad call, and its dialect has no other way to say so."""
    is_taken_back = b'"incomplete":true' in case.data
    # The anthropic SDK parses what it can of broken arguments, and the stop reason says to run it.
    is_broken = any(call.input is None for call in result.tool_calls)
    return is_taken_back or (
        target == "anthropic" and is_broken and result.finish_reason == "tool_calls"
    )


def streamed_summary(case, final):
    """OpenAI may reword a summary for its terminal event, when the first wording is long gone."""
    payloads = [data for _, data, _ in reference.events(case.data)]
    deltas = [json.loads(data) for data in payloads if "reasoning_summary_text.delta" in data]
    return "".join(event["delta"] for event in deltas) or final


def what_fits(target, wanted, dropped):
    """Only what the target has no place for may be lost, and `dropped` must own up to it."""
    if wanted.refusal and target in ("anthropic", "gemini"):
        wanted.text, wanted.refusal = wanted.text + wanted.refusal, ""
        wanted.finish_reason = "content_filter"
    if "dropped-call" in dropped:
        assert target in ("anthropic", "gemini")
        lost = [input for _, _, input in wanted.calls if type(input) is not dict]
        wanted.calls = [call for call in wanted.calls if type(call[2]) is dict]
        if wanted.finish_reason == "tool_calls":
            if target == "gemini" and any(str(input).startswith("{") for input in lost):
                wanted.finish_reason = "other"  # MALFORMED_FUNCTION_CALL
            elif not wanted.calls:
                wanted.finish_reason = "stop"
    if wanted.finish_reason == "other" and target != "gemini":
        assert "dropped-finish-reason" in dropped
        wanted.finish_reason = "tool_calls" if wanted.calls else "stop"
    if target == "gemini" and wanted.usage.pop("cache_write_tokens", 0):
        assert "dropped-usage" in dropped
    ids = [id for id, _, _ in wanted.calls]
    # An id that upstream used twice is replaced, or the client could not tell the results apart.
    wanted.calls = [
        (None if id in ids[:n] else id, name, input)
        for n, (id, name, input) in enumerate(wanted.calls)
    ]
    return wanted
