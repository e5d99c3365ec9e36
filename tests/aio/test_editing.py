"""Editors and `Relay.stop` under `aio.relay`."""

import asyncio
import json

import pytest

import dialects
from dialects import Relay, aio, edit
from dialects.testing import turns
from fuzz import reference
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
    simulated,
    timeline,
)


class Raising(edit.Editor):
    def __init__(self, error, *, at_close=False):
        self.error, self.at_close = error, at_close

    def feed(self, delta):
        if not self.at_close:
            raise self.error
        return [delta]

    def close(self):
        raise self.error


@pytest.mark.parametrize("options", [{}, {"repair": True}, {"to": "anthropic"}], ids=str)
@pytest.mark.parametrize(("before", "text"), [([], "No."), ([ROLE, TOKEN], "HiNo.")])
@simulated
async def test_a_stop_from_outside_does_not_wait_for_a_silent_upstream(options, before, text):
    upstream, relay, store = Script(*before, FOREVER), Relay("chat", **options), Store()
    asyncio.get_running_loop().call_later(3, relay.stop, "No.")
    async with aio.relay(upstream, relay, on_result=store) as out:
        assert await out.start() is None
        seen = dialects.assemble(await read(out))
    assert (seen.text + seen.refusal, seen.finish_reason) == (text, "content_filter")
    assert (now(), upstream.closed_at, store.only.status) == (3, [3], "truncated")


@simulated
async def test_a_relay_that_is_already_stopped_reads_nothing():
    upstream, relay = Script(ROLE, TOKEN), Relay("chat")
    relay.stop("No.")
    assert dialects.assemble(await read(aio.relay(upstream, relay))).text == "No."
    assert (upstream.reads, upstream.closed_at) == (0, [0])


@simulated
async def test_an_editors_stop_lets_upstream_go():
    upstream = Script(ROLE, 1, TOKEN, FOREVER)
    out = aio.relay(upstream, Relay("chat", edit=[Raising(edit.Stop("No."))]))
    seen = dialects.assemble(await read(out))
    assert (seen.text, seen.finish_reason, upstream.closed_at) == ("No.", "content_filter", [1])


@pytest.mark.parametrize("at_close", [False, True], ids=["feed", "close"])
@pytest.mark.parametrize("ending", [[DONE], []], ids=["done", "body's end"])
@simulated
async def test_an_editors_error_is_raised_after_a_failure_that_does_not_quote_it(at_close, ending):
    relay = Relay("chat", edit=[Raising(KeyError("secret"), at_close=at_close)])
    store, sent = Store(), []
    with pytest.raises(KeyError, match="secret"):
        async for data in aio.relay(Script(ROLE, TOKEN, STOP, *ending), relay, on_result=store):
            sent.append(data)
    assert dialects.assemble(sent, "chat", check=False).status == "error"
    assert b"secret" not in b"".join(sent) and store.only.text == "Hi"


@simulated
async def test_held_text_gets_keepalives_and_counts_as_output():
    relay = Relay("chat", edit=[edit.Redact("Hi there")])
    out = aio.relay(Script(ROLE, TOKEN, 15, STOP, DONE), relay, first_output_timeout=5)
    moments = await timeline(out)
    assert moments[10] == KEEPALIVE and b"Hi" not in moments[0]
    assert dialects.assemble(moments.values()).text == "Hi"


@pytest.mark.parametrize("ending", ["complete", "cut", "stopped", "stopped in silence"])
@simulated
async def test_an_edited_responses_stream_keeps_the_id_of_an_early_keepalive(ending):
    frames = turns.write("responses", turns.Turn(["a key", " and", " more"])).frames
    rest = {"complete": frames, "cut": frames[:6], "stopped": [*frames[:6], FOREVER]}
    relay = Relay("responses", edit=[edit.Redact("key")])
    if ending.startswith("stopped"):
        asyncio.get_running_loop().call_later(27, relay.stop, "No.")
    data = await read(aio.relay(Script(15, *rest.get(ending, [FOREVER])), relay))
    events = [json.loads(payload) for _, payload, _ in reference.events(data)]
    assert [event["type"] for event in events].count("response.created") == 1
    assert len({event["response"]["id"] for event in events if "response" in event}) == 1
    assert (dialects.assemble(data, check=False).status == "complete") == (ending != "cut")
