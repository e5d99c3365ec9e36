"""`drain`, the codes of a cut, the two timings, and what the client is told of an exception."""

import asyncio

import pytest

import dialects
from dialects import Failure, Relay, aio, edit
from dialects.testing import turns
from tests.aio.harness import (
    DONE,
    FOREVER,
    ROLE,
    STOP,
    TOKEN,
    Script,
    Store,
    now,
    read,
    simulated,
)

TURN = turns.Turn(["a", *[" word"] * 12], ["hm"], calls=[("ls", ['{"a":', "1}"])])
MODES = {
    "plain": dict,
    "repair": lambda: {"repair": True},
    "translated": lambda: {"to": "responses"},
    "edited": lambda: {"edit": [edit.Redact("words")]},
}


def seen(data):
    result = dialects.assemble(data, check=False)
    calls = [(call.name, call.arguments) for call in result.tool_calls]
    return result.status, result.text, calls, result.finish_reason, result.faults


@pytest.mark.sampled(7)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)
@simulated
async def test_after_a_stop_anywhere_the_client_ends_at_once_and_the_result_is_whole(dialect, mode):
    stream = turns.write(dialect, TURN)
    whole = dialects.assemble(stream.data, dialect)
    for cut in range(1, len(stream.frames)):
        outcomes = []
        for drain in (None, 9):
            relay, store, began = Relay(dialect, **MODES[mode]()), Store(), now()
            upstream = Script(*stream.frames[:cut], 3, *stream.frames[cut:])
            asyncio.get_running_loop().call_later(1, relay.stop, "No.")
            async with aio.relay(upstream, relay, on_result=store, drain=drain) as out:
                outcomes.append(seen(await read(out)))
                assert now() - began == 1 and store.calls == (not drain)
        assert outcomes[0] == outcomes[1] and "No." in outcomes[1][1]
        assert store.only == whole and now() - began == 3


@simulated
async def test_an_editors_stop_is_drained():
    frames, store = turns.write("chat", TURN).frames, Store()
    relay = Relay("chat", edit=[edit.Moderate(lambda text: "No.", every=1)])
    upstream = Script(*frames[:4], 3, *frames[4:], FOREVER)
    async with aio.relay(upstream, relay, on_result=store, drain=9) as out:
        assert (dialects.assemble(await read(out)).text, now()) == ("No.", 0)
    assert (store.only.usage.output_tokens, upstream.closed_at, out.elapsed) == (57, [3], 3)


@pytest.mark.parametrize("mode", MODES)
@simulated
async def test_a_client_that_leaves_while_it_lags_is_still_billed(mode):
    frames, store = turns.write("anthropic", TURN).frames, Store()
    upstream, relay = Script(*frames[:-2], 3, *frames[-2:]), Relay("anthropic", **MODES[mode]())
    async with aio.relay(upstream, relay, on_result=store, drain=9) as out:
        await anext(out)
        await asyncio.sleep(1)
    assert (store.only.status, store.only.usage.output_tokens) == ("complete", 57)
    assert (relay.failure.code, now()) == ("disconnected", 4)


@pytest.mark.parametrize(("drain", "ends_at"), [(None, 1), (0, 1), (4, 5)])
@pytest.mark.parametrize("code", ["stopped", "disconnected"])
@simulated
async def test_a_drain_has_its_limit_and_the_result_says_what_cut_it(code, drain, ends_at):
    upstream, relay, store = Script(ROLE, *[TOKEN, 0.3] * 99), Relay("chat"), Store()
    out = aio.relay(upstream, relay, on_result=store, drain=drain)
    reading = asyncio.ensure_future(read(out))
    await asyncio.sleep(1)
    relay.stop() if code == "stopped" else reading.cancel()
    await asyncio.sleep(10)
    error = store.only.error
    assert (error.code, error.retryable, upstream.closed_at) == (code, False, [ends_at])


@simulated
async def test_a_request_that_was_never_sent_is_not_sent_to_be_drained():
    upstream, relay, store = Script(ROLE, TOKEN), Relay("chat"), Store()
    relay.stop("No.")
    await read(aio.relay(upstream, relay, on_result=store, drain=9))
    assert (upstream.reads, store.only.error.code) == (0, "stopped")


@pytest.mark.parametrize(
    ("steps", "timings"), [((ROLE, 2, TOKEN, 3, TOKEN, STOP, DONE), (2, 5)), ((ROLE, 4), (None, 4))]
)
@simulated
async def test_on_result_can_read_the_timings_and_they_then_stay(steps, timings):
    recorded = []

    async def record(result):
        recorded.append((out.first_output_after, out.elapsed))
        await asyncio.sleep(7)

    out = aio.relay(Script(*steps), Relay("chat"), on_result=record)
    await read(out)
    assert recorded == [timings] == [(out.first_output_after, out.elapsed)]


class Raising(edit.Editor):
    def feed(self, delta):
        raise RuntimeError("?key=SECRET")


async def fails_to_open():
    await asyncio.sleep(2)
    raise TimeoutError("?key=SECRET")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("opens", [False, True])
@pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)
@simulated
async def test_an_exceptions_text_is_for_the_result_alone(dialect, opens, mode):
    frames, store = turns.write(dialect, TURN).frames[:1], Store()
    upstream = Script(*frames, 2, TimeoutError("?key=SECRET")) if opens else fails_to_open()
    relay = Relay(dialect, **MODES[mode]())
    async with aio.relay(upstream, relay, on_result=store) as out:
        early, sent = await out.start(), await read(out)
    told = Failure("the stream was interrupted after 2.0 seconds: TimeoutError", "timeout")
    assert relay.failure == told and early in (None, told)
    assert b"SECRET" not in sent and told.message.encode() in sent
    assert store.only.error.message == f"{told}: ?key=SECRET"


@simulated
async def test_an_editors_exception_is_for_the_result_alone():
    relay, store = Relay("chat", edit=[Raising()]), Store()
    with pytest.raises(RuntimeError):
        await read(aio.relay(Script(ROLE, TOKEN, FOREVER), relay, on_result=store))
    assert "SECRET" in store.only.error.message and "SECRET" not in relay.failure.message


def test_editors_see_the_message_of_a_callers_failure():
    relay = Relay("chat", edit=[edit.Redact(r"sk-\w+")])
    relay.fail(Failure.from_http(400, b"bad prompt: sk-abc"))
    assert "sk-abc" in relay.close().error.message
    assert b"bad prompt: [redacted]" in relay.release()
