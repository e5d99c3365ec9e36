"""`first_output_timeout` waits for a real token, whatever else upstream sends."""

import asyncio
from itertools import chain, cycle

import pytest

import dialects
from dialects import Relay, aio
from dialects.testing import turns
from tests.aio.harness import (
    DONE,
    FOREVER,
    ROLE,
    STOP,
    TOKEN,
    WHOLE,
    Script,
    Store,
    now,
    read,
    simulated,
    timeline,
)

PING = b": ping\n\n"
ANTHROPIC_PING = b'event: ping\ndata: {"type": "ping"}\n\n'

each_dialect = pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)
each_mode = pytest.mark.parametrize(
    "mode", [{}, {"content": False}, {"repair": True}, {"to": "responses"}], ids=str
)


def pinging(*opening, ping=PING, every=1):
    upstream = Script()
    upstream.steps = chain(opening, cycle([every, ping]))
    return upstream


def around_the_first_token(dialect):
    """The frames before it, the dialect's own ping, and the frames from it on."""
    frames, relay = turns.write(dialect, turns.Turn(["Hi"])).frames, Relay(dialect)
    for number, frame in enumerate(frames):
        relay.feed(frame)
        if relay.snapshot().text:
            ping = ANTHROPIC_PING if dialect == "anthropic" else relay.keepalive()
            return frames[:number], ping, frames[number:]


@each_dialect
@each_mode
@simulated
async def test_start_returns_the_failure_however_many_pings_come(dialect, mode):
    opening, ping, _ = around_the_first_token(dialect)
    upstream, store, relay = pinging(*opening, ping=ping), Store(), Relay(dialect, **mode)
    options = {"first_output_timeout": 7.5, "idle_timeout": 3}
    async with aio.relay(upstream, relay, on_result=store, **options) as out:
        failure = await out.start()
    assert (failure.kind, failure.http_status, now()) == ("timeout", 504, 7.5)
    assert failure.message.endswith("no output came in 7.5 seconds")
    assert (store.only.error, upstream.closed_at) == (failure, [7.5])


@each_dialect
@each_mode
@simulated
async def test_a_token_just_in_time_is_enough(dialect, mode):
    opening, ping, (token, *rest) = around_the_first_token(dialect)
    upstream, store = Script(*opening, 3, ping, 4, token, 60, *rest), Store()
    out = aio.relay(upstream, Relay(dialect, **mode), on_result=store, first_output_timeout=7.5)
    assert (await out.start(), now()) == (None, 7)
    assert dialects.assemble(await read(out)).text == "Hi"
    assert store.only.status == "complete"


@simulated
async def test_a_client_that_is_already_reading_gets_the_pings_and_then_the_failure():
    out = aio.relay(pinging(ROLE), Relay("chat"), first_output_timeout=2.5)
    assert await out.start(timeout=0.5) is None
    moments = await timeline(out)
    assert dialects.assemble(moments.pop(2.5), "chat", check=False).error.kind == "timeout"
    assert moments == {0.5: ROLE, 1: PING, 2: PING}


@simulated
async def test_a_request_that_gets_no_reply_is_cancelled():
    request = asyncio.create_task(asyncio.sleep(FOREVER))
    async with aio.relay(request, Relay("chat"), first_output_timeout=4) as out:
        assert (await out.start()).kind == "timeout"
    assert request.cancelled() and now() == 4


@simulated
async def test_it_no_longer_applies_after_the_first_token():
    upstream = Script(ROLE, 4, TOKEN, 100, STOP, DONE)
    assert (
        await read(aio.relay(upstream, Relay("chat"), first_output_timeout=5, keepalive=None))
        == WHOLE
    )


@simulated
async def test_a_slow_client_does_not_make_a_prompt_upstream_late():
    upstream = Script(ROLE, 1, PING, 1, PING, 1, TOKEN, TOKEN, STOP, DONE)
    out = aio.relay(upstream, Relay("chat"), first_output_timeout=5, keepalive=None)
    assert await anext(out) == ROLE
    await asyncio.sleep(60)
    assert upstream.reads == 4  # back-pressure resumes with the token
    assert await read(out) == PING * 2 + TOKEN * 2 + STOP + DONE


@simulated
async def test_a_flood_of_pings_is_neither_buffered_without_end_nor_an_excuse():
    upstream = pinging(ROLE, ping=b": " + b"x" * 2**16 + b"\n\n", every=0)
    store = Store()
    async with aio.relay(upstream, Relay("chat"), on_result=store, first_output_timeout=5) as out:
        await anext(out)
        await asyncio.sleep(6)
        assert store.only.error.kind == "timeout"
    assert upstream.reads < 20
