"""Give the client's tools names that upstream takes, and remember what they stand for."""

import re
from typing import Final

from dialects._json.values import Json, dump
from dialects._output.call_ids import digest
from dialects._output.restoring import CUSTOM_PROPERTY, Declared
from dialects._requests.conversation import Conversation, Losses, Tool, ToolResult, ToolUse
from dialects._requests.fields import Refused, name_at, optional, value_in

PLAIN_NAME: Final = re.compile(r"[a-zA-Z0-9_-]{1,64}")
_NOT_PLAIN = re.compile(r"[^a-zA-Z0-9_-]")


def custom_tool(fields: Json, grammar: Json, losses: Losses) -> Tool:
    """OpenAI's tool that takes any text, as a function. The model is told the grammar."""
    about = "The tool's whole input, as plain text."
    if definition := optional(grammar, "definition", str):
        about += f" It must follow this {optional(grammar, 'syntax', str)} grammar:\n{definition}"
        losses.add("dropped-constraint", name_at(fields, "name"))
    schema = {
        "type": "object",
        "properties": {CUSTOM_PROPERTY: {"type": "string", "description": about}},
        "required": [CUSTOM_PROPERTY],
        "additionalProperties": False,
    }
    return Tool(
        name_at(fields, "name"), optional(fields, "description", str), schema, form="custom"
    )


def arguments_text(call: ToolUse) -> str:
    if isinstance(call.arguments, str):
        return call.arguments if call.arguments.strip() else "{}"
    return dump(call.arguments).decode()


def arguments_object(call: ToolUse) -> Json:
    """What a model once wrote wrongly is kept, in the form that Anthropic's docs advise."""
    if not isinstance(call.arguments, str):
        return call.arguments
    value = value_in(arguments_text(call))
    if value == []:  # how some languages write an empty object
        return {}
    return value if type(value) is dict else {"INVALID_JSON": call.arguments}


def rename_tools(conversation: Conversation, rule: re.Pattern[str]) -> dict[str, Declared]:
    """Return what the client declared, by upstream's name, wherever the two differ."""
    # A tool that a search has loaded is declared twice, which upstream would refuse.
    tools = {(tool.namespace, tool.name): tool for tool in conversation.tools}
    conversation.tools = list(tools.values())
    taken = {name for namespace, name in tools if not namespace}
    names: dict[tuple[str, str], str] = {}

    def upstreams(key: tuple[str, str]) -> str:
        if key not in names:
            namespace, name = key
            flat = f"{namespace.removesuffix('__')}__{name}" if namespace else name
            if not rule.fullmatch(flat) or (namespace and flat in taken):
                flat = _made_up_name(flat, key)
            names[key] = flat
            taken.add(flat)
        return names[key]

    declared = {}
    for key, tool in tools.items():
        tool.name = upstreams(key)
        if tool.form != "function" or tool.name != key[1]:
            declared[tool.name] = Declared(key[1], tool.namespace or None, tool.form)
    for message in conversation.messages:
        for part in message.parts:
            if type(part) is ToolUse:
                part.name = upstreams((part.namespace, part.name))
            elif type(part) is ToolResult and part.name:
                part.name = upstreams(("", part.name))
    if choice := conversation.choice:
        if lacking := [key[1] for key in choice.among if key not in tools]:
            raise Refused(*choice.source, f"the target has no tool {lacking[0][:60]!a}")
        if choice.mode == "required" and not tools:
            raise Refused(*choice.source, "it demands a call, and the target has no tool to call")
        allowed = dict.fromkeys(choice.among)
        is_all = len(allowed) == len(tools) and not (choice.mode == "required" and len(tools) == 1)
        choice.among = [] if is_all else [("", names[key]) for key in allowed]
    return declared


def _made_up_name(flat: str, key: tuple[str, str]) -> str:
    """Every dialect takes it. The end of a long name says most about the tool."""
    stem = _NOT_PLAIN.sub("_", flat)[-50:]
    return f"{'' if stem[0].isalpha() else '_'}{stem}_{digest(dump(key).decode())[:12]}"
