"""A Responses client's request, as a conversation."""

from dialects._base.signatures import MARK
from dialects._json.values import Json, dump, string
from dialects._output.call_ids import original_id
from dialects._output.restoring import CUSTOM_PROPERTY, TOOL_SEARCH
from dialects._requests import media, openai
from dialects._requests.conversation import (
    Conversation,
    Losses,
    Media,
    Thought,
    Tool,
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
    stored,
    unknown_type,
)
from dialects._requests.reasoning import leave_out, read_effort, thought
from dialects._requests.tools import custom_tool

_SETTINGS = {"temperature": "temperature", "top_p": "top_p"}
_KNOWN = frozenset(_SETTINGS) | {
    *("model", "input", "instructions", "stream", "text", "reasoning", "max_output_tokens"),
    *("tools", "tool_choice", "parallel_tool_calls", "store", "include"),
}
_TEXT_KEYS = {"input_text": "text", "output_text": "text", "text": "text", "refusal": "refusal"}
# OpenAI defines these tools, and the client runs them.
_CLIENTS_CALLS = ("shell_call", "local_shell_call", "apply_patch_call", "computer_call")
_PROVIDERS_ITEMS = (
    *("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call"),
    *("mcp_call", "mcp_list_tools", "mcp_approval_request", "mcp_approval_response"),
    *("tool_search_call", "tool_search_output"),
)


def read(body: Json, into: Conversation) -> None:
    refuse_stored(body, "previous_response_id", "conversation", "prompt")
    _tools(body, into)
    into.add("system", [Words(instructions := optional(body, "instructions", str))])
    if type(body.get("input")) is str:
        into.add("user", [Words(body["input"])])
    elif not (entries(body, "input") or instructions):
        raise Refused(body, "input", "expected a string, or at least one item")
    else:
        for item in entries(body, "input"):
            _item(item, into)
    into.choice, into.parallel_calls = _choice(body), flag(body, "parallel_tool_calls")
    text, reasoning = optional(body, "text", dict), optional(body, "reasoning", dict)
    into.output = openai.read_format(format := optional(text, "format", dict), format)
    into.effort = read_effort(reasoning, "effort", into.losses)
    into.max_tokens = integer(body, "max_output_tokens")
    read_settings(body, _SETTINGS, into)
    if verbosity := one_of(text, "verbosity", ("low", "medium", "high")):
        into.settings["verbosity"] = verbosity
    if body.get("store"):
        into.losses.add("dropped-setting", "store")
    if any(each != "reasoning.encrypted_content" for each in optional(body, "include", list)):
        into.losses.add("dropped-setting", "include")
    list_unknown(reasoning, ("effort", "summary"), into.losses)
    list_unknown(body, _KNOWN, into.losses)


def _item(item: Json, into: Conversation) -> None:
    kind = optional(item, "type", str)
    if kind == "item_reference" or kind == "compaction" or item.keys() == {"id"}:
        raise stored(item, None)
    if kind in ("", "message"):
        into.add(openai.read_role(item), [*_content(item, "content", into.losses)])
    elif kind in ("function_call", "custom_tool_call"):
        arguments: str | Json = optional(item, "arguments", str)
        if kind == "custom_tool_call":
            arguments = {CUSTOM_PROPERTY: optional(item, "input", str)}
        id, namespace = required(item, "call_id", str), name_at(item, "namespace", may_lack=True)
        into.add("assistant", [ToolUse(id, name_at(item, "name"), arguments, namespace)])
    elif kind in ("function_call_output", "custom_tool_call_output"):
        parts = _content(item, "output", into.losses)
        into.add("user", [ToolResult(required(item, "call_id", str), parts)])
    elif kind == "reasoning":
        into.add("assistant", [_thought(item)])
    elif kind in _CLIENTS_CALLS:
        arguments = {key: item[key] for key in ("action", "actions", "operation") if item.get(key)}
        name = kind.removesuffix("_call")
        into.add("assistant", [ToolUse(required(item, "call_id", str), name, arguments)])
    elif kind.removesuffix("_output") in _CLIENTS_CALLS:
        into.add("user", [_clients_result(item)])
    elif kind == "additional_tools":
        _tools(item, into)
    elif kind == "agent_message":  # from another of Codex's agents
        heading = Words(f"A message from {optional(item, 'author', str)}:")
        into.add("user", [heading, *_content(item, "content", into.losses)])
    elif kind in (TOOL_SEARCH, "tool_search_output") and item.get("execution") == "client":
        _tool_search(item, into)
    elif kind in _PROVIDERS_ITEMS:
        into.losses.add("dropped-item", kind)
        if kind == "tool_search_output":
            _tools(item, into)
    else:
        raise unknown_type(item)


def _clients_result(item: Json) -> ToolResult:
    output = item.get("output") or optional(item, "status", str)
    part: Words | Media
    if item["type"] == "computer_call_output":
        part = _image(required(item, "output", dict))
    else:
        part = Words(output if type(output) is str else dump(output).decode())
    id = optional(item, "call_id", str) or required(item, "id", str)  # as a local shell's has it
    return ToolResult(id, [part], is_error=item.get("status") == "failed")


def _image(fields: Json) -> Media:
    refuse_stored(fields, "file_id")
    image = media.at_url(fields, required(fields, "image_url", str), media.ANY_IMAGE)
    image.detail = optional(fields, "detail", str)
    return image


def _tool_search(item: Json, into: Conversation) -> None:
    """The tools that the client has found are declared like any other."""
    id, first = optional(item, "call_id", str), len(into.tools)
    if item["type"] == TOOL_SEARCH:
        into.add("assistant", [ToolUse(id, "tool_search", optional(item, "arguments", dict))])
        return
    _tools(item, into)
    names = ", ".join(tool.name for tool in into.tools[first:]) or "none"
    into.add(
        "user", [ToolResult(id, [Words(f"Tools that are now available: {names}")], "tool_search")]
    )


def _content(item: Json, key: str, losses: Losses) -> list[Words | Media]:
    if type(item.get(key)) is str:
        return [Words(item[key])]
    parts: list[Words | Media] = []
    for fields in entries(item, key):
        kind = required(fields, "type", str)
        if kind in _TEXT_KEYS:
            parts.append(Words(required(fields, _TEXT_KEYS[kind], str)))
            if fields.get("annotations"):
                losses.add("dropped-citation")
        elif kind == "input_image":
            parts.append(_image(fields))
        elif kind == "input_file":
            parts.append(openai.read_file(fields))
        else:
            raise unknown_type(fields)
        parts[-1].cache = cache_mark(fields)
    return parts


def _thought(item: Json) -> Thought:
    parts = entries(item, "content") or entries(item, "summary")
    text = "\n\n".join([optional(part, "text", str) for part in parts])
    return thought(text, optional(item, "encrypted_content", str), "responses")


def _tools(holder: Json, into: Conversation, namespace: str = "") -> None:
    for entry in entries(holder, "tools"):
        kind, first = required(entry, "type", str), len(into.tools)
        if kind == "namespace" and not namespace:
            _tools(entry, into, name_at(entry, "name"))
            for tool in into.tools[first : first + 1]:  # once is enough for the model
                about = optional(entry, "description", str)
                tool.description = f"{about}\n\n{tool.description}".strip()
            continue
        if kind == "function":
            tool = openai.read_function(entry)
        elif kind == "tool_search" and entry.get("execution") == "client":
            about, schema = optional(entry, "description", str), optional(entry, "parameters", dict)
            tool = Tool(kind, about, schema, form=TOOL_SEARCH)
        elif kind == "custom":
            tool = custom_tool(entry, optional(entry, "format", dict), into.losses)
        else:
            into.losses.add("dropped-tool", kind)
            continue
        tool.namespace = namespace
        into.tools.append(tool)


def _choice(body: Json) -> ToolChoice | None:
    source = (body, "tool_choice")
    if type(choice := body.get("tool_choice")) is not dict:
        mode = one_of(*source, ("auto", "none", "required"))
        return ToolChoice(source, mode) if mode else None
    if choice.get("type") == "allowed_tools":
        mode = one_of(choice, "mode", ("auto", "required")) or "auto"
        return ToolChoice(source, mode, [*map(_chosen, entries(choice, "tools"))])
    return ToolChoice(source, "required", [_chosen(choice)])


def _chosen(choice: Json) -> tuple[str, str]:
    if choice.get("type") not in ("function", "custom"):
        raise unknown_type(choice)
    return name_at(choice, "namespace", may_lack=True), name_at(choice, "name")


def unwrap(body: Json, losses: Losses) -> None:
    """For an upstream of this same dialect: take out what other upstreams have left in it."""
    if type(body.get("input")) is str:
        return
    kept = []
    for item in entries(body, "input"):
        if string(item.get("encrypted_content")).startswith(MARK):
            leave_out(_thought(item), losses)
            continue
        if id := string(item.get("call_id")):
            item["call_id"] = original_id(id)
        kept.append(item)
    if body.get("input"):
        body["input"] = kept
