"""An Anthropic client's request, as a conversation."""

from dialects._base.signatures import MARK
from dialects._json.values import Json, at, objects, string
from dialects._requests import claude, media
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
    cache_mark,
    entries,
    integer,
    list_unknown,
    name_at,
    one_of,
    optional,
    read_settings,
    refuse_stored,
    required,
    stored,
    strings,
    unknown_type,
)
from dialects._requests.reasoning import BUDGETS, leave_out, read_effort, thought
from dialects._requests.turns import join_fragments

_SETTINGS = {name: name for name in ("temperature", "top_p", "top_k")}
_KNOWN = frozenset(_SETTINGS) | {
    *("model", "messages", "system", "stream", "max_tokens", "stop_sequences", "thinking"),
    *("tools", "tool_choice", "output_config", "output_format", "cache_control"),
    *("mcp_servers", "anthropic_version"),
}
_ROLES: dict[str, Role] = {"user": "user", "assistant": "assistant", "system": "system"}
_MODES = {"auto": "auto", "none": "none", "any": "required", "tool": "required"}
_PROVIDERS_BLOCKS = ("_tool_use", "_tool_result", "tool_addition", "tool_removal")


def read(body: Json, into: Conversation) -> None:
    losses = into.losses
    refuse_stored(body, "container")
    into.add("system", [*_said(body, "system", losses)])
    if not required(body, "messages", list):
        raise Refused(body, "messages", "expected at least one message")
    for message in entries(body, "messages"):
        if (role := _ROLES.get(required(message, "role", str))) is None:
            raise Refused(message, "role", f"expected one of {', '.join(_ROLES)}")
        into.add(role, _parts(message, role, losses))
    parts = (part for message in into.messages for part in message.parts)
    into.used_ids = {part.id for part in parts if type(part) is ToolUse}
    if mark := cache_mark(body):
        for part in into.messages[-1].parts[-1:]:
            part.cache = mark
    _tools(body, into)
    config, thinking = optional(body, "output_config", dict), optional(body, "thinking", dict)
    if format := optional(config, "format", dict) or optional(body, "output_format", dict):
        into.output = OutputFormat(required(format, "schema", dict))
    kind = one_of(thinking, "type", ("enabled", "adaptive", "disabled", "between_tools"))
    into.budget = {"adaptive": -1, "disabled": 0}.get(kind)
    into.is_in_claudes_terms = True
    if kind == "enabled":
        into.budget = integer(thinking, "budget_tokens") or BUDGETS["medium"]
    elif kind == "between_tools":
        losses.add("dropped-setting", "thinking")
    into.effort = read_effort(config, "effort", into.losses)
    if kind == "disabled" and into.effort:
        into.effort = ""
        losses.add("dropped-setting", "effort")
    into.max_tokens, into.stops = integer(body, "max_tokens"), strings(body, "stop_sequences")
    read_settings(body, _SETTINGS, into)
    list_unknown(config, ("format", "effort"), losses)
    list_unknown(body, _KNOWN, losses)


def _parts(message: Json, role: Role, losses: Losses) -> list[Part]:
    if type(message.get("content")) is str:
        return [Words(message["content"])]
    required(message, "content", list)
    parts: list[Part] = []
    is_cited = False
    for block in entries(message, "content"):
        kind = required(block, "type", str)
        if kind == "text" and len(block) == 2:
            parts.append(Words(required(block, "text", str)))
        elif kind == "tool_result":
            said, mark = _said(block, "content", losses), cache_mark(block)
            id, is_error = required(block, "tool_use_id", str), optional(block, "is_error", bool)
            parts.append(ToolResult(id, said, "", is_error, mark))
        elif role != "assistant" and (kind == "tool_use" or kind in claude.THOUGHTS):
            raise Refused(block, "type", f"only the assistant has {kind} blocks")
        elif kind == "tool_use":
            id, name = required(block, "id", str), name_at(block, "name")
            parts.append(ToolUse(id, name, optional(block, "input", dict), "", cache_mark(block)))
        elif kind in claude.THOUGHTS:
            parts.append(_thought(block))
        elif kind.endswith(_PROVIDERS_BLOCKS):
            losses.add("dropped-item", kind)
        else:
            parts += _content(block, losses)
            is_cited |= role == "assistant" and bool(block.get("citations"))
    return join_fragments(parts) if is_cited else parts


def _thought(block: Json) -> Thought:
    signature = optional(block, "signature", str) or optional(block, "data", str)
    return thought(optional(block, "thinking", str), signature, "anthropic")


def _said(holder: Json, key: str, losses: Losses) -> list[Words | Media]:
    if type(holder.get(key)) is str:
        return [Words(holder[key])]
    return [part for block in entries(holder, key) for part in _content(block, losses)]


def _content(block: Json, losses: Losses) -> list[Words | Media]:
    kind = block.get("type")
    parts: list[Words | Media]
    if kind == "text":
        parts = [Words(required(block, "text", str))]
    elif kind == "image" or kind == "document":
        parts = [Words(optional(block, "context", str)), *_media(block, losses)]
    elif kind == "search_result":
        heading = f"{optional(block, 'title', str)}\n{optional(block, 'source', str)}"
        parts = [Words(heading), *_said(block, "content", losses)]
    elif kind == "tool_reference":  # every tool is declared in full, so it needs no loading
        parts = [Words(f"The tool {name_at(block, 'tool_name')} is available.")]
    elif kind == "compaction":
        parts = [Words(optional(block, "content", str))]
    elif kind == "container_upload":
        raise stored(block, "file_id")
    else:
        raise unknown_type(block)
    if block.get("citations"):
        losses.add("dropped-citation")
    if "cache_control" in block:
        parts[-1].cache = cache_mark(block)
    return parts


def _media(block: Json, losses: Losses) -> list[Words | Media]:
    source, title = required(block, "source", dict), optional(block, "title", str)
    likely, kind = media.ANY_IMAGE if block["type"] == "image" else media.PDF, source.get("type")
    if kind == "base64":
        mime = optional(source, "media_type", str) or likely
        return [media.inline(block, mime, required(source, "data", str), title)]
    if kind == "url":
        return [media.at_url(block, required(source, "url", str), likely, title)]
    if kind == "text":
        text = required(source, "data", str)
        return [media.of_text(block, text, title) if text else Words(title)]
    if kind == "content":
        return [Words(title), *_said(source, "content", losses)]
    raise stored(source, "file_id") if kind == "file" else unknown_type(source)


def _tools(body: Json, into: Conversation) -> None:
    for tool in entries(body, "tools"):
        if (kind := optional(tool, "type", str)) not in ("", "custom"):
            into.losses.add("dropped-tool", kind)
            continue
        name, about = name_at(tool, "name"), optional(tool, "description", str)
        schema, strict = required(tool, "input_schema", dict), optional(tool, "strict", bool)
        into.tools.append(Tool(name, about, schema, strict, cache=cache_mark(tool)))
        if tool.get("input_examples"):
            into.losses.add("dropped-setting", "input_examples")
    if body.get("mcp_servers"):
        into.losses.add("dropped-tool", "mcp_servers")
    if choice := optional(body, "tool_choice", dict):
        kind = one_of(choice, "type", _MODES) or "auto"
        among = [("", name_at(choice, "name"))] if kind == "tool" else []
        into.choice = ToolChoice((body, "tool_choice"), _MODES[kind], among)
        if optional(choice, "disable_parallel_tool_use", bool):
            into.parallel_calls = False


def unwrap(body: Json, losses: Losses) -> None:
    """For an upstream of this same dialect: take out what other upstreams have left in it."""
    required(body, "messages", list)
    kept, has_changed = [], False
    for message in entries(body, "messages"):
        blocks = objects(message.get("content"))
        if foreign := [block for block in blocks if _is_foreign(block)]:
            for block in foreign:
                leave_out(_thought(block), losses)
            message["content"] = [block for block in blocks if not _is_foreign(block)]
            has_changed = True
        if message.get("content") or not foreign:
            kept.append(message)
    body["messages"] = kept
    if has_changed and at(body, "thinking", "type") == "enabled":
        turns = [(string(each.get("role")), objects(each.get("content"))) for each in kept]
        if not claude.may_think(turns):
            del body["thinking"]
            losses.add("dropped-setting", "thinking")


def _is_foreign(block: Json) -> bool:
    if not claude.is_thought(block):
        return False
    signature = string(block.get("signature") or block.get("data"))
    return not signature or signature.startswith(MARK)
