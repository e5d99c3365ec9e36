"""A capture as people save it gives what the clean stream gives. Anything else names its cause."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dialects
from fuzz import cases, reference
from fuzz import events as e
from tests.cli.running import COMMANDS, each_command, run
from tests.cli.samples import CHAT, STREAMS, each_stream

HEADERS = b"HTTP/2 200 \r\ncontent-type: text/event-stream\r\n\r\n"
DETOURS = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 307 Moved\r\nlocation: /v1\r\n\r\n"


def crlf(data):
    return data.replace(b"\n", b"\r\n")


def squeezed(data):
    return b"".join(line for line in data.splitlines(keepends=True) if line.strip())


def encoded(encoding, bom=""):
    return lambda data: (bom + data.decode()).encode(encoding)


def payloads(data):
    return [payload.encode() for _, payload, _ in reference.events(data)]


def chunks_of(data):
    return [json.loads(payload) for payload in payloads(data) if payload != b"[DONE]"]


def dumped(value, **style):
    return json.dumps(value, ensure_ascii=False, **style).encode()


SAVINGS = {
    "crlf": crlf,
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "bom": lambda data: codecs.BOM_UTF8 + data,
    **{
        f"utf-{form}": encoded(f"utf-{form}", "\ufeff") for form in ("16le", "16be", "32le", "32be")
    },
    **{f"utf-{form}-no-bom": encoded(f"utf-{form}") for form in ("16le", "16be")},
    "gzip": gzip.compress,
    "gzip-appended-to": lambda data: (
        gzip.compress(data[:99]) + b"\0" * 9 + gzip.compress(data[99:])
    ),
    "headers": lambda data: HEADERS + data,
    "headers-after-detours": lambda data: DETOURS + HEADERS + data,
    "headers-and-gzip": lambda data: HEADERS + gzip.compress(data),
    "last-newline-trimmed": lambda data: data[:-1],
    "all-trimmed": bytes.strip,
    "crlf-trimmed": lambda data: crlf(data).strip(),
    "blank-lines-on-top": lambda data: b"\n\n" + data,
    "blank-lines-lost": squeezed,
    "blank-lines-lost-crlf": lambda data: crlf(squeezed(data)),
    "blank-lines-lost-headers": lambda data: squeezed(HEADERS + data),
    "spaces-on-blank-lines": lambda data: data.replace(b"\n\n", b"\n \t\n"),
    "json-lines": lambda data: b"\n".join(payloads(data)) + b"\n",
    "json-lines-from-an-sdk": lambda data: b"\r\n".join(map(dumped, chunks_of(data))),
    "json-through-jq": lambda data: b"\n".join(dumped(c, indent=2) for c in chunks_of(data)),
    "json-run-together": lambda data: b"".join(payloads(data)),
    "array": lambda data: dumped(chunks_of(data)),
    "array-indented": lambda data: dumped(chunks_of(data), indent=2),
    "array-from-gemini": lambda data: (
        b"[%b\n]" % b"\n,\r\n".join(dumped(chunk, indent=2) for chunk in chunks_of(data))
    ),
    "powershell": lambda data: encoded("utf-16")(crlf(HEADERS.replace(b"\r", b"") + data)),
}
each_saving = pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)


def meaning(events):
    """A stream's events, whatever their spacing."""
    return [(name, data if data == "[DONE]" else json.loads(data)) for name, data, _ in events]


@pytest.mark.sampled(10)
@each_stream
@each_saving
def test_a_saved_capture_reads_as_the_clean_stream(stream, save):
    saved = save(stream.data)
    clean = run("assemble", stdin=stream.data)
    for chunks in (saved, reference.pieces(saved, 1), reference.pieces(saved, 97)):
        assert run("assemble", stdin=chunks) == clean
    checked = run("check", stdin=saved)
    assert (checked.status, checked.out) == (0, run("check", stdin=stream.data).out)
    repaired = run("repair", stdin=saved).out
    assert meaning(reference.events(repaired)) == meaning(reference.events(stream.data))
    listed = [json.loads(line).values() for line in run("events", stdin=saved).out.splitlines()]
    assert meaning(listed) == meaning(reference.events(stream.data))


@pytest.mark.sampled(5)
@each_saving
def test_real_streams_saved(save):
    for path in (cases.DATA / "llama-server").iterdir():
        assert run("assemble", stdin=save(path.read_bytes())) == run("assemble", path), path.name


@pytest.mark.sampled(30)
@each_stream
@each_saving
def test_no_way_of_saving_makes_a_cut_stream_look_finished(stream, save):
    cut = b"".join(stream.frames[:4])
    outcome = run("assemble", stdin=save(cut))
    assert outcome.status == 1 and "truncated" in outcome.err
    assert outcome.out == run("assemble", stdin=cut).out
    saved = save(stream.data)
    assert run("assemble", stdin=saved[: len(saved) // 2]).status == 1


@pytest.mark.parametrize("save", [squeezed, SAVINGS["json-lines"], SAVINGS["array"]])
def test_a_saved_failure_is_still_that_failure(save):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    for stream in (CHAT, STREAMS["anthropic"]):
        data = b"".join(stream.frames[:4]) + e.frame(error)
        assert run("assemble", stdin=save(data)) == run("assemble", stdin=data)


def test_labels_stay_with_their_events_when_blank_lines_are_lost():
    data = b'id: 1\ndata: {"a":1}\n\nid: 2\nevent: b\ndata: {"b":2}\n\ndata: {"c":3}\n\n'
    clean = run("events", stdin=data).out
    for saved in (squeezed(data), reference.pieces(crlf(squeezed(data)), 1)):
        assert run("events", stdin=saved).out == clean
    cut = run("events", stdin=squeezed(data) + b"event: d")
    assert (cut.status, cut.out) == (1, clean)


def test_json_over_several_data_lines_stays_one_event():
    data = b'data: {"a": [\ndata: {"b": 1}\ndata: ]}\n\n'
    assert run("events", stdin=data).json["data"] == '{"a": [\n{"b": 1}\n]}'


def test_a_broken_json_line_costs_only_itself():
    lines = payloads(CHAT.data)
    lines[2] = lines[2][:60]
    outcome = run("assemble", "--text", stdin=b"\n".join([*lines[:4], b"a log line", *lines[4:]]))
    assert (outcome.status, outcome.out.decode()) == (1, " at six: 潮 🌊\n")
    assert "event 3" in outcome.err


def test_check_says_what_it_put_down_to_saving():
    outcome = run("check", stdin=codecs.BOM_UTF8 + squeezed(CHAT.data))
    assert "a BOM, no blank line after the last event, no blank lines between" in outcome.err


def test_a_strict_check_counts_it():
    outcomes = [run("check", *flags, stdin=squeezed(CHAT.data)) for flags in ([], ["--strict"])]
    assert [outcome.status for outcome in outcomes] == [0, 1]


def zipped(data):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("saved.sse", data)
    return archive.getvalue()


ERROR = b'{"error": {"message": "Incorrect API key", "code": "invalid_api_key"}}\n'
OTHERS = {
    "html": (b"<!DOCTYPE html>\n<title>502 Bad Gateway</title>", "HTML"),
    "prose": (b"curl: (7) Failed to connect\n", "Failed to connect"),
    "other-json": (b'{"log": {"entries": []}}\n', '{\\"log\\"'),
    "json-then-prose": (b'{"ok": true}\nreal 0m1.2s\n', "plain text or JSON"),
    "json-then-blanks": (b'{"ok": true}' + b" " * 9000, "plain text or JSON"),
    "numbers": (b"[1, 2]", "plain text or JSON"),
    "image": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary data"),
    "zip": (zipped(CHAT.data), "packed with zip"),
    "bzip2": (bz2.compress(CHAT.data), "packed with bzip2"),
    "xz": (lzma.compress(CHAT.data), "packed with xz"),
    "damaged-gzip": (gzip.compress(CHAT.data)[:10] + b"\xff" * 50, "gzip data is damaged"),
    "error-body": (ERROR, "Incorrect API key"),
    "error-reply": (b"HTTP/2 401\r\n\r\n" + ERROR, "Incorrect API key"),
    "error-status": (b"HTTP/1.1 502 Bad Gateway\r\n\r\n", "status is HTTP/1.1 502 Bad Gateway"),
    "headers-alone": (b"HTTP/2 200\r\nserver: x", "the reply has no body"),
    "nothing": (b"", "the input is empty"),
    "endless-headers": (b"HTTP/2 200\r\n" + b"a: b\r\n" * 20_000, "HTTP headers"),
    "layer-upon-layer": (HEADERS * 20 + b"hello", "HTTP message"),
}


@pytest.mark.sampled(36)
@each_command
@pytest.mark.parametrize(("data", "cause"), OTHERS.values(), ids=OTHERS)
def test_anything_else_gets_its_cause(command, data, cause):
    outcome = run(*command, stdin=data)
    assert outcome.status == 1 and cause in outcome.err


def test_damage_in_mid_stream_reaches_the_client_as_a_failure():
    chunks = [gzip.compress(b"".join(CHAT.frames[:3])), b"\x1f\x8b" + b"\xff" * 50]
    outcome = run("repair", stdin=chunks)
    result = dialects.assemble(outcome.out, check=False)
    assert (outcome.status, result.status, result.text) == (1, "error", "Low tide")


@given(
    st.sampled_from([*STREAMS.values()]),
    st.sampled_from([*SAVINGS.values()]),
    st.lists(
        st.tuples(st.integers(0, 9999), st.integers(0, 40), st.binary(max_size=4)), max_size=4
    ),
)
def test_a_damaged_capture_never_gives_a_traceback(stream, save, damage):
    data = bytearray(save(stream.data))
    for at, size, junk in damage:
        at %= len(data)
        data[at : at + size] = junk
    for command in COMMANDS:
        outcome = run(*command, stdin=bytes(data))
        assert outcome.status == 0 or outcome.err or command == ["check"]
        assert "internal-error" not in outcome.err + outcome.out.decode("utf-8", "replace")


@pytest.mark.parametrize("prefix", [b"    ", b"2026-01-01T10:00:00Z "])
@pytest.mark.parametrize(
    ("lines", "words"), [(rb"(?m)^", "an indent, a prefix"), (rb"(?m)^(?=.)", "outside a `data:`")]
)
def test_a_prefix_on_each_line_is_named(prefix, lines, words):
    outcome = run("assemble", stdin=re.sub(lines, prefix, CHAT.data))
    assert outcome.status == 1 and words in outcome.err


def test_a_slip_in_an_indented_response_is_named():
    outcome = run("replay", stdin=b'{\n  "choices": [],\n  id: 1\n}\n')
    assert outcome.status == 1 and "invalid JSON" in outcome.err and "line 3" in outcome.err
