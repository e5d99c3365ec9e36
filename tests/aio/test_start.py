"""`start` finds an early failure while an HTTP status can still be chosen."""

import asyncio
import json

import pytest

import dialects
from dialects import Relay, aio
from dialects.testing import turns
from fuzz import events
from tests.aio.harness import (
    DONE,
    FOREVER,
    KEEPALIVE,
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

RATE_LIMIT = {"error": {"message": "slow down", "type": "rate_limit_error"}}


class ReadTimeout(Exception):
    """Like httpx's, which is no `TimeoutError`."""


@simulated
async def test_it_reads_up_to_the_first_output_and_loses_nothing():
    out = aio.relay(Script(ROLE, 2, TOKEN, 2, STOP, DONE), Relay("chat"))
    assert await out.start(timeout=5) is None
    assert await out.start(timeout=5) is None
    assert await timeline(out) == {2: ROLE + TOKEN, 4: STOP + DONE}


@simulated
async def test_a_timeout_loses_nothing():
    out = aio.relay(Script(ROLE, 12, TOKEN, STOP, DONE), Relay("chat"))
    assert await out.start(timeout=5) is None
    assert await timeline(out) == {5: ROLE, 12: TOKEN + STOP + DONE}


@simulated
async def test_a_keepalive_that_falls_due_does_not_end_the_wait_and_is_sent_after_it():
    out = aio.relay(Script(28, WHOLE), Relay("chat"))
    assert await out.start(timeout=25) is None
    assert await timeline(out) == {25: KEEPALIVE, 28: WHOLE}


@simulated
async def test_it_can_wait_again_after_a_timeout():
    out = aio.relay(Script(2, ROLE, 2, events.frame(RATE_LIMIT)), Relay("chat"))
    assert await out.start(timeout=1) is None
    await asyncio.sleep(2)
    assert (await out.start(timeout=9)).http_status == 429


@pytest.mark.parametrize(
    ("steps", "kind", "status"),
    [
        ([ROLE, events.frame(RATE_LIMIT), FOREVER], "rate_limit", 429),
        ([json.dumps(RATE_LIMIT).encode()], "rate_limit", 429),
        ([b"<html>Bad gateway</html>"], "not_a_stream", 502),
        ([], "interrupted", 502),
        ([ROLE, ConnectionResetError()], "interrupted", 502),
        ([ReadTimeout()], "timeout", 504),
        ([asyncio.TimeoutError()], "timeout", 504),
        ([FOREVER], "timeout", 504),
    ],
)
@simulated
async def test_an_early_failure_is_returned_once_it_is_recorded(steps, kind, status):
    upstream, store = Script(*steps), Store(takes=1)
    out = aio.relay(upstream, Relay("chat"), on_result=store, idle_timeout=30)
    failure = await out.start()
    assert (failure.kind, failure.http_status) == (kind, status)
    assert store.only.error == failure == await out.start()
    assert len(upstream.closed_at) == 1
    # A caller who streams anyway still tells the client.
    assert dialects.assemble(await read(out), "chat", check=False).status == "error"


@simulated
async def test_a_slow_record_does_not_hide_the_failure():
    store = Store(takes=60)
    async with aio.relay(Script(events.frame(RATE_LIMIT)), Relay("chat"), on_result=store) as out:
        assert (await out.start(timeout=5)).kind == "rate_limit"
        assert now() == 5
    assert store.only.status == "error"


@simulated
async def test_a_failure_after_output_goes_in_the_stream():
    out = aio.relay(Script(ROLE + TOKEN + events.frame(RATE_LIMIT)), Relay("chat"))
    assert await out.start() is None
    result = dialects.assemble(await read(out), "chat", check=False)
    assert (result.text, result.error.kind) == ("Hi", "rate_limit")


@simulated
async def test_trouble_in_assembly_alone_is_no_failure():
    data, store = ROLE + b'data: {"choices": [\n\n' + STOP + DONE, Store()
    out = aio.relay(Script(data), Relay("chat"), on_result=store)
    assert await out.start() is None
    assert await read(out) == data
    assert store.only.status == "error"


@pytest.mark.parametrize(
    "data",
    [ROLE + STOP + DONE, json.dumps(turns.write("chat", turns.Turn(["Hi"])).response).encode()],
    ids=["an empty answer", "a whole body"],
)
@simulated
async def test_a_success_does_not_wait_for_the_record(data):
    out = aio.relay(Script(data), Relay("chat"), on_result=Store(takes=3))
    assert await out.start() is None
    assert now() == 0
    assert (await timeline(out))[3].endswith(DONE)


@simulated
async def test_what_it_buffers_is_bounded():
    comment = b": " + b"x" * 9996 + b"\n\n"
    upstream = Script(*[comment] * 500, WHOLE)
    out = aio.relay(upstream, Relay("chat"))
    for _ in range(3):
        assert await out.start() is None
        await asyncio.sleep(1)
    assert upstream.reads < 110
    assert await read(out) == comment * 500 + WHOLE


@simulated
async def test_a_caller_cancelled_in_it_still_gets_a_record():
    upstream, store = Script(ROLE, FOREVER), Store()
    out = aio.relay(upstream, Relay("chat"), on_result=store)
    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(out.start(), 3)
    await asyncio.sleep(1)
    assert "after 3.0 seconds: the client disconnected" in store.only.error.message
    assert upstream.closed_at == [3]
