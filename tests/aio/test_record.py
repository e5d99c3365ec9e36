"""`on_result` runs exactly once, and before the ending, however the stream stops."""

import asyncio
import contextlib
import contextvars
import gc
import itertools

import pytest

import dialects
from dialects import Relay, aio
from dialects.testing import turns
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
    run,
    simulated,
    timeline,
)


@simulated
async def test_the_ending_waits_for_the_record_with_keepalives_meanwhile():
    upstream = Script(WHOLE)
    out = aio.relay(upstream, Relay("chat"), on_result=Store(takes=25), idle_timeout=3)
    assert await timeline(out) == {0: ROLE + TOKEN + STOP, 10: KEEPALIVE, 20: KEEPALIVE, 25: DONE}
    assert upstream.closed_at == [0]


@pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)
@simulated
async def test_no_client_sees_the_end_before_the_record(dialect):
    store, seen = Store(takes=15), dialects.Assembler(dialect)
    upstream = Script(*turns.write(dialect, turns.Turn(["Hi"])).frames)
    async for data in aio.relay(upstream, Relay(dialect), on_result=store):
        seen.feed(data)
        assert store.saved or not seen.ended
    assert seen.close().response == store.only.response


@simulated
async def test_it_may_be_a_plain_function():
    results = []
    async for data in aio.relay(Script(WHOLE), Relay("chat"), on_result=results.append):
        assert results or DONE not in data
    assert [result.text for result in results] == ["Hi"]


@pytest.mark.parametrize("is_async", [False, True])
@simulated
async def test_if_it_raises_the_ending_is_released_and_then_the_error_surfaces_once(is_async):
    on_result = Store(error=ZeroDivisionError()) if is_async else lambda _: 1 / 0
    received = b""
    async with aio.relay(Script(WHOLE), Relay("chat"), on_result=on_result) as out:
        with pytest.raises(ZeroDivisionError):
            async for data in out:
                received += data
    assert received == WHOLE


@simulated
async def test_its_error_surfaces_on_leaving_the_block():
    with pytest.raises(KeyError) as caught:
        async with aio.relay(Script(WHOLE), Relay("chat"), on_result=Store(error=KeyError())):
            raise ConnectionResetError
    assert isinstance(caught.value.__context__, ConnectionResetError)


@simulated
async def test_it_can_fail_the_turn():
    relay = Relay("chat")
    data = await read(aio.relay(Script(WHOLE), relay, on_result=lambda _: relay.fail("not saved")))
    assert DONE not in data
    assert dialects.assemble(data, "chat", check=False).error.message == "not saved"


@pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)
@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ([OSError("reset by peer")], "OSError: reset by peer"),
        ([EOFError()], "EOFError"),
        ([asyncio.CancelledError()], "the relay was cancelled"),
        ([], "upstream closed the stream"),
    ],
)
@simulated
async def test_a_cut_gives_the_partial_result_its_cause_and_the_seconds(dialect, last, cause):
    frames, store = turns.write(dialect, turns.Turn(["kept", "LOST"])).frames, Store()
    texts = (dialects.assemble(frames[:n], dialect, check=False).text for n in itertools.count(1))
    cut = next(n for n, text in enumerate(texts) if "LOST" in text)
    upstream = Script(*frames[:cut], frames[cut][:-5], 2.5, *last)
    received = await read(aio.relay(upstream, Relay(dialect), on_result=store))
    result = store.only
    assert (result.status, result.text, result.error.kind) == ("truncated", "kept", "interrupted")
    assert result.error.message.endswith(f"after 2.5 seconds: {cause}")
    assert b"LOST" not in received
    told = dialects.assemble(received, dialect, check=False).error.message
    assert told == result.error.message.removesuffix(": reset by peer")
    assert upstream.closed_at == [2.5]


@simulated
async def test_a_reset_after_the_model_finished_is_no_failure():
    data, store = turns.write("gemini", turns.Turn(["Hi"])).data, Store()
    assert await read(aio.relay(Script(data, OSError()), Relay("gemini"), on_result=store)) == data
    assert store.only.status == "complete"


@simulated
async def test_a_failed_prepare_is_recorded_though_nothing_was_read():
    upstream, store = Script(WHOLE), Store(takes=1)
    with pytest.raises(ConnectionResetError):
        async with aio.relay(upstream, Relay("chat"), on_result=store):
            await asyncio.sleep(2)
            raise ConnectionResetError("gone")
    assert "after 2.0 seconds: ConnectionResetError: gone" in store.only.error.message
    assert (upstream.reads, upstream.closed_at) == (0, [2])


@pytest.mark.parametrize("rest", [[FOREVER], [TOKEN[:9], FOREVER]])
@simulated
async def test_a_failed_write_is_recorded_with_what_was_being_written(rest):
    upstream, store = Script(ROLE + TOKEN, *rest), Store(takes=1)
    with pytest.raises(BrokenPipeError):
        async with aio.relay(upstream, Relay("chat"), on_result=store) as out:
            async for _ in out:
                raise BrokenPipeError
    assert (store.only.status, store.only.text) == ("truncated", "Hi")
    assert upstream.closed_at == [0]


@simulated
async def test_aclose_may_be_repeated_and_ends_the_iteration():
    store = Store(takes=1)
    out = aio.relay(Script(ROLE + TOKEN, FOREVER), Relay("chat"), on_result=store)
    await anext(out)
    await asyncio.gather(out.aclose(), out.aclose())
    await out.aclose()
    assert "the client stopped reading" in store.only.error.message
    assert await read(out) == b""


@simulated
async def test_a_client_whose_stream_another_task_closes_gets_a_failure():
    out = aio.relay(Script(ROLE + TOKEN, FOREVER), Relay("chat"))

    async def slow_client():
        return [await asyncio.sleep(5, data) async for data in out]

    client = asyncio.create_task(slow_client())
    await asyncio.sleep(1)
    await out.aclose()
    assert dialects.assemble(await client, "chat", check=False).status == "error"


@simulated
async def test_it_may_close_its_own_stream():
    out = aio.relay(Script(WHOLE), Relay("chat"), on_result=lambda _: out.aclose())
    assert await read(out) == WHOLE


@pytest.mark.parametrize("write_takes", [0, FOREVER], ids=["waiting", "writing"])
@simulated
async def test_a_cancelled_client_that_never_closes_is_recorded(write_takes):
    upstream, store = Script(ROLE + TOKEN, FOREVER), Store(takes=1)
    out = aio.relay(upstream, Relay("chat"), on_result=store)

    async def like_starlette():
        async for _ in out:
            await asyncio.sleep(write_takes)

    client = asyncio.create_task(like_starlette())
    await asyncio.sleep(3)
    client.cancel()
    await asyncio.sleep(2)
    assert client.cancelled()
    assert store.only.text == "Hi"
    assert "after 3.0 seconds: the client disconnected" in store.only.error.message
    assert upstream.closed_at == [3]


@pytest.mark.parametrize("is_started", [False, True])
@simulated
async def test_a_dropped_stream_is_recorded(is_started):
    upstream, store = Script(ROLE + TOKEN, FOREVER), Store()
    out = aio.relay(upstream, Relay("chat"), on_result=store)
    if is_started:
        await anext(out)
    del out
    await asyncio.sleep(1)
    assert store.only.text == ("Hi" if is_started else "")
    assert upstream.closed_at == [0]


@pytest.mark.parametrize("steps", [[WHOLE], [ROLE + TOKEN, FOREVER]], ids=["whole", "partial"])
@simulated
async def test_the_record_outlives_a_caller_that_is_cancelled_again_and_again(steps):
    store = Store(takes=8)

    async def handler():
        async with aio.relay(Script(*steps), Relay("chat"), on_result=store) as out:
            await read(out)

    client = asyncio.create_task(handler())
    while not client.done():
        await asyncio.sleep(1)
        client.cancel()
    assert client.cancelled() and not store.saved
    await asyncio.sleep(10)
    assert store.only.text == "Hi"


@pytest.mark.parametrize("block", [lambda out: out, contextlib.aclosing], ids=["with", "aclose"])
@pytest.mark.parametrize("steps", [[WHOLE], [ROLE + TOKEN, FOREVER]], ids=["whole", "partial"])
@pytest.mark.parametrize("closing_takes", [0, 4])
@simulated
async def test_a_callers_timeout_waits_for_no_slow_record_or_close(block, steps, closing_takes):
    upstream, store = Script(*steps, closing_takes=closing_takes), Store(takes=30)

    async def handler():
        async with block(aio.relay(upstream, Relay("chat"), on_result=store)) as out:
            await read(out)

    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(handler(), 1)
    assert now() < 1.1 and not store.saved
    await asyncio.sleep(60)
    assert (store.only.text, len(upstream.closed_at)) == ("Hi", 1)


@simulated
async def test_a_quick_record_is_done_when_the_callers_timeout_raises():
    upstream, store = Script(ROLE + TOKEN, FOREVER), Store(takes=0.01)

    async def handler():
        async with aio.relay(upstream, Relay("chat"), on_result=store) as out:
            await read(out)

    with pytest.raises(asyncio.TimeoutError):
        await asyncio.wait_for(handler(), 1)
    assert (store.only.text, upstream.closed_at) == ("Hi", [1])


@pytest.mark.parametrize("uses_block", [False, True])
@pytest.mark.parametrize("turns_before", range(1, 25))
@simulated
async def test_a_cancellation_at_any_turn_of_the_loop_leaves_one_record(turns_before, uses_block):
    upstream, store = Script(ROLE, 0, TOKEN, TOKEN, TOKEN, 0, STOP, DONE), Store()

    async def handler():
        out = aio.relay(upstream, Relay("chat"), on_result=store)
        await out.start()
        if uses_block:
            async with out:
                await read(out)
        else:
            async for _ in out:
                await asyncio.sleep(0)

    client = asyncio.create_task(handler())
    for _ in range(turns_before):
        await asyncio.sleep(0)
    client.cancel()
    await asyncio.sleep(1)
    assert store.only.text == "Hi" * min(3, max(0, upstream.reads - 1))
    assert upstream.closed_at == [0]


def test_its_error_is_logged_and_does_not_replace_a_cancellation():
    async def handler():
        store = Store(error=KeyError())
        async with aio.relay(Script(FOREVER), Relay("chat"), on_result=store) as out:
            await read(out)

    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(handler(), 1)
        return asyncio.get_running_loop().logged

    logged = run(main())
    gc.collect()
    assert [type(entry["exception"]) for entry in logged] == [KeyError]


def test_a_stream_still_open_when_the_loop_shuts_down_is_recorded():
    upstream, store = Script(ROLE + TOKEN, FOREVER), Store(takes=1)
    out = aio.relay(upstream, Relay("chat"), on_result=store)
    run(out.start())
    assert "the relay was cancelled" in store.only.error.message
    assert upstream.closed_at == [0]


@simulated
async def test_it_sees_the_requests_context_whoever_stops_the_stream():
    user, seen = contextvars.ContextVar("user"), []

    async def handler():
        user.set("ada")
        return aio.relay(Script(), Relay("chat"), on_result=lambda _: seen.append(user.get()))

    out = await asyncio.create_task(handler())
    user.set("somebody else")
    await out.aclose()
    assert (seen, now()) == (["ada"], 0)


@simulated
async def test_a_cancelled_wait_is_a_disconnect_though_the_task_lives_on():
    store = Store()
    out = aio.relay(Script(ROLE + TOKEN, FOREVER), Relay("chat"), on_result=store)
    await anext(out)
    asyncio.get_running_loop().call_later(2, asyncio.current_task().cancel)
    with pytest.raises(asyncio.CancelledError):
        await anext(out)
    await asyncio.sleep(1)
    assert "after 2.0 seconds: the client disconnected" in store.only.error.message
