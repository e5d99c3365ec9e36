"""A translation lists the marks that change what an answer means, if it cannot carry them."""

import pytest

import dialects
from dialects.testing.turns import Turn, write
from fuzz import events as e
from tests.support.relaying import relayed

VERDICT = {"output": {"flagged": True}}


def losses(stream, dialect):
    dropped = relayed(stream, dialect, to="anthropic").relay.dropped
    return "".join(fault.message for fault in dropped)


@pytest.mark.parametrize(
    ("marks", "fields", "listed"),
    [
        ({"phase": "commentary"}, {}, "phase"),
        ({"agent": {"agent_name": "/root/helper"}}, {}, "sub-agent"),
        ({}, {"moderation": VERDICT}, "moderation"),
        ({"phase": "final_answer", "agent": {"agent_name": "/root"}}, {"moderation": None}, ""),
    ],
)
def test_from_responses(marks, fields, listed):
    response = write("responses", Turn(["Hi"])).response | fields
    response["output"][0] |= marks
    found = losses(dialects.replay(response, "responses"), "responses")
    assert listed in found and bool(found) == bool(listed)


@pytest.mark.parametrize(
    "field",
    [
        {"extra_content": {"google": {"thought_signature": "c2ln"}}},
        {"extra_content": {"vertex": {"thought_signature": "c2ln"}}},
        {"provider_specific_fields": {"thought_signature": "c2ln"}},
        {"thought_signature": "c2ln"},
    ],
)
@pytest.mark.parametrize("on_a_call", [True, False])
def test_geminis_signature_is_listed_or_carried_under_any_key(field, on_a_call):
    chunk = e.call(0, "{}", "f", "c1")
    delta = chunk["choices"][0]["delta"]
    (delta["tool_calls"][0] if on_a_call else delta).update(field)
    stream = e.stream(*e.chat(chunk))
    assert "signature" in losses(stream, "chat")
    carried = relayed(stream, "chat", to="anthropic", carry_signatures=True).data
    assert [each.value for each in dialects.signatures_in(dialects.assemble(carried).response)] == [
        "c2ln"
    ]
    edited = relayed(stream, "chat", edit=[dialects.edit.Redact("c2")])
    assert dialects.assemble(edited.data).response == edited.result.response


def test_a_moderation_verdict_in_chat():
    *events, done = e.chat(e.delta(content="Hi"))
    assert "moderation" in losses(
        e.stream(*events, e.USAGE | {"moderation": VERDICT}, done), "chat"
    )
