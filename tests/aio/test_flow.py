"""What reaches the client and when: bytes, keepalives, timeouts and back-pressure."""

import asyncio
import itertools
import json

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
    simulated,
    timeline,
)

TURN = turns.Turn(text=[f"word{n} " for n in range(30)], calls=[("f", ['{"a"', ":1}"])])
every_dialect = pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)


@every_dialect
@pytest.mark.parametrize("size", [1, 97, 10**6])
@simulated
async def test_a_complete_stream_passes_byte_for_byte(dialect, size):
    data, store = turns.write(dialect, TURN).data, Store()
    upstream = Script(*(data[at : at + size] for at in range(0, len(data), size)))
    assert await read(aio.relay(upstream, Relay(dialect), on_result=store)) == data
    assert store.only == dialects.assemble(data, dialect)
    assert upstream.closed_at == [0]


@simulated
async def test_each_event_goes_out_when_it_comes():
    out = aio.relay(Script(ROLE, 1, TOKEN, 2, STOP, 3, DONE), Relay("chat"))
    assert await timeline(out) == {0: ROLE, 1: TOKEN, 3: STOP, 6: DONE}


@simulated
async def test_keepalives_come_ten_seconds_after_the_last_byte_out():
    out = aio.relay(Script(4, ROLE, 25, TOKEN, 9, STOP, 9, DONE), Relay("chat"))
    expected = {4: ROLE, 14: KEEPALIVE, 24: KEEPALIVE, 29: TOKEN, 38: STOP, 47: DONE}
    assert await timeline(out) == expected


@simulated
async def test_a_trickle_inside_an_event_neither_delays_a_keepalive_nor_is_split_by_it():
    upstream = Script(ROLE + TOKEN[:20], 7, TOKEN[20:40], 7, TOKEN[40:] + STOP + DONE)
    out = aio.relay(upstream, Relay("chat"))
    assert await timeline(out) == {0: ROLE, 10: KEEPALIVE, 14: TOKEN + STOP + DONE}


@simulated
async def test_a_chunk_that_comes_with_the_keepalive_is_not_lost():
    out = aio.relay(Script(ROLE, *[10, TOKEN] * 5, STOP, DONE), Relay("chat"))
    assert (await read(out)).replace(KEEPALIVE, b"") == ROLE + TOKEN * 5 + STOP + DONE


@simulated
async def test_keepalives_can_be_turned_off():
    out = aio.relay(Script(60, WHOLE), Relay("chat"), keepalive=None)
    assert await timeline(out) == {60: WHOLE}


@pytest.mark.parametrize(
    ("to", "expected"),
    [("chat", KEEPALIVE), ("anthropic", KEEPALIVE), ("gemini", b"\n"), ("responses", b"data: {")],
)
@simulated
async def test_the_keepalive_is_in_the_clients_dialect(to, expected):
    out = aio.relay(Script(ROLE, TOKEN, 15, STOP, DONE), Relay("chat", to=to))
    moments = await timeline(out)
    assert expected in moments[10] if to == "responses" else moments[10] == expected
    result = dialects.assemble(b"".join(moments.values()), to)
    assert (result.text, result.faults) == ("Hi", [])


@every_dialect
@simulated
async def test_an_unstreamed_reply_is_awaited_with_keepalives_and_replayed(dialect):
    response = turns.write(dialect, TURN).response
    reply = asyncio.sleep(25, json.dumps(response).encode())
    moments = await timeline(aio.relay(reply, Relay(dialect)))
    assert list(moments) == [10, 20, 25]
    assert dialects.assemble(b"".join(moments.values()), dialect).response == response


@simulated
async def test_an_awaitable_may_give_a_stream():
    upstream = Script(ROLE + TOKEN, 1, STOP + DONE)
    out = aio.relay(asyncio.sleep(12, upstream), Relay("chat"))
    assert await timeline(out) == {10: KEEPALIVE, 12: ROLE + TOKEN, 13: STOP + DONE}
    assert upstream.closed_at == [13]


@simulated
async def test_the_idle_timeout_counts_from_the_last_byte_in():
    # Half an event counts as a sign of life. Empty chunks and our own keepalives do not.
    upstream = Script(ROLE, TOKEN, 20, TOKEN[:9], 20, b"", FOREVER)
    store = Store()
    moments = await timeline(aio.relay(upstream, Relay("chat"), on_result=store, idle_timeout=25))
    assert list(moments) == [0, 10, 20, 30, 40, 45]
    error = store.only.error
    assert (store.only.text, error.kind, error.http_status) == ("Hi", "timeout", 504)
    assert "after 45.0 seconds: upstream was idle for 25 seconds" in error.message
    assert error.message.encode() in moments[45]
    assert upstream.closed_at == [45]


@simulated
async def test_a_slow_client_is_not_taken_for_an_idle_upstream():
    upstream = Script(ROLE, 1, TOKEN, 4, STOP, 4, DONE)
    out = aio.relay(upstream, Relay("chat"), idle_timeout=5, keepalive=None)
    first = await anext(out)
    await asyncio.sleep(98)
    assert first + await read(out) == WHOLE


@simulated
async def test_a_slow_client_slows_the_read():
    upstream = Script(ROLE, *[TOKEN] * 1000, STOP, DONE)
    async with aio.relay(upstream, Relay("chat")) as out:
        frames = 0
        async for data in out:
            frames += data.count(b"\n\n")
            await asyncio.sleep(1)
            assert upstream.reads <= frames + 2
    assert frames == 1003


@simulated
async def test_keepalives_do_not_pile_up_behind_a_stalled_client():
    out = aio.relay(Script(ROLE, 505, TOKEN + STOP + DONE), Relay("chat"))
    await anext(out)
    await asyncio.sleep(501)
    assert await read(out) == KEEPALIVE + TOKEN + STOP + DONE


@pytest.mark.parametrize("chunk", [TOKEN, b"x", b""], ids=["events", "one long event", "empty"])
@pytest.mark.parametrize("use_start", [False, True])
@simulated
async def test_other_tasks_run_while_upstream_is_always_ready(chunk, use_start):
    upstream, seen = Script(ROLE, *[chunk] * 2000), []

    async def watch():
        while not upstream.closed_at:
            seen.append(upstream.reads)
            await asyncio.sleep(0)

    watcher = asyncio.create_task(watch())
    out = aio.relay(upstream, Relay("chat"))
    if use_start:
        await out.start()
    await read(out)
    await watcher
    assert max(b - a for a, b in itertools.pairwise([*seen, upstream.reads])) <= 64


@simulated
async def test_the_loop_turns_after_the_ending():
    out, flushed = aio.relay(Script(WHOLE), Relay("chat")), []
    await out.start()
    await asyncio.sleep(1)  # so that nothing else is left to wait for
    async for data in out:
        asyncio.get_running_loop().call_soon(flushed.append, data)
    assert b"".join(flushed) == WHOLE


@simulated
async def test_there_is_no_task_or_timer_per_event(monkeypatch):
    loop, tasks, timers = asyncio.get_running_loop(), set(), []
    call_at = loop.call_at
    monkeypatch.setattr(loop, "call_at", lambda *a, **k: timers.append(a) or call_at(*a, **k))

    async def upstream():
        for frame in (ROLE, *[TOKEN] * 200, STOP, DONE):
            await asyncio.sleep(0)
            tasks.update(asyncio.all_tasks())
            yield frame

    await read(aio.relay(upstream(), Relay("chat"), idle_timeout=60))
    assert len(tasks) == 2
    assert len(timers) <= 2


@pytest.mark.parametrize("dialect", [name for name in turns.ALL_DIALECTS if name != "gemini"])
@simulated
async def test_it_ends_at_the_terminal_event_though_the_socket_stays_open(dialect):
    data = turns.write(dialect, TURN).data
    upstream = Script(data, FOREVER)
    assert await read(aio.relay(upstream, Relay(dialect))) == data
    assert (now(), upstream.closed_at) == (0, [0])


@simulated
async def test_items_may_be_fetched_by_different_tasks():
    out, data = aio.relay(Script(ROLE, 1, TOKEN, 1, STOP, 1, DONE), Relay("chat")), b""
    for _ in range(4):
        data += await asyncio.create_task(out.__anext__())
    assert data + await read(out) == WHOLE


@simulated
async def test_two_tasks_cannot_wait_at_once():
    out = aio.relay(Script(5, WHOLE), Relay("chat"))
    first = asyncio.create_task(read(out))
    await asyncio.sleep(1)
    with pytest.raises(RuntimeError, match="already waiting"):
        await anext(out)
    assert await first == WHOLE


@pytest.mark.skipif(not hasattr(asyncio, "eager_task_factory"), reason="new in Python 3.12")
@simulated
async def test_an_eager_task_factory_changes_nothing():
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    store = Store()
    async with aio.relay(Script(WHOLE), Relay("chat"), on_result=store) as out:
        assert await out.start() is None
        assert await read(out) == WHOLE
    assert store.only.text == "Hi"


def test_a_stream_made_outside_the_loop_runs_on_an_ordinary_one():
    out = aio.relay(Script(ROLE, 0.001, TOKEN, STOP, DONE), Relay("chat"), keepalive=None)
    assert asyncio.run(read(out)) == WHOLE


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        ({"upstream": [WHOLE]}, TypeError, "async iterable of bytes, got list"),
        ({"upstream": WHOLE}, TypeError, "async iterable of bytes, got bytes"),
        ({"relay": "chat"}, TypeError, "expected a Relay"),
        ({"on_result": []}, TypeError, "on_result must be a function"),
        ({"keepalive": "10"}, ValueError, "keepalive must be a positive"),
        ({"keepalive": 0}, ValueError, "keepalive must be a positive"),
        ({"idle_timeout": float("nan")}, ValueError, "idle_timeout must be a positive"),
        ({"first_output_timeout": -1}, ValueError, "first_output_timeout must be a positive"),
    ],
)
def test_wrong_arguments_raise_at_once(mistake, error, words):
    with pytest.raises(error, match=words):
        aio.relay(**{"upstream": Script(), "relay": Relay("chat")} | mistake)


@simulated
async def test_text_chunks_raise_and_do_not_pass_for_upstreams_failure():
    upstream, store = Script(WHOLE.decode()), Store()
    with pytest.raises(TypeError, match="str"):
        await read(aio.relay(upstream, Relay("chat"), on_result=store))
    assert "TypeError" in store.only.error.message
    assert upstream.closed_at == [0]
