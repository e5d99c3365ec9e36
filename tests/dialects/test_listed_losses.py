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


def test_a_moderation_verdict_in_chat():
    *events, done = e.chat(e.delta(content="Hi"))
    assert "moderation" in losses(
        e.stream(*events, e.USAGE | {"moderation": VERDICT}, done), "chat"
    )
