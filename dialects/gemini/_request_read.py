"""A Gemini client's request, as a conversation. Field names come in camelCase or in snake_case."""

import re
from base64 import b64encode
from itertools import groupby
from typing import Any

from dialects._base.signatures import MARK
from dialects._json.values import Json, dump, mapping, objects, string
from dialects._requests import media
from dialects._requests.conversation import (
    Conversation,
    Losses,
    Media,
    OutputFormat,
    Part,
    Role,
    Thought,
    Tool,
    ToolChoice,
    ToolResult,
    ToolUse,
    Words,
)
from dialects._requests.fields import (
    Refused,
    entries,
    integer,
    list_unknown,
    name_at,
    one_of,
    optional,
    read_settings,
    refuse_stored,
    required,
    strings,
    value_in,
)
from dialects._requests.reasoning import BUDGETS, leave_out, reunite, thought
from dialects._requests.turns import join_fragments
from dialects.gemini._request_write import SETTINGS, UNSIGNED
from dialects.gemini._wire import SIGNATURE

_KNOWN = ("model", "contents", "systemInstruction", "tools", "toolConfig", "generationConfig")
_KNOWN_CONFIG = {
    *SETTINGS.values(),
    *("maxOutputTokens", "stopSequences", "thinkingConfig", "responseModalities"),
    *("responseMimeType", "responseSchema", "responseJsonSchema"),
}
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("user", "function", "tool"), "user"),
    "model": "assistant",
}
_MODES = {"auto": "auto", "validated": "auto", "any": "required", "none": "none"}
_MODES_BY_NUMBER = ("", "auto", "any", "none", "validated")  # as Google's older SDKs send them
_PROVIDERS_PARTS = ("executableCode", "codeExecutionResult", "toolCall", "toolResponse")
_TYPES = ("", "string", "number", "integer", "boolean", "array", "object", "null")  # by number
_COUNTS = {f"{end}{what}" for end in ("min", "max") for what in ("Items", "Length", "Properties")}
_WORD_BREAK = re.compile(r"_([a-z])")
_UNSIGNED_IN_BASE64 = b64encode(UNSIGNED.encode()).decode()


def read(body: Json, into: Conversation) -> None:
    losses = into.losses
    refuse_stored(_camel(body), "cachedContent")
    if type(system := body.get("systemInstruction")) is str:
        into.add("system", [Words(system)])
    else:
        into.add("system", _parts(optional(body, "systemInstruction", dict), "system", losses))
    if not (contents := _repeated(body, "contents")):
        raise Refused(body, "contents", "expected at least one message")
    # A client that keeps a stream's chunks has a message for each.
    for role, run in groupby(contents, lambda each: _ROLES[one_of(each, "role", _ROLES) or "user"]):
        parts = [part for content in run for part in _parts(content, role, losses)]
        if role == "assistant":
            parts = join_fragments(parts)
        into.add(role, reunite(parts) if Thought in map(type, parts) else parts)
    _tools(body, into)
    _config(_object(body, "generationConfig"), into)
    list_unknown(body, _KNOWN, losses)


def _camel(fields: Json) -> Json:
    """Respell its own keys, in place. Those inside a tool's arguments must stay as they are."""
    if "_" in "".join(fields):
        for key in [key for key in fields if "_" in key]:
            fields[_WORD_BREAK.sub(lambda found: found[1].upper(), key)] = fields.pop(key)
    return fields


def _object(holder: Json, key: str) -> Json:
    return _camel(optional(holder, key, dict))


def _repeated(holder: Json, key: str) -> list[Json]:
    """The API takes one object in place of a list of one."""
    return [holder[key]] if type(holder.get(key)) is dict else entries(holder, key)


def _parts(content: Json, role: Role, losses: Losses) -> list[Part]:
    parts: list[Part] = []
    for part in map(_camel, _repeated(content, "parts")):
        if SIGNATURE in part and role == "assistant":
            signature = optional(part, SIGNATURE, str)
            if signature not in ("", UNSIGNED, _UNSIGNED_IN_BASE64):
                parts.append(thought("", signature, "gemini"))
        if "text" in part:
            if text := optional(part, "text", str):
                is_thought = part.get("thought") and role == "assistant"
                parts.append(Thought(text) if is_thought else Words(text))
            if len(part) == 1:
                continue
        if "functionCall" in part and (call := _object(part, "functionCall")):
            if role != "assistant":
                raise Refused(part, "functionCall", "only the model makes calls")
            id, name = optional(call, "id", str), name_at(call, "name")
            parts.append(ToolUse(id, name, optional(call, "args", dict)))
        elif result := _object(part, "functionResponse"):
            parts.append(_result(result))
        elif part.get("inlineData") or part.get("fileData"):
            parts.append(_media(part))
            list_unknown(part, ("inlineData", "fileData", "text", "thought", SIGNATURE), losses)
        elif kinds := [key for key in _PROVIDERS_PARTS if part.get(key)]:
            losses.add("dropped-item", kinds[0])
        elif "text" not in part and any(part[key] for key in part.keys() - {"thought", SIGNATURE}):
            raise Refused(part, None, "such a part has no place in another dialect")
    return parts


def _media(part: Json) -> Media:
    fields = _object(part, "inlineData") or _camel(required(part, "fileData", dict))
    name = optional(fields, "displayName", str)
    if part.get("inlineData"):
        mime = required(fields, "mimeType", str)
        return media.inline(part, mime, required(fields, "data", str), name)
    url = required(fields, "fileUri", str)
    mime = optional(fields, "mimeType", str) or media.mime_of(url, "application/octet-stream")
    return media.linked(part, url, mime, name)


def _result(fields: Json) -> ToolResult:
    response = optional(fields, "response", dict)
    # The API gives a meaning to these two keys, and takes any other object as the output itself.
    is_error = bool(response.get("error")) and "output" not in response
    is_wrapped = len(response) == 1 and (is_error or "output" in response)
    value = next(iter(response.values())) if is_wrapped else response
    parts: list[Words | Media] = [Words(value if type(value) is str else dump(value).decode())]
    if "parts" in fields:
        parts += (_media(_camel(part)) for part in _repeated(fields, "parts"))
    return ToolResult(optional(fields, "id", str), parts, name_at(fields, "name"), is_error)


def _tools(body: Json, into: Conversation) -> None:
    for group in map(_camel, _repeated(body, "tools")):
        for fields in map(_camel, _repeated(group, "functionDeclarations")):
            schema = optional(fields, "parametersJsonSchema", dict)
            schema = schema or _json_schema(optional(fields, "parameters", dict))
            into.tools.append(
                Tool(name_at(fields, "name"), optional(fields, "description", str), schema)
            )
            if fields.get("response") or fields.get("responseJsonSchema"):
                into.losses.add("dropped-setting", "functionDeclarations[].response")
        for key, value in group.items():
            if key != "functionDeclarations" and value is not None:
                into.losses.add("dropped-tool", key)
    config = _object(body, "toolConfig")
    calling = _object(config, "functionCallingConfig")
    if type(number := calling.get("mode")) is int and 0 <= number < len(_MODES_BY_NUMBER):
        calling["mode"] = _MODES_BY_NUMBER[number]
    if mode := _MODES.get(one_of(calling, "mode", (*_MODES, "mode_unspecified"))):
        among = [("", name) for name in strings(calling, "allowedFunctionNames") if mode != "none"]
        into.choice = ToolChoice((config, "functionCallingConfig"), mode, among)
    list_unknown(config, ("functionCallingConfig",), into.losses)


def _config(config: Json, into: Conversation) -> None:
    into.max_tokens = integer(config, "maxOutputTokens")
    into.stops = strings(config, "stopSequences")
    read_settings(config, SETTINGS, into)
    thinking = _object(config, "thinkingConfig")
    into.budget = integer(thinking, "thinkingBudget", -1)
    level = one_of(thinking, "thinkingLevel", (*BUDGETS, "thinking_level_unspecified"))
    into.effort = level if level in BUDGETS else ""
    if into.budget is None and not into.effort and thinking.get("includeThoughts"):
        into.budget = -1
    schema = optional(config, "responseJsonSchema", dict)
    schema = schema or _json_schema(optional(config, "responseSchema", dict))
    mime = optional(config, "responseMimeType", str)
    if mime == "application/json" or (schema and not mime):
        into.output = OutputFormat(schema or None)
    elif schema or mime not in ("", "text/plain"):
        into.losses.add("dropped-setting", "responseMimeType")
    if any(
        each not in ("TEXT", "text", 1) for each in optional(config, "responseModalities", list)
    ):
        into.losses.add("dropped-setting", "responseModalities")
    list_unknown(config, _KNOWN_CONFIG, into.losses)


def _json_schema(fields: Any) -> Any:
    """Gemini's own kind of schema, which is OpenAPI's with protobuf's spellings."""
    if type(fields) is not dict:
        return fields
    schema: Json = {}
    for key, value in _camel(fields).items():
        if value is None or key in ("nullable", "propertyOrdering"):
            continue
        if key == "type":
            is_number = type(value) is int and 0 <= value < len(_TYPES)
            value = _TYPES[value] if is_number else value.lower() if type(value) is str else value
            if value in ("", "type_unspecified"):
                continue
        elif key in ("properties", "defs", "$defs"):
            key = "properties" if key == "properties" else "$defs"
            value = {name: _json_schema(each) for name, each in mapping(value).items()}
        elif key in ("items", "additionalProperties"):
            value = _json_schema(value)
        elif key == "anyOf":
            value = [*map(_json_schema, objects(value))]
        elif key == "ref":
            key, value = "$ref", string(value).replace("#/defs/", "#/$defs/")
        elif key == "example":
            key, value = "examples", [value]
        elif key in _COUNTS:
            value = _number(value)
        elif (key, value) == ("format", "enum"):
            continue
        schema[key] = value
    if schema.get("type") in ("integer", "number") and type(schema.get("enum")) is list:
        schema["enum"] = [*map(_number, schema["enum"])]
    return _or_null(schema) if fields.get("nullable") is True else schema


def _number(value: Any) -> Any:
    """Protobuf writes 64-bit numbers, and the values of an enum, as strings."""
    number = value_in(value) if type(value) is str else None
    return number if type(number) in (int, float) else value


def _or_null(schema: Json) -> Json:
    if type(schema.get("type")) is not str:
        return {"anyOf": [schema, {"type": "null"}]} if schema else schema
    if type(schema.get("enum")) is list:
        schema["enum"] = [*schema["enum"], None]
    return schema if schema["type"] == "null" else schema | {"type": [schema["type"], "null"]}


def unwrap(body: Json, losses: Losses) -> None:
    """For an upstream of this same dialect: take out what other upstreams have left in it."""
    if not (contents := _repeated(body, "contents")):
        raise Refused(body, "contents", "expected at least one message")
    emptied = set()
    for _, run in groupby(contents, lambda content: content.get("role")):
        turn = list(run)
        parts = [part for content in turn for part in objects(content.get("parts"))]
        foreign = [part for part in parts if _unwrap_part(part, losses)]
        if not foreign:
            continue
        for content in turn:
            content["parts"] = [part for part in objects(content.get("parts")) if _stays(part)]
            if not content["parts"]:
                emptied.add(id(content))
        if any(part.get("thought") for part in parts):
            losses.add("dropped-reasoning")
        for call in [
            part for part in parts if part.get("functionCall") or part.get("function_call")
        ][:1]:
            call[SIGNATURE] = call.pop("thought_signature", None) or call.get(SIGNATURE) or UNSIGNED
    if emptied:
        body["contents"] = [content for content in contents if id(content) not in emptied]


def _unwrap_part(part: Json, losses: Losses) -> bool:
    keys = [
        key for key in (SIGNATURE, "thought_signature") if string(part.get(key)).startswith(MARK)
    ]
    for key in keys:
        leave_out(thought("", part.pop(key), "gemini"), losses)
    return bool(keys)


def _stays(part: Json) -> bool:
    return not part.get("thought") and any(part.values())
