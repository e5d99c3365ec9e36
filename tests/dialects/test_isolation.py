"""No value of a stream outlives it: not in a cache of ours, nor in the parser's."""

import gc
import json
import secrets
import tracemalloc

import pytest
from pydantic_core import from_json

import dialects
from dialects._base import wire
from dialects.testing.turns import ALL_DIALECTS, HABITS, Style, Turn, write
from fuzz import binary
from fuzz import events as e

# Their values say what an event is, so a marker there would leave nothing to read.
STEERING = ("type", "object", "role", "status", "finish_reason", "finishReason", "stop_reason")
KEPT_AS_IT_IS = (*STEERING, "stopReason", "arguments", "partial_json", "input")


def marked(value, marker):
    """With the marker in each string, and in new fields of each object, lists included."""
    if type(value) is str:
        return value and marker + value[:8]
    if type(value) is list:
        return [marked(child, marker) for child in value]
    if type(value) is not dict:
        return value
    fields = {k: v if k in KEPT_AS_IT_IS else marked(v, marker) for k, v in value.items()}
    if len(fields) < 2:  # Bedrock's unions have one member
        return fields
    return fields | {"new": marker, "news": [marker, [marker], {"url": marker}]}


def frames_with(dialect, marker, habit):
    turn = Turn(["a", "b"] * 8, ["r"] * 8, [("f", ['{"a":"', *[marker] * 5, '"}'])])
    stream = write(dialect, turn, Style(frozenset([habit])))
    events = [marked(event, marker) for event in stream.events]
    return binary.frames(dialect, *events) if dialect in binary.BINARY else e.frames(*events)


def read_in_every_way(dialect, marker):
    for habit in ("", *HABITS[dialect][:1], *HABITS[dialect][-2:]):
        frames = frames_with(dialect, marker, habit)
        target = "responses" if dialect == "chat" else "chat"
        relays = ({}, {"repair": True, "model": "m"}, {"to": target, "carry_signatures": True})
        readers = [dialects.Assembler(), dialects.DeltaReader()]
        readers += [dialects.Relay(dialect, **options) for options in relays]
        for reader in readers:
            for frame in frames:
                reader.feed(frame)
            result = reader.close()
            assert result.status == "complete" and marker in result.text
        assert dialects.assemble(b"".join(frames)) == result
        dialects.assemble(json.dumps(result.response).encode(), dialect, check=False)


def holders_of(marker):
    """The texts with the marker that any object in the process refers to."""
    gc.collect()
    found, seen, objects = [], set(), gc.get_objects()
    while objects:
        objects = [child for child in gc.get_referents(*objects) if not gc.is_tracked(child)]
        objects = [child for child in objects if not (id(child) in seen or seen.add(id(child)))]
        found += [x for x in objects if type(x) is str and marker in x and x is not marker]
        found += [x for x in objects if type(x) in (bytes, bytearray) and marker.encode() in x]
    return found


def is_in_the_parsers_cache(text):
    """A cached string comes back as the object that an earlier parse allocated."""
    string = from_json(json.dumps(text), cache_strings="all")
    return tracemalloc.get_object_traceback(string)[0].filename != __file__


def leaks(dialect):
    marker = secrets.token_hex(8)
    tracemalloc.start()
    try:
        read_in_every_way(dialect, marker)
        cached = [end for end in ("", "a", "b", "r", "f") if is_in_the_parsers_cache(marker + end)]
    finally:
        tracemalloc.stop()
    return cached, holders_of(marker)


@pytest.mark.sampled(1)
@pytest.mark.parametrize("dialect", ALL_DIALECTS)
def test_a_marker_in_every_position_is_gone_with_its_stream(dialect):
    assert leaks(dialect) == ([], [])


@pytest.mark.slow
def test_a_parser_that_cached_values_would_be_seen(monkeypatch):
    monkeypatch.setattr(wire.Wire, "caches", "all")
    assert leaks("chat")[0]


@pytest.mark.slow
def test_a_frame_that_was_kept_would_be_seen(monkeypatch):
    kept = {}
    monkeypatch.setattr(wire.Wire, "name_line", lambda self, event: kept.update(event) or b"")
    assert leaks("chat")[1]
