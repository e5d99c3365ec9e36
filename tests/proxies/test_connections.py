"""The example proxies seen from a bare connection: headers, disconnects and back-pressure."""

import asyncio
import gzip
import json
import socket
import subprocess
import sys
import threading
import time
from http.client import HTTPMessage
from pathlib import Path

import pytest

import dialects
from fuzz import events
from tests.proxies.clients import post, read_until
from tests.proxies.servers import running, wait_for_port
from tests.proxies.upstream import HANG, PATIENCE, Reply, json_reply, scripted

OPENING = events.stream(events.ROLE, events.delta(content="Hello"))
ENDING = events.stream(events.STOP, events.DONE)
PASSING = ["aiohttp", "starlette", "sync"]
ALL = [*PASSING, "buffering"]
COOKIES = ["a=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT", "b=2"]
EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def flood():
    """More than the sockets' buffers can hold. Comments, so that the result stays small."""
    return [b": " + b"x" * 65_000 + b"\n\n"] * 1000


def wait_until_blocked(upstream):
    sent = None
    while sent != upstream.sent:
        sent = upstream.sent
        time.sleep(0.25)


@pytest.mark.parametrize("name", PASSING)
def test_bytes_pass_as_they_come_with_headers_fit_for_a_stream(name):
    seen = threading.Event()
    reply = Reply([OPENING, lambda: seen.wait(PATIENCE), ENDING], headers={"x-request-id": "r1"})
    with (
        scripted(reply) as upstream,
        running(name, upstream.url) as proxy,
        post(proxy.url, "/openai/v1/chat/completions?api-version=1") as response,
    ):
        assert read_until(response, OPENING) == OPENING
        seen.set()
        assert response.read() == ENDING
    assert upstream.requests[0].path == "/openai/v1/chat/completions?api-version=1"
    names = ("content-type", "cache-control", "x-accel-buffering", "x-request-id")
    assert [*map(response.getheader, names)] == ["text/event-stream", "no-cache", "no", "r1"]


@pytest.mark.parametrize("name", PASSING)
def test_an_upstream_that_compresses_when_it_may_is_still_read(name):
    def answer(request):
        if "gzip" in request.headers.get("accept-encoding", ""):
            return Reply([gzip.compress(OPENING + ENDING)], headers={"content-encoding": "gzip"})
        return Reply([OPENING + ENDING])

    with (
        scripted(answer) as upstream,
        running(name, upstream.url) as proxy,
        post(proxy.url, headers={"accept-encoding": "gzip"}) as response,
    ):
        assert response.getheader("content-encoding") is None
        assert response.read() == OPENING + ENDING


@pytest.mark.parametrize("name", PASSING)
@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1/messages/count_tokens", b'{"stream": true}', 200),
        ("/v1/messages", b"{}", 200),
        ("/v1/messages", b'{"stream": true}', 429),
    ],
    ids=["another route", "unstreamed", "an HTTP error"],
)
def test_what_is_no_stream_passes_through(name, path, body, status):
    with (
        scripted(json_reply({"a": 1}, status, **{"retry-after": "7"})) as upstream,
        running(name, upstream.url) as proxy,
        post(proxy.url, path, body) as response,
    ):
        assert (response.status, response.getheader("retry-after")) == (status, "7")
        assert json.load(response) == {"a": 1}
    assert proxy.results == []


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize(
    ("status", "body"),
    [
        (200, OPENING + ENDING),
        (200, events.frame({"error": {"message": "slow down", "code": 429}})),
        (429, b"slow down"),
    ],
    ids=["a stream", "an early failure", "an HTTP error"],
)
def test_repeated_headers_pass_both_ways(name, status, body):
    reply = Reply([body], status, {"Set-Cookie": COOKIES, "Content-Type": "text/plain"})
    headers = HTTPMessage()  # to which assignment adds
    headers["anthropic-beta"], headers["anthropic-beta"] = "one", "two"
    with (
        scripted(reply) as upstream,
        running(name, upstream.url, status_timeout=PATIENCE) as proxy,
        post(proxy.url, headers=headers) as response,
    ):
        assert response.headers.get_all("set-cookie") == COOKIES
        assert len(response.headers.get_all("content-type")) == 1
    assert upstream.requests[0].headers.get_all("anthropic-beta") == ["one", "two"]


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("escaped", ["org%2Fmodel", "a%3Ab%252F%20%3F%23", "caf%c3%a9%7E"])
def test_a_path_and_query_reach_upstream_as_they_were_written(name, escaped):
    path = f"/deployments/{escaped}/chat/completions?key={escaped}&b=c+d"
    with (
        scripted(Reply([OPENING + ENDING])) as upstream,
        running(name, upstream.url) as proxy,
        post(proxy.url, path) as response,
    ):
        response.read()
    assert (upstream.requests[0].path, proxy.result.text) == (path, "Hello")


@pytest.mark.parametrize("status", [400, 401, 404, 413, 429, 500, 503, 529])
@pytest.mark.parametrize(
    "body",
    [b"", b"<h1>not now</h1>", b'{"error": {"message": "not now"}}', b'{"detail": "not now"}'],
)
def test_the_buffering_proxy_keeps_upstreams_status(status, body):
    with (
        scripted(Reply([body] if body else [], status, {"retry-after": "7"})) as upstream,
        running("buffering", upstream.url, status_timeout=PATIENCE) as proxy,
        post(proxy.url) as response,
    ):
        known = 503 if status == 529 else status  # 529 is Anthropic's own
        assert (response.status, response.getheader("retry-after")) == (known, "7")
        assert ("not now" if body else str(status)) in json.load(response)["error"]["message"]
    assert proxy.result.error.http_status == status


def test_the_buffering_proxy_keeps_the_class_of_a_status_that_comes_too_late(stall):
    def answer(request):
        stall()
        return Reply([b"not now"], 429, {})

    with (
        scripted(answer) as upstream,
        running("buffering", upstream.url, keepalive=0.01, status_timeout=0.01) as proxy,
        post(proxy.url) as response,
    ):
        assert response.status == 200
        assert dialects.assemble(response.read(), "chat", check=False).error.kind == "rate_limit"


@pytest.mark.parametrize("name", ALL)
def test_an_upstream_that_refuses_is_a_bad_gateway(name):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        with running(name, url, status_timeout=PATIENCE) as proxy, post(proxy.url) as response:
            assert response.status == 502


@pytest.mark.parametrize("name", ["aiohttp", "starlette"])
def test_keepalives_reach_the_client_between_events(name):
    seen = threading.Event()
    reply = Reply([OPENING + ENDING[:30], lambda: seen.wait(PATIENCE), ENDING[30:]])
    with (
        scripted(reply) as upstream,
        running(name, upstream.url, keepalive=0.01) as proxy,
        post(proxy.url) as response,
    ):
        data = read_until(response, OPENING + b": keepalive\n" * 3)
        seen.set()
        data += response.read()
    assert data.replace(b": keepalive\n", b"") == OPENING + ENDING


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("aiohttp", {"keepalive": 0.01}),  # it learns of a disconnect only when a write fails
        ("aiohttp-cancelling", {"keepalive": None}),
        ("starlette", {"keepalive": None}),
    ],
)
def test_a_disconnect_is_recorded_once_and_upstream_is_let_go(name, options):
    with (
        scripted(Reply([OPENING, HANG])) as upstream,
        running(name, upstream.url, **options) as proxy,
    ):
        with post(proxy.url) as response:
            read_until(response, b"Hello")
        assert proxy.recorded.wait(PATIENCE)
        assert upstream.hung_up.wait(PATIENCE)
    assert (proxy.result.status, proxy.result.text) == ("truncated", "Hello")
    assert proxy.result.error.kind == "interrupted"


@pytest.mark.parametrize("name", ["aiohttp", "starlette", "buffering"])
def test_a_disconnect_before_any_output_is_recorded_once(name):
    with (
        scripted(Reply([HANG])) as upstream,
        running(name, upstream.url, keepalive=0.01, status_timeout=0.05) as proxy,
    ):
        with socket.create_connection(("127.0.0.1", int(proxy.url.split(":")[2]))) as client:
            head = b"POST /v1/responses HTTP/1.1\r\nhost: x\r\ncontent-length: 15\r\n\r\n"
            client.sendall(head + b'{"stream":true}')
            assert upstream.asked.wait(PATIENCE)
        assert proxy.recorded.wait(PATIENCE)
        assert upstream.hung_up.wait(PATIENCE)
    assert proxy.result.status == "truncated"


@pytest.mark.parametrize("name", ["aiohttp", "aiohttp-cancelling", "starlette"])
def test_a_disconnect_does_not_cancel_a_record_under_way(name):
    recording, left = threading.Event(), threading.Event()

    async def record(result):
        recording.set()
        await asyncio.to_thread(left.wait, PATIENCE)
        await asyncio.sleep(0.05)  # for the server to notice
        proxy.record(result)

    with (
        scripted(Reply([OPENING + ENDING])) as upstream,
        running(name, upstream.url, record, keepalive=0.01) as proxy,
    ):
        with post(proxy.url) as response:
            assert b"[DONE]" not in read_until(response, b'"stop"')
            assert recording.wait(PATIENCE)
        left.set()
        assert proxy.recorded.wait(PATIENCE)
    assert proxy.result.status == "complete"


@pytest.mark.parametrize("name", PASSING)
def test_a_slow_reader_holds_upstream_back_and_loses_nothing(name):
    steps = [OPENING, *flood(), ENDING]
    size = sum(map(len, steps))
    with (
        scripted(Reply(steps)) as upstream,
        running(name, upstream.url) as proxy,
        post(proxy.url) as response,
    ):
        wait_until_blocked(upstream)
        assert upstream.sent < 0.75 * size
        assert response.read().replace(b": keepalive\n", b"") == b"".join(steps)
    assert proxy.result.status == "complete"


@pytest.mark.parametrize("name", PASSING)
def test_a_disconnect_during_a_blocked_write_is_recorded_once(name):
    with (
        scripted(Reply([OPENING, *flood(), ENDING])) as upstream,
        running(name, upstream.url) as proxy,
    ):
        with post(proxy.url):
            wait_until_blocked(upstream)
        assert proxy.recorded.wait(PATIENCE)
        assert upstream.hung_up.wait(PATIENCE)
    assert (proxy.result.status, proxy.result.text) == ("truncated", "Hello")


@pytest.mark.parametrize("name", ALL)
def test_each_runs_as_a_program(name):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with scripted(Reply([OPENING + ENDING])) as upstream:
        command = [sys.executable, EXAMPLES / f"{name}_proxy.py", "--upstream", upstream.url]
        with subprocess.Popen([*command, f"--port={port}"], stdout=subprocess.PIPE) as program:
            try:
                wait_for_port(port, program)
                with post(f"http://127.0.0.1:{port}") as response:
                    assert b"Hello" in read_until(response, events.DONE)
            finally:
                program.terminate()
            assert b"complete toy" in program.stdout.read()
