"""A conversation, as a chat request."""

from dialects._json.values import Json, string
from dialects._output.call_ids import RULES
from dialects._requests import media, openai
from dialects._requests.conversation import (
    Conversation,
    Losses,
    Media,
    Part,
    Thought,
    ToolResult,
    ToolUse,
    Words,
)
from dialects._requests.reasoning import effort_of, leave_out
from dialects._requests.tools import PLAIN_NAME, arguments_text
from dialects._requests.turns import FILLER, joined, list_cache_marks, move_media_out_of_results
from dialects.chat._read_reasoning import SIGNATURE_KEYS

HEADERS: dict[str, str] = {}
TOOL_NAME = PLAIN_NAME
IDS_MAY_RECUR = True
takes_id = RULES["chat"].fullmatch

_PENALTIES = ("presence_penalty", "frequency_penalty")
_SETTINGS = {name: name for name in ("temperature", "top_p", "seed", "n", "verbosity", *_PENALTIES)}
_AUDIO = {"audio/wav": "wav", "audio/mpeg": "mp3"}
_MOST_STOPS = 4


def path(model: str, streaming: bool) -> str:
    return "/v1/chat/completions"


def write(conversation: Conversation) -> Json:
    losses = conversation.losses
    messages: list[Json] = []
    body: Json = {"model": conversation.model, "messages": messages}
    if conversation.output:
        fields = openai.write_format(conversation, conversation.output)
        format = {"type": "json_schema", "json_schema": fields}
        body["response_format"] = format if fields else {"type": "json_object"}
    move_media_out_of_results(conversation)
    for message in conversation.messages:
        if message.role == "assistant":
            messages += _assistant(message.parts, losses)
        else:
            messages += _others(message.role, message.parts, losses)
    if not messages:
        messages.append({"role": "user", "content": FILLER})
    if conversation.tools:
        body |= openai.write_tools(conversation, lambda kind, fields: {"type": kind, kind: fields})
    if effort := effort_of(conversation):
        body["reasoning_effort"] = effort
    if conversation.max_tokens:
        body["max_completion_tokens"] = conversation.max_tokens
    if conversation.stops:
        body["stop"] = conversation.first_stops(_MOST_STOPS)
    if conversation.streaming:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    list_cache_marks(conversation)
    return body | conversation.settings_as(_SETTINGS)


def _others(role: str, parts: list[Part], losses: Losses) -> list[Json]:
    messages: list[Json] = []
    said: list[Words | Media] = []
    for part in parts:
        if type(part) is ToolResult:
            text = openai.result_text(part, losses)
            messages.append({"role": "tool", "tool_call_id": part.id, "content": text})
        elif isinstance(part, (Words, Media)):
            said.append(part)
    if said:  # many servers take no list of parts
        has_media = Media in map(type, said)
        messages.append(
            {"role": role, "content": [*map(_part, said)] if has_media else joined(said)}
        )
    return messages


def _part(part: Words | Media) -> Json:
    if isinstance(part, Words):
        return {"type": "text", "text": part.text}
    if part.mime.startswith("image/"):
        detail = {"detail": part.detail} if part.detail in ("low", "high") else {}
        return {"type": "image_url", "image_url": {"url": media.as_url(part), **detail}}
    if media.is_text(part):
        return {"type": "text", "text": media.titled_text(part)}
    if part.data and part.mime == media.PDF:
        file = {"filename": part.name or "document.pdf", "file_data": media.as_url(part)}
        return {"type": "file", "file": file}
    if part.data and part.mime in _AUDIO:
        return {
            "type": "input_audio",
            "input_audio": {"data": part.data, "format": _AUDIO[part.mime]},
        }
    raise media.no_place(part, "chat")


def _assistant(parts: list[Part], losses: Losses) -> list[Json]:
    calls = {part.id: _call(part) for part in parts if type(part) is ToolUse}
    message: Json = {"role": "assistant", "content": joined(parts) or None}
    thoughts = [part for part in parts if type(part) is Thought]
    if (calls or message["content"]) and all(each.issuer in ("", "chat") for each in thoughts):
        _add_reasoning(message, thoughts, calls)
    else:
        for thought in thoughts:
            leave_out(thought, losses)
    if calls:
        message["tool_calls"] = list(calls.values())
    return [message] if calls or message["content"] else []


def _call(call: ToolUse) -> Json:
    function = {"name": call.name, "arguments": arguments_text(call)}
    return {"id": call.id, "type": "function", "function": function}


def _add_reasoning(message: Json, thoughts: list[Thought], calls: dict[str, Json]) -> None:
    """Each in the field that it came in. DeepSeek and Kimi refuse a tool loop without it."""
    if text := "".join([thought.text for thought in thoughts]):
        fields = [thought.origin.get("field") for thought in thoughts]
        is_short_name = "reasoning" in fields or "reasoning_details" in fields
        message["reasoning" if is_short_name else "reasoning_content"] = text
    for thought in thoughts:
        if not thought.signature:
            continue
        field, signature = thought.origin.get("field"), thought.signature
        if thought.call_id or field in SIGNATURE_KEYS:
            calls.get(thought.call_id, message).update(_geminis_signature(thought))
            continue
        is_block = field == "thinking_blocks"
        if thought.is_encrypted:
            kind = "redacted_thinking" if is_block else "reasoning.encrypted"
            entry = {"type": kind, "data": signature}
        else:
            kind, key = ("thinking", "thinking") if is_block else ("reasoning.text", "text")
            entry = {"type": kind, key: thought.text, "signature": signature}
        entry |= {
            key: value for key in ("id", "format") if (value := string(thought.origin.get(key)))
        }
        message.setdefault("thinking_blocks" if is_block else "reasoning_details", []).append(entry)


def _geminis_signature(thought: Thought) -> Json:
    field, fields = thought.origin.get("field"), {"thought_signature": thought.signature}
    if field == "thought_signature":
        return fields
    if field == "provider_specific_fields":
        return {field: fields}
    return {"extra_content": {"vertex" if thought.origin.get("vendor") else "google": fields}}
