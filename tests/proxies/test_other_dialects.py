"""Bedrock's two streams and legacy completions through the example proxies, to real clients."""

import json
from contextlib import closing
from functools import cache
from urllib.parse import unquote

import boto3
import openai
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

import dialects
from dialects.testing import turns
from tests.proxies.servers import running
from tests.proxies.test_sdks import ALL, ASYNC, HURRIED, PATIENT, status_of
from tests.proxies.upstream import HANG, Reply, json_reply, scripted
from tests.support.bedrock_clients import MODEL, real_clients

TURN = turns.Turn(["Hello", " wörld"])
UNSTREAMED_PATHS = {
    "bedrock": f"/model/{MODEL}/converse",
    "bedrock-invoke": f"/model/{MODEL}/invoke",
    "completions": "/v1/completions",
}
REPORTED = (ClientError, openai.APIError)

pytestmark = [
    pytest.mark.parametrize("dialect", UNSTREAMED_PATHS),
    pytest.mark.filterwarnings("ignore:deprecated"),  # the openai SDK, of legacy completions
]


@pytest.fixture(scope="module", autouse=True)
def no_aws_set_up():
    with real_clients():
        yield


@cache  # making one takes longer than a request
def aws():
    return boto3.Session("dummy", "dummy", region_name="us-east-1")


def ask(dialect, proxy):
    """The text that the client reads, and the media type that it came under."""
    if dialect == "completions":
        with openai.OpenAI(api_key="dummy", base_url=f"{proxy.url}/v1", max_retries=0) as client:
            stream = client.completions.create(model="toy", prompt="hi", stream=True)
            text = "".join(choice.text for chunk in stream for choice in chunk.choices)
        return text, stream.response.headers["content-type"]
    config = Config(retries={"total_max_attempts": 1}, proxies={})
    with closing(aws().client("bedrock-runtime", endpoint_url=proxy.url, config=config)) as client:
        if dialect == "bedrock":
            reply = client.converse_stream(modelId=MODEL, messages=[])
            events = [event.get("contentBlockDelta", {}) for event in reply["stream"]]
        else:
            reply = client.invoke_model_with_response_stream(modelId=MODEL, body="{}")
            events = [json.loads(event["chunk"]["bytes"]) for event in reply["body"]]
    text = "".join(event.get("delta", {}).get("text", "") for event in events)
    return text, reply["ResponseMetadata"]["HTTPHeaders"]["content-type"]


def answer_in(dialect):
    binary = dialect != "completions"
    return "Hello wörld", "application/vnd.amazon.eventstream" if binary else "text/event-stream"


@pytest.mark.parametrize("name", ALL)
def test_a_turn_is_answered_under_its_media_type_and_recorded(name, dialect):
    stream = turns.write(dialect, TURN)
    reply = Reply([*stream.frames, HANG], headers={})
    with scripted(reply) as upstream, running(name, upstream.url) as proxy:
        assert ask(dialect, proxy) == answer_in(dialect)
    assert (proxy.result.dialect, proxy.result.response) == (dialect, stream.response)


@pytest.mark.parametrize("name", ASYNC)
def test_keepalives_before_and_inside_a_frame_do_no_harm(name, dialect, stall):
    data = turns.write(dialect, TURN).data
    reply = Reply([stall, data[:-30], stall, data[-30:]])
    with scripted(reply) as upstream, running(name, upstream.url, **HURRIED) as proxy:
        assert ask(dialect, proxy) == answer_in(dialect)


@pytest.mark.parametrize("name", ALL)
def test_a_cut_inside_a_frame_makes_the_client_raise(name, dialect):
    first, second, *_ = turns.write(dialect, TURN).frames
    with (
        scripted(Reply([first, second[:-9]])) as upstream,
        running(name, upstream.url) as proxy,
        pytest.raises(REPORTED) as caught,
    ):
        ask(dialect, proxy)
    assert proxy.result.status == "truncated"
    assert proxy.result.error.message in str(caught.value)


@pytest.mark.parametrize("name", ASYNC)
def test_an_early_failure_becomes_an_http_status(name, dialect):
    report = dialects.Writer(dialect, model="toy").fail(dialects.Failure("slow", "rate_limit"))
    with (
        scripted(Reply([report])) as upstream,
        running(name, upstream.url, **PATIENT) as proxy,
        pytest.raises(REPORTED, match="slow") as caught,
    ):
        ask(dialect, proxy)
    if dialect == "completions":
        assert status_of(caught.value) == 429
    else:
        assert type(caught.value).__name__ == "ThrottlingException"
        assert caught.value.response["ResponseMetadata"]["HTTPStatusCode"] == 429


def test_an_unstreamed_reply_is_asked_for_on_its_own_route_and_replayed(dialect):
    with (
        scripted(json_reply(turns.write(dialect, TURN).response)) as upstream,
        running("buffering", upstream.url, unstreamed=True) as proxy,
    ):
        assert ask(dialect, proxy) == answer_in(dialect)
    [request] = upstream.requests
    assert unquote(request.path) == UNSTREAMED_PATHS[dialect] and "stream" not in request.body
