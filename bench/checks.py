"""Is what a reader yielded right for this stream? Each check raises `AssertionError` if not.

The expected values never come from the product.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import dialects
from bench.readers.ours import SECRET
from bench.stream import Crowd, Stream
from fuzz.cases import assert_as_expected

Check = Callable[[Any, list[Any]], None]


def frames(stream: Stream, found: list[Any]) -> None:
    assert [bytes(frame) for frame in found] == stream.frames


def bare_frames(stream: Stream, found: list[Any]) -> None:
    assert found == [frame.removesuffix(b"\n\n") for frame in stream.frames]


def events(stream: Stream, found: list[Any]) -> None:
    assert [event.data for event in found] == list(_data_in(stream.frames))


def payloads(stream: Stream, found: list[Any]) -> None:
    assert found == list(_payloads_in(stream.frames))


def crowd_payloads(crowd: Crowd, found: list[Any]) -> None:
    expected = _payloads_in(frame for _, frame in crowd.frames)
    assert all(a == b for a, b in zip(found, expected, strict=True))


def converse_events(stream: Stream, found: list[Any]) -> None:
    deltas = [
        event["contentBlockDelta"]["delta"] for event in found if "contentBlockDelta" in event
    ]
    assert len(found) == stream.events
    assert "".join(delta.get("text", "") for delta in deltas) == stream.expect["text"]


def text(stream: Stream, found: list[Any]) -> None:
    assert found == [stream.expect["text"]]


def result(stream: Stream, found: list[Any]) -> None:
    [assembled] = found
    assert_as_expected(assembled, stream.expect)


def crowd_results(crowd: Crowd, found: list[Any]) -> None:
    for stream, assembled in zip(crowd.streams, found, strict=True):
        assert_as_expected(assembled, stream.expect)


def relayed(stream: Stream, found: list[Any]) -> None:
    [(sent, assembled)] = found
    assert_as_expected(assembled, stream.expect)
    # A missing last blank line is added.
    assert b"".join(sent).rstrip() == b"".join(stream.frames).rstrip()


def tapped(stream: Stream, found: list[Any]) -> None:
    kept = stream.expect.keys() & {"status", "finish_reason", "output_tokens"}
    relayed(replace(stream, expect={key: stream.expect[key] for key in kept}), found)


def repaired(stream: Stream, found: list[Any]) -> None:
    [(sent, assembled)] = found
    assert_as_expected(assembled, stream.expect)
    assert_as_expected(dialects.assemble(sent, stream.dialect), stream.expect)


def redacted(stream: Stream, found: list[Any]) -> None:
    [(sent, assembled)] = found
    assert_as_expected(assembled, stream.expect)
    edited = {
        key: re.sub(SECRET, "[redacted]", stream.expect[key])
        for key in stream.expect.keys() & {"text", "reasoning"}
    }
    assert_as_expected(dialects.assemble(sent, stream.dialect), stream.expect | edited)


def translated(stream: Stream, found: list[Any]) -> None:
    [(sent, assembled)] = found
    assert_as_expected(assembled, stream.expect)
    anthropic_stream(stream, sent)


def anthropic_stream(stream: Stream, sent: list[Any]) -> None:
    written = list(_payloads_in(b"".join(sent).split(b"\n\n")))
    deltas = [event["delta"] for event in written if event["type"] == "content_block_delta"]
    blocks = [event["content_block"] for event in written if "content_block" in event]
    names = [block["name"] for block in blocks if block["type"] == "tool_use"]
    assert "".join(delta.get("text", "") for delta in deltas) == stream.expect["text"]
    assert names == [call["name"] for call in stream.expect["tool_calls"]]
    assert written[-1]["type"] == "message_stop"


def _data_in(frames: Iterable[bytes]) -> Iterator[str]:
    for frame in frames:
        if lines := [line for line in frame.splitlines() if line.startswith(b"data:")]:
            yield b"\n".join(line[5:].removeprefix(b" ") for line in lines).decode()


def _payloads_in(frames: Iterable[bytes]) -> Iterator[Any]:
    return (json.loads(data) for data in _data_in(frames) if data.startswith("{"))
