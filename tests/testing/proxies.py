"""Small proxies: sound ones that differ from a byte pipe, and ones with one real bug each."""

import asyncio
import codecs
import json
import queue
import re
import threading
from contextlib import closing, suppress

import dialects
import sse


def pipe(chunks):
    return chunks


def relaying(dialect, options=dict):
    """`options` is called for each stream, because an editor serves only one."""

    def proxy(chunks):
        relay = dialects.Relay(dialect, **options())
        for chunk in chunks:
            yield relay.feed(chunk)
            if relay.ended:
                break
        relay.close()
        yield relay.release()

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


SOUND = [respells, renames_the_model, reads_ahead_on_a_thread, reuses_its_buffer, relays_on_a_loop]


def decodes_each_chunk(chunks):
    return (chunk.decode().encode() for chunk in chunks)


def replaces_half_characters(chunks):
    return (chunk.decode(errors="replace").encode() for chunk in chunks)


def takes_a_chunk_for_whole_events(chunks):
    for chunk in chunks:
        yield from respells([chunk])


def reads_one_event_per_chunk(chunks):
    splitter = sse.Splitter()
    for chunk in chunks:
        yield from splitter.feed(chunk)[:1]


def knows_only_line_feeds(chunks):
    tail = b""
    for chunk in chunks:
        *frames, tail = (tail + chunk).split(b"\n\n")
        yield from (frame + b"\n\n" for frame in frames)
    yield tail


def normalises_each_chunks_line_ends(chunks):
    return (re.sub(rb"\r\n?", b"\n", chunk) for chunk in chunks)


def _frames(chunks):
    splitter = sse.Splitter()
    for chunk in chunks:
        yield from map(bytes, splitter.feed(chunk))
    yield bytes(splitter.close())


def splits_at_unicode_line_ends(chunks):
    for frame in _frames(chunks):
        yield "".join(f"{line}\n" for line in frame.decode().splitlines()).encode()


def takes_comments_for_data(chunks):
    for frame in _frames(chunks):
        yield re.sub(rb"(?m)^:", b"data:", frame)


def demands_a_space(chunks):
    return (frame for frame in _frames(chunks) if b"data: " in frame)


def stops_at_any_done(chunks):
    for frame in _frames(chunks):
        yield frame
        if b"[DONE]" in frame:
            return


def stops_at_the_finish_reason(chunks):
    for frame in _frames(chunks):
        yield frame
        if re.search(rb'"finish_reason": ?"', frame):
            yield b"data: [DONE]\n\n"
            return


def takes_frames_for_text(chunks):
    return (text.encode() for text in codecs.iterdecode(chunks, "utf-8", "replace"))


def takes_a_chunk_for_one_frame(chunks):
    return (chunk[: int.from_bytes(chunk[:4], "big")] for chunk in chunks)


def drops_the_done(chunks):
    return (frame for frame in _frames(chunks) if not sse.is_done(frame))


def drops_event_names(chunks):
    return (sse.encode(event.data) for event in sse.iter_events(chunks))


def drops_repeats(chunks):
    last = None
    for frame in _frames(chunks):
        if frame != last:
            yield frame
        last = frame


def limits_a_line_to_64_kib(chunks):
    for frame in _frames(chunks):
        if len(frame) > 2**16:
            return
        yield frame


def buffers_everything(chunks):
    return b"".join(chunks)


def stays_one_event_behind(chunks):
    held = b""
    for frame in _frames(chunks):
        yield held
        held = frame
    yield held


def buffers_on_a_thread(chunks):
    yield b"".join(reads_ahead_on_a_thread(chunks))


def buffers_on_a_loop(chunks):
    async def whole():
        return b"".join(chunks)

    yield asyncio.run(whole())


def always_says_done(chunks):
    yield from drops_the_done(respells(chunks))
    yield b"data: [DONE]\n\n"


def finishes_every_stream(chunks):
    assembler = dialects.Assembler("chat")
    for frame in respells(chunks):
        assembler.feed(frame)
        yield frame
    if not assembler.ended:
        yield b'data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}\n\n'
        yield b"data: [DONE]\n\n"


def reports_a_cut_inside_the_half_event(chunks):
    assembler = dialects.Assembler("chat")
    for chunk in chunks:
        assembler.feed(chunk)
        yield chunk
    if not assembler.ended:
        yield b'data: {"error": {"message": "cut"}}\n\n'


def _first_call_only(event):
    for choice in event.get("choices", ()):
        del choice["delta"].get("tool_calls", [])[1:]
    return [event]


def _parses_numbers_as_doubles(event):
    with suppress(LookupError):
        call = event["candidates"][0]["content"]["parts"][0]["functionCall"]
        call["args"] = json.loads(json.dumps(call["args"]), parse_int=float)
    return [event]


def _drops(pattern):
    return on_text(lambda text: None if re.search(pattern, text) else text)


def _replaces(pattern, replacement):
    return on_text(lambda text: re.sub(pattern, replacement, text))


# A proxy, its dialect, a scenario that must catch it, and words of that finding.
BUGGY = {
    proxy.__name__: (proxy, *rest)
    for proxy, *rest in [
        (decodes_each_chunk, "chat", "split-character", "UnicodeDecodeError"),
        (replaces_half_characters, "anthropic", "split-character", "\ufffd"),
        (takes_a_chunk_for_whole_events, "chat", "split-line", "lost a complete answer"),
        (reads_one_event_per_chunk, "responses", "one-chunk", "lost a complete answer"),
        (knows_only_line_feeds, "gemini", "buffering-split", "held one back"),
        (normalises_each_chunks_line_ends, "anthropic", "split-crlf", "event-name"),
        (splits_at_unicode_line_ends, "chat", "line-separators", "lost a complete answer"),
        (takes_comments_for_data, "chat", "comments", "The client"),
        (demands_a_space, "responses", "no-space", "empty body"),
        (stops_at_any_done, "chat", "quoted-done", "cut short"),
        (stops_at_the_finish_reason, "chat", "late-usage", "lost the usage"),
        (takes_frames_for_text, "bedrock", "plain", "lost a complete answer"),
        (takes_a_chunk_for_one_frame, "bedrock-invoke", "one-chunk", "lost a complete answer"),
        (drops_the_done, "chat", "plain", "missing-done"),
        (drops_event_names, "anthropic", "plain", "event-name"),
        (drops_repeats, "chat", "repeated-tokens", "text has"),
        (limits_a_line_to_64_kib, "gemini", "large-event", "lost a complete answer"),
        (buffers_everything, "responses", "buffering", "held one back"),
        (stays_one_event_behind, "chat", "buffering", "held one back"),
        (buffers_on_a_thread, "chat", "buffering", "held one back"),
        (buffers_on_a_loop, "chat", "buffering", "held one back"),
        (always_says_done, "chat", "cut-in-text", "the terminal event"),
        (finishes_every_stream, "chat", "cut-before-finish", "a clean ending"),
        (reports_a_cut_inside_the_half_event, "chat", "cut-in-event", "unreadable-payload"),
    ]
} | {
    "drops_blank_tokens": (_drops(r'"text": "( |\\n)+"'), "anthropic", "white-space", "text"),
    "drops_blank_deltas": (_drops(r'"delta": "( |\\n)+"'), "responses", "white-space", "text"),
    "drops_the_finish": (_drops('"finish_reason": "'), "chat", "token-limit", "finish reason"),
    "drops_errors": (_drops(r'^\{"error"'), "gemini", "error-midway", "looks cut"),
    "drops_signatures": (_drops("signature_delta"), "anthropic", "signed-call", "`signature`"),
    "drops_thoughts": (_drops('"thought": true'), "gemini", "thinking", "all of the reasoning"),
    "drops_refusals": (_drops('"refusal": "[^"]'), "chat", "refusal", "refusal"),
    "hides_errors": (_replaces("ran out", "failed"), "chat", "error-midway", "error message"),
    "merges_calls": (_replaces(r'"index": [12]', '"index": 0'), "chat", "parallel-calls", "index"),
    "renames_calls": (_replaces("call_0", "call_x"), "responses", "tool-call", "the id 'call_x'"),
    "always_stops": (_replaces('"length"', '"stop"'), "chat", "token-limit", "finish reason"),
    "forgets_the_cache": (_replaces("cache_read", "x"), "anthropic", "plain", "cache_read_tokens"),
    "replaces_the_model": (_replaces("toy-model", "alias"), "chat", "quoted-fields", "alias"),
    "keeps_one_choice": (_drops(r'"index": 1, "delta"'), "chat", "two-choices", "choice 1"),
    "keeps_one_call": (rewriting(_first_call_only), "chat", "calls-in-one-event", "calls are"),
    "rounds_numbers": (rewriting(_parses_numbers_as_doubles), "gemini", "call-arguments", "input"),
    "needs_a_choice": (
        rewriting(lambda e: [e, e["choices"][0]][:1]),
        "chat",
        "no-choices",
        "Index",
    ),
}
