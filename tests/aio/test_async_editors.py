"""Editors that await, under `aio.relay`."""

import asyncio
import json
import re

import pytest

import dialects
from dialects import Relay, Text, aio, edit, testing
from dialects.testing import turns
from tests.aio.harness import (
    DONE,
    FOREVER,
    KEEPALIVE,
    ROLE,
    STOP,
    TOKEN,
    Script,
    Store,
    now,
    read,
    run,
    simulated,
    timeline,
)
from tests.support import effort

CALLS = turns.Turn(["Let ", "me."], calls=[("ls", ['{"a":', "1}"]), ("rm", ['{"p":"HELD"}'])])


def slowly(function, seconds=1):
    async def awaited(*arguments):
        await asyncio.sleep(seconds)
        return function(*arguments)

    return awaited


class Shout(edit.Editor):
    def feed(self, delta):
        return [Text(delta.text.upper())] if isinstance(delta, Text) else [delta]

    def close(self):
        return [Text("!")]


class Returning(Shout):
    feed, close = slowly(Shout.feed), slowly(Shout.close)


class Yielding(Shout):
    async def feed(self, delta):
        for answer in super().feed(delta):
            await asyncio.sleep(1)
            yield answer

    async def close(self):
        yield Text("!")


def decide(call):
    return Text("No search.") if call.name == "search" else call


def sent_by(relay, chunks):
    data = b"".join(map(relay.feed, chunks))
    relay.close()
    return data + relay.release()


def seen(data, dialect):
    result = dialects.assemble(data, dialect, check=False)
    calls = [(call.name, call.arguments) for call in result.tool_calls]
    return result.status, result.text, result.reasoning, calls, result.finish_reason, result.faults


@pytest.mark.sampled(7)
@pytest.mark.parametrize("to", [None, "anthropic", "responses"])
@pytest.mark.parametrize("dialect", turns.ALL_DIALECTS)
@simulated
async def test_awaited_editors_give_what_plain_ones_do_however_the_stream_is_cut(dialect, to):
    def editors(shout, wrap):
        check = wrap(lambda text: "Stopped." if len(text) > 150 else None)
        review = edit.ReviewCalls(wrap(decide))
        return [edit.Redact("the"), review, shout(), edit.Moderate(check, every=30)]

    for seed in range(effort.size(quick=3, full=24)):
        data = testing.generate(dialect, seed=seed)
        plain = sent_by(Relay(dialect, to=to, edit=editors(Shout, lambda f: f)), [data])
        for size, shout in [(len(data), Returning), (1500, Shout), (100, Yielding)]:
            chunks = [data[at : at + size] for at in range(0, len(data), size)]
            relay = Relay(dialect, to=to, edit=editors(shout, slowly))
            got = await read(aio.relay(Script(*chunks), relay, keepalive=None))
            assert seen(got, to or dialect) == seen(plain, to or dialect)


@pytest.mark.parametrize("dialect", turns.DIALECTS)
@simulated
async def test_a_whole_body_is_edited_too(dialect):
    async def body():
        return json.dumps(turns.write(dialect, CALLS).response).encode()

    review = edit.ReviewCalls(lambda call: slowly(lambda: call if call.name == "ls" else None)())
    out = aio.relay(body(), Relay(dialect, edit=[review, Returning()]))
    result = dialects.assemble(await read(out))
    assert (result.text, [call.name for call in result.tool_calls]) == ("LET ME.!", ["ls"])


@simulated
async def test_keepalives_flow_and_the_idle_timeout_pauses():
    relay = Relay("chat", edit=[edit.Moderate(slowly(lambda text: None, 25), every=1)])
    out = aio.relay(Script(ROLE, TOKEN, 4, STOP, DONE), relay, idle_timeout=5)
    assert await out.start() is None and now() == 0
    moments = await timeline(out)
    assert moments[10] == moments[20] == KEEPALIVE and b"Hi" in moments[25]
    assert dialects.assemble(moments.values()).text == "Hi" and now() == 29


@simulated
async def test_the_last_check_may_outlast_every_timeout_and_comes_before_the_record():
    store, relay = Store(), Relay("chat", edit=[edit.Moderate(slowly(lambda text: None, 25))])
    out = aio.relay(Script(ROLE, TOKEN, STOP, FOREVER), relay, on_result=store, idle_timeout=2)
    moments = await timeline(out)
    assert moments[20] == KEEPALIVE and b"Hi" in moments[27] and store.only.status == "complete"


@simulated
async def test_upstream_is_not_read_while_an_editor_is_awaited():
    upstream = Script(ROLE, *[TOKEN] * 500, STOP, DONE)
    relay = Relay("chat", edit=[edit.Moderate(slowly(lambda text: None, 60), every=400)])
    reading = asyncio.ensure_future(read(aio.relay(upstream, relay, first_output_timeout=99)))
    await asyncio.sleep(59)
    assert upstream.reads == 201
    assert dialects.assemble(await reading).text == "Hi" * 500


def fails(call):
    raise KeyError("SECRET")


async def is_cancelled(call):
    raise asyncio.CancelledError


@pytest.mark.parametrize(
    ("decide", "raised"), [(slowly(fails), KeyError), (is_cancelled, RuntimeError)]
)
@pytest.mark.parametrize("dialect", turns.DIALECTS)
@simulated
async def test_an_editor_that_raises_lets_out_nothing_that_it_held(dialect, decide, raised):
    store, sent = Store(), []
    relay = Relay(dialect, edit=[edit.ReviewCalls(decide)])
    with pytest.raises(raised):
        async for data in aio.relay(
            Script(*turns.write(dialect, CALLS).frames), relay, on_result=store
        ):
            sent.append(data)
    result = dialects.assemble(sent, dialect, check=False)
    assert (result.status, result.text, result.tool_calls) == ("error", "Let me.", [])
    assert not re.search(b"SECRET|HELD", b"".join(sent)) and store.calls == 1


@pytest.mark.parametrize("drain", [None, 5])
@pytest.mark.parametrize("every", [1, 200], ids=["in feed", "in close"])
@pytest.mark.parametrize("swallows", [False, True])
@simulated
async def test_a_disconnect_cancels_the_editor_and_what_it_held_stays(drain, every, swallows):
    cancelled_at, store = [], Store()

    async def check(text):
        try:
            await asyncio.sleep(FOREVER)
        except asyncio.CancelledError:
            cancelled_at.append(now())
            if not swallows:
                raise

    relay = Relay("chat", edit=[edit.Moderate(check, every=every)])
    out = aio.relay(Script(ROLE, TOKEN, STOP, DONE), relay, on_result=store, drain=drain)
    reading = asyncio.ensure_future(read(out))
    await asyncio.sleep(3)
    await out.aclose()
    result = dialects.assemble(await reading, check=False)
    assert (result.status, result.text, cancelled_at, store.only.text) == ("error", "", [3], "Hi")


@simulated
async def test_a_stop_from_outside_does_not_wait_for_an_editor():
    relay = Relay("chat", edit=[edit.Moderate(slowly(lambda text: None, FOREVER))])
    asyncio.get_running_loop().call_later(3, relay.stop, "No.")
    result = dialects.assemble(await read(aio.relay(Script(ROLE, TOKEN, STOP, DONE), relay)))
    assert (result.text, result.finish_reason, now()) == ("No.", "content_filter", 3)


@pytest.mark.parametrize(
    "make",
    [
        Returning,
        Yielding,
        lambda: edit.ReviewCalls(slowly(lambda call: call)),
        lambda: edit.Moderate(slowly(lambda text: None)),
    ],
)
def test_a_relay_alone_refuses_to_wait_and_fails_closed(make):
    relay, sent = Relay("chat", edit=[make()]), []
    with pytest.raises(TypeError, match=r"aio\.relay"):
        sent += map(relay.feed, turns.write("chat", CALLS).frames)
    relay.close()
    result = dialects.assemble([*sent, relay.release()], check=False)
    assert (result.status, result.tool_calls) == ("error", [])


@simulated
async def test_a_wrapper_that_runs_past_a_wait_fails_closed():
    class Eager(edit.Moderate):
        def feed(self, delta):
            return list(super().feed(delta))

    relay = Relay("chat", edit=[Eager(slowly(lambda text: None), every=1)])
    with pytest.raises(TypeError, match="one at a time"):
        await read(aio.relay(Script(ROLE, TOKEN, STOP, DONE), relay))


def test_the_turn_is_recorded_when_the_loop_closes_during_the_last_check():
    results = []

    async def main():
        relay = Relay("chat", edit=[edit.Moderate(slowly(lambda text: None, FOREVER))])
        main.out = aio.relay(Script(ROLE, TOKEN, STOP, DONE), relay, on_result=results.append)
        await main.out.start()
        await asyncio.sleep(1)

    run(main())
    assert [result.text for result in results] == ["Hi"]
