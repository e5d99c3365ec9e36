"""Each agent fails on a broken stream, and answers when the same stream comes through a relay.

An agent may exit with 0 and no answer, or quietly ask again, so the text and requests count.
"""

import json
import time

import pytest

from dialects.testing import turns
from fuzz import events
from tests.e2e.agents import NOTE, claude, codex
from tests.proxies import vllm
from tests.proxies.servers import running
from tests.proxies.upstream import Reply, json_reply, scripted
from tests.proxies.vllm import TEXT

TURN = turns.Turn([TEXT[:9], TEXT[9:]])
MESSAGES, RESPONSES = turns.write("anthropic", TURN), turns.write("responses", TURN)
READ_NOTE = {"name": "Read", "arguments": '{"file_path": "note.txt"}'}
CLOSED_EARLY = "stream closed before response.completed"


def without(stream, kind):
    return [event for event in stream.events if event["type"] != kind]


def unnamed(stream):
    return [frame.partition(b"\n")[2] for frame in stream.frames]


# The agent, the stream, and its complaint. With none, it gives an empty answer.
BROKEN = {
    "claude, unopened text": (claude, vllm.UNOPENED_TEXT, "Content block not found"),
    "claude, unopened thinking": (claude, vllm.UNOPENED_THINKING, "Content block not found"),
    "claude, no message_start": (claude, without(MESSAGES, "message_start"), "API Error"),
    "claude, no event lines": (claude, unnamed(MESSAGES), "API Error"),
    "claude, no block stop": (claude, without(MESSAGES, "content_block_stop"), None),
    "codex, no last blank line": (codex, [RESPONSES.data[:-1]], CLOSED_EARLY),
    "codex, no item done": (codex, without(RESPONSES, "response.output_item.done"), None),
    "codex, a JSON body": (codex, [json.dumps(RESPONSES.response).encode()], CLOSED_EARLY),
}


@pytest.mark.parametrize(("agent", "stream", "complaint"), BROKEN.values(), ids=BROKEN)
def test_repair(agent, stream, complaint):
    with scripted(Reply(events.frames(*stream))) as upstream:
        direct = agent(upstream.url)
        if complaint:
            assert direct.exit_code == 1 and complaint in direct.log, direct.log
        else:
            assert (direct.exit_code, direct.answer) == (0, ""), direct.log
        upstream.requests.clear()
        with running("aiohttp", upstream.url, repair=True) as proxy:
            relayed = agent(proxy.url)
    assert (relayed.exit_code, relayed.answer) == (0, TEXT), relayed.log
    assert len(upstream.requests) == 1
    assert proxy.result.text == TEXT


@pytest.mark.parametrize(("agent", "stream"), [(claude, MESSAGES), (codex, RESPONSES)])
def test_keepalives_do_no_harm(agent, stream, stall):
    at = stream.data.index(TEXT[9:].encode())
    reply = Reply([stall, stream.data[:at], stall, stream.data[at:]])
    timing = {"keepalive": 0.05, "status_timeout": 0.01}
    with scripted(reply) as upstream, running("aiohttp", upstream.url, **timing) as proxy:
        outcome = agent(proxy.url)
    assert (outcome.exit_code, outcome.answer, len(upstream.requests)) == (0, TEXT, 1), outcome.log


@pytest.mark.parametrize(("agent", "stream"), [(claude, MESSAGES), (codex, RESPONSES)])
def test_a_cut_is_reported_with_its_cause(agent, stream):
    reply = Reply([stream.data[: stream.data.index(TEXT[9:].encode())]])
    with scripted(reply) as upstream, running("aiohttp", upstream.url) as proxy:
        outcome = agent(proxy.url)
    assert outcome.exit_code == 1 and "upstream closed the stream" in outcome.log, outcome.log
    assert len(upstream.requests) == 1


def reading_the_note(first_reply):
    """An upstream that calls a tool, and answers once the note has come back."""

    def answer(request):
        if NOTE not in json.dumps(request.body["messages"]):
            return first_reply(request)
        return (
            Reply(MESSAGES.frames) if request.body.get("stream") else json_reply(MESSAGES.response)
        )

    return scripted(answer)


def test_repair_cures_a_tool_block_that_starts_late():
    reply = Reply(events.frames(*vllm.late_tool_start(**READ_NOTE)))
    with reading_the_note(lambda _: reply) as upstream:
        assert "Content block not found" in claude(upstream.url, tools="Read").log
        upstream.requests.clear()
        with running("aiohttp", upstream.url, repair=True) as proxy:
            outcome = claude(proxy.url, tools="Read")
    assert (outcome.exit_code, outcome.answer, len(upstream.requests)) == (0, TEXT, 2), outcome.log


def test_a_tool_block_that_never_starts_fails_clearly_and_is_cured_unstreamed(stall):
    def nameless(request):
        return vllm.nameless_tool(request, **READ_NOTE, before_body=[stall])

    with reading_the_note(nameless) as upstream:
        assert "Content block not found" in claude(upstream.url, tools="Read").log

        with running("aiohttp", upstream.url, repair=True) as proxy:
            outcome = claude(proxy.url, tools="Read")
        assert outcome.exit_code == 1 and proxy.result.error.message in outcome.log, outcome.log

        upstream.requests.clear()
        timing = {"keepalive": 0.05, "status_timeout": 0.01}
        with running("buffering", upstream.url, unstreamed=True, **timing) as proxy:
            outcome = claude(proxy.url, tools="Read")
    assert (outcome.exit_code, outcome.answer, len(upstream.requests)) == (0, TEXT, 2), outcome.log


@pytest.mark.parametrize("repair", [False, True], ids=["plain", "repaired"])
def test_keepalives_hold_codex_until_the_response_is_created(repair):
    """Its idle timer counts events, and no comment."""
    patience = 1.5
    reply = Reply([lambda: time.sleep(2 * patience), *RESPONSES.frames])
    timing = {"keepalive": 0.1, "status_timeout": 0.01}
    with scripted(reply) as upstream:
        assert "idle timeout" in codex(upstream.url, idle_timeout=patience).log
        upstream.requests.clear()
        with running("aiohttp", upstream.url, repair=repair, **timing) as proxy:
            outcome = codex(proxy.url, idle_timeout=patience)
    assert (outcome.exit_code, outcome.answer, len(upstream.requests)) == (0, TEXT, 1), outcome.log
    assert (proxy.result.status, proxy.result.id) == ("complete", RESPONSES.response["id"])
