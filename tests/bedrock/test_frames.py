"""Binary frames: their checksums, headers and limits, and what else may come in their place."""

import json
import struct
import tracemalloc
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from dialects.testing.turns import Turn, write
from fuzz import bedrock, binary, reference
from fuzz.rare_cases.bedrock import END, HELLO, START, delta, stop
from tests.support.relaying import codes, relayed

CONVERSE, INVOKE = binary.BINARY
WORDS = Turn(text=[f" w{number}" for number in range(12)])
FRAMES = binary.frames(CONVERSE, START, *HELLO, *END)

each_dialect = pytest.mark.parametrize("dialect", binary.BINARY)


def assembled(source, dialect=None, **options):
    return dialects.assemble(source, dialect, check=False, **options)


def text_header(name, value):
    return b"%c%b\7%b%b" % (len(name), name, len(value).to_bytes(2, "big"), value)


def prelude(length, headers_length=0):
    lengths = struct.pack(">II", length, headers_length)
    return lengths + struct.pack(">I", zlib.crc32(lengths))


NAMED = text_header(b":message-type", b"event") + text_header(b":event-type", b"contentBlockDelta")
PAYLOAD = json.dumps(HELLO[1]["contentBlockDelta"]).encode()


def with_second_token(frame):
    return [*FRAMES[:2], frame, *FRAMES[3:]]


@each_dialect
@pytest.mark.parametrize("position", [0, 2, 11, -1], ids=["first", "early", "in-a-run", "last"])
def test_any_changed_byte_is_an_error_that_names_the_crc(dialect, position):
    frames = write(dialect, WORDS).frames
    before, after = frames[:position], frames[position:][1:]
    for place in range(len(frames[position])):
        corrupt = bytearray(frames[position])
        corrupt[place] ^= 0x10
        chunks = [*before, bytes(corrupt), *after]
        result = assembled(chunks, dialect)
        assert (result.status, result.text) == ("error", assembled(before, dialect).text)
        assert "CRC" in result.error.message
        assert assembled(b"".join(chunks), dialect) == result


@pytest.mark.parametrize("headers", [binary.EVERY_HEADER + NAMED, NAMED + binary.EVERY_HEADER])
def test_headers_may_be_of_any_type_and_in_any_order(headers):
    frames = with_second_token(binary.raw_frame(headers, PAYLOAD))
    assert dialects.assemble(frames) == dialects.assemble(FRAMES)
    assert relayed(frames, CONVERSE, repair=True).data == b"".join(frames)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (binary.raw_frame(NAMED + NAMED, PAYLOAD), "twice"),
        (binary.raw_frame(NAMED + b"\1x\12", PAYLOAD), "unknown type 10"),
        (binary.raw_frame(NAMED + b"\1x\7\0\11a", PAYLOAD), "runs past the end"),
        (binary.raw_frame(NAMED + b"\1\xff\0", PAYLOAD), "UTF-8"),
        (prelude(15), "gives its length as 15"),
        (prelude(100, 85), "its headers' as 85"),
        (prelude(200_000, 131_073), "its headers' as 131073"),
    ],
    ids=lambda value: value if type(value) is str else "",
)
def test_a_frame_that_breaks_the_format_ends_the_stream(frame, cause):
    result = assembled(with_second_token(frame))
    assert (result.status, result.error.kind, result.text) == ("error", "malformed", "Hel")
    assert cause in result.error.message


@pytest.mark.parametrize("payload", [b"{", b"[1]", b"text", b'{"delta":'])
def test_an_event_that_is_no_json_object_is_lost_content(payload):
    result = assembled(with_second_token(binary.event_frame("contentBlockDelta", payload)))
    assert (result.status, result.text) == ("error", "Hel")
    assert "unreadable-payload" in codes(result.faults)


@pytest.mark.parametrize("payload", [{}, {"bytes": 1}, {"bytes": "é"}, {"bytes": "e30"}])
def test_a_chunk_that_is_not_base64_is_lost_content(payload):
    frames = write(INVOKE, WORDS).frames
    result = assembled([*frames[:3], binary.event_frame("chunk", payload), *frames[3:]])
    assert (result.status, result.text) == ("error", "".join(WORDS.text))
    assert "base64" in result.error.message


@each_dialect
@pytest.mark.parametrize("idle", [binary.raw_frame(b"", b""), binary.event_frame("tick", {})])
def test_upstreams_keepalives_pass_and_are_no_fault(dialect, idle):
    stream = write(dialect, WORDS)
    data = idle + idle.join(stream.frames)
    assert dialects.assemble(data) == dialects.assemble(stream.data)
    assert relayed(data, dialect).data == data


def test_the_limit_on_an_event_is_applied_from_its_prelude():
    assembler = dialects.Assembler(max_event_size=1000)
    assembler.feed(FRAMES[0] + FRAMES[1] + prelude(1001))
    assert assembler.ended
    result = assembler.close()
    assert (result.error.kind, result.text) == ("limit", "Hel")


@pytest.mark.parametrize("is_one_chunk", [False, True])
def test_a_frame_may_be_as_large_as_the_limit(is_one_chunk):
    large = delta(0, text="x" * 500)
    frames = binary.frames(CONVERSE, START, *HELLO[:2] * 9, large, stop(0), *END)
    chunks, size = [b"".join(frames)] if is_one_chunk else frames, max(map(len, frames))
    assert assembled(chunks, max_event_size=size).status == "complete"
    assert assembled(chunks, max_event_size=size - 1).error.kind == "limit"


def test_a_prelude_reserves_no_memory():
    assembler = dialects.Assembler()
    tracemalloc.start()
    assembler.feed(prelude(30_000_000) + b"x")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (assembler.close().status, peak < 100_000) == ("truncated", True)


def test_a_large_frame_in_small_pieces():
    text = "x" * 5_000_000
    data = b"".join(binary.frames(CONVERSE, START, delta(0, text=text), stop(0), *END))
    assert dialects.assemble(reference.pieces(data, 100)).text == text


@given(st.lists(st.binary(max_size=40), min_size=1, max_size=4), st.binary(max_size=20))
def test_any_headers_are_read_as_botocore_reads_them(blocks, rest):
    frames = [binary.raw_frame(binary.EVERY_HEADER + block, block) for block in blocks]
    bedrock.frames(b"".join(frames) + rest)


@pytest.mark.parametrize("dialect", [INVOKE, None])
@pytest.mark.parametrize(
    ("chunk", "sign"),
    [
        (START, "Nova"),
        ({"outputText": "a", "index": 0}, "Titan"),
        ({"generation": "a"}, "Llama"),
        ({"text": "a", "is_finished": False}, "Cohere"),
        ({"completion": "a", "stop_reason": None}, "Claude's old text completions"),
        ({"choices": [{"delta": {"content": "a"}}]}, "'choices'"),
    ],
)
def test_an_invoke_stream_of_another_model_family(dialect, chunk, sign):
    error = assembled([binary.chunk_frame(chunk)] * 2, dialect).error
    assert error.kind == "not_a_stream"
    assert "another model family" in error.message
    assert sign in error.message


@pytest.mark.parametrize(
    ("sent", "expected"),
    [(CONVERSE, INVOKE), (INVOKE, CONVERSE), (INVOKE, "anthropic"), ("anthropic", INVOKE)],
)
def test_the_wrong_dialect_is_named_and_the_client_told_in_its_own(sent, expected):
    run = relayed(write(sent, WORDS).data, expected)
    assert f"in the {sent} dialect, not in {expected}" in run.result.error.message
    assert assembled(run.ending, expected).error.message == run.result.error.message


@each_dialect
def test_an_http_errors_body_and_a_whole_response(dialect):
    assert assembled(b'{"message":"No such model"}', dialect).error.message == "No such model"
    response = write(dialect, WORDS).response
    run = relayed(json.dumps(response).encode(), dialect)
    assert (run.result.response, codes(run.result.faults)) == (response, ["unstreamed-body"])
    assert dialects.assemble(run.data).dialect == dialect


@each_dialect
def test_which_frames_are_terminal(dialect):
    *others, last = write(dialect, Turn(text=["metadata", '"type":"message_stop"'])).frames
    is_terminal = dialects.get(dialect).is_terminal
    assert not any(map(is_terminal, [*others, last[:-1]]))
    assert is_terminal(last)
    assert is_terminal(binary.event_frame("throttlingException", {}, "exception"))


@each_dialect
@pytest.mark.parametrize(
    ("name", "kind", "status"),
    [
        ("throttlingException", "rate_limit", 429),
        ("serviceUnavailableException", "overloaded", 503),
        ("validationException", "invalid_request", 400),
        ("internalServerException", "server", 500),
        ("modelStreamErrorException", "server", 500),
        ("modelTimeoutException", "timeout", 408),
        ("AccessDeniedException", "auth", 403),
        ("ResourceNotFoundException", "invalid_request", 404),
        ("ModelNotReadyException", "rate_limit", 429),
        ("ServiceQuotaExceededException", "invalid_request", 400),
    ],
)
def test_an_exception_has_its_class_also_in_a_translation(dialect, name, kind, status):
    frames = [
        *write(dialect, WORDS).frames[:5],
        binary.event_frame(name, {"message": "m"}, "exception"),
    ]
    run = relayed(frames, dialect, to="anthropic")
    error = run.result.error
    assert (error.kind, error.http_status, error.code, error.message) == (kind, status, name, "m")
    assert assembled(run.data).error.kind == kind
    assert assembled(run.data).text == run.result.text != ""
