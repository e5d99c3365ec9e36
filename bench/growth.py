"""Streams that would show a cost that grows faster than the work. Each is made at any size."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from bench import contenders as the
from bench import generated
from bench.contenders import Contender
from bench.figure import Target
from bench.stream import Cut, Stream, every, per_event
from dialects.testing.turns import Turn
from fuzz import events

# Linear is 10 and quadratic 100. The margin is for caches, which the larger stream outgrows.
LINEAR = Target(must=15, is_ceiling=True)

_POOL = 1000


@dataclass(frozen=True)
class Growth:
    ours: Contender
    shape: str
    make: Callable[[int], Stream]
    size: int
    cut: Cut = per_event

    @property
    def work(self) -> str:
        return f"Growth: {self.ours.name}, {self.shape}"


def many_tokens(count: int) -> Stream:
    """The same thousand events over and over, so that the input itself takes little memory."""
    stream = _plain_chat(_POOL)
    opening, pool, ending = stream.frames[:1], stream.frames[1:-3], stream.frames[-3:]
    times = count // _POOL
    expect = stream.expect | {"text": stream.expect["text"] * times}
    return replace(stream, frames=opening + pool * times + ending, expect=expect)


def many_data_lines(count: int) -> Stream:
    stream = _plain_chat(1)
    lines = b'data: {"lines":[0\n' + b"data: ,0\n" * count + b"data: ],"
    first = stream.frames[0].replace(b"data: {", lines, 1)
    return replace(stream, frames=[first, *stream.frames[1:]])


def many_calls(dialect: str, count: int) -> Stream:
    calls = [(f"tool_{number}", ['{"number":', f"{number}}}"]) for number in range(count)]
    provider = next(iter(generated.PROVIDERS[dialect]))
    habits = frozenset({"interleaved"} if dialect == "chat" else ())
    return generated.write(dialect, provider, Turn(calls=calls), habits=habits)


def finish_after_each_call(count: int) -> Stream:
    stream = many_calls("chat", count)
    unfinished, finished = b'"finish_reason":null', b'"finish_reason":"tool_calls"'
    return replace(stream, frames=[frame.replace(unfinished, finished) for frame in stream.frames])


def between_responses_deltas(extra: Callable[[int], dict[str, Any]], count: int) -> Stream:
    stream = generated.write("responses", "openai", Turn(text=["é" * 50] * count))
    frames = []
    for number, frame in enumerate(stream.frames):
        frames.append(frame)
        if b"output_text.delta" in frame:
            frames.append(events.frame(extra(number)))
    return replace(stream, frames=frames)


def _blank_done(number: int) -> dict[str, Any]:
    return events.within("output_text.done", content_index=0, text="")


def _new_setting(number: int) -> dict[str, Any]:
    return {"type": "response.in_progress", "response": {f"key_{number}": 0}}


def changing_shapes(count: int) -> Stream:
    """Every fifth event brings a key that no event had before."""
    stream = _plain_chat(count)
    frames = [
        frame.replace(b"data: {", b'data: {"key_%d":0,' % (number // 5), 1)
        for number, frame in enumerate(stream.frames)
    ]
    return replace(stream, frames=frames)


def near_misses(count: int) -> Stream:
    """A third of the events differ from the others only in the order of their last two keys."""
    stream, rng = _plain_chat(count), random.Random(0)
    usual = b'"logprobs":null,"finish_reason":null'
    swapped = b'"finish_reason":null,"logprobs":null'
    frames = [f.replace(usual, swapped) if rng.random() < 1 / 3 else f for f in stream.frames]
    return replace(stream, frames=frames)


def almost_keys(count: int) -> Stream:
    """Each token breaks off one partial match and starts the next, so text is always held."""
    return generated.write("chat", "openai", Turn(text=[" sk-0123456789"] * count))


def endless_key(count: int) -> Stream:
    return generated.write("chat", "openai", Turn(text=["sk-", *["0123"] * count]))


def _plain_chat(count: int) -> Stream:
    return generated.write("chat", "openai", Turn(text=generated.tokens(count)), habits=frozenset())


def _growths() -> Iterator[Growth]:
    large = generated.one_large_event
    for ours in (the.SPLITTER, the.DECODER, the.ASSEMBLER):
        # In larger pieces this would time page faults, which only the larger stream has to take.
        yield Growth(ours, "a 10 MB event in 64-byte pieces", large, 10_000_000, every(64))
        yield Growth(ours, "100,000 data lines", many_data_lines, 100_000, every(1024))
        yield Growth(ours, "a 100 kB event byte by byte", large, 100_000, every(1))
    yield Growth(the.ASSEMBLER, "a million tokens", many_tokens, 1_000_000)
    for dialect in generated.PROVIDERS:
        calls = partial(many_calls, dialect)
        yield Growth(the.ASSEMBLER, f"10,000 tool calls in {dialect}", calls, 10_000)
    yield Growth(the.TRANSLATION, "10,000 tool calls", partial(many_calls, "chat"), 10_000)
    yield Growth(the.TRANSLATION, "10,000 finish reasons", finish_after_each_call, 10_000)
    blank_dones = partial(between_responses_deltas, _blank_done)
    yield Growth(the.TRANSLATION, "10,000 blank done events", blank_dones, 10_000)
    new_settings = partial(between_responses_deltas, _new_setting)
    yield Growth(the.ASSEMBLER, "10,000 new keys in the response", new_settings, 10_000)
    yield Growth(the.REDACT, "10,000 partial matches", almost_keys, 10_000)
    yield Growth(the.REDACT, "a match that never ends", endless_key, 10_000)
    yield Growth(the.ASSEMBLER, "a new shape every 5 events", changing_shapes, 20_000)
    yield Growth(the.ASSEMBLER, "events that almost match", near_misses, 20_000)


GROWTHS = list(_growths())
