"""`sse probe`, against proxies on loopback."""

import re
import socket
import threading
import zlib

import pytest

import dialects
from dialects._registry import NAMES
from dialects.cli import _probe
from dialects.testing._scenarios import scenarios
from tests.cli.running import run
from tests.proxies.upstream import HANG, PATIENCE, Reply, json_reply, scripted
from tests.testing import bugs, proxies
from tests.testing.network import ROUTES, behind_http, probed, spare_port

CHAT = ROUTES["chat"]


@pytest.fixture
def port():
    return spare_port()


@pytest.fixture
def only(monkeypatch):
    """Run just these scenarios, to save seconds. The end-to-end tests run all."""

    def choose(*names):
        chosen = lambda *route: [s for s in scenarios(*route) if s.name in names]  # noqa: E731
        monkeypatch.setattr(_probe, "scenarios", chosen)

    return choose


def failed(outcome):
    assert outcome.status == (1 if outcome.json["findings"] else 0), outcome.err
    return {finding["scenario"]: finding["message"] for finding in outcome.json["findings"]}


@pytest.mark.slow
def test_a_byte_pipe_passes_and_the_table_has_every_scenario(port):
    with behind_http(proxies.pipe, port) as url:
        outcome = probed(url + CHAT, port)
    rows = re.findall(r"(?m)^ ?\d+/\d+ ok +(\S+)", outcome.out.decode())
    assert (outcome.status, rows) == (0, [scenario.name for scenario in scenarios("chat")])
    assert outcome.out.endswith(b"All %d scenarios passed (chat).\n" % len(rows))


@pytest.mark.sampled(2)
@pytest.mark.parametrize("dialect", NAMES)
def test_a_relay_passes_on_each_route(dialect, port, only):
    only("plain", "buffering", "split-character", "cut-in-event", "error-midway", "http-error")
    with behind_http(proxies.relaying(dialect), port) as url:
        outcome = probed(url + ROUTES[dialect].removesuffix("?alt=sse"), port, "--json")
    assert failed(outcome) == {} and outcome.json["passed"]
    assert outcome.json["dialect"] == dialect and "6/6" in outcome.err


def test_cuts_reach_the_proxy_and_the_finding_reproduces(port, only):
    only("plain", "buffering", "split-character")
    with behind_http(bugs.replaces_half_characters, port) as url:
        outcome = probed(url + CHAT, port, "--json")
    [finding] = outcome.json["findings"]
    chunks = list(map(bytes.fromhex, finding["chunks_hex"]))
    assert finding["scenario"] == "split-character" and len(finding["chunks"]) == len(chunks)
    assert "\ufffd" in dialects.assemble(bugs.replaces_half_characters(chunks)).text


def test_a_crash_is_a_finding_where_the_answer_was_whole(port, only):
    only("buffering", "split-character", "dropped-connection")
    with behind_http(bugs.decodes_each_chunk, port) as url:
        outcome = probed(url + CHAT, port)
    assert outcome.status == 1 and b"1 of 3 scenarios failed" in outcome.out
    assert b"split-character: The client lost a complete answer: its connection" in outcome.out


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("proxy", "flush", "is_caught"),
    [
        (bugs.stays_one_event_behind, None, True),
        (proxies.pipe, zlib.Z_NO_FLUSH, True),
        (proxies.pipe, zlib.Z_SYNC_FLUSH, False),
    ],
)
def test_buffering_is_caught(proxy, flush, is_caught, port, only):
    only("plain", "buffering")
    with behind_http(proxy, port, flush=flush) as url:
        outcome = probed(url + CHAT, port, "--json", "--timeout", 3 if is_caught else PATIENCE)
    assert list(failed(outcome)) == ["buffering"] * is_caught


def test_keepalives_for_ever_after_a_cut_are_a_finding(port, only):
    def proxy(chunks):
        assembler = dialects.Assembler()
        for chunk in chunks:
            assembler.feed(chunk)
            yield chunk
        while not assembler.ended and not threading.Event().wait(0.05):
            yield b": keepalive\n"

    only("plain", "cut-in-text")
    with behind_http(proxy, port) as url:
        findings = failed(probed(url + CHAT, port, "--json", "--timeout", 2))
    assert list(findings) == ["cut-in-text"] and "never ended" in findings["cut-in-text"]


@pytest.mark.parametrize(
    ("route", "options"), [(CHAT, []), ("/generate", ["--upstream", "chat"])], ids=str
)
def test_a_translation_is_judged_across_dialects(route, options, port, only):
    only("plain", "tool-call", "two-choices")
    proxy = proxies.relaying("chat", lambda: {"to": "anthropic"})
    with behind_http(proxy, port, route=route) as url:
        report = probed(url + ROUTES["anthropic"], port, "--json", *options).json
    assert report == {
        "passed": True,
        "dialect": "chat",
        "to": "anthropic",
        "scenarios": ["plain", "tool-call"],
        "findings": [],
    }


def assert_cannot_run(outcome, *words):
    assert outcome.status == 2 and all(word in outcome.err for word in words), outcome.err


def test_an_unknown_or_mistaken_upstream_is_named(port):
    with behind_http(proxies.pipe, port, route="/generate?key=hidden") as url:
        outcome = probed(url + CHAT, port)
    assert_cannot_run(outcome, "'/generate'", "set --upstream")
    with behind_http(proxies.pipe, port) as url:
        assert_cannot_run(probed(url + CHAT, port, "--upstream", "gemini"), "set --upstream chat")


def test_an_unreachable_proxy(port):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = probed(f"http://127.0.0.1:{deaf.getsockname()[1]}{CHAT}?key=hidden", port)
    assert_cannot_run(outcome, "cannot reach", "start it")
    assert "hidden" not in outcome.err


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (json_reply({"error": "no such model \x1b"}, 404), "--model"),
        (json_reply({"error": "who are you"}, 401), "--header"),
        (Reply([b"data: [DONE]\n\n"]), "base URL to http://127.0.0.1:"),
        (Reply([HANG]), "--timeout"),
    ],
)
def test_a_proxy_that_never_calls_upstream(reply, words, port):
    with scripted(reply) as proxy:
        outcome = probed(proxy.url + CHAT, port, "--timeout", 1 if HANG in reply.steps else 60)
    assert_cannot_run(outcome, "never called our upstream", words)


def test_a_proxy_that_hangs_on_a_plain_stream(port):
    over = threading.Event()
    with behind_http(lambda chunks: [b""][: over.wait(PATIENCE)], port) as url:
        outcome = probed(url + CHAT, port, "--timeout", 2)
        over.set()
    assert_cannot_run(outcome, "had not ended after 2 seconds", "--timeout")


def test_the_model_and_headers_reach_the_proxy(port):
    with scripted(json_reply({}, 500)) as proxy:
        headers = ["--header", "Authorization: Bearer sk-1", "--header", "X-Team:a: b"]
        probed(f"{proxy.url}/a b{CHAT}?v=1", port, "--model", "mine", *headers)
    [request] = proxy.requests
    assert request.headers.get_all("authorization") == ["Bearer sk-1"]
    assert (request.headers["x-team"], request.body["model"]) == ("a: b", "mine")
    assert request.path == f"/a%20b{CHAT}?v=1"


def test_a_port_in_use():
    with scripted(json_reply({})) as proxy:
        assert_cannot_run(probed(proxy.url + CHAT, proxy.server_port), "cannot listen", "--port")
        assert_cannot_run(run("serve", "--port", proxy.server_port), "cannot listen", "--port")


@pytest.mark.parametrize(
    ("url", "options", "words"),
    [
        ("{address}" + CHAT, [], "scheme"),
        ("http://{address}x" + CHAT, [], "scheme"),
        ("http://{address}", [], "must end in the route"),
        ("http://{address}/models/m:streamGenerateContent?alt=json", [], "not streamed"),
        ("http://{address}" + CHAT, ["--header", "secret"], "'Name: value'"),
        ("http://{address}" + CHAT, ["--header", "a: secret\r\nb: c"], "'Name: value'"),
        ("http://{address}" + CHAT, ["--timeout", "nan"], "seconds"),
        ("http://{address}" + CHAT, ["--port", "65536"], "a port from 1"),
    ],
)
def test_wrong_usage(url, options, words, port):
    with scripted(json_reply({})) as proxy:
        outcome = probed(url.format(address=proxy.url.removeprefix("http://")), port, *options)
    assert_cannot_run(outcome, words)
    assert proxy.requests == [] and "secret" not in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize(("hold", "failing"), [("50", set()), ("5", {"buffering"})])
def test_hold_says_how_much_a_guardrail_may_hold(port, only, hold, failing):
    only("buffering")
    editors = lambda: {"edit": [dialects.edit.Moderate(lambda _: None, every=50)]}  # noqa: E731
    with behind_http(proxies.relaying("chat", editors), port) as url:
        outcome = probed(url + CHAT, port, "--json", "--hold", hold, "--timeout", "6")
    assert set(failed(outcome)) == failing
