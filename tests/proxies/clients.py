"""Ask over HTTP with each vendor's SDK, or with a bare connection."""

import json
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from http.client import HTTPConnection

import anthropic
import openai
from google import genai

from tests.proxies.upstream import PATIENCE

SDK_ERRORS = (openai.APIError, anthropic.APIError, genai.errors.APIError)
PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/toy:streamGenerateContent?alt=sse",
}


@dataclass
class Answer:
    text: str
    calls: list = field(default_factory=list)  # each a name and its input


def ask(dialect, url, prompt="hi", **options):
    return _ASKERS[dialect](url, prompt, options)


@contextmanager
def post(url, path=PATHS["chat"], body=b'{"stream": true}', headers=None):
    """The response, unread. Leaving the block hangs up."""
    with closing(HTTPConnection(url.removeprefix("http://"), timeout=PATIENCE)) as connection:
        connection.request("POST", path, body, headers or {})
        with connection.getresponse() as response:
            yield response


def read_until(response, marker):
    data = b""
    while marker not in data:
        chunk = response.read1()
        assert chunk, f"the body ended without {marker!r}: {data!r}"
        data += chunk
    return data


@cache  # making one takes longer than a request
def _client(sdk):
    if sdk is genai.Client:
        return sdk(api_key="dummy", vertexai=False)
    return sdk(api_key="dummy", max_retries=0, timeout=PATIENCE)


def _chat(url, prompt, options):
    client = _client(openai.OpenAI).with_options(base_url=f"{url}/v1")
    options = {"messages": [{"role": "user", "content": prompt}]} | options
    with client.chat.completions.stream(model="toy", **options) as stream:
        message = stream.get_final_completion().choices[0].message
    calls = [call.function for call in message.tool_calls or ()]
    return Answer(message.content or "", [(f.name, json.loads(f.arguments)) for f in calls])


def _responses(url, prompt, options):
    client = _client(openai.OpenAI).with_options(base_url=f"{url}/v1")
    with client.responses.stream(model="toy", input=prompt, **options) as stream:
        response = stream.get_final_response()
    calls = [item for item in response.output if item.type == "function_call"]
    return Answer(response.output_text, [(c.name, json.loads(c.arguments)) for c in calls])


def _anthropic(url, prompt, options):
    client = _client(anthropic.Anthropic).with_options(base_url=url)
    messages = [{"role": "user", "content": prompt}]
    with client.messages.stream(model="toy", max_tokens=99, messages=messages, **options) as stream:
        blocks = stream.get_final_message().content
    text = "".join(block.text for block in blocks if block.type == "text")
    return Answer(text, [(b.name, b.input) for b in blocks if b.type == "tool_use"])


def _gemini(url, prompt, options):
    config = {"http_options": {"base_url": url, "timeout": PATIENCE * 1000}} | options
    models = _client(genai.Client).models
    chunks = models.generate_content_stream(model="toy", contents=prompt, config=config)
    parts = [part for chunk in chunks for part in chunk.parts or ()]
    text = "".join(part.text for part in parts if part.text and not part.thought)
    calls = [part.function_call for part in parts if part.function_call]
    return Answer(text, [(call.name, call.args) for call in calls])


_ASKERS = {"chat": _chat, "responses": _responses, "anthropic": _anthropic, "gemini": _gemini}
