"""`sse serve`, called as SDKs and proxies call it."""

import gzip
import json
import socket
from contextlib import closing
from http.client import HTTPConnection, IncompleteRead

import anthropic
import openai
import pytest

import dialects
from dialects._registry import NAMES
from dialects.cli._caller import _request
from dialects.cli._serve import _answer
from dialects.cli._upstream import serving
from tests.proxies.conftest import no_http_proxy as no_http_proxy
from tests.testing.network import ROUTES, served

HELLO = "Hello there, how are you?"


@pytest.fixture(scope="module")
def port():
    """In this process, so that coverage sees it."""
    with serving("127.0.0.1", 0, _answer) as url:
        yield int(url.rpartition(":")[2])


def post(port, route, body, **headers):
    """The status, the content type, and the body's chunks."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(
            "POST", route, body if type(body) is bytes else json.dumps(body), headers
        )
        with connection.getresponse() as reply:
            return reply.status, reply.getheader("content-type"), list(iter(reply.read1, b""))


def ask(port, dialect, prompt):
    return post(port, ROUTES[dialect], _request(dialect, "m", prompt, 1))


def test_the_sdks_read_the_program():
    asked = {"model": "m", "messages": [{"role": "user", "content": "parallel-calls, please"}]}
    with served() as port:
        options = {"api_key": "none", "base_url": f"http://127.0.0.1:{port}", "max_retries": 0}
        with anthropic.Anthropic(**options).messages.stream(**asked, max_tokens=9) as stream:
            assert len(stream.get_final_message().content) == 3
        unstreamed = openai.OpenAI(**options).chat.completions.create(**asked)
        assert len(unstreamed.choices[0].message.tool_calls) == 3


@pytest.mark.parametrize("dialect", NAMES)
def test_the_prompt_names_the_scenario_and_its_chunks_arrive(dialect, port):
    status, content_type, chunks = ask(port, dialect, "plain? No: split-character.")
    assert (status, content_type) == (200, dialects.get(dialect).content_type)
    assert dialects.assemble(chunks, dialect).text == "Grüße aus 東京 🌱!"
    assert dialect == "bedrock-invoke" or any(chunk.endswith(b"\xc3") for chunk in chunks)
    assert dialects.assemble(ask(port, dialect, "Hi")[2], dialect).text == HELLO


def test_only_the_last_message_counts(port):
    messages = [{"content": "token-limit"}, {"content": [{"type": "thinking", "text": "Hi"}]}]
    _, _, chunks = post(port, ROUTES["chat"], {"messages": messages, "stream": True})
    assert (dialects.assemble(chunks).finish_reason, dialects.assemble(chunks).reasoning) == (
        "stop",
        "",
    )


def test_a_damage_can_be_named(port):
    result = dialects.assemble(ask(port, "anthropic", "damage:missing-block-start")[2])
    assert [fault.code for fault in result.faults] == ["missing-block-start"]


@pytest.mark.parametrize("name", ["pings", "damage:nothing"])
def test_a_name_that_the_dialect_lacks_is_refused(name, port):
    status, _, [body] = ask(port, "chat", name)
    assert status == 400 and "use one of plain" in json.loads(body)["error"]["message"]


def test_failures_of_http(port):
    assert ask(port, "gemini", "http-error")[0] == 400
    assert post(port, ROUTES["chat"], {"messages": [{"content": "error-midway"}]})[0] >= 500
    with pytest.raises(IncompleteRead):
        ask(port, "chat", "dropped-connection")


def test_gemini_without_alt_sse_gets_an_array(port):
    _, _, [body] = post(port, ROUTES["gemini"].replace("alt=sse", "key=none"), {})
    assert dialects.assemble(json.dumps(json.loads(body)[0]).encode()).text == HELLO


def test_bad_requests_are_answered(port):
    assert post(port, "/v1/embeddings", {})[0] == 404
    for length in ("-1", "many", str(2**40)):
        assert post(port, ROUTES["chat"], b"", **{"content-length": length})[0] == 400


def test_a_client_of_http_1_0_gets_no_chunked_coding(port):
    with socket.create_connection(("127.0.0.1", port), 60) as line, line.makefile("rb") as reply:
        line.sendall(f"POST {ROUTES['gemini']} HTTP/1.0\r\n\r\n".encode())
        result = dialects.assemble(reply.read().partition(b"\r\n\r\n")[2])
    assert (result.text, result.faults) == (HELLO, [])


@pytest.mark.parametrize(
    "body", [b"\xff", b"{", b"[]", gzip.compress(b"{}", mtime=0)], ids=range(4)
)
@pytest.mark.parametrize("dialect", ["chat", "gemini", "bedrock"])
def test_a_request_that_cannot_be_read_is_refused(dialect, body, port):
    status, _, chunks = post(port, ROUTES[dialect], body)
    assert status == 400
    assert "not a JSON object" in dialects.Failure.from_http(status, b"".join(chunks)).message
