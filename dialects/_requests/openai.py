"""What chat's requests share with those of Responses."""

from collections.abc import Callable

from dialects._json.values import Json, mapping
from dialects._requests import media
from dialects._requests.conversation import (
    Conversation,
    Losses,
    Media,
    OutputFormat,
    Role,
    Tool,
    ToolResult,
)
from dialects._requests.fields import (
    Refused,
    name_at,
    one_of,
    optional,
    refuse_stored,
    required,
)
from dialects._requests.schemas import is_strict_for_openai, parameters
from dialects._requests.tools import PLAIN_NAME
from dialects._requests.turns import instruct, joined

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}


def read_role(message: Json) -> Role:
    if role := ROLES.get(required(message, "role", str)):
        return role
    raise Refused(message, "role", f"expected one of {', '.join(ROLES)}")


def read_function(fields: Json) -> Tool:
    return Tool(
        name_at(fields, "name"),
        optional(fields, "description", str),
        optional(fields, "parameters", dict),
        optional(fields, "strict", bool),
    )


def read_file(fields: Json) -> Media:
    refuse_stored(fields, "file_id")
    name, data = optional(fields, "filename", str), optional(fields, "file_data", str)
    likely = media.mime_of(name, media.PDF)
    if data and ":" not in data[:6]:
        return media.inline(fields, likely, data, name)
    return media.at_url(fields, data or required(fields, "file_url", str), likely, name)


def read_format(format: Json, fields: Json) -> OutputFormat | None:
    kind = one_of(format, "type", ("text", "json_object", "json_schema"))
    if kind != "json_schema":
        return OutputFormat() if kind == "json_object" else None
    # Some servers take the schema beside `type`, or in place of the object around it.
    schema = optional(fields, "schema", dict) or optional(format, "schema", dict)
    return OutputFormat(
        schema or (fields if "properties" in fields else None),
        optional(fields, "name", str),
        optional(fields, "description", str),
        optional(fields, "strict", bool),
    )


def write_tools(conversation: Conversation, typed: Callable[[str, Json], Json]) -> Json:
    """`typed` spells an object of a type, whose fields chat nests and Responses does not."""
    tools = [_function(tool, conversation.losses) for tool in conversation.tools]
    fields: Json = {"tools": [typed("function", tool) for tool in tools]}
    if choice := conversation.choice:
        named = [typed("function", {"name": name}) for name in choice.names]
        allowed = typed("allowed_tools", {"mode": choice.mode, "tools": named})
        fields["tool_choice"] = named[0] if choice.forced else allowed if named else choice.mode
    if conversation.parallel_calls is not None:
        fields["parallel_tool_calls"] = conversation.parallel_calls
    return fields


def _function(tool: Tool, losses: Losses) -> Json:
    fields: Json = {"name": tool.name}
    if tool.description:
        fields["description"] = tool.description
    schema = fields["parameters"] = parameters(tool, losses)
    if tool.strict and _can_enforce(schema, tool.name, losses):
        fields["strict"] = True
    return fields


def write_format(conversation: Conversation, output: OutputFormat) -> Json:
    """The fields of a `json_schema` format, or none for `json_object`."""
    if output.schema is None:
        # The API refuses `json_object` unless the prompt has that word.
        if "json" not in joined(conversation.messages[0].parts).lower():
            instruct(conversation, "Answer with nothing but JSON.")
        return {}
    name = output.name if PLAIN_NAME.fullmatch(output.name) else "response"
    strict = output.strict and _can_enforce(output.schema, "output format", conversation.losses)
    about = {"description": output.description} if output.description else {}
    return {"name": name, **about, "schema": mapping(output.schema), "strict": strict}


def result_text(result: ToolResult, losses: Losses) -> str:
    text = joined(result.parts)
    if result.is_error:
        losses.add("dropped-setting", "is_error")
        return text or "Error"
    return text


def _can_enforce(schema: Json, name: str, losses: Losses) -> bool:
    if not (is_strict := is_strict_for_openai(schema)):
        losses.add("dropped-constraint", name)
    return is_strict
