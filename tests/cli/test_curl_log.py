"""A capture with curl's own output in it reads as the clean stream, and names that output."""

import shutil
import subprocess

import pytest

from dialects.testing import turns
from fuzz import reference
from tests.cli.running import each_command, run
from tests.cli.samples import CHAT, each_stream
from tests.proxies.upstream import Reply, json_reply, scripted

# What a connection over TLS adds, which the loopback server below does not show.
HEAD = b"""Note: Unnecessary use of -X or --request, POST is already inferred.
* Host api.example:443 was resolved.
*   Trying 192.0.2.1:443...
} [5 bytes data]
* TLSv1.3 (OUT), TLS handshake, Client hello (1):
{ [122 bytes data]
*  subjectAltName: host "api.example" matched cert's "*.example"
> POST /v1 HTTP/2\r
> authorization: Bearer sk-secret\r
>\r
< HTTP/2 200 \r
< report-to: {"group":"x"}\r
<\r
"""
METER = b"\r100  4520    0  4500  100    20   1477      6  0:00:03  0:00:01 --:--:--  1486"
NOISES = [
    b"{ [5 bytes data]\n",
    METER,
    b"* TLSv1.2 (IN), TLS header, Supplemental data (23):\n",
    METER + b"\n* Closing connection 0\n",
    b"* Connection #0 to host api.example left intact\n",
]
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on the PATH")


def saved_by_curl(reply, flags):
    with scripted(reply) as upstream:
        command = ["curl", "-q", "--noproxy", "*", *flags.split(), "-d", "{}", upstream.url]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def assert_reads_as(saved, data):
    for command in ("assemble", "check"):
        outcome, clean = run(command, stdin=saved), run(command, stdin=data)
        assert (outcome.status, outcome.out) == (clean.status, clean.out)
        assert "curl's own log" in outcome.err and "sk-secret" not in outcome.err


@pytest.mark.sampled(6)
@needs_curl
@each_stream
@pytest.mark.parametrize(
    "flags", ["-v", "-sv", "-Nv", "-Nsv", "-Nsvi", "-svi", "-Nsv -X POST --trace-time", "-N", "-N#"]
)
def test_what_the_real_curl_saves(stream, flags):
    assert_reads_as(saved_by_curl(Reply(stream.frames), flags), stream.data)


@needs_curl
@pytest.mark.parametrize("flags", ["-v", "-sv"])
def test_a_stream_longer_than_curls_buffer(flags):
    stream = turns.write("chat", turns.Turn(["word "] * 300))
    assert_reads_as(saved_by_curl(Reply(stream.frames), flags), stream.data)


@pytest.mark.sampled(2)
@each_stream
@pytest.mark.parametrize("size", [1, 7, 97])
def test_the_log_may_land_anywhere(stream, size):
    pieces = reference.pieces(stream.data[10:], size)
    body = b"".join(NOISES[n % len(NOISES)] + piece for n, piece in enumerate(pieces))
    saved = HEAD + stream.data[:10] + body
    assert_reads_as(saved, stream.data)
    assert_reads_as(reference.pieces(saved, 3), stream.data)


def test_an_answer_that_quotes_the_log_is_kept():
    data = turns.write("chat", turns.Turn([text.decode() for text in (HEAD, *NOISES)])).data
    assert_reads_as(HEAD + data, data)


def test_a_cut_stays_a_cut():
    cut = b"".join(CHAT.frames[:3])
    assert_reads_as(HEAD + cut + b"* Closing connection\n", cut)


def test_a_line_that_cannot_be_told_from_the_stream_fails_with_the_cause():
    at = CHAT.data.index(b"tide")
    outcome = run("check", stdin=HEAD + CHAT.data[:at] + b"* something new\n" + CHAT.data[at:])
    assert outcome.status == 1 and "curl -sN" in outcome.err


@needs_curl
@each_command
def test_an_http_error_is_named(command):
    reply = json_reply({"error": {"message": "Incorrect API key"}}, 401)
    outcome = run(*command, stdin=saved_by_curl(reply, "-sv"))
    assert outcome.status == 1 and "401" in outcome.err and "Incorrect API key" in outcome.err


@needs_curl
@each_command
@pytest.mark.parametrize("flags", ["--trace -", "--trace-ascii -", "--trace - --trace-time"])
def test_a_trace_is_refused_by_name(command, flags):
    outcome = run(*command, stdin=saved_by_curl(Reply(CHAT.frames), f"-s {flags}"))
    assert outcome.status == 1 and "curl --trace" in outcome.err


def test_a_list_in_markdown_is_not_taken_for_it():
    outcome = run("check", stdin=b"* milk\n* eggs\n")
    assert outcome.status == 1 and "curl" not in outcome.err
