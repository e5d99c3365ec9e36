"""Small proxies with one real bug each."""

import asyncio
import codecs
import json
import re
import unicodedata
from contextlib import suppress

import dialects
import sse
from tests.testing.proxies import (
    frames,
    on_text,
    reads_ahead_on_a_thread,
    respells,
    rewriting,
    rewriting_binary,
)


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


def splits_at_unicode_line_ends(chunks):
    for frame in frames(chunks):
        yield "".join(f"{line}\n" for line in frame.decode().splitlines()).encode()


def takes_comments_for_data(chunks):
    for frame in frames(chunks):
        yield re.sub(rb"(?m)^:", b"data:", frame)


def demands_a_space(chunks):
    return (frame for frame in frames(chunks) if b"data: " in frame)


def stops_at_any_done(chunks):
    for frame in frames(chunks):
        yield frame
        if b"[DONE]" in frame:
            return


def stops_at_the_finish_reason(chunks):
    for frame in frames(chunks):
        yield frame
        if re.search(rb'"finish_reason": ?"', frame):
            yield b"data: [DONE]\n\n"
            return


def takes_frames_for_text(chunks):
    return (text.encode() for text in codecs.iterdecode(chunks, "utf-8", "replace"))


def takes_a_chunk_for_one_frame(chunks):
    return (chunk[: int.from_bytes(chunk[:4], "big")] for chunk in chunks)


def drops_the_done(chunks):
    return (frame for frame in frames(chunks) if not sse.is_done(frame))


def drops_event_names(chunks):
    return (sse.encode(event.data) for event in sse.iter_events(chunks))


def drops_repeats(chunks):
    last = None
    for frame in frames(chunks):
        if frame != last:
            yield frame
        last = frame


def limits_a_line_to_64_kib(chunks):
    for frame in frames(chunks):
        if len(frame) > 2**16:
            return
        yield frame


def buffers_everything(chunks):
    return b"".join(chunks)


def stays_one_event_behind(chunks):
    held = b""
    for frame in frames(chunks):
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


def waits_for_a_sentence(chunks):
    held = b""
    for frame in frames(chunks):
        held += frame
        if not re.search(rb'"content":"[^"]*[^".!?]"', frame):
            yield held
            held = b""


def strips_a_bom_from_each_chunk(chunks):
    return (chunk.removeprefix(codecs.BOM_UTF8) for chunk in chunks)


def keeps_alive_inside_lines(chunks):
    return (chunk + b": keepalive\n" for chunk in chunks)


def keeps_alive_with_comments(chunks):
    return (b": keepalive\n" + frame for frame in frames(chunks))


def leaves_errors_unnamed(chunks):
    return (frame.replace(b"event: error\n", b"") for frame in frames(chunks))


def _on_delta(change):
    def each(event):
        for choice in event.get("choices", ()):
            choice["delta"] = change(choice["delta"])
        return [event]

    return rewriting(each)


def _role_alone(delta):
    return {"role": "assistant"} if delta.get("role") else delta


def _first_kind_only(delta):
    kinds = [key for key in ("reasoning_content", "content", "tool_calls") if delta.get(key)]
    return {key: value for key, value in delta.items() if key not in kinds[1:]}


def _measures_text(delta):
    len(delta.get("content", ""))
    return delta


def drops_text_after_a_call(chunks):
    has_call = False
    for frame in frames(chunks):
        if not (has_call and b'"content":"' in frame):
            yield frame
        has_call |= b'"tool_calls":[' in frame


def _unsigned_items(event):
    event.get("item", {}).pop("encrypted_content", None)
    return [event]


def _signature_on_a_part_of_its_own(event):
    for candidate in event.get("candidates", ()):
        parts = candidate["content"]["parts"]
        if "functionCall" in parts[0] and "thoughtSignature" in parts[0]:
            parts.append({"text": "", "thoughtSignature": parts[0].pop("thoughtSignature")})
    return [event]


def _errors_as_chunks(event):
    error = event.get("serviceUnavailableException")
    return [{"type": "error", "error": {"type": "api_error", **error}} if error else event]


def _readable_only(event):
    return [] if "redactedContent" in str(event) else [event]


def _first_call_only(event):
    for choice in event.get("choices", ()):
        del choice["delta"].get("tool_calls", [])[1:]
    return [event]


def _parses_numbers_as_doubles(event):
    with suppress(LookupError):
        call = event["candidates"][0]["content"]["parts"][0]["functionCall"]
        call["args"] = json.loads(json.dumps(call["args"]), parse_int=float)
    return [event]


def _composed(text):
    return unicodedata.normalize("NFC", json.dumps(json.loads(text), ensure_ascii=False))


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
        (waits_for_a_sentence, "chat", "buffering", "held one back"),
        (strips_a_bom_from_each_chunk, "anthropic", "unusual-characters", r"\ufeff"),
        (keeps_alive_inside_lines, "responses", "split-line", "lost a complete answer"),
        (keeps_alive_with_comments, "gemini", "plain", "unsupported-syntax"),
        (leaves_errors_unnamed, "anthropic", "error-midway", "does not raise"),
        (drops_text_after_a_call, "chat", "text-after-call", "text has"),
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
    "stops_on_calls": (_replaces('"tool_calls"}', '"stop"}'), "chat", "tool-call", "not run"),
    "ends_the_turn": (
        _replaces('"tool_use",(?= "stop)', '"end_turn",'),
        "anthropic",
        "tool-call",
        "not run",
    ),
    "normalises": (on_text(_composed), "chat", "unusual-characters", r"e\u0301"),
    "zeroes_the_total": (_replaces(": 177", ": 0"), "gemini", "plain", "totalTokenCount 0"),
    "forgets_writes": (_replaces("cache_creation", "x"), "anthropic", "cache-write", "cache_write"),
    "skips_the_opening": (_on_delta(_role_alone), "chat", "token-with-role", "all of the text"),
    "reads_one_kind": (_on_delta(_first_kind_only), "chat", "mixed-events", "its name"),
    "trips_on_null": (_on_delta(_measures_text), "chat", "null-fields", "TypeError"),
    "drops_extras": (
        _replaces(r', "extra_content": .*?\}\}', ""),
        "chat",
        "signed-call",
        "thought_",
    ),
    "unsigns_items": (rewriting(_unsigned_items), "responses", "signed-call", "output_item.done"),
    "moves_signatures": (
        rewriting(_signature_on_a_part_of_its_own),
        "gemini",
        "signed-call",
        "from its call",
    ),
    "wraps_errors": (
        rewriting_binary("bedrock-invoke", _errors_as_chunks),
        "bedrock-invoke",
        "error-first",
        "does not raise",
    ),
    "drops_redacted": (
        rewriting_binary("bedrock", _readable_only),
        "bedrock",
        "redacted-thinking",
        "redactedContent",
    ),
    "needs_a_choice": (
        rewriting(lambda e: [e, e["choices"][0]][:1]),
        "chat",
        "no-choices",
        "Index",
    ),
}
