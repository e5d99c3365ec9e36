import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given

import sse
from fuzz import reference
from tests.support.sse_strategies import cuts, sse_bytes, sse_words

CASES = json.loads((Path(__file__).parent.parent / "data/whatwg.json").read_bytes())


def decode(chunks, **options):
    decoder = sse.Decoder(**options)
    events = [(e.event, e.data, e.id) for chunk in chunks for e in decoder.feed(chunk)]
    decoder.close()
    return events, decoder.last_event_id, decoder.retry


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_standards_cases_at_every_cut(case):
    data = bytes.fromhex(case["input_hex"])
    expected = [(e["event"], e["data"], e["id"]) for e in case["events"]]
    halves = [reference.cut(data, [at]) for at in range(len(data))]
    assert reference.events(data) == expected
    for chunks in [reference.pieces(data, 1), *halves]:
        events, _, retry = decode(chunks)
        assert (events, retry) == (expected, case["retry"])


@given(sse_bytes, cuts)
def test_events_equal_the_slow_parsers(data, offsets):
    assert decode(reference.cut(data, offsets)) == reference.decode(data)


@given(sse_words)
def test_the_fast_path_equals_the_slow_parser(words):
    for end in (b"\n\n", b"\r\n\r\n"):
        chunks = [piece for word in words for piece in (word, b"data: " + word + end)]
        assert decode(chunks) == reference.decode(b"".join(chunks))


def test_an_event_is_dispatched_at_its_cr():
    assert sse.Decoder().feed(b"data: a\r\n\r") == [sse.Event("a")]


def test_an_absurd_retry_is_ignored():
    assert decode([b"retry: 5\nretry: " + b"9" * 5000 + b"\n"])[2] == 5


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_the_limit_counts_an_events_lines_and_not_finished_comments(size):
    stream = b"\xef\xbb\xbfdata: abcde\n\n" + b": hi\n" * 50 + b"data:\ndata:\n\n"
    assert len(decode(reference.pieces(stream, size), max_event_size=11)[0]) == 2
    for large in (b"data\n" * 3, b"x" * 12, b":" * 12 + b"\n", b"data: abcdef\n\n"):
        with pytest.raises(sse.EventTooLarge):
            decode([*reference.pieces(stream, size), large], max_event_size=11)


def test_past_the_limit_finished_events_are_kept_and_later_calls_raise():
    decoder = sse.Decoder(max_event_size=10)
    with pytest.raises(sse.EventTooLarge) as caught:
        decoder.feed(b"data: a\n\n" + b"x" * 11)
    assert caught.value.completed == [sse.Event("a")]
    for call in (lambda: decoder.feed(b"data:\n\n"), decoder.close):
        with pytest.raises(sse.EventTooLarge):
            call()


def test_the_iterators_yield_what_came_before_an_oversized_event():
    chunks, seen = [b"data: a\n", b"\ndata: b\n\n" + b"x" * 20], []

    async def source():
        for chunk in chunks:
            yield chunk

    async def collect(**options):
        async for event in sse.aiter_events(source(), **options):
            seen.append(event.data)

    with pytest.raises(sse.EventTooLarge):
        asyncio.run(collect(max_event_size=10))
    with pytest.raises(sse.EventTooLarge):
        seen.extend(event.data for event in sse.iter_events(chunks, max_event_size=10))
    asyncio.run(collect())
    seen.extend(event.data for event in sse.iter_events(chunks))
    assert seen == ["a", "b"] * 4
