"""The vendors' SDKs as clients of the example proxies."""

import asyncio

import pytest

from dialects.testing import turns
from fuzz import events
from tests.proxies.clients import SDK_ERRORS, Answer, ask
from tests.proxies.servers import running
from tests.proxies.upstream import HANG, RESET, Reply, json_reply, scripted

TURN = turns.Turn(["Hello", " wörld"], ["Hmm"], [("look", ['{"at"', ':"sky"}'])])
ANSWER = Answer("Hello wörld", [("look", {"at": "sky"})])
ALL = ["aiohttp", "starlette", "sync", "buffering"]
ASYNC = ["aiohttp", "starlette", "buffering"]
HURRIED = {"keepalive": 0.01, "status_timeout": 0.001}
PATIENT = {"status_timeout": 60}

every_dialect = pytest.mark.parametrize("dialect", turns.DIALECTS)


def halves(dialect):
    """The turn's stream, cut inside the event that brings its second word."""
    data = turns.write(dialect, TURN).data
    at = data.index(b"rld")
    return data[:at], data[at:]


def status_of(error):
    return getattr(error, "status_code", None) or error.code


@every_dialect
@pytest.mark.parametrize("name", ALL)
def test_a_turn_is_answered_and_recorded(name, dialect):
    stream = turns.write(dialect, TURN)
    ending = [] if dialect == "gemini" else [HANG]  # only Gemini's ending is the body's end
    with scripted(Reply(stream.frames + ending)) as upstream, running(name, upstream.url) as proxy:
        assert ask(dialect, proxy.url) == ANSWER
    assert proxy.result.response == stream.response
    [request] = upstream.requests
    assert any("dummy" in value for value in request.headers.values())


@every_dialect
@pytest.mark.parametrize("name", ASYNC)
def test_keepalives_before_and_inside_a_stream_do_no_harm(name, dialect, stall):
    first, second = halves(dialect)
    reply = Reply([stall, first, stall, second])
    with scripted(reply) as upstream, running(name, upstream.url, **HURRIED) as proxy:
        assert ask(dialect, proxy.url) == ANSWER
    assert proxy.result.status == "complete"


@every_dialect
@pytest.mark.parametrize(
    ("name", "last"), [*((name, []) for name in ALL), *((name, [RESET]) for name in ALL[:3])]
)
def test_a_cut_inside_an_event_makes_the_sdk_raise(name, last, dialect):
    with (
        scripted(Reply([halves(dialect)[0], *last])) as upstream,
        running(name, upstream.url) as proxy,
        pytest.raises(SDK_ERRORS) as caught,
    ):
        ask(dialect, proxy.url)
    assert proxy.result.status == "truncated"
    told = ": ".join(proxy.result.error.message.split(": ")[:2])  # less an exception's text
    assert told in str(caught.value)  # and not a broken connection
    if not last:  # aiohttp drops what it has buffered when the connection breaks
        assert proxy.result.text == "Hello"


@pytest.mark.parametrize("dialect", ["chat", "anthropic"])
def test_without_a_proxy_the_sdk_takes_that_cut_for_an_answer(dialect):
    with scripted(Reply([halves(dialect)[0]])) as upstream:
        assert ask(dialect, upstream.url) == Answer("Hello")


@every_dialect
@pytest.mark.parametrize("name", ASYNC)
def test_an_early_failure_becomes_an_http_status(name, dialect):
    report = {"error": {"code": 429, "message": "slow down", "type": "rate_limit_error"}}
    opening = [] if dialect == "gemini" else turns.write(dialect, TURN).frames[:1]
    with (
        scripted(Reply([*opening, events.frame(report)])) as upstream,
        running(name, upstream.url, **PATIENT) as proxy,
        pytest.raises(SDK_ERRORS, match="slow down") as caught,
    ):
        ask(dialect, proxy.url)
    assert status_of(caught.value) == 429
    assert proxy.result.error.kind == "rate_limit"


@every_dialect
@pytest.mark.parametrize("name", ["aiohttp", "starlette"])
def test_the_client_cannot_outrun_a_slow_record(name, dialect, stall):
    saved = []

    async def record(result):
        await asyncio.to_thread(stall)
        saved.append(result)

    with (
        scripted(Reply(turns.write(dialect, TURN).frames)) as upstream,
        running(name, upstream.url, record, keepalive=0.03) as proxy,
    ):
        assert ask(dialect, proxy.url) == ANSWER
        assert [result.text for result in saved] == [ANSWER.text]


@every_dialect
def test_an_unstreamed_reply_is_replayed_with_keepalives_meanwhile(dialect, stall):
    reply = json_reply(turns.write(dialect, TURN).response, before=[stall])
    with (
        scripted(reply) as upstream,
        running("buffering", upstream.url, unstreamed=True, **HURRIED) as proxy,
    ):
        assert ask(dialect, proxy.url) == ANSWER
    [request] = upstream.requests
    assert "stream" not in request.body and "stream" not in request.path
