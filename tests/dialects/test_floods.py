"""Whatever a stream is made of, a reader takes under ten times its `max_response_size`.

To be quick, most floods are held to an eighth of a MiB. `FLOODS=full` holds each to a whole one.
"""

import os
import subprocess
import sys

import pytest

import dialects
from dialects import edit
from fuzz import events as e
from tests.support.floods import FLOODS, MIB, TINY_TOKENS, peak_of
from tests.support.relaying import relayed

ALL = [
    pytest.param(dialect, name, marks=[pytest.mark.slow] if flood.needs_a_mib else [])
    for dialect, floods in FLOODS.items()
    for name, flood in floods.items()
]
GIVES_EACH_A_MIB = os.environ.get("FLOODS") == "full"


def readers(dialect, limit):
    yield "assembly", dialects.Assembler(dialect, max_response_size=limit)
    yield "deltas", dialects.DeltaReader(dialect, max_response_size=limit)
    yield "repair", dialects.Relay(dialect, repair=True, max_response_size=limit)
    editors = [edit.Redact(r"sk-\w+"), edit.ReviewCalls(lambda call: call)]
    yield "edit", dialects.Relay(dialect, edit=editors, max_response_size=limit)
    # The Responses writer keeps the most, and Gemini's parses every call.
    for target in ("responses", "gemini"):
        target = "anthropic" if target == dialect else target
        yield f"to {target}", dialects.Relay(dialect, to=target, max_response_size=limit)


def enough_frames(dialect, flood, limit):
    """Half as many again as stop an assembler, since each reader is weighed at other times."""
    assembler, count = dialects.Assembler(dialect, max_response_size=limit), 0
    for frame in flood.frames(dialect, limit // 64 if flood.is_kept else limit // 512):
        assembler.feed(frame)
        count += 1
        if assembler.ended:
            break
    return list(flood.frames(dialect, count * 3 // 2 + 2))


@pytest.mark.sampled(2)
@pytest.mark.parametrize(("dialect", "name"), ALL)
def test_a_flood_stays_within_ten_times_the_limit(dialect, name):
    flood = FLOODS[dialect][name]
    limit = MIB if GIVES_EACH_A_MIB or flood.needs_a_mib else MIB // 8
    frames = enough_frames(dialect, flood, limit)
    for mode, reader in readers(dialect, limit):
        result, peak = peak_of(reader, frames)
        print(f"{dialect}, {name}, {mode}: {peak / limit:.1f} times the limit")
        assert peak < (10 if flood.is_kept else 1) * limit, mode
        assert bool(result.error and result.error.kind == "limit") == flood.is_kept, mode


@pytest.mark.sampled(1)
@pytest.mark.parametrize("dialect", FLOODS)
def test_a_tiny_token_takes_no_object_of_its_own(dialect):
    """One would take over 40 bytes. A million tokens would take minutes under tracemalloc."""
    flood, tokens = TINY_TOKENS[dialect], 4000
    *frames, token = flood.frames(dialect, len(flood.opening) + 1)
    for mode, reader in readers(dialect, MIB):
        result, peak = peak_of(reader, [*frames, *[token] * tokens])
        assert (len(result.text), peak < 10 * tokens + 32 * 1024) == (tokens, True), (mode, peak)


@pytest.mark.slow
def test_a_flood_in_one_chunk_is_not_cut_up_all_at_once():
    chunk = e.stream(*(e.delta(n, content="a") for n in range(2000))) + b":\n" * 10**6
    result, peak = peak_of(dialects.Assembler(max_response_size=MIB), [chunk])
    assert (result.error.kind, peak < 10 * MIB) == ("limit", True)


@pytest.mark.slow
def test_an_event_of_many_lines_takes_a_few_times_its_size():
    chunk = b"data: {\n" + b"data:\n" * 100_000 + b'data: "choices":[]}\n\n'
    result, peak = peak_of(dialects.Assembler(), [chunk])
    assert (result.dialect, peak < 8 * len(chunk)) == ("chat", True)


@pytest.mark.sampled(1)
@pytest.mark.parametrize(
    "event",
    [
        e.parts(*[e.function_call(name="f", args='{"a":[%s1]}' % ("{}," * 3000))] * 100),
        {
            "type": "message_start",
            "message": {
                "content": [e.tool(0, input='{"a":[%s1]}' % ("{}," * 3000))["content_block"]] * 100
            },
        },
    ],
    ids=["gemini", "anthropic"],
)
def test_one_event_of_many_calls_whose_arguments_are_text(event):
    result, peak = peak_of(dialects.Assembler(max_response_size=MIB), e.frames(event))
    assert (result.error.kind, peak < 10 * MIB) == ("limit", True)


def test_calls_that_are_too_heavy_to_parse_keep_their_text_and_reach_a_plain_relays_client():
    arguments = '{"a":[%s1]}' % ("{}," * 3000)
    frames = e.frames(*e.chat(*(e.call(n, arguments, "f", f"c{n}") for n in range(9))))
    out = relayed(frames, "chat", max_response_size=MIB)
    assert (out.result.error.kind, out.data) == ("limit", b"".join(frames))
    assert [(call.arguments, call.input) for call in out.result.tool_calls] == [
        (arguments, None)
    ] * 9
    assert len(dialects.assemble(frames).tool_calls[8].input["a"]) == 3001


def test_json_inside_a_text_is_only_text():
    text = '{"a":{}},\\' * 50_000
    frames = e.frames(*e.chat(e.delta(content=text)))
    assert dialects.assemble(frames, max_response_size=MIB).text == text


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
@pytest.mark.parametrize(
    ("place", "reader", "shapes"),
    [
        ("event", "assembly", "objects arrays nesting strings numbers image"),
        ("event", "repair", "objects image"),
        ("body", "relay", "objects strings image"),
        ("arguments", "translation", "objects numbers image"),
        ("calls", "assembly", "objects"),
        ("converse", "deltas", "objects image"),
        ("invoke", "repair", "objects image"),
    ],
)
def test_a_huge_dense_event_is_refused_within_a_gibibyte_and_an_image_passes(place, reader, shapes):
    command = [sys.executable, "-m", "tests.support.capped", place, reader, *shapes.split()]
    run = subprocess.run(command, capture_output=True, text=True, timeout=600)
    wanted = ["complete" if shape == "image" else "limit" for shape in shapes.split()]
    assert run.stdout.split() == wanted, run.stderr


def _large_usage():
    usage = e.COUNTS | {f"k{n}": n for n in range(5000)}
    return "chat", [
        e.ROLE,
        e.chunk([], usage=usage),
        *[e.delta(content="a")] * 1000,
        e.STOP,
        e.DONE,
    ]


def _long_id():
    return "chat", [e.ROLE | {"id": "x" * 60_000}, *[e.delta(content="a", role="x")] * 1000, e.STOP]


def _long_item_id():
    item = e.added(0, e.said(id="x" * 60_000))
    return "responses", [e.CREATED, item, *[e.says("a")] * 1000, e.lifecycle("completed")]


def _long_response_id():
    events = [e.lifecycle("created", id="x" * 60_000), *[e.lifecycle("in_progress")] * 1000]
    return "responses", [*events, e.lifecycle("completed")]


def _large_gemini_usage():
    usage = {"usageMetadata": {"promptTokenCount": 1} | {f"k{n}": n for n in range(5000)}}
    later = e.parts() | {"usageMetadata": {"trafficType": "x"}}
    return "gemini", [e.parts({"text": "a"}, finish="STOP") | usage, *[later] * 1000]


def _large_anthropic_usage():
    first = e.message_delta(output_tokens=1, **{f"k{n}": n for n in range(5000)})
    later = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}}
    return "anthropic", [e.MESSAGE_START, first, *[later] * 1000, e.MESSAGE_STOP]


@pytest.mark.parametrize(
    "make",
    [
        _large_usage,
        _long_id,
        _long_item_id,
        _long_response_id,
        _large_gemini_usage,
        _large_anthropic_usage,
    ],
    ids=lambda make: make.__name__.strip("_"),
)
@pytest.mark.parametrize("editor", [None, edit.Editor])
def test_a_repair_does_not_multiply_a_stream(make, editor):
    """Repeating the large value in each event would make it over 100 times as long."""
    dialect, events = make()
    frames = e.frames(*events)
    out = relayed(frames, dialect, repair=True, edit=editor and [editor()])
    if "usage" in make.__name__:
        assert (out.relay.failure, len(out.data) < 2 * sum(map(len, frames))) == (None, True)
    else:
        assert out.relay.failure.kind == "limit"
        assert len(out.data) < 13 * sum(map(len, frames)) + MIB
