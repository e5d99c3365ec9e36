"""Claude Code and Codex through the manual's gateway, and `sse probe` on it."""

import json

import pytest

import dialects
from dialects.testing import turns
from docs.examples.gateway import Upstream
from tests.e2e.agents import NOTE, claude, codex
from tests.proxies.servers import gateway_to
from tests.proxies.upstream import Reply, json_reply, scripted
from tests.testing.network import ROUTES, probed, spare_port

UPSTREAMS = (*turns.DIALECTS, "bedrock")
KEY = ["sk-01234", "56789abcdef", "ghijklm"]


@pytest.mark.parametrize("dialect", UPSTREAMS)
@pytest.mark.parametrize(
    ("agent", "options", "tool", "arguments"),
    [
        (claude, {"tools": "Read"}, "Read", {"file_path": "note.txt"}),
        (codex, {}, "exec_command", {"cmd": "cat note.txt", "login": False}),
    ],
    ids=["claude", "codex"],
)
def test_a_tool_call_turn_after_a_failover_and_under_the_policies(
    agent, options, tool, arguments, dialect
):
    def answer(request):
        if NOTE in json.dumps(request.body):
            turn = turns.Turn(["It has ", *KEY, " in it."])
        else:
            calls = [("delete_file", ["{}"]), (tool, [json.dumps(arguments)])]
            turn = turns.Turn(["Looking. "], calls=calls)
        headers = {"content-type": dialects.get(dialect).content_type}
        return Reply(turns.write(dialect, turn).frames, headers=headers)

    with scripted(json_reply({"error": "busy"}, 503)) as busy, scripted(answer) as up:
        upstreams = [Upstream("chat", busy.url, "one"), Upstream(dialect, up.url, "two", "toy")]
        with gateway_to(upstreams) as proxy:
            outcome = agent(proxy.url, "What does the note say?", **options)
    assert (outcome.exit_code, outcome.answer) == (0, "It has [redacted] in it."), outcome.log
    assert len(busy.requests) == len(up.requests) == 2
    history = json.dumps(up.requests[1].body)
    assert "I may not delete files." in history and "delete_file" not in history
    assert [result.usage.output_tokens for _, result, *_ in proxy.results] == [57, 57]


@pytest.mark.parametrize("upstream", UPSTREAMS)
@pytest.mark.parametrize("dialect", turns.DIALECTS)
def test_it_passes_the_probe(dialect, upstream):
    port = spare_port()
    with gateway_to([Upstream(upstream, f"http://127.0.0.1:{port}", "key")]) as proxy:
        outcome = probed(proxy.url + ROUTES[dialect], port, "--hold", "30")
    assert outcome.status == 0, outcome.out.decode() + outcome.err
