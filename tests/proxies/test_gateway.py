"""The manual's gateway, between scripted upstreams and the vendors' SDKs."""

import socket
from contextlib import contextmanager
from pathlib import Path

import anthropic
import httpx
import openai
import pytest

from dialects.testing.turns import Turn, write
from docs.examples import gateway
from tests.proxies.servers import on_uvicorn
from tests.proxies.upstream import HANG, Reply, json_reply, scripted

TURN = Turn(
    text=["<think>Hm.</think>", "Use s", "k-0123456789", "abcdefghij", " here."],
    calls=[("delete_file", ['{"path"', ':"/"}']), ("read_file", ['{"path":"a"}'])],
)
ASK = {"model": "toy", "messages": [{"role": "user", "content": "Hi"}]}
OVERLOADED = json_reply({"error": {"message": "busy", "type": "overloaded_error"}}, 503)


@contextmanager
def running(*urls, **options):
    results = []
    with on_uvicorn(gateway.make_app(list(urls), results.append, **options)) as url:
        yield url, results


def ask_openai(url):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
    with client, client.chat.completions.stream(**ASK) as stream:
        return stream.get_final_completion().choices[0].message


def assert_edited(message):
    assert (message.reasoning_content, message.content) == ("Hm.", "Use [redacted] here.")
    assert [call.function.name for call in message.tool_calls] == ["read_file"]


def test_it_is_short():
    assert len(Path(gateway.__file__).read_text().splitlines()) < 100


def test_the_policies_hold_for_the_anthropic_sdk():
    with scripted(Reply(write("anthropic", TURN).frames)) as up, running(up.url) as (url, results):
        client = anthropic.Anthropic(base_url=url, api_key="none", max_retries=0)
        with client, client.messages.stream(**ASK, max_tokens=9) as stream:
            thinking, text, call = stream.get_final_message().content
    assert (thinking.thinking, text.text) == ("Hm.", "Use [redacted] here.")
    assert (call.name, call.input) == ("read_file", {"path": "a"})
    assert [len(result.tool_calls) for result in results] == [2]


@pytest.mark.parametrize(
    "first",
    [OVERLOADED, Reply(write("chat", TURN).frames[:1]), Reply([b": ping\n\n", HANG])],
    ids=["an HTTP error", "a cut after the role", "silence"],
)
def test_it_falls_back_before_the_first_token(first):
    with scripted(first) as one, scripted(Reply(write("chat", TURN).frames)) as two:
        patience = 3 if HANG in first.steps else 60
        with running(one.url, two.url, patience=patience) as (url, results):
            assert_edited(ask_openai(url))
    assert [result.status == "complete" for result in results] == [False, True]


def test_it_falls_back_from_an_upstream_that_is_down():
    with socket.socket() as closed, scripted(Reply(write("chat", TURN).frames)) as up:
        closed.bind(("127.0.0.1", 0))
        with running(f"http://127.0.0.1:{closed.getsockname()[1]}", up.url) as (url, _):
            assert_edited(ask_openai(url))


def test_after_the_first_token_a_cut_is_a_failure():
    cut, raises = (
        write("chat", TURN).frames[:4],
        pytest.raises(openai.APIError, match="interrupted"),
    )
    with scripted(Reply(cut)) as up, running(up.url, up.url) as (url, _), raises:
        ask_openai(url)
    assert len(up.requests) == 1


def test_the_last_upstreams_failure_reaches_the_client():
    raises = pytest.raises(openai.APIStatusError, match="busy")
    with scripted(OVERLOADED) as up, running(up.url, up.url) as (url, _), raises:
        ask_openai(url)


def test_an_unstreamed_request_does_not_get_past_the_policies():
    with scripted(OVERLOADED) as up, running(up.url) as (url, _):
        assert httpx.post(f"{url}/v1/chat/completions", json=ASK).status_code == 400
    assert up.requests == []
