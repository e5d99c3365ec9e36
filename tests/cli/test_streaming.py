"""The commands write as they read, and keep no more than their job needs."""

import gzip
import io
import os
import tracemalloc
from itertools import chain, repeat

import pytest

import dialects
from fuzz import events as e
from fuzz import reference
from tests.cli.running import COMMANDS, call, run
from tests.cli.samples import CHAT, each_stream

MIB = 1024 * 1024


def output_after_each(chunks, *command):
    """What is out at the moment when the command asks for the next chunk."""
    out, seen = io.BytesIO(), []

    def watched():
        for chunk in chunks:
            yield chunk
            seen.append(out.getvalue())

    run(*command, stdin=watched(), out=out)
    return seen


@each_stream
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
def test_repair_and_events_hold_no_event_back(stream, line_end):
    frames = [frame.replace(b"\n", line_end) for frame in stream.frames[:-1]]
    numbers = range(1, len(frames) + 1)
    expected = [b"".join(frames[:n]) for n in numbers]
    if stream is CHAT:  # its finish reason waits for the next event, which may go on with the text
        expected[-2] = expected[-3]
    assert output_after_each(frames, "repair") == expected
    assert [out.count(b"\n") for out in output_after_each(frames, "events")] == [*numbers]


@each_stream
@pytest.mark.parametrize("target", ["chat", "anthropic"])
def test_translate_writes_text_with_the_chunk_that_brought_it(stream, target):
    def text(data):
        return dialects.assemble(data, check=False).text

    frames = stream.frames[:-1]
    seen = output_after_each(frames, "translate", "--to", target)
    assert [*map(text, seen)] == [text(frames[: n + 1]) for n in range(len(frames))]


@pytest.mark.parametrize("form", ["--json", "--text"])
def test_check_reports_a_fault_as_it_shows(form):
    frames = e.frames(*e.message(e.add(0, text="Hi"), e.stop(0)))
    seen = output_after_each(frames, "check", form)
    assert [b"missing-block-start" in out for out in seen[:2]] == [False, True]


def test_bare_json_is_live_from_its_second_line():
    lines = [data.encode() + b"\n" for _, data, _ in reference.events(CHAT.data)]
    assert [out.count(b"\n") for out in output_after_each(lines[:4], "events")] == [0, 2, 3, 4]


def peak_memory(command, chunks):
    with open(os.devnull, "w") as nowhere:
        tracemalloc.start()
        try:
            assert call(command, chunks, stdout=nowhere, stderr=nowhere) == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def long_stream(text, events):
    frames = chain([e.frame(e.ROLE)], repeat(e.frame(e.delta(content=text)), events))
    return b"".join(frames) + e.stream(e.STOP, e.DONE)


SAVINGS = {
    "clean": bytes,
    "gzip": gzip.compress,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "blank-lines-lost": lambda data: data.replace(b"\n\n", b"\n"),
    "one-line-array": lambda data: b"[" + data[6:].replace(b"\n\ndata: ", b",") + b"]",
}


@pytest.mark.sampled(3)
@pytest.mark.parametrize("command", ["events", "check"])
@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_events_and_check_keep_nothing(command, save):
    short, long = (peak_memory([command], save(long_stream("x" * 8000, n))) for n in (200, 1000))
    assert long < short + MIB // 4 < 3 * MIB


@pytest.mark.sampled(2)
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_the_others_keep_the_response_and_not_the_stream(command):
    padded = long_stream("x", 1000).replace(b'"toy"', b'"toy","p":"%b"' % (b"m" * 8000))
    assert peak_memory(command, padded) < 2 * MIB


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    ("command", "start"),
    [("events", b"data: "), ("assemble", b"data: "), ("check", b'{"a":"'), ("repair", b'[{"a":"')],
)
def test_an_endless_line_stops_at_the_limit(command, start):
    def endless():
        yield start
        yield from repeat(b"x" * MIB, 70)
        raise AssertionError("it read on")

    outcome = run(command, stdin=endless())
    assert outcome.status == 1 and "max_event_size" in outcome.err
