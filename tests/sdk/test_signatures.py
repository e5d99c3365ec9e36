"""A carried signature comes back: the stream, the SDK's own message, then its next request."""

import anthropic
import httpx
import httpx2
import openai
import pytest
from google import genai

import dialects
from fuzz import events as e
from tests.support import bedrock_clients, signed
from tests.support.relaying import relayed

HI = {"role": "user", "content": "Hi"}


def serving(library, body, requests):
    def answer(request):
        requests.append(request.read())
        return library.Response(200, headers={"content-type": "text/event-stream"}, content=body)

    return library.Client(transport=library.MockTransport(answer))


# Each takes two turns, as the SDK's manual shows, and returns the first turn's call ids.


def chat(body, requests):
    client = openai.OpenAI(api_key="none", http_client=serving(httpx2, body, requests))
    with client.chat.completions.stream(model="toy", messages=[HI]) as stream:
        message = stream.get_final_completion().choices[0].message
    ids = [call.id for call in message.tool_calls or ()]
    results = [{"role": "tool", "tool_call_id": id, "content": "ok"} for id in ids]
    client.chat.completions.create(model="toy", messages=[HI, message, *results], stream=True)
    return ids


def responses(body, requests):
    client = openai.OpenAI(api_key="none", http_client=serving(httpx2, body, requests))
    with client.responses.stream(model="toy", input=[HI]) as stream:
        output = stream.get_final_response().output
    ids = [item.call_id for item in output if item.type == "function_call"]
    results = [{"type": "function_call_output", "call_id": id, "output": "ok"} for id in ids]
    client.responses.create(model="toy", input=[HI, *output, *results], stream=True)
    return ids


def messages(body, requests):
    client = anthropic.Anthropic(api_key="none", http_client=serving(httpx2, body, requests))
    with client.messages.stream(model="toy", max_tokens=9, messages=[HI]) as stream:
        content = stream.get_final_message().content
    ids = [block.id for block in content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": id, "content": "ok"} for id in ids]
    turns = [HI, {"role": "assistant", "content": content}, HI | {"content": results or "On"}]
    client.messages.create(model="toy", max_tokens=9, messages=turns, stream=True)
    return ids


def gemini(body, requests):
    options = {"httpx_client": serving(httpx, body, requests)}
    client = genai.Client(vertexai=False, api_key="none", http_options=options)
    session = client.chats.create(model="toy")
    chunks = list(session.send_message_stream("Hi"))
    list(session.send_message_stream("On"))
    return [call.id for chunk in chunks for call in chunk.function_calls or ()]


CLIENTS = {"chat": chat, "responses": responses, "anthropic": messages, "gemini": gemini}


@pytest.mark.sampled(12)
@pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")
@pytest.mark.parametrize(
    ("name", "target"),
    [(name, to) for name, case in signed.CASES.items() for to in CLIENTS if to != case.dialect],
)
def test_the_round_trip(name, target):
    case, requests = signed.CASES[name], []
    out = relayed(e.frames(*case.events), case.dialect, to=target, carry_signatures=True)
    call_ids = CLIENTS[target](out.data, requests)
    first, second = map(dialects.signatures_in, requests)
    assert first == [] and len(call_ids) == len(out.result.tool_calls)
    signed.assert_found(second, case, call_ids)


@pytest.fixture(scope="module")
def bedrock():
    with bedrock_clients.real_clients() as clients:
        yield clients


def converse(clients, body):
    """boto3 has no accumulator, so its events are added up as its users do."""
    blocks = {}
    for event in clients.converse_stream(body).events:
        [(name, payload)] = event.items()
        index = payload.get("contentBlockIndex")
        if name == "contentBlockStart":
            blocks[index] = {"toolUse": payload["start"]["toolUse"] | {"input": {}}}
        elif thought := payload.get("delta", {}).get("reasoningContent"):
            content = blocks.setdefault(index, {"reasoningContent": {}})["reasoningContent"]
            is_redacted = "redactedContent" in thought
            (content if is_redacted else content.setdefault("reasoningText", {})).update(thought)
    message = {"role": "assistant", "content": list(blocks.values())}
    clients.boto3.converse_stream(modelId="toy", messages=[message])["stream"].close()
    return [block["toolUse"]["toolUseId"] for block in blocks.values() if "toolUse" in block]


def invoke(clients, body):
    content = clients.final_message(body).content
    turns = [HI, {"role": "assistant", "content": content}]
    ask = {"model": bedrock_clients.MODEL, "max_tokens": 9, "messages": turns}
    clients.anthropic.messages.create(**ask, stream=True).close()
    return [block.id for block in content if block.type == "tool_use"]


@pytest.mark.sampled(4)
@pytest.mark.parametrize(
    ("name", "target"),
    [
        (name, to)
        for name, case in signed.CASES.items()
        for to in ("bedrock", "bedrock-invoke")
        if to != case.dialect
    ],
)
def test_the_round_trip_through_bedrocks_clients(bedrock, name, target):
    case = signed.CASES[name]
    out = relayed(e.frames(*case.events), case.dialect, to=target, carry_signatures=True)
    call_ids = (converse if target == "bedrock" else invoke)(bedrock, out.data)
    signed.assert_found(dialects.signatures_in(bedrock.server.requests[-1].body), case, call_ids)
