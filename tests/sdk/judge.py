"""Say whether a vendor's SDK reads a repaired or translated stream as upstream meant it."""

import json
import re
from dataclasses import replace
from hashlib import sha256

from fuzz import grammar, reference
from tests.sdk import relaying
from tests.support import sdks
from tests.support.relaying import codes

# Counts that a dialect gives as a part and the rest.
SUMS = {
    "anthropic": ("cache_read_tokens", "input_tokens"),
    "bedrock-invoke": ("cache_read_tokens", "input_tokens"),
    "bedrock": ("cache_read_tokens", "input_tokens"),
    "gemini": ("reasoning_tokens", "output_tokens"),
}
UNCOUNTED = {"gemini": "cache_write_tokens", "bedrock": "reasoning_tokens"}
# Their clients run a call once its block stops, with whatever they can parse of its arguments.
STOPPED_BLOCKS = (*relaying.ANTHROPICS, "bedrock")
# The call ids that each API takes back. Any other is rewritten: docs/requests.md#call-ids.
ACCEPTED_IDS = {
    "chat": r".{1,40}|.+:\d+|chatcmpl-tool-.+|tool_.+",
    "responses": r".{1,64}",
    "bedrock": r"[a-zA-Z0-9_.:-]{1,64}",
    **dict.fromkeys(relaying.ANTHROPICS, r"[a-zA-Z0-9_-]+"),
}


def assert_repaired_rightly(data, result):
    """Or replayed. Returns what the SDK read."""
    got, wanted = sdks.read(result.dialect, data), relaying.expected(result)
    if b'"willContinue"' in data:
        # google-genai adds up no streamed arguments: it hands on each piece as a call.
        got.calls = [(id, name, None) for id, name, _ in got.calls if name]
        wanted.calls = [(id, name, None) for id, name, _ in wanted.calls]
    if result.dialect == "chat" and result.usage:
        # Clients are given the provider's own report: xAI's counts reasoning beside the
        # completion, and Groq's may be in a field that only Groq's SDK reads.
        is_groqs = b'"x_groq"' in data and got.response.get("usage") is None
        reported = sdks.raw_events("chat", data)[-1]["x_groq"] if is_groqs else got.response
        assert reported["usage"] == result.usage.raw
        wanted = replace(wanted, usage=got.usage)
    if result.dialect == "chat":
        choice, theirs = result.response["choices"][0], got.response["choices"][0]
        if got.finish_reason == "other":  # another vendor's word, which is passed on
            assert theirs["finish_reason"] == choice["finish_reason"]
            wanted.finish_reason = "other"
        if len({*sdks.thoughts_in(choice["message"])} - {""}) > 1:
            # None of these is OpenAI's, so the SDK adds up each and does not merge them.
            assert sdks.thoughts_in(theirs["message"]) == sdks.thoughts_in(choice["message"])
            wanted.reasoning = got.reasoning
    relaying.assert_alike(got, wanted, result.dialect)
    return got


def assert_translated_rightly(data, case, result, target, dropped):
    grammar.check(target, data, ours=True)
    got = sdks.read(target, data)
    wanted = what_fits(target, relaying.expected(result), codes(dropped))
    if result.finish_reason == "other" and not is_malformed(case):
        assert "dropped-finish-reason" in codes(dropped)
        if target != "gemini" and (got.response or {}).get("stop_reason") != "pause_turn":
            wanted.finish_reason = "tool_calls" if wanted.calls else "stop"
    if case.dialect == "responses" and target != "completions":
        wanted.reasoning = streamed_summary(case, wanted.reasoning)
    if target in SUMS:
        # Some providers report a part above its whole. The whole is what is billed, so it stays.
        part, whole = SUMS[target]
        if part in wanted.usage and whole in wanted.usage:
            wanted.usage[part] = min(wanted.usage[part], wanted.usage[whole])
    if is_taken_back(case) and target != "completions":
        # The client has what it was sent of that call, and the finish reason says not to run it.
        assert got.finish_reason == "length"
        # Anthropic's SDK shows any cut arguments as an object.
        assert target in relaying.ANTHROPICS or all(type(c[2]) is str for c in got.calls)
        got.calls = []
    wanted.calls = [(id_for(target, id), *rest) for id, *rest in wanted.calls]
    relaying.assert_alike(got, wanted, target)
    assert got.live_text in (None, got.text)
    ids = [id for id, _, _ in got.calls]
    assert all(ids) and len(set(ids)) == len(ids)


def id_for(target, id):
    """Upstream's id, or the form that docs/compatibility.md gives for one that is refused."""
    rule = ACCEPTED_IDS.get(target, ".+")
    if not id or re.fullmatch(rule, id):
        return id
    escaped = "sseid1_" + re.sub(r"[^a-zA-Z0-9_]", lambda c: "-" + c[0].encode().hex("-"), id)
    hashed = "sseid1-" + sha256(escaped.encode()).hexdigest()[:32]
    return escaped if re.fullmatch(rule, escaped) else hashed


def comes_too_late(case):
    """Whether a block follows Converse's `messageStop`, which the client has had by then."""
    return case.dialect == "bedrock" and b"contentBlock" in case.data.partition(b"messageStop")[2]


def is_taken_back(case):
    return b'"incomplete":true' in case.data


def is_malformed(case):
    return bool(re.search(rb'Reason": ?"malformed_|"schema_enforcement_failed"', case.data, re.I))


def would_look_whole(case, result, target):
    """Whether the client already has a bad call, and its dialect has no other way to say so."""
    if is_taken_back(case):
        return result.finish_reason != "length"
    if is_malformed(case) and target in ("chat", "responses", "completions"):
        return True
    finished = result.tool_calls[: None if result.finish_reason == "tool_calls" else -1]
    return target in STOPPED_BLOCKS and any(type(call.input) is not dict for call in finished)


def streamed_summary(case, final):
    """OpenAI may reword a summary for its terminal event, when the first wording is long gone."""
    payloads = [data for _, data, _ in reference.events(case.data)]
    deltas = [json.loads(data) for data in payloads if "reasoning_summary_text.delta" in data]
    return "".join(event["delta"] for event in deltas) or final


def what_fits(target, wanted, dropped):
    """Only what the target has no place for may be lost, and `dropped` must own up to it."""
    if wanted.refusal and target not in ("chat", "responses"):
        wanted.text, wanted.refusal = wanted.text + wanted.refusal, ""
        wanted.finish_reason = "content_filter"
    if target == "completions":
        assert not wanted.reasoning or "dropped-reasoning" in dropped
        assert not wanted.calls or "dropped-call" in dropped
        wanted.reasoning, wanted.calls = "", []
    if "dropped-white-space" in dropped:
        assert target in STOPPED_BLOCKS
        wanted.text, wanted.reasoning = (
            text if text.strip() else "" for text in (wanted.text, wanted.reasoning)
        )
    if "dropped-call" in dropped:
        assert target not in ("chat", "responses")
        lost = [input for _, _, input in wanted.calls if type(input) is not dict]
        wanted.calls = [call for call in wanted.calls if type(call[2]) is dict]
        if wanted.finish_reason == "tool_calls":
            if target == "gemini" and any(str(input).startswith("{") for input in lost):
                wanted.finish_reason = "other"  # MALFORMED_FUNCTION_CALL
            elif not wanted.calls:
                wanted.finish_reason = "stop"
    if wanted.usage.pop(UNCOUNTED.get(target), 0):
        assert "dropped-usage" in dropped
    ids = [id for id, _, _ in wanted.calls]
    # An id that upstream used twice is replaced, or the client could not tell the results apart.
    wanted.calls = [
        (None if id in ids[:n] else id, name, input)
        for n, (id, name, input) in enumerate(wanted.calls)
    ]
    return wanted
