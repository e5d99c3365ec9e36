"""A conversation, as a Responses request. Upstream is asked to store nothing."""

from collections.abc import Iterator
from itertools import groupby

from dialects._json.values import Json, string
from dialects._output.call_ids import RULES
from dialects._requests import media, openai
from dialects._requests.conversation import (
    Conversation,
    Losses,
    Media,
    Message,
    Thought,
    ToolResult,
    ToolUse,
    Words,
)
from dialects._requests.reasoning import effort_of, leave_out
from dialects._requests.tools import PLAIN_NAME, arguments_text
from dialects._requests.turns import FILLER, joined, list_cache_marks, split_system

HEADERS: dict[str, str] = {}
TOOL_NAME = PLAIN_NAME
IDS_MAY_RECUR = False
takes_id = RULES["responses"].fullmatch

_SETTINGS = {"temperature": "temperature", "top_p": "top_p"}
_LEAST_OUTPUT_LIMIT = 16


def path(model: str, streaming: bool) -> str:
    return "/v1/responses"


def write(conversation: Conversation) -> Json:
    losses, text = conversation.losses, {}
    body: Json = {"model": conversation.model}
    if conversation.output:
        fields = openai.write_format(conversation, conversation.output)
        text["format"] = {"type": "json_schema" if fields else "json_object", **fields}
    system, messages = split_system(conversation.messages)
    if text.get("format") == {"type": "json_object"}:
        messages = conversation.messages  # the API looks for the word "json" in `input` alone
    elif system:
        body["instructions"] = joined(system)
    items = [item for message in messages for item in _items(message, losses)]
    body["input"] = items or [{"type": "message", "role": "user", "content": FILLER}]
    if conversation.tools:
        body |= openai.write_tools(conversation, lambda kind, fields: {"type": kind, **fields})
        for tool in body["tools"]:  # without it, the API makes every property required
            tool.setdefault("strict", False)
    if effort := effort_of(conversation):
        body["reasoning"] = {"effort": effort} | ({} if effort == "none" else {"summary": "auto"})
    # Models that do not reason refuse this, so it goes only where there is a sign of reasoning.
    if effort not in ("", "none") or any(item["type"] == "reasoning" for item in items):
        body["include"] = ["reasoning.encrypted_content"]
    if conversation.max_tokens:
        body["max_output_tokens"] = max(conversation.max_tokens, _LEAST_OUTPUT_LIMIT)
        if conversation.max_tokens < _LEAST_OUTPUT_LIMIT:
            losses.add("dropped-setting", f"an output limit below {_LEAST_OUTPUT_LIMIT}")
    if conversation.stops:
        losses.add("dropped-setting", "stop sequences")
    if verbosity := conversation.settings.pop("verbosity", None):
        text["verbosity"] = verbosity
    if text:
        body["text"] = text
    if conversation.streaming:
        body["stream"] = True
    list_cache_marks(conversation)
    return body | {"store": False} | conversation.settings_as(_SETTINGS)


def _items(message: Message, losses: Losses) -> Iterator[Json]:
    role, parts = message.role, message.parts
    end = len(parts)
    while end and type(last := parts[end - 1]) is Thought:  # refused with no item after it
        leave_out(last, losses)
        end -= 1
    for is_said, group in groupby(parts[:end], lambda part: isinstance(part, (Words, Media))):
        run = list(group)
        if is_said and role == "user" and (len(run) > 1 or type(run[0]) is Media):
            content = [_part(part) for part in run if isinstance(part, (Words, Media))]
            yield {"type": "message", "role": role, "content": content}
        elif is_said:
            yield {"type": "message", "role": role, "content": joined(run)}
        for part in () if is_said else run:
            if type(part) is ToolUse:
                call = {"call_id": part.id, "name": part.name, "arguments": arguments_text(part)}
                yield {"type": "function_call", **call}
            elif type(part) is ToolResult:
                yield _result(part, losses)
            elif type(part) is Thought and part.issuer == "responses" and part.signature:
                yield _reasoning(part)
            elif type(part) is Thought:
                leave_out(part, losses)


def _result(result: ToolResult, losses: Losses) -> Json:
    text = openai.result_text(result, losses)
    output: str | list[Json] = text
    if Media in map(type, result.parts):
        parts = result.parts if joined(result.parts) else [Words(text), *result.parts]
        output = [_part(part) for part in parts if isinstance(part, Media) or part.text]
    return {"type": "function_call_output", "call_id": result.id, "output": output}


def _reasoning(thought: Thought) -> Json:
    id = string(thought.origin.get("id"))
    summary = [{"type": "summary_text", "text": thought.text}] if thought.text else []
    item = {"type": "reasoning", "summary": summary, "encrypted_content": thought.signature}
    return item | {"id": id} if id else item


def _part(part: Words | Media) -> Json:
    if isinstance(part, Words):
        return {"type": "input_text", "text": part.text}
    if part.mime.startswith("image/"):
        detail = part.detail if part.detail in ("low", "high") else "auto"
        return {"type": "input_image", "image_url": media.as_url(part), "detail": detail}
    if media.is_text(part):
        return {"type": "input_text", "text": media.titled_text(part)}
    if part.mime.startswith(("audio/", "video/")):
        raise media.no_place(part, "responses")
    if part.url:
        return {"type": "input_file", "file_url": part.url}
    name = part.name or ("document.pdf" if part.mime == media.PDF else "document")
    return {"type": "input_file", "filename": name, "file_data": media.as_url(part)}
