"""What a caller can rely on in `Assembler`, `assemble` and `Result`."""

import gzip
import io
import json
import pickle

import httpx
import pytest

import dialects
import sse
from dialects.chat._state import ChatState
from dialects.testing.turns import DIALECTS, Style, Turn, write
from fuzz import events as e
from fuzz import reference
from tests.support.relaying import codes

HELLO = e.stream(*e.chat(e.delta(content="Hi")))
TURN = Turn(text=["a", "b"], calls=[("f", ['{"a"', ":1}"])])


@pytest.mark.parametrize(
    "wrap", [bytes, bytearray, memoryview, io.BytesIO, lambda data: [b"", bytearray(data)]]
)
def test_sources(wrap):
    assert dialects.assemble(wrap(HELLO), dialects.get("chat")).text == "Hi"


@pytest.mark.parametrize(
    ("mistake", "kind", "advice"),
    [
        (lambda: dialects.assemble("capture.sse"), TypeError, "'rb'"),
        (lambda: dialects.assemble(io.StringIO("data")), TypeError, "undecoded"),
        (lambda: dialects.Assembler().feed("data"), TypeError, "undecoded"),
        (lambda: dialects.Assembler().feed({}), TypeError, "feed_dict"),
        (lambda: dialects.assemble({"choices": []}), TypeError, "as it came"),
        (lambda: dialects.assemble(httpx.Response(200)), TypeError, "its iter_bytes"),
        (lambda: dialects.for_route(b"/v1/messages"), TypeError, "as a str"),
        (lambda: list(sse.iter_events(HELLO)), TypeError, "list of chunks"),
        (lambda: sse.encode({}), TypeError, "json.dumps"),
        (lambda: dialects.Assembler().feed_dict(b"{}"), TypeError, "to_dict"),
        (lambda: dialects.Assembler("openai"), ValueError, "chat, responses, anthropic, gemini"),
        (lambda: dialects.Assembler(3), TypeError, "its name"),
        (lambda: dialects.Assembler(max_event_size=0), ValueError, "positive"),
        (lambda: dialects.Assembler(max_response_size=None), ValueError, "positive"),
        (lambda: dialects.nothing, AttributeError, "nothing"),
    ],
)
def test_a_callers_mistake_says_what_to_do(mistake, kind, advice):
    with pytest.raises(kind, match=advice):
        mistake()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_lines_without_their_ends_are_not_blamed_on_upstream(dialect):
    lines = write(dialect, Turn(text=["a", "b"])).data.splitlines()
    assert "iter_bytes()" in dialects.assemble(lines, dialect, check=False).error.message


def test_close_may_be_repeated_but_not_followed_by_feed():
    frames = write("chat", Turn(text=["a"] * 30)).frames
    assembler = dialects.Assembler()
    for frame in frames[:20]:
        assembler.feed(frame)
    assert assembler.close() == assembler.close()
    with pytest.raises(ValueError, match="after close"):
        assembler.feed(frames[20])


def test_a_buffer_may_be_reused_after_feed():
    assembler, buffer = dialects.Assembler(), bytearray()
    for piece in reference.pieces(HELLO, 9):
        buffer[:] = piece
        assembler.feed(buffer)
    assert assembler.close().text == "Hi"


def test_check_raises_with_what_came():
    cut = e.stream(e.ROLE, e.delta(content="secret"))
    with pytest.raises(dialects.StreamTruncated, match="after event 2") as caught:
        dialects.assemble(cut)
    assert pickle.loads(pickle.dumps(caught.value)).result.text == "secret"
    assert "secret" not in repr(caught.value)
    with pytest.raises(dialects.StreamFailed, match="no more"):
        dialects.assemble(cut + e.frame({"error": {"message": "no more"}}))
    with pytest.raises(dialects.StreamTruncated, match="not finished"):
        dialects.Assembler().snapshot().raise_for_status()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_has_output_and_ended_turn_at_the_right_event(dialect):
    frames = write(dialect, Turn(text=["first"]), Style(frozenset(["ping"]))).frames
    assembler, seen = dialects.Assembler(), b""
    for frame in frames:
        assert not assembler.ended
        assembler.feed(frame)
        seen += frame
        assert assembler.has_output == (b"first" in seen)
    assert assembler.ended == (dialect != "gemini")


@pytest.mark.parametrize("dialect", ["chat", "responses", "anthropic"])
def test_nothing_after_the_terminal_event_is_read(dialect):
    data = write(dialect, TURN).data
    assembler = dialects.Assembler()
    assembler.feed(data + e.frame({"error": {"message": "late"}}) + data + b"data: {")
    assert assembler.close() == dialects.assemble(data)
    assert dialects.assemble(map(next, [iter([data]), None])).status == "complete"


@pytest.mark.parametrize("body", [b"", e.DONE, b": hi\n\n", b"data: null\n\n", b'data: {"id'])
def test_a_body_with_no_event_is_truncated(body):
    result = dialects.assemble(body, check=False)
    assert (result.status, result.dialect, result.response, result.usage) == (
        "truncated",
        None,
        None,
        None,
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<html>\n\n<h1>502 Bad Gateway</h1>", "HTML"),
        (gzip.compress(HELLO, mtime=0), "gzip"),
        (HELLO.decode().encode("utf-16"), "UTF-16"),
        (HELLO.decode().encode("utf-16-le"), "binary"),
        (b"\x8b\xff\xfe brotli", "binary"),
        (b"HTTP/1.1 200 OK\r\n\r\n" + HELLO, "headers"),
        (b"upstream connect error", "upstream connect error"),
        (b'{"detail": "Not Found"}', "Not Found"),
        (b'{"choices": [],}', "invalid JSON"),
        (b'data: {"price": 3}\n\n', "price"),
        (write("anthropic", TURN).data, "anthropic"),
        (json.dumps(write("gemini", TURN).response).encode(), "gemini"),
    ],
)
def test_a_body_that_is_no_such_stream_is_named(body, cause):
    for chunks in (body, reference.pieces(body, 1)):
        result = dialects.assemble(chunks, "chat", check=False)
        assert (result.status, result.error.kind) == ("error", "not_a_stream")
        assert cause in result.error.message


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_whole_response_is_that_response(dialect, indent):
    response = write(dialect, TURN).response
    body = json.dumps(response, indent=indent).encode()
    result = dialects.assemble(reference.pieces(body, 50))
    assert (result.response, codes(result.faults)) == (response, ["unstreamed-body"])
    assert dialects.assemble(body[:-9], dialect, check=False).status == "truncated"


def test_geminis_json_array_is_its_events():
    stream = write("gemini", TURN)
    assert (
        dialects.assemble(json.dumps(stream.events, indent=1).encode()).response == stream.response
    )


def test_a_chunk_outside_a_data_line_is_lost_content():
    bare = json.dumps(e.delta(content="lost")).encode() + b"\n\n"
    for data in (bare + HELLO, e.frame(e.ROLE) + bare + HELLO):
        result = dialects.assemble(data, check=False)
        assert (result.status, result.text) == ("error", "Hi")


@pytest.mark.parametrize(
    "events",
    [
        [e.ROLE, e.delta(content="a"), e.USAGE, e.DONE],
        [e.MESSAGE_START, e.start(0), e.add(0, text="a"), e.stop(0), e.message_delta()],
    ],
)
def test_a_doubtful_ending_is_complete_unless_strict(events):
    assert codes(dialects.assemble(e.stream(*events)).faults) == ["doubtful-ending"]
    assert dialects.assemble(e.stream(*events), strict=True, check=False).status == "truncated"


@pytest.mark.parametrize(
    ("error", "kind", "code", "status"),
    [
        ({"type": "rate_limit_error"}, "rate_limit", "rate_limit_error", 429),
        ({"code": "insufficient_quota"}, "rate_limit", "insufficient_quota", 429),
        ({"type": "overloaded_error"}, "overloaded", "overloaded_error", 529),
        ({"code": 503, "status": "UNAVAILABLE"}, "overloaded", "503", 503),
        ({"code": "context_length_exceeded"}, "invalid_request", "context_length_exceeded", 400),
        ({"code": "422"}, "invalid_request", "422", 422),
        ({"code": 500, "type": "invalid_request_error"}, "server", "500", 500),
        ({"code": 401}, "auth", "401", 401),
        ({"code": 504}, "timeout", "504", 504),
        ({}, "server", None, 500),
    ],
)
@pytest.mark.parametrize("spelling", [b'data: {"error":%b}\n\n', b'{"error":%b}', b"error: %b\n\n"])
def test_a_reported_failure_keeps_its_class(error, kind, code, status, spelling):
    report = spelling % json.dumps(error | {"message": "why"}).encode()
    for before in (b"", e.stream(e.ROLE, e.delta(content="a"))):
        result = dialects.assemble(before + report, "chat", check=False)
        failure = result.error
        assert (failure.message, failure.kind, failure.code, failure.http_status) == (
            "why",
            kind,
            code,
            status,
        )
        assert (result.status, result.text) == ("error", "a" if before else "")


@pytest.mark.parametrize("number", [b"NaN", b"Infinity", b"-Infinity", b"1e999", b"-1e999"])
def test_a_number_that_json_cannot_write_becomes_null(number):
    data = HELLO.replace(b'"created":1', b'"created":1,"a":1.0,"b":[%b]' % number)
    response = dialects.assemble(data).response
    assert (response["a"], response["b"]) == (1.0, [None])


def test_parsed_events_that_json_cannot_hold_are_lost_content():
    endless = e.delta(content="a")
    endless["self"] = endless
    assembler = dialects.Assembler()
    for event in (e.ROLE, endless, e.delta(content="b"), e.STOP):
        assembler.feed_dict(event)
    result = assembler.close()
    assert (result.status, result.text) == ("error", "b")


@pytest.mark.parametrize("last", [b"\n\n", b""])
def test_a_bug_of_ours_is_an_error_and_keeps_what_came(monkeypatch, last):
    assembler = dialects.Assembler()
    assembler.feed(e.stream(e.delta(role="assistant", content="a")))
    monkeypatch.setattr(ChatState, "_finish", lambda *arguments: 1 / 0)
    assembler.feed(e.frame(e.STOP).rstrip() + last)
    result = assembler.close()
    assert (result.status, result.text) == ("error", "a")
    assert "internal-error" in codes(result.faults)


def test_empty_lists_in_a_later_chunk_erase_nothing():
    logprobs = {"content": [{"token": "a"}]}
    full = e.delta(content="a", choice={"logprobs": logprobs}) | {"citations": ["u"]}
    empty = e.delta(choice={"logprobs": []}) | {"citations": []}
    response = dialects.assemble(e.frames(*e.chat(full, empty))).response
    assert (response["citations"], response["choices"][0]["logprobs"]) == (["u"], logprobs)


@pytest.mark.parametrize("step", [1, -1])
def test_reasoning_that_changes_its_field_keeps_its_order(step):
    first, second = ["reasoning", "reasoning_content"][::step]
    events = e.chat(e.delta(**{first: "a"}), e.delta(**{second: "b"}))
    assert dialects.assemble(e.frames(*events)).reasoning == "ab"
