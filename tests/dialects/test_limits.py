"""No upstream can make it grow without bound. Past a limit comes an error that names it."""

import itertools
import json
import subprocess
import sys
import tracemalloc

import pytest

import dialects
from dialects._framing import plain
from dialects._framing.pieces import Cutter
from dialects._json import budget
from dialects._json.values import parse
from dialects.chat._state import ChatState
from dialects.testing.turns import DIALECTS, Turn, write
from fuzz import events as e
from tests.support.relaying import relayed

START = e.stream(e.delta(role="assistant", content="kept"))
KIB = 1024


def peak_memory(reader, chunks):
    tracemalloc.start()
    try:
        for chunk in chunks:
            reader.feed(chunk)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_limit(result, name):
    assert (result.status, result.error.kind) == ("error", "limit")
    assert name in result.error.message


@pytest.mark.parametrize("before", [0, 20])
def test_an_event_may_be_as_large_as_the_limit_and_no_larger(before):
    small, large = e.frame(e.delta(content="a")), e.frame(e.delta(content="a" * 200))
    frames = e.frames(*e.chat(*[small] * before, large))
    size = len(large.rstrip())
    for chunks in (frames, b"".join(frames)):
        assert dialects.assemble(chunks, max_event_size=size).text == "a" * (before + 200)
        result = dialects.assemble(chunks, max_event_size=size - 1, check=False)
        assert_limit(result, "max_event_size")
        assert result.text == "a" * before


@pytest.mark.parametrize(
    ("value", "name"),
    [(b"[" * 300 + b"]" * 300, "depth"), (b"[" * 10**5, "depth"), (b"9" * 5000, "length")],
    ids=len,
)
def test_json_limits(value, name):
    payload = b'{"choices":[],"x":%b}' % value
    result = dialects.assemble(START + b"data: %b\n\n" % payload + e.frame(e.STOP), check=False)
    assert_limit(result, name)
    assert result.text == "kept"
    assert_limit(dialects.assemble(payload, check=False), name)


@pytest.mark.parametrize(
    "arguments", ['{"a":' * 300 + "1" + "}" * 300, '{"a":%s}' % ("9" * 5000)], ids=len
)
def test_arguments_past_the_json_limits_are_kept_unparsed(arguments):
    call = dialects.assemble(e.stream(*e.chat(e.call(0, arguments, "f", "c")))).tool_calls[0]
    assert (call.arguments, call.input) == (arguments, None)


def numbered(make):
    return lambda: map(make, itertools.count(1))


WORD = "w" * 200
HOARDS = {
    "text": ([START], numbered(lambda n: e.delta(content=WORD)), {}),
    "calls": ([START], numbered(lambda n: e.call(n, WORD, "f", f"c{n}")), {}),
    "choices": ([START], numbered(lambda n: e.delta(n, content=WORD)), {}),
    "new keys": ([START], numbered(lambda n: e.delta() | {f"k{n}": WORD}), {}),
    "behind braces": (
        [e.call(0, "{}", "f", "c")],
        numbered(lambda n: e.chunk([], x=WORD)),
        {"repair": True},
    ),
    "orphans": (
        [e.MESSAGE_START],
        numbered(lambda n: e.add(n % 3, partial_json=WORD)),
        {"repair": True},
    ),
    "items": (
        [e.CREATED],
        numbered(lambda n: e.added(n, e.said(WORD, id=f"i{n}"))),
        {"to": "chat"},
    ),
    "behind a call": (
        [e.call(0, '{"a', "f", "c")],
        numbered(lambda n: e.delta(content=WORD)),
        {"to": "anthropic"},
    ),
    "open call": (
        [START],
        numbered(lambda n: e.call(0, WORD, "f" * (n == 1) or None)),
        {"content": False},
    ),
    "parts": ([], numbered(lambda n: e.parts({"text": WORD, "thought": n % 2 == 0})), {}),
}


@pytest.mark.parametrize("name", HOARDS)
def test_whatever_is_held_counts_against_the_response_size(name):
    opening, events, options = HOARDS[name]
    relay = dialects.Relay(None, max_response_size=50 * KIB, **options)
    frames = e.frames(*opening, *itertools.islice(events(), 400))
    for frame in frames:
        relay.feed(frame)
    assert_limit(relay.close(), "max_response_size")


def test_the_response_size_is_what_is_kept_and_not_what_passed():
    frames = write("chat", Turn(text=["ab"] * 2000)).frames
    assert dialects.assemble(frames, max_response_size=8 * KIB).text == "ab" * 2000
    result = dialects.assemble(frames, max_response_size=3 * KIB, check=False)
    assert_limit(result, "max_response_size")
    assert 1 * KIB < len(result.text) < 3 * KIB


def test_a_withheld_ending_is_bounded():
    out = relayed([e.stream(*e.chat()), *[START] * 500], "chat", max_response_size=10 * KIB)
    assert out.ending.startswith(e.DONE + START) and len(out.ending) < 11 * KIB


ENDLESS = {
    "line": (b"data: ", b"x" * KIB),
    "data lines": (b"", b"data: x\n" * 128),
    "comment line": (b":", b"x" * KIB),
    "comments": (b"", b": " + b"x" * KIB + b"\n"),
    "blank lines": (b"", b"\n" * 16),
    "heartbeats": (b"", b"data: %b\n\n" % (b"x" * KIB)),
    "unreadable payloads": (b"", b"data: {%b\n\n" % (b"x" * KIB)),
    "done": (b"", e.DONE),
    "JSON body": (b"[", b'"%b",\n\n' % (b"x" * KIB)),
}


@pytest.mark.sampled(3)
@pytest.mark.parametrize("name", ENDLESS)
@pytest.mark.parametrize("options", [{}, {"repair": True}, {"to": "chat"}], ids=str)
def test_endless_noise_uses_bounded_memory(name, options):
    first, again = ENDLESS[name]
    relay = dialects.Relay(
        "anthropic", max_event_size=8 * KIB, max_response_size=8 * KIB, **options
    )
    chunks = (bytes(bytearray(chunk)) for chunk in itertools.chain([first], [again] * 1500))
    assert peak_memory(relay, chunks) < 64 * KIB
    assert len(relay.close().faults) <= 2


@pytest.mark.sampled(1)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_billing_taps_memory_does_not_grow_with_the_text(dialect):
    frames = write(dialect, Turn(text=["w" * 500] * 4000)).frames[:4000]
    assert peak_memory(dialects.Assembler(content=False), frames) < 1200 * KIB
    assert peak_memory(dialects.Assembler(), frames) > 2000 * KIB


CAPPED = """
import resource, dialects
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
assembler = dialects.Assembler()
assembler.feed(%r)
chunk = %s
while not assembler.ended:
    assembler.feed(chunk)
print(assembler.close().error.message)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
@pytest.mark.parametrize(
    ("chunk", "limit"),
    [
        ("b'x' * 2**16", "max_event_size (67108864 bytes)"),
        (
            f"{START!r}.replace(b'kept', b'x' * 2**20)",
            "max_response_size (268435456 bytes)",
        ),
    ],
)
def test_the_default_limits_stop_an_endless_stream_within_a_gibibyte(chunk, limit):
    command = [sys.executable, "-c", CAPPED % (START, chunk)]
    assert limit in subprocess.run(command, capture_output=True, text=True, timeout=120).stdout


def test_a_body_with_a_long_id_cannot_unfold_without_bound():
    choices = [{"message": {"content": "a"}, "finish_reason": "stop"}] * 1000
    assembler = dialects.Assembler()
    assembler.feed(json.dumps({"id": "x" * 50 * KIB, "choices": choices}).encode())
    assert_limit(assembler.close(), "as a stream")


@pytest.mark.parametrize("options", [{"repair": True}, {"to": "gemini"}], ids=repr)
def test_what_every_event_repeats_cannot_multiply_a_chunk(options):
    small = {
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": {"content": "a"}}],
    }
    relay = dialects.Relay("chat", max_response_size=1024 * KIB, **options)
    chunks = e.frames(e.ROLE | {"id": "x" * 200 * KIB}, e.stream(*[small | {"id": "y"}] * 500))
    assert peak_memory(relay, [*chunks, e.stream(e.STOP, e.DONE)]) < 8 * 1024 * KIB
    relay.close()
    assert "limit" in relay.failure.message or relay.failure.kind == "limit"
    assert b'"error"' in relay.release()


DENSE = {
    "empty objects": lambda n: b'{"a":{}}',
    "objects": lambda n: b'{"ab":"cd"}',
    "new keys": lambda n: b'{"key%d":%d}' % (n, n),
    "wide objects": lambda n: b"{%b}" % b",".join(b'"%d-%d":1.5' % (n, k) for k in range(11)),
    "strings": lambda n: b'"ab"',
    "wide strings": lambda n: '"😀a"'.encode(),
    "lists": lambda n: b"[[1234]]",
    "numbers": lambda n: b"1234",
}


@pytest.mark.parametrize("name", DENSE)
def test_what_is_counted_is_no_less_than_what_is_spent(name):
    text = b"[%b]" % b",".join(map(DENSE[name], range(2000)))
    tracemalloc.start()
    try:
        value = parse(text)
        spent = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert spent <= budget.weigh([value]) <= 2.5 * spent
    assert spent <= budget.parsed_size(text, sys.maxsize) + len(text)


@pytest.mark.parametrize("where", ["apply", "response", "cutting", "parsing"])
@pytest.mark.parametrize("make", [dialects.Assembler, dialects.Relay])
def test_running_out_of_memory_is_a_limit(make, where, monkeypatch):
    def no_memory(*arguments, **options):
        raise MemoryError

    reader = make("chat")
    reader.feed(START)
    assert not reader.ended
    owner, name = {
        "apply": (ChatState, "apply"),
        "response": (ChatState, "response"),
        "cutting": (Cutter, "pieces"),
        "parsing": (plain, "from_json"),
    }[where]
    monkeypatch.setattr(owner, name, no_memory)
    reader.feed(e.frame(e.STOP) + e.DONE)
    result = reader.close()
    monkeypatch.undo()
    assert_limit(result, "memory ran out")
    assert result.text == ("" if where == "response" else "kept")
    assert result.faults == []
    if make is dialects.Relay and where != "response":
        assert b"memory ran out" in reader.release()


DENSE_STREAMS = """
import resource, dialects
resource.setrlimit(resource.RLIMIT_AS, (%d, %d))
streams = [dialects.Assembler("chat") for _ in range(2)]
dense = b",".join([b'{"a":{}}'] * 100_000)
for number in range(20):
    for stream in streams:
        delta = b'{"x%%d":[%%b]}' %% (number, dense)
        stream.feed(b'data: {"choices":[{"index":0,"delta":%%b}]}\\n\\n' %% delta)
print(*(stream.close().error.kind for stream in streams))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
@pytest.mark.parametrize("cap", [2**30, 2**28])
def test_two_dense_streams_end_at_a_limit_whether_or_not_theirs_fit(cap):
    command = [sys.executable, "-c", DENSE_STREAMS % (cap, cap)]
    process = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert process.stdout.split() == ["limit", "limit"], process.stderr
