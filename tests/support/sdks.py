"""Read a body with a vendor's own SDK, through its ordinary streaming call and accumulator.

The transport is a mock, so there is no socket. Shares no code with the product.
"""

import json
import warnings
from dataclasses import dataclass, field
from functools import cache
from types import SimpleNamespace

import anthropic
import boto3
import httpx
import httpx2
import openai
import pydantic
from botocore.awsrequest import AWSResponse
from botocore.exceptions import EventStreamError
from google import genai
from google.genai import errors as genai_errors

from tests.support.bedrock_clients import CONTENT_TYPE, MODEL, without_aws_setup

# What an SDK raises when it has understood a failure, as opposed to tripping over the bytes.
REPORTED = (openai.APIError, anthropic.APIStatusError, genai_errors.APIError, EventStreamError)

THOUGHT_KEYS = ("reasoning_content", "reasoning", "reasoning_text")  # in chat

_ASK = {"model": "toy", "messages": [{"role": "user", "content": "Hi"}]}


@dataclass
class Reading:
    """What a user of the SDK ends up with. Fields mean what they do on `Result`."""

    response: dict | None
    """The accumulator's, where the SDK has one."""
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    calls: list[tuple] = field(default_factory=list)  # id, name, and input or else the raw text
    finish_reason: str | None = None
    usage: dict = field(default_factory=dict)
    live_text: str | None = None
    """The text deltas, joined, where the SDK does not build its response from them."""


def read(dialect, body):
    """`body` is bytes or a list of chunks. Raises whatever the SDK raises."""
    _served[:] = [body] if type(body) is bytes else body
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about providers' values that are outside the SDK's types
        reading = _READERS[dialect]()
    if reading.finish_reason == "stop" and reading.calls:
        reading.finish_reason = "tool_calls"
    return reading


def raw_events(dialect, body):
    """The parsed chunks that the SDK hands on when it is not asked to accumulate them."""
    _served[:] = [body]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [_plain(event) for event in _RAW_STREAMS[dialect]()]


def type_errors(dialect, response):
    """Why the vendor's type refuses the response, in pydantic's terms. Empty if it takes it."""
    try:
        _RESPONSE_TYPES[dialect].model_validate(response)
    except pydantic.ValidationError as error:
        return error.errors()
    return []


def declared_part(dialect, response):
    """The response without the fields that the vendor's type does not declare."""

    def declared(value):
        if isinstance(value, pydantic.BaseModel):
            return {name: declared(getattr(value, name)) for name in type(value).model_fields}
        return [*map(declared, value)] if type(value) is list else value

    return declared(_RESPONSE_TYPES[dialect].construct(**response))


_served = []
_NOWHERE = "http://127.0.0.1"  # which is never asked


def _http(library, content_type="text/event-stream"):
    def answer(request):
        headers = {"content-type": content_type}
        return library.Response(200, headers=headers, content=iter(_served))

    return library.Client(transport=library.MockTransport(answer))


@cache
def _openai():
    return openai.OpenAI(api_key="none", http_client=_http(httpx2), max_retries=0)


@cache
def _anthropic():
    return anthropic.Anthropic(api_key="none", http_client=_http(httpx2), max_retries=0)


@cache
def _google():
    return genai.Client(vertexai=False, api_key="none", http_options={"httpx_client": _http(httpx)})


@cache
def _boto3():
    def answer(request, **_):  # in place of sending it
        body = SimpleNamespace(stream=lambda: iter(_served), close=lambda: None)
        return AWSResponse(request.url, 200, {"content-type": CONTENT_TYPE}, body)

    with without_aws_setup():
        session = boto3.Session("dummy", "dummy", region_name="us-east-1")
        client = session.client("bedrock-runtime", endpoint_url=_NOWHERE)
    client.meta.events.register("before-send", answer)
    return client


@cache
def _anthropic_bedrock():
    with without_aws_setup():
        return anthropic.AnthropicBedrock(
            api_key="none",
            aws_region="us-east-1",
            base_url=_NOWHERE,
            http_client=_http(httpx2, CONTENT_TYPE),
            max_retries=0,
        )


def _plain(model):
    if type(model) is dict:  # boto3's
        return model
    if hasattr(model, "to_dict"):
        return model.to_dict(mode="json", warnings=False)
    return model.model_dump(
        mode="json", by_alias=True, exclude_none=True, exclude={"sdk_http_response"}
    )


def _input_of(arguments):
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _counts(input, output, read, write, reasoning):
    names = ("input", "output", "cache_read", "cache_write", "reasoning")
    counts = zip(names, (input, output, read, write, reasoning), strict=True)
    return {f"{name}_tokens": count for name, count in counts if count is not None}


def _openai_counts(usage, input, output):
    usage = usage or {}
    of_input, of_output = (usage.get(f"{side}_tokens_details") or {} for side in (input, output))
    return _counts(
        usage.get(f"{input}_tokens"),
        usage.get(f"{output}_tokens"),
        of_input.get("cached_tokens"),
        of_input.get("cache_write_tokens"),
        of_output.get("reasoning_tokens"),
    )


def thoughts_in(message):
    """The text of each field in which a chat message may have its reasoning."""
    details = message.get("reasoning_details") or ()
    detailed = "".join(entry.get(key) or "" for entry in details for key in ("summary", "text"))
    return [*(message.get(key) or "" for key in THOUGHT_KEYS), detailed]


def _chat():
    with _openai().chat.completions.stream(**_ASK) as stream:
        stream.until_done()
        completion = stream.current_completion_snapshot
        if _can_be_final(completion):
            completion = stream.get_final_completion()
    response = _plain(completion)
    choice = response["choices"][0]
    message = choice["message"]
    legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
    calls = []
    for call in [*(message.get("tool_calls") or ()), *legacy]:
        body = call.get("custom") or call["function"]
        text = body.get("arguments", body.get("input")) or ""
        calls.append((call.get("id"), body["name"], _input_of(text)))
    return Reading(
        response,
        text=message.get("content") or "",
        reasoning=next(filter(None, thoughts_in(message)), ""),
        refusal=message.get("refusal") or "",
        calls=calls,
        finish_reason=_CHAT_REASONS.get(choice["finish_reason"], "other"),
        usage=_openai_counts(response.get("usage"), "prompt", "completion"),
    )


def _can_be_final(completion):
    """`get_final_completion` raises on any limit, filter or custom call, OpenAI's own included."""
    return not any(
        choice.finish_reason in ("length", "content_filter")
        or any(call.type == "custom" for call in choice.message.tool_calls or ())
        for choice in completion.choices
    )


_CHAT_REASONS = {reason: reason for reason in ("stop", "length", "content_filter", None)}
_CHAT_REASONS |= {"tool_calls": "stop", "function_call": "stop"}


def _responses():
    with _openai().responses.stream(model="toy", input="Hi") as stream:
        events = list(stream)
        # `get_final_response` knows only `response.completed`.
        cut_short = [event.response for event in events if event.type == "response.incomplete"]
        response = _plain(cut_short[0] if cut_short else stream.get_final_response())

    def items(*types):
        return [item for item in response["output"] if item["type"] in types]

    def joined(parts, key="text"):
        return "".join(part.get(key) or "" for part in parts or ())

    def thought(item):
        summary, content = joined(item.get("summary")), joined(item.get("content"))
        return summary if summary == content else summary + content

    reason = "stop"
    if cut_short:
        reason = (response.get("incomplete_details") or {}).get("reason")
        reason = {"max_output_tokens": "length", "content_filter": reason}.get(reason, "other")
    return Reading(
        response,
        text="".join(joined(item.get("content")) for item in items("message")),
        reasoning="".join(map(thought, items("reasoning"))),
        refusal="".join(joined(item.get("content"), "refusal") for item in items("message")),
        calls=[
            (item.get("call_id"), item["name"], _input_of(item.get("arguments", item.get("input"))))
            for item in items("function_call", "custom_tool_call")
        ],
        finish_reason=reason,
        usage=_openai_counts(response.get("usage"), "input", "output"),
        live_text="".join(e.delta for e in events if e.type == "response.output_text.delta"),
    )


def _messages(messages):
    with messages.stream(**_ASK, max_tokens=1) as stream:
        response = _plain(stream.get_final_message())

    def blocks(kind):
        return [block for block in response["content"] if block["type"] == kind]

    usage = response["usage"]
    # As Anthropic documents, what a compaction costs is outside the top-level counts.
    for iteration in usage.get("iterations") or ():
        if iteration["type"] == "compaction":
            counts = (key for key in iteration if key.endswith("_tokens"))
            usage = usage | {key: (usage.get(key) or 0) + iteration[key] for key in counts}
    read, write = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    fresh = usage.get("input_tokens")
    return Reading(
        response,
        text="".join(block["text"] for block in blocks("text")),
        reasoning="".join(block["thinking"] for block in blocks("thinking")),
        calls=[(block.get("id"), block["name"], block["input"]) for block in blocks("tool_use")],
        finish_reason=_ANTHROPIC_REASONS.get(response.get("stop_reason"), "other"),
        usage=_counts(
            None if fresh is None else fresh + (read or 0) + (write or 0),
            usage.get("output_tokens"),
            read,
            write,
            (usage.get("output_tokens_details") or {}).get("thinking_tokens"),
        ),
    )


_ANTHROPIC_REASONS = dict.fromkeys(("end_turn", "stop_sequence", "tool_use"), "stop")
_ANTHROPIC_REASONS |= dict.fromkeys(("max_tokens", "model_context_window_exceeded"), "length")
_ANTHROPIC_REASONS |= {"refusal": "content_filter", None: None}


def _converse_stream():
    return _boto3().converse_stream(modelId=MODEL, messages=[])["stream"]


def _converse():
    """boto3 has no accumulator, so add the events up as its users do."""
    reading, calls = Reading(None), {}
    for event in _converse_stream():
        [(name, payload)] = event.items()
        index, delta = payload.get("contentBlockIndex"), payload.get("delta", {})
        call = payload.get("start", {}).get("toolUse")
        if call and call.get("type") != "server_tool_use":
            calls[index] = [call["toolUseId"], call["name"], ""]
        reading.text += delta.get("text", "")
        reading.reasoning += delta.get("reasoningContent", {}).get("text", "")
        if "toolUse" in delta and index in calls:
            calls[index][2] += delta["toolUse"]["input"]
        if name == "messageStop":
            reading.finish_reason = _BEDROCK_REASONS.get(payload.get("stopReason"), "other")
        if usage := payload.get("usage"):
            read, write = usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")
            input = usage["inputTokens"] + (read or 0) + (write or 0)
            reading.usage = _counts(input, usage["outputTokens"], read, write, None)
    reading.calls = [(id, name, _input_of(text)) for id, name, text in calls.values()]
    return reading


_BEDROCK_REASONS = _ANTHROPIC_REASONS | dict.fromkeys(
    ("content_filtered", "guardrail_intervened"), "content_filter"
)


def _invoke_stream():
    return _boto3().invoke_model_with_response_stream(modelId=MODEL, body="{}")["body"]


def _completions_stream():
    return _openai().completions.create(model="toy", prompt="Hi", stream=True)


def _completions():
    """The SDK has no accumulator for these, so add the chunks up as its users do."""
    reading = Reading(None)
    for chunk in _completions_stream():
        for choice in chunk.choices:
            if choice.index == 0:
                reading.text += choice.text
                if choice.finish_reason:
                    reading.finish_reason = _CHAT_REASONS.get(choice.finish_reason, "other")
        if chunk.usage:
            reading.usage = _openai_counts(_plain(chunk.usage), "prompt", "completion")
    return reading


def _gemini_stream():
    config = {"automatic_function_calling": {"disable": True}}
    return _google().models.generate_content_stream(model="toy", contents="Hi", config=config)


def _gemini():
    """This SDK has no accumulator, so add the chunks up as its users do."""
    reading = Reading(None)
    for chunk in _gemini_stream():
        if chunk.prompt_feedback and chunk.prompt_feedback.block_reason:
            reading.finish_reason = reading.finish_reason or "content_filter"
        for candidate in chunk.candidates or ():
            if not candidate.index:
                _add_candidate(reading, candidate)
        usage = chunk.usage_metadata
        if usage and (counts := _gemini_counts(usage)):
            reading.usage = counts
    return reading


def _add_candidate(reading, candidate):
    for part in (candidate.content and candidate.content.parts) or ():
        if part.thought:
            reading.reasoning += part.text or ""
        else:
            reading.text += part.text or ""
        if call := part.function_call:
            reading.calls.append((call.id, call.name, call.args or {}))
    if candidate.finish_reason:
        reading.finish_reason = _GEMINI_REASONS.get(candidate.finish_reason.value, "other")


def _gemini_counts(usage):
    def total(*counts):
        return None if counts == (None, None) else sum(count or 0 for count in counts)

    return _counts(
        total(usage.prompt_token_count, usage.tool_use_prompt_token_count),
        total(usage.candidates_token_count, usage.thoughts_token_count),
        usage.cached_content_token_count,
        None,
        usage.thoughts_token_count,
    )


_GEMINI_REASONS = {"STOP": "stop", "MAX_TOKENS": "length"}
_GEMINI_REASONS |= dict.fromkeys(
    ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "IMAGE_SAFETY"),
    "content_filter",
)

_READERS = {
    "chat": _chat,
    "responses": _responses,
    # The beta accumulator is the ordinary one with more block types.
    "anthropic": lambda: _messages(_anthropic().beta.messages),
    "gemini": _gemini,
    "completions": _completions,
    "bedrock": _converse,
    "bedrock-invoke": lambda: _messages(_anthropic_bedrock().messages),
}
_RAW_STREAMS = {
    "chat": lambda: _openai().chat.completions.create(**_ASK, stream=True),
    "responses": lambda: _openai().responses.create(model="toy", input="Hi", stream=True),
    "anthropic": lambda: _anthropic().beta.messages.create(**_ASK, max_tokens=1, stream=True),
    "gemini": _gemini_stream,
    "completions": _completions_stream,
    "bedrock": _converse_stream,
    "bedrock-invoke": _invoke_stream,
}
_RESPONSE_TYPES = {
    "chat": openai.types.chat.ChatCompletion,
    "responses": openai.types.responses.Response,
    "anthropic": anthropic.types.beta.BetaMessage,
    "gemini": genai.types.GenerateContentResponse,
    "completions": openai.types.Completion,
}
