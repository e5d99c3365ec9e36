"""Bedrock's real clients, reading given bytes from a server on loopback."""

import os
from contextlib import contextmanager
from dataclasses import dataclass, field
from unittest import mock

import anthropic
import boto3
import httpx2
from botocore.config import Config

from tests.proxies.upstream import Reply, scripted

MODEL = "us.anthropic.claude-test-v1:0"
CONTENT_TYPE = "application/vnd.amazon.eventstream"
# Nothing of this machine's AWS set-up is read, and no instance metadata is asked for.
_ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}


@dataclass
class Heard:
    """What a client handed to its caller."""

    events: list = field(default_factory=list)
    error: Exception | None = None


class Clients:
    def __init__(self, server):
        self.server = server
        self.boto3 = boto3.Session("dummy", "dummy", region_name="us-east-1").client(
            "bedrock-runtime",
            endpoint_url=server.url,
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )
        self.anthropic = anthropic.AnthropicBedrock(
            aws_access_key="dummy",
            aws_secret_key="dummy",
            aws_region="us-east-1",
            base_url=server.url,
            max_retries=0,
            http_client=httpx2.Client(trust_env=False),
        )

    def answer_with(self, data, status=200, content_type=CONTENT_TYPE):
        self.server.answer = lambda _: Reply([data], status, {"content-type": content_type})

    def converse_stream(self, data):
        self.answer_with(data)
        return _heard(self.boto3.converse_stream(modelId=MODEL, messages=[])["stream"])

    def invoke_stream(self, data):
        self.answer_with(data)
        reply = self.boto3.invoke_model_with_response_stream(modelId=MODEL, body="{}")
        return _heard(reply["body"])

    def boto3_stream(self, dialect, data):
        return self.converse_stream(data) if dialect == "bedrock" else self.invoke_stream(data)

    def final_message(self, data):
        self.answer_with(data)
        with self.anthropic.messages.stream(model=MODEL, max_tokens=1, messages=[]) as stream:
            return stream.get_final_message()


def _heard(stream):
    heard = Heard()
    try:
        for event in stream:
            heard.events.append(event)
    except Exception as error:
        heard.error = error
    return heard


def without_aws_setup():
    others = {key: value for key, value in os.environ.items() if not key.startswith("AWS_")}
    return mock.patch.dict(os.environ, others | _ENVIRONMENT, clear=True)


@contextmanager
def real_clients():
    with without_aws_setup(), scripted(None) as server:
        clients = Clients(server)
        with clients.anthropic:
            yield clients
        clients.boto3.close()
