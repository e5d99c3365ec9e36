"""A chat client's request, as a conversation."""

from dialects._base.signatures import MARK, split_id
from dialects._json.values import Json, objects, string
from dialects._output.call_ids import original_id
from dialects._output.restoring import CUSTOM_PROPERTY
from dialects._requests import media, openai
from dialects._requests.conversation import (
    Conversation,
    Losses,
    Media,
    Part,
    Thought,
    ToolChoice,
    ToolResult,
    ToolUse,
    Words,
)
from dialects._requests.fields import (
    Refused,
    cache_mark,
    entries,
    flag,
    integer,
    list_unknown,
    name_at,
    one_of,
    optional,
    read_settings,
    refuse_stored,
    required,
    strings,
    unknown_type,
)
from dialects._requests.reasoning import (
    in_call_id,
    leave_out,
    read_effort,
    reunite,
    signs_text,
    thought,
)
from dialects._requests.tools import custom_tool
from dialects.chat._read_reasoning import gemini_signature

_PENALTIES = ("presence_penalty", "frequency_penalty")
_SETTINGS = {name: name for name in ("temperature", "top_p", "top_k", "seed", "n", *_PENALTIES)}
_KNOWN = frozenset(_SETTINGS) | {
    *("model", "messages", "stream", "stream_options", "stop", "response_format", "verbosity"),
    *("tools", "tool_choice", "functions", "function_call", "parallel_tool_calls"),
    *("max_tokens", "max_completion_tokens", "reasoning_effort", "reasoning"),
}
_REASONING_KEYS = frozenset(("reasoning_content", "reasoning", "reasoning_details"))
_USUAL_KEYS = frozenset(("role", "content", "tool_calls"))
_LINKS = {"document_url": media.PDF, "file_url": media.PDF, "video_url": "video/mp4"}


def read(body: Json, into: Conversation) -> None:
    if not required(body, "messages", list):
        raise Refused(body, "messages", "expected at least one message")
    for message in entries(body, "messages"):
        _message(message, into)
    _tools(body, into)
    format, reasoning = optional(body, "response_format", dict), optional(body, "reasoning", dict)
    into.output = openai.read_format(format, optional(format, "json_schema", dict))
    into.effort = read_effort(body, "reasoning_effort", into.losses) or read_effort(
        reasoning, "effort", into.losses
    )
    into.budget = integer(reasoning, "max_tokens", 0)  # this object is OpenRouter's
    if into.budget is None and (is_on := flag(reasoning, "enabled")) is not None:
        into.budget = -1 if is_on else 0
    limit = integer(body, "max_completion_tokens", -1) or integer(body, "max_tokens", -1)
    into.max_tokens = None if limit == -1 else limit  # llama.cpp's way to say "no limit"
    into.stops = strings(body, "stop")
    read_settings(body, _SETTINGS, into)
    if verbosity := one_of(body, "verbosity", ("low", "medium", "high")):
        into.settings["verbosity"] = verbosity
    list_unknown(body, _KNOWN, into.losses)


def _message(message: Json, into: Conversation) -> None:
    content = _content(message)
    parts: list[Part] = [*content]
    if message.get("role") in ("tool", "function"):
        id = optional(message, "tool_call_id", str)
        name = name_at(message, "name", may_lack=bool(id or message["role"] == "tool"))
        if not (id or name):
            raise Refused(message, "tool_call_id", "expected a string")
        role, parts = openai.ROLES["user"], [ToolResult(id, content, name)]
    else:
        role = openai.read_role(message)
        if message.get("name"):
            into.losses.add("dropped-setting", "messages[].name")
    if role == "assistant":
        thoughts: list[Part] = []
        if not message.keys() <= _USUAL_KEYS or type(message.get("content")) is list:
            refuse_stored(message, "audio")
            thoughts = _thoughts(message)
            parts.append(Words(optional(message, "refusal", str)))
            if message.get("annotations"):
                into.losses.add("dropped-citation")
        calls, before_calls = _calls(message)
        if before_calls and not any(type(each) is Thought and each.signature for each in thoughts):
            thoughts = before_calls  # the client has kept only the standard fields
        parts = thoughts + parts + calls
    elif message.get("tool_calls"):
        raise Refused(message, "tool_calls", "only the assistant makes calls")
    if mark := cache_mark(message):
        for part in [part for part in parts if part != Words("")][-1:]:
            part.cache = mark
    into.add(role, parts)


def _content(message: Json) -> list[Words | Media]:
    parts: list[Words | Media] = []
    if type(content := message.get("content")) is str:
        parts.append(Words(content))
    else:
        for fields in entries(message, "content"):
            if fields.get("type") != "thinking":
                parts.append(part := _part(fields))
                part.cache = cache_mark(fields)
    if "images" in message:  # Ollama's are base64, and OpenRouter's are parts
        for image in optional(message, "images", list):
            is_part = type(image) is dict
            parts.append(_part(image) if is_part else _inline_image(message, image))
    return parts


def _inline_image(message: Json, data: object) -> Media:
    return media.inline(message, media.ANY_IMAGE, string(data))


def _part(part: Json) -> Words | Media:
    kind = required(part, "type", str)
    if kind in ("text", "refusal"):
        return Words(required(part, kind, str))
    if kind == "file":
        return openai.read_file(required(part, "file", dict))
    if kind == "input_audio":
        if type(part.get(kind)) is str:  # Mistral's
            return media.inline(
                part, "audio/wav" if part[kind][:5] == "UklGR" else "audio/mpeg", part[kind]
            )
        audio = required(part, kind, dict)
        mime = f"audio/{required(audio, 'format', str)}"
        return media.inline(part, mime, required(audio, "data", str))
    if kind != "image_url" and kind not in _LINKS:
        raise unknown_type(part)
    link = {"url": part[kind]} if type(part.get(kind)) is str else required(part, kind, dict)
    url, name = required(link, "url", str), optional(part, "document_name", str)
    found = media.at_url(part, url, _LINKS.get(kind, media.ANY_IMAGE), name)
    found.detail = optional(link, "detail", str)
    return found


def _thoughts(message: Json) -> list[Part]:
    text = optional(message, "reasoning_content", str) or optional(message, "reasoning", str)
    for part in objects(message.get("content")):
        if part.get("type") == "thinking":  # Mistral's
            text += "".join(string(each.get("text")) for each in objects(part.get("thinking")))
    found = [
        thought(
            string(entry.get("text") or entry.get("summary") or entry.get("thinking")),
            string(entry.get("signature") or entry.get("data")),
            "chat",
        )
        for entry in entries(message, "reasoning_details") + entries(message, "thinking_blocks")
    ]
    if not text or any(each.text for each in found):  # the plain field then only repeats them
        return [*found]
    if sum(map(signs_text, found)) > 1:  # nothing says which part of the text each one signs
        return [Thought(text, "unknown")]
    return reunite([Thought(text), *found])


def _calls(message: Json) -> tuple[list[Part], list[Part]]:
    """The calls with their signatures, and the reasoning that their ids carry."""
    parts: list[Part] = []
    before: list[Part] = []
    for call in entries(message, "tool_calls"):
        id, is_custom = optional(call, "id", str), call.get("type") == "custom"
        fields = required(call, "custom" if is_custom else "function", dict)
        arguments = (
            {CUSTOM_PROPERTY: optional(fields, "input", str)} if is_custom else _arguments(fields)
        )
        for carried in in_call_id(id):
            (parts if carried.call_id else before).append(carried)
        if signature := gemini_signature(call)[0]:
            parts.append(Thought("", "gemini", signature, call_id=id))
        parts.append(ToolUse(id, name_at(fields, "name"), arguments, "", cache_mark(call)))
    if legacy := optional(message, "function_call", dict):
        parts.append(ToolUse("", name_at(legacy, "name"), _arguments(legacy)))
    return parts, before


def _arguments(function: Json) -> str | Json:
    arguments = function.get("arguments")  # which some servers take as an object
    return arguments if type(arguments) is dict else optional(function, "arguments", str)


def _tools(body: Json, into: Conversation) -> None:
    into.tools += map(openai.read_function, entries(body, "functions"))
    for entry in entries(body, "tools"):
        kind = optional(entry, "type", str) or "function"
        if kind == "function":
            tool = openai.read_function(required(entry, kind, dict))
        elif kind == "custom":
            fields = required(entry, kind, dict)
            grammar = optional(optional(fields, "format", dict), "grammar", dict)
            tool = custom_tool(fields, grammar, into.losses)
        else:
            into.losses.add("dropped-tool", kind)
            continue
        tool.cache = cache_mark(entry)
        into.tools.append(tool)
    into.is_legacy = bool(into.tools) and not body.get("tools")
    into.parallel_calls = False if into.is_legacy else flag(body, "parallel_tool_calls")
    key = "tool_choice" if body.get("function_call") is None else "function_call"
    if type(choice := body.get(key)) is not dict:
        if mode := one_of(body, key, ("auto", "none", "required", "any")):  # Mistral says "any"
            into.choice = ToolChoice((body, key), mode.replace("any", "required"))
    elif choice.get("type") == "allowed_tools":
        allowed = required(choice, "allowed_tools", dict)
        mode = one_of(allowed, "mode", ("auto", "required")) or "auto"
        into.choice = ToolChoice((body, key), mode, [*map(_chosen, entries(allowed, "tools"))])
    else:
        into.choice = ToolChoice((body, key), "required", [_chosen(choice)])


def _chosen(choice: Json) -> tuple[str, str]:
    kind = optional(choice, "type", str)
    if kind and kind not in ("function", "custom"):
        raise unknown_type(choice)
    return "", name_at(optional(choice, kind or "function", dict) or choice, "name")


def unwrap(body: Json, losses: Losses) -> None:
    """For an upstream of this same dialect: take out what other upstreams have left in it."""
    required(body, "messages", list)
    for message in entries(body, "messages"):
        found = []
        places = [(call, "id") for call in objects(message.get("tool_calls"))]
        for holder, key in (*places, (message, "tool_call_id")):
            if id := string(holder.get(key)):
                found += in_call_id(id)
                holder[key] = original_id(split_id(id)[0])
        details = objects(message.get("reasoning_details"))
        if ours := [
            data for each in details if (data := string(each.get("data"))).startswith(MARK)
        ]:
            found += (thought("", data, "chat") for data in ours)
        if found and message.get("role") == "assistant":
            for key in _REASONING_KEYS:
                found.append(Thought(string(message.pop(key, ""))))
            for each in found:
                leave_out(each, losses)
