"""Claude Code and Codex in front of a scripted chat upstream."""

import json
import time

import pytest

from dialects.testing import turns
from fuzz import events
from tests.e2e.agents import NOTE, claude, codex
from tests.e2e.gateway import translating
from tests.proxies.upstream import Reply, json_reply, scripted

both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "unstreamed"])


def reply_with(turn, request, before=()):
    written = turns.write("chat", turn)
    if request.body["stream"]:
        return Reply([*before, *written.frames])
    return json_reply(written.response, before=before)


@both_ways
@pytest.mark.parametrize("agent", [claude, codex])
def test_an_answer_after_keepalives(agent, stream, stall):
    turn = turns.Turn(text=["Grüß", " dich 👋"], reasoning=["A", " greeting."])
    with (
        scripted(lambda request: reply_with(turn, request, [stall])) as upstream,
        translating(upstream.url, stream, keepalive=0.05) as proxy,
    ):
        outcome = agent(proxy.url, "Greet me")
    assert (outcome.exit_code, outcome.answer) == (0, "Grüß dich 👋"), outcome.log
    [request] = upstream.requests
    assert request.body["messages"] == [{"role": "user", "content": "Greet me"}]


@both_ways
@pytest.mark.parametrize(
    ("agent", "options", "tool", "arguments"),
    [
        (claude, {"tools": "Read"}, "Read", {"file_path": "note.txt"}),
        (codex, {}, "exec_command", {"cmd": "cat note.txt", "login": False}),
    ],
    ids=["claude", "codex"],
)
def test_a_tool_call_turn(agent, options, tool, arguments, stream):
    def answer(request):
        last = request.body["messages"][-1]
        if last["role"] == "tool":  # say what the tool found
            return reply_with(turns.Turn(["Found: ", last["content"]]), request)
        call = (tool, list(json.dumps(arguments)))
        return reply_with(turns.Turn(["Looking."], ["The note."], [call]), request)

    with scripted(answer) as upstream, translating(upstream.url, stream) as proxy:
        outcome = agent(proxy.url, "What does the note say?", **options)
    assert outcome.exit_code == 0, outcome.log
    assert outcome.answer.startswith("Found: ") and NOTE in outcome.answer, outcome.log
    assert len(upstream.requests) == 2
    _, calling, result = upstream.requests[1].body["messages"]
    [call] = calling["tool_calls"]
    assert (call["id"], call["function"]["name"]) == ("call_0", tool)
    assert result["tool_call_id"] == "call_0"
    assert [result.finish_reason for result in proxy.results] == ["tool_calls", "stop"]


@pytest.mark.parametrize("agent", [claude, codex])
def test_upstreams_failure_is_shown(agent):
    report = {"error": {"message": "the model is on fire", "type": "invalid_request_error"}}
    reply = Reply(events.frames(events.ROLE, events.delta(content="So"), report))
    with scripted(reply) as upstream, translating(upstream.url) as proxy:
        outcome = agent(proxy.url)
    assert outcome.exit_code == 1 and "the model is on fire" in outcome.log, outcome.log
    assert len(upstream.requests) == 1


def test_keepalives_hold_codex_until_upstream_answers():
    patience = 1.5
    turn, silence = turns.Turn(["At last"]), [lambda: time.sleep(2 * patience)]
    with (
        scripted(lambda request: reply_with(turn, request, silence)) as upstream,
        translating(upstream.url, keepalive=0.1) as proxy,
    ):
        outcome = codex(proxy.url, idle_timeout=patience)
    assert (outcome.exit_code, outcome.answer) == (0, "At last"), outcome.log
    assert len(upstream.requests) == 1
