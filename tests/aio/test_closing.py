"""Upstream is closed whatever it is, and however badly it takes that."""

import asyncio
import contextlib
import inspect

import pytest

from dialects import Relay, aio
from tests.aio.harness import (
    FOREVER,
    ROLE,
    TOKEN,
    WHOLE,
    Script,
    Store,
    now,
    read,
    simulated,
    timeline,
)


@simulated
async def test_a_generator_is_closed_by_the_task_that_ran_it():
    tasks = []

    async def upstream():
        tasks.append(asyncio.current_task())
        try:
            yield WHOLE
        finally:
            tasks.append(asyncio.current_task())

    await read(aio.relay(upstream(), Relay("chat")))
    assert tasks == [tasks[0]] * 2


@pytest.mark.parametrize("step", [TOKEN, FOREVER], ids=["ready", "silent"])
@simulated
async def test_a_generator_that_never_began_still_gives_its_response_back(step):
    response, store = Script(step, closing_takes=1), Store()

    async def chunks_of():
        try:
            async for chunk in response:
                yield chunk
        finally:
            await response.aclose()

    async with aio.relay(chunks_of(), Relay("chat"), on_result=store):
        pass
    assert (response.closed_at, now(), store.only.text) == ([0], 1, "")


@simulated
async def test_an_iterable_is_closed_after_its_iterator_even_if_that_fails():
    closed = []

    class Body:
        async def __aiter__(self):
            try:
                yield WHOLE
            finally:
                closed.append("iterator")
                raise OSError

        def close(self):
            closed.append("iterable")

    assert await read(aio.relay(Body(), Relay("chat"))) == WHOLE
    assert closed == ["iterator", "iterable"]


@simulated
async def test_a_request_that_was_never_made_is_closed():
    request = asyncio.sleep(1, WHOLE)
    await aio.relay(request, Relay("chat")).aclose()
    assert inspect.getcoroutinestate(request) == inspect.CORO_CLOSED


@pytest.mark.parametrize("is_started", [False, True])
@simulated
async def test_a_request_under_way_is_cancelled(is_started):
    request = asyncio.create_task(asyncio.sleep(FOREVER))
    async with aio.relay(request, Relay("chat")) as out:
        if is_started:
            await out.start(timeout=1)
    assert request.cancelled()


@simulated
async def test_a_reply_that_came_but_was_never_read_is_closed():
    upstream, request = Script(WHOLE), asyncio.Future()
    request.set_result(upstream)
    await aio.relay(request, Relay("chat")).aclose()
    assert upstream.closed_at == [0]


@simulated
async def test_a_stuck_close_delays_neither_record_nor_ending_and_is_given_up():
    upstream = Script(WHOLE, closing_takes=FOREVER)
    out = aio.relay(upstream, Relay("chat"), on_result=Store(), keepalive=1)
    assert await timeline(out) == {0: WHOLE}
    assert now() == 5


@simulated
async def test_giving_up_on_a_close_spares_a_slow_record():
    store = Store(takes=30)
    await read(aio.relay(Script(WHOLE, closing_takes=FOREVER), Relay("chat"), on_result=store))
    assert store.only.status == "complete"


@simulated
async def test_a_read_that_is_slow_to_cancel_does_not_delay_the_failure():
    async def upstream():
        yield ROLE
        try:
            await asyncio.sleep(FOREVER)
        finally:
            await asyncio.sleep(FOREVER)

    moments = await timeline(aio.relay(upstream(), Relay("chat"), idle_timeout=2))
    assert b"idle" in moments[2]
    assert now() == 7


@simulated
async def test_an_upstream_that_swallows_the_cancellation_is_still_left():
    async def upstream():
        while True:
            yield TOKEN
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.sleep(FOREVER)

    store = Store()
    async with aio.relay(upstream(), Relay("chat"), on_result=store) as out:
        await anext(out)
    assert (store.only.text, now()) == ("Hi", 0)


@pytest.mark.skipif(not hasattr(asyncio.Task, "cancelling"), reason="new in Python 3.11")
@simulated
async def test_the_close_does_not_run_as_if_it_were_being_cancelled():
    # Cancel scopes read this count to tell their own cancellation from another's.
    pending = []

    class Body(Script):
        async def aclose(self):
            pending.append(asyncio.current_task().cancelling())

    await read(aio.relay(Body(FOREVER), Relay("chat"), idle_timeout=1))
    assert pending == [0]
