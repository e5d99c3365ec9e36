"""Claude Code and Codex in front of a scripted upstream."""

import json
import time

import pytest

import dialects
from dialects.testing import turns
from fuzz import events
from tests.e2e.agents import NOTE, claude, codex
from tests.e2e.gateway import translating
from tests.proxies.upstream import Reply, json_reply, scripted
from tests.requests import sdk_types
from tests.requests.content import content_of

each_upstream = pytest.mark.parametrize("to", ["chat", "anthropic", "gemini"])
both_ways = pytest.mark.parametrize("stream", [True, False], ids=["streamed", "unstreamed"])


def reply_with(turn, dialect="chat", stream=True, before=()):
    """Some servers answer with one JSON body, though they were asked for a stream."""
    written = turns.write(dialect, turn)
    if stream:
        return Reply([*before, *written.frames])
    return json_reply(written.response, before=before)


@both_ways
@pytest.mark.parametrize("agent", [claude, codex])
def test_an_answer_after_keepalives(agent, stream, stall):
    turn = turns.Turn(text=["Grüß", " dich 👋"], reasoning=["A", " greeting."])
    with (
        scripted(lambda request: reply_with(turn, "chat", stream, [stall])) as upstream,
        translating(upstream.url, keepalive=0.05) as proxy,
    ):
        outcome = agent(proxy.url, "Greet me")
    assert (outcome.exit_code, outcome.answer) == (0, "Grüß dich 👋"), outcome.log
    [request] = upstream.requests
    assert "Greet me" in content_of(request.body).texts[-1]


def in_a_tool_loop(agent, to, calls, stream=True, **options):
    """Upstream makes each call in turn, and then answers. Return the bodies of its requests."""
    client = "anthropic" if agent is claude else "responses"

    def answer(request):
        done = len(upstream.requests) - 1
        if done == len(calls):
            return reply_with(turns.Turn(["Done."]), to, stream)
        name, arguments = calls[done]
        turn = turns.Turn(["Looking."], [f"Thought {done}."], [(name, list(json.dumps(arguments)))])
        reply = reply_with(turn, to, stream)
        if to == client:  # nothing is translated, and these APIs never repeat an id
            reply.steps = [each.replace(b"call_0", b"call_%d" % done) for each in reply.steps]
        return reply

    with scripted(answer) as upstream, translating(upstream.url, to) as proxy:
        outcome = agent(proxy.url, "What does the note say?", **options)
    assert (outcome.exit_code, outcome.answer) == (0, "Done."), outcome.log
    assert len(upstream.requests) == len(calls) + 1
    for asked, request in zip(proxy.asked, upstream.requests, strict=True):
        assert dialects.for_route(request.path).name == to
        assert "ssesig" not in json.dumps(request.body)
        if to == client:
            assert request.body == asked
            continue
        sdk_types.check(to, request.body)
        came, sent = content_of(asked), content_of(request.body)
        assert (
            all(text in "\n".join(sent.texts) for text in came.texts) and came.tools <= sent.tools
        )
    return [request.body for request in upstream.requests]


@both_ways
@each_upstream
@pytest.mark.parametrize(
    ("agent", "options", "call"),
    [
        (claude, {"tools": "default"}, ("Read", {"file_path": "note.txt"})),
        (codex, {}, ("exec_command", {"cmd": "cat note.txt", "login": False})),
    ],
    ids=["claude", "codex"],
)
def test_a_tool_loop_with_thinking(agent, options, call, to, stream):
    *_, last = in_a_tool_loop(agent, to, [call, call], stream, **options)
    assert content_of(last).calls == [call, call]
    assert NOTE in json.dumps(last)
    assert json.dumps(last).count("Thought ") == (0 if to == "gemini" else 2)
    assert to == "chat" or json.dumps(last).count('"c2ln"') >= 2


@each_upstream
def test_codexs_custom_and_namespaced_tools(to):
    patch = "*** Begin Patch\n*** Update File: note.txt\n@@\n-No such line\n+Hello\n*** End Patch\n"
    calls = [
        ("apply_patch", {"input": patch}),
        ("tool_search", {"query": "close agent"}),
        ("multi_agent_v1__close_agent", {"target": "x"}),
    ]
    *_, last = in_a_tool_loop(codex, to, calls, model="gpt-5.5")
    assert {name for name, _ in calls} <= content_of(last).tools
    assert content_of(last).calls == calls
    # Codex has found both tools, and says why each cannot do as it is asked.
    results = content_of(last).texts[-5::2]
    assert "No such line" in results[0] and "invalid agent id" in results[2], results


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
        scripted(lambda request: reply_with(turn, before=silence)) as upstream,
        translating(upstream.url, keepalive=0.1) as proxy,
    ):
        outcome = codex(proxy.url, idle_timeout=patience)
    assert (outcome.exit_code, outcome.answer) == (0, "At last"), outcome.log
    assert len(upstream.requests) == 1
