"""Sound proxies that differ from a byte pipe, and the parts that faulty ones are made of."""

import asyncio
import json
import queue
import re
import threading
from contextlib import closing, suppress
from random import Random

import dialects
import sse
from dialects.testing.turns import Style
from dialects.testing.turns._frames import decode, encode


def pipe(chunks):
    return chunks


def relaying(dialect, options=dict, *, keepalives=False):
    """`options` is called for each stream, because an editor serves only one."""

    def proxy(chunks):
        relay = dialects.Relay(dialect, **options())
        for chunk in chunks:
            if keepalives:
                yield relay.keepalive()
            yield relay.feed(chunk)
            if relay.ended:
                break
        relay.close()
        yield relay.release()

    return proxy


def frames(chunks):
    splitter = sse.Splitter()
    for chunk in chunks:
        yield from map(bytes, splitter.feed(chunk))
    yield bytes(splitter.close())


def rewriting_binary(dialect, change):
    """As `rewriting`, for Bedrock's frames."""

    def proxy(chunks):
        rest = b""
        for chunk in chunks:
            rest += chunk
            while len(rest) >= 4 and len(rest) >= (size := int.from_bytes(rest[:4], "big")):
                event, rest = decode(dialect, rest[:size]), rest[size:]
                yield from (encode(dialect, new, Style(), Random(0)) for new in change(event))

    return proxy


def rewriting(change):
    """A proxy that parses each event, and sends the list of events that `change` makes of it."""

    def proxy(chunks):
        for event in sse.iter_events(chunks):
            name = None if event.event == "message" else event.event
            if event.data == "[DONE]":
                yield sse.encode(event.data)
            else:
                for changed in change(json.loads(event.data)):
                    yield sse.encode(json.dumps(changed), event=name)

    return proxy


def on_text(change):
    """A proxy that passes each event's JSON text through `change`. `None` drops the event."""

    def each(event):
        text = change(json.dumps(event))
        return [] if text is None else [json.loads(text)]

    return rewriting(each)


respells = rewriting(lambda event: [event])
renames_the_model = rewriting(
    lambda event: [event | {"model": "alias"} if "id" in event else event]
)


def reads_ahead_on_a_thread(chunks):
    waiting = queue.SimpleQueue()

    def read():
        for chunk in chunks:
            waiting.put(chunk)
        waiting.put(None)

    threading.Thread(target=read).start()
    return iter(waiting.get, None)


def reuses_its_buffer(chunks):
    buffer = bytearray()
    for chunk in chunks:
        buffer[:] = chunk
        yield buffer


def relays_on_a_loop(chunks):
    async def upstream():
        for chunk in chunks:
            yield chunk

    async def relayed():
        async with dialects.aio.relay(upstream(), dialects.Relay(None)) as out:
            async for data in out:
                yield data

    with closing(asyncio.new_event_loop()) as loop, suppress(StopAsyncIteration):
        output = relayed()
        while True:
            yield loop.run_until_complete(anext(output))


def rechunks(chunks):
    return (chunk[at : at + 61] for chunk in chunks for at in range(0, len(chunk), 61))


drops_nulls = on_text(lambda text: re.sub(r', "\w+": null', "", text))

SOUND = [respells, renames_the_model, reads_ahead_on_a_thread, reuses_its_buffer, relays_on_a_loop]
SOUND += [rechunks, drops_nulls]
