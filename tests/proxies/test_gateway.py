"""The manual's gateway, between scripted upstreams and the vendors' SDKs."""

import json
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import anthropic
import httpx
import openai
import pytest
from google import genai

import dialects
from dialects import edit
from dialects.testing.turns import DIALECTS, Turn, write
from docs.examples import gateway
from docs.examples.gateway import Upstream
from tests.proxies.clients import PATHS, SDK_ERRORS, Answer, ask, post, read_until
from tests.proxies.servers import gateway_to
from tests.proxies.upstream import HANG, PATIENCE, Reply, json_reply, scripted
from tests.testing.network import ROUTES, probed, spare_port

TURN = Turn(
    text=["<think>Hm.</think>", "Use s", "k-0123456789", "abcdefghij", " here. "],
    calls=[("delete_file", ['{"path"', ':"/"}']), ("read_file", ['{"path":"a"}'])],
)
EDITED = Answer("Use [redacted] here. I may not delete files.", [("read_file", {"path": "a"})])
ASK = {"model": "toy", "messages": [{"role": "user", "content": "Hi"}]}
STREAMED = json.dumps(ASK | {"stream": True}).encode()
OVERLOADED = json_reply({"error": {"message": "busy", "type": "overloaded_error"}}, 503)
UPSTREAMS = (*DIALECTS, "bedrock")


def answering(dialect):
    def answer(request):
        stream, api = write(dialect, TURN), dialects.get(dialect)
        if api.streaming(request.body, request.path):
            return Reply(stream.frames, headers={"content-type": api.content_type})
        return json_reply(stream.response)

    return scripted(answer)


@contextmanager
def in_front_of(*servers, dialect="chat", **options):
    """The last server speaks `dialect`, and any before it chat."""
    names = [*["chat"] * (len(servers) - 1), dialect]
    pairs = enumerate(zip(names, servers, strict=True))
    upstreams = [Upstream(name, server.url, f"key{n}", "theirs") for n, (name, server) in pairs]
    with gateway_to(upstreams, **options) as proxy:
        yield proxy


def ask_unstreamed(dialect, url):
    if dialect == "gemini":
        with genai.Client(
            api_key="dummy", vertexai=False, http_options={"base_url": url}
        ) as client:
            parts = client.models.generate_content(model="toy", contents="hi").parts
        calls = [part.function_call for part in parts if part.function_call]
        text = "".join(part.text for part in parts if part.text and not part.thought)
        return Answer(text, [(call.name, call.args) for call in calls])
    if dialect == "anthropic":
        with anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0) as client:
            blocks = client.messages.create(**ASK, max_tokens=9).content
        text = "".join(block.text for block in blocks if block.type == "text")
        return Answer(text, [(b.name, b.input) for b in blocks if b.type == "tool_use"])
    with openai.OpenAI(base_url=f"{url}/v1", api_key="dummy", max_retries=0) as client:
        if dialect == "chat":
            message = client.chat.completions.create(**ASK).choices[0].message
            text, calls = message.content, [call.function for call in message.tool_calls]
        else:
            response = client.responses.create(model="toy", input="hi")
            text, calls = response.output_text, [i for i in response.output if "call" in i.type]
    return Answer(text, [(call.name, json.loads(call.arguments)) for call in calls])


def test_it_is_short():
    assert len(Path(gateway.__file__).read_text().splitlines()) < 150


@pytest.mark.parametrize("asker", [ask, ask_unstreamed])
@pytest.mark.parametrize("upstream", UPSTREAMS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_any_client_gets_any_upstreams_answer_under_the_policies(dialect, upstream, asker):
    with answering(upstream) as up, in_front_of(up, dialect=upstream) as proxy:
        assert asker(dialect, proxy.url) == EDITED
    [request], [(_, result, first_output_after, elapsed)] = up.requests, proxy.results
    assert "key0" in str(request.headers) and "dummy" not in f"{request.headers}{request.path}"
    assert "theirs" in (request.body.get("model") or request.path)
    assert (len(result.tool_calls), result.usage.output_tokens) == (2, 57)
    assert 0 < first_output_after <= elapsed


@pytest.mark.parametrize("wants_usage", [False, True])
def test_a_chat_stream_is_billed_whether_or_not_its_client_asks_for_usage(wants_usage):
    body = ASK | {"stream": True, "stream_options": {"include_usage": wants_usage}}
    with answering("chat") as up, in_front_of(up) as proxy:
        seen = dialects.assemble(httpx.post(proxy.url + PATHS["chat"], json=body).content)
    assert up.requests[0].body["stream_options"] == {"include_usage": True}
    assert bool(seen.usage) == wants_usage


@pytest.mark.parametrize(
    "first",
    [OVERLOADED, Reply(write("chat", TURN).frames[:1]), Reply([b": ping\n\n", HANG])],
    ids=["an HTTP error", "a cut after the role", "silence"],
)
def test_it_fails_over_to_another_dialect_with_that_ones_key_and_one_record(first):
    options = {"dialect": "anthropic", "patience": 2 if HANG in first.steps else PATIENCE}
    with (
        scripted(first) as one,
        answering("anthropic") as two,
        in_front_of(one, two, **options) as proxy,
    ):
        assert ask("chat", proxy.url) == EDITED
    assert one.requests[0].headers["authorization"] == "Bearer key0"
    assert two.requests[0].headers["x-api-key"] == "key1"
    assert "key0" not in str(two.requests[0].headers)
    assert [(up.url, result.status) for up, result, *_ in proxy.results] == [(two.url, "complete")]


def test_it_fails_over_from_an_upstream_that_is_down_and_never_quotes_the_exception():
    with socket.socket() as closed, answering("chat") as up:
        closed.bind(("127.0.0.1", 0))
        down = Upstream("chat", f"http://127.0.0.1:{closed.getsockname()[1]}", "key")
        with gateway_to([down, Upstream("chat", up.url, "key")]) as proxy:
            assert ask_unstreamed("chat", proxy.url) == EDITED
        with gateway_to([down]) as proxy:
            reply = httpx.post(proxy.url + PATHS["chat"], json=ASK)
    told = reply.json()["error"]["message"]
    assert reply.status_code == 502 and told.endswith("seconds: ConnectError")
    assert proxy.result[1].error.message.startswith(f"{told}: ")


@pytest.mark.parametrize("asker", [ask, ask_unstreamed])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_bad_request_is_tried_once_and_keeps_its_status(dialect, asker):
    refused = json_reply({"error": {"message": "no such field"}}, 400)
    with (
        scripted(refused) as up,
        in_front_of(up, up) as proxy,
        pytest.raises(SDK_ERRORS, match="no such field") as raised,
    ):
        asker(dialect, proxy.url)
    assert raised.value.response.status_code == 400
    assert len(up.requests) == len(proxy.results) == 1


def test_the_last_upstreams_status_and_retry_after_reach_the_client():
    limited = json_reply({"error": {"message": "slow down"}}, 429, **{"retry-after": "7"})
    with (
        scripted(OVERLOADED) as one,
        scripted(limited) as two,
        in_front_of(one, two) as proxy,
        pytest.raises(anthropic.RateLimitError, match="slow down") as raised,
    ):
        ask("anthropic", proxy.url)
    assert raised.value.response.headers["retry-after"] == "7"
    assert proxy.result[1].error.kind == "rate_limit"


def test_after_the_first_token_a_cut_is_a_failure():
    with (
        scripted(Reply(write("chat", TURN).frames[:4])) as up,
        in_front_of(up, up) as proxy,
        pytest.raises(openai.APIError, match="interrupted"),
    ):
        ask("chat", proxy.url)
    assert len(up.requests) == len(proxy.results) == 1


def test_an_upstream_with_no_place_for_the_request_is_skipped():
    with answering("chat") as one, answering("responses") as two:
        with in_front_of(one, two, dialect="responses") as proxy:
            assert ask("responses", proxy.url, previous_response_id="resp_1") == EDITED
        with in_front_of(one) as proxy, pytest.raises(openai.BadRequestError, match="previous_"):
            ask("responses", proxy.url, previous_response_id="resp_1")
    assert one.requests == []


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [("/v1/embeddings", b"{}", 404), (PATHS["chat"], b"{", 400), (PATHS["chat"], b"[]", 400)],
)
def test_what_it_cannot_serve_never_goes_upstream(path, body, status):
    with answering("chat") as up, in_front_of(up) as proxy:
        assert httpx.post(proxy.url + path, content=body).status_code == status
    assert up.requests == []


@pytest.mark.parametrize("cut", ["stopped", "disconnected"])
def test_a_turn_that_is_cut_short_ends_at_once_for_the_client_and_is_billed(cut):
    frames, has_left = write("chat", Turn(["a", "b", "c"])).frames, threading.Event()
    reply = Reply([*frames[:3], lambda: has_left.wait(PATIENCE), *frames[3:]])

    def policies():
        return [edit.Moderate(lambda text: "No." if cut == "stopped" else None, every=1)]

    with scripted(reply) as up, in_front_of(up, policies=policies) as proxy:
        with post(proxy.url, body=STREAMED) as response:
            if cut == "stopped":
                assert dialects.assemble(response.read()).text == "No."
            else:
                read_until(response, b'"b"')
        assert not proxy.recorded.wait(0.2)
        has_left.set()
        assert proxy.recorded.wait(PATIENCE)
    assert proxy.result[1].usage.output_tokens == 57


@pytest.mark.slow
@pytest.mark.parametrize(("dialect", "upstream"), [("chat", "chat"), ("anthropic", "chat")])
def test_it_passes_the_probe(dialect, upstream):
    port = spare_port()
    with gateway_to([Upstream(upstream, f"http://127.0.0.1:{port}", "key")]) as proxy:
        outcome = probed(proxy.url + ROUTES[dialect], port, "--hold", "30")
    assert outcome.status == 0, outcome.out.decode() + outcome.err
