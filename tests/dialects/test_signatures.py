"""Signatures that a translation carries, and `signatures_in`."""

import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects import Signature, signatures_in
from fuzz import events as e
from fuzz import grammar
from tests.support import signed
from tests.support.relaying import lost_content, relayed

TARGETS = ("chat", "responses", "anthropic", "gemini", "bedrock", "bedrock-invoke")
each_route = pytest.mark.parametrize(
    ("name", "target"),
    [(name, to) for name, case in signed.CASES.items() for to in TARGETS if to != case.dialect],
)
SIGNED_CALL = e.function_call(id="c1", name="f", args={}) | {"thoughtSignature": "c2ln"}


def carried(events, source, target):
    out = relayed(e.frames(*events), source, to=target, carry_signatures=True)
    if not target.startswith("bedrock"):
        grammar.check(target, out.data, ours=True)
    seen = dialects.assemble(out.data, target)
    assert seen.faults == []
    return out, seen


def content(result):
    calls = [(call.name, call.input) for call in result.tool_calls]
    return result.text, result.reasoning, calls, result.finish_reason


@each_route
def test_a_signature_is_carried_and_the_answer_is_the_same(name, target):
    case = signed.CASES[name]
    out, seen = carried(case.events, case.dialect, target)
    assert (content(seen), lost_content(out)) == (content(out.result), [])
    signed.assert_found(signatures_in(seen.response), case, [call.id for call in seen.tool_calls])


@each_route
def test_otherwise_it_is_listed_as_dropped(name, target):
    case = signed.CASES[name]
    out = relayed(e.frames(*case.events), case.dialect, to=target)
    assert lost_content(out) == ["dropped-signature"]
    seen = json.dumps(dialects.assemble(out.data).response)
    assert "ssesig" not in seen and "c2ln" not in seen


@each_route
def test_an_unstreamed_response_carries_it_too(name, target):
    case = signed.CASES[name]
    response = dialects.assemble(e.stream(*case.events), case.dialect).response
    translated = dialects.translate(response, case.dialect, to=target, carry_signatures=True)
    calls = dialects.assemble(dialects.replay(translated, target)).tool_calls
    signed.assert_found(signatures_in(translated), case, [call.id for call in calls])


# Clients have stored these. They may never change, and every later release must read them.
STORED_ID = "c1_ssesig01eyJkaWFsZWN0IjoiZ2VtaW5pIiwidmFsdWUiOiJjMmxuIiwiY2FsbF9pZCI6ImMxIn0g"
STORED_FIELD = (
    "ssesig01eyJkaWFsZWN0IjoiYW50aHJvcGljIiwidmFsdWUiOiI/Pz8+Pj4iLCJlbmNyeXB0ZWQiOnRydWV9"
)


def test_the_stored_format():
    seen = carried([e.parts(SIGNED_CALL, finish="STOP")], "gemini", "chat")[1]
    assert seen.tool_calls[0].id == STORED_ID
    assert signatures_in({"id": STORED_ID}) == [Signature("gemini", "c2ln", STORED_ID)]

    redacted = e.message(e.start(0, "redacted_thinking", data="???>>>"), e.stop(0))
    seen = carried(redacted, "anthropic", "responses")[1]
    assert seen.response["output"][0]["encrypted_content"] == STORED_FIELD
    [found] = signatures_in({"encrypted_content": STORED_FIELD})
    assert (found, found.encrypted) == (Signature("anthropic", "???>>>", None), True)


@given(value=st.text(min_size=1))
def test_any_value_survives_as_base64_of_either_alphabet(value):
    events = e.message(e.start(0, "redacted_thinking", data=value), e.stop(0))
    [part, *_] = carried(events, "anthropic", "gemini")[1].response["candidates"][0]["content"][
        "parts"
    ]
    wrapped = part["thoughtSignature"]
    decoded = base64.b64decode(wrapped, validate=True)
    for again in (wrapped, decoded, base64.urlsafe_b64encode(decoded).decode()):
        assert signatures_in({"thought_signature": again}) == [Signature("anthropic", value)]


@given(value=st.text(min_size=1))
def test_a_signed_id_has_only_characters_that_every_client_takes(value):
    events = [e.parts(SIGNED_CALL | {"thoughtSignature": value}, finish="STOP")]
    id = carried(events, "gemini", "chat")[1].tool_calls[0].id
    assert re.fullmatch(r"[\w-]+", id, re.ASCII)
    assert signatures_in({"id": id}) == [Signature("gemini", value, id)]


def test_a_signed_id_counts_once_even_after_another_translation():
    call = {"type": "function_call", "call_id": STORED_ID}
    request = {"input": [call, call | {"type": "function_call_output"}]}
    for given_as in (request, json.dumps(request), json.dumps(request).encode(), request["input"]):
        assert signatures_in(given_as) == [Signature("gemini", "c2ln", STORED_ID)]


def wrapped(payload):
    return "ssesig01" + base64.urlsafe_b64encode(payload).decode()


@pytest.mark.parametrize(
    "message",
    [
        {"signature": "c2lnbmF0dXJl", "id": "call_1", "data": None},
        {"content": STORED_FIELD, "text": STORED_ID, "list": [STORED_FIELD]},
        {"type": "tool_use", "input": {"id": STORED_ID, "data": STORED_FIELD}},
        {"functionResponse": {"response": {"signature": STORED_FIELD}}},
        {"id": STORED_ID[:40]},
        {"signature": STORED_FIELD.replace("01", "02", 1)},
        *({"signature": "ssesig01" + tail} for tail in ("", "\u00e9", "A", "\ud83d")),
        *({"data": wrapped(text)} for text in (b"[]", b'{"dialect":"chat","value":1}', b"\xff")),
    ],
    ids=range(13),
)
def test_what_we_did_not_wrap_is_ignored(message):
    assert signatures_in({"messages": [message]}) == []


def test_a_request_may_be_nested_to_any_depth():
    request = {"id": STORED_ID}
    for _ in range(5000):
        request = [request]
    assert len(signatures_in(request)) == 1


@pytest.mark.parametrize(("body", "error"), [(b"{", ValueError), (None, TypeError)])
def test_what_is_no_request_is_refused(body, error):
    with pytest.raises(error, match="JSON"):
        signatures_in(body)


def test_the_signature_of_a_call_that_is_dropped_is_listed():
    call = e.call(0, '{"a":', "f", "c")
    extra = {"google": {"thought_signature": "c2ln"}}
    call["choices"][0]["delta"]["tool_calls"][0]["extra_content"] = extra
    out = carried(e.chat(call, finish="length"), "chat", "gemini")[0]
    assert sorted(lost_content(out)) == ["dropped-call", "dropped-signature"]
