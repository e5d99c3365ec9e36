"""A conversation, as an Anthropic request."""

from collections.abc import Iterable
from functools import partial

from dialects._json.values import Json
from dialects._output.call_ids import RULES
from dialects._requests import claude, media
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
from dialects._requests.reasoning import leave_out
from dialects._requests.tools import PLAIN_NAME, arguments_object
from dialects._requests.turns import FILLER, move_media_out_of_results, split_system

HEADERS = {"anthropic-version": "2023-06-01"}
TOOL_NAME = PLAIN_NAME
IDS_MAY_RECUR = False
takes_id = RULES["anthropic"].fullmatch

_SETTINGS = {name: name for name in ("temperature", "top_p", "top_k")}


def path(model: str, streaming: bool) -> str:
    return "/v1/messages"


def write(conversation: Conversation) -> Json:
    losses, limit = conversation.losses, conversation.max_tokens or conversation.default_max_tokens
    body: Json = {"model": conversation.model, "max_tokens": limit}
    if schema := claude.output_schema(conversation):
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    claude.fit_cache_marks(conversation)
    move_media_out_of_results(conversation, stays=lambda result, _: not result.is_error)
    system, messages = split_system(conversation.messages)
    if blocks := _blocks(system, losses):
        body["system"] = blocks
    filler = {"type": "text", "text": FILLER}
    turns = claude.written_turns(conversation, messages, partial(_blocks, losses=losses), filler)
    body["messages"] = [{"role": role, "content": blocks} for role, blocks in turns]
    if conversation.tools:
        body |= _tools(conversation, schema)
    if thinking := claude.thinking(conversation, limit, turns):
        body["thinking"] = thinking
    claude.fit_sampling(conversation, thinking)
    if conversation.stops:
        body["stop_sequences"] = conversation.stops
    if conversation.streaming:
        body["stream"] = True
    return body | conversation.settings_as(_SETTINGS)


def _blocks(parts: Iterable[Part], losses: Losses) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        if type(part) is Words:
            if part.text.strip():
                blocks.append({"type": "text", "text": part.text})
        elif type(part) is ToolUse:
            input = arguments_object(part)
            blocks.append({"type": "tool_use", "id": part.id, "name": part.name, "input": input})
        elif type(part) is ToolResult:
            blocks.append(_result(part, losses))
        elif type(part) is Media:
            blocks.append(_media(part))
        elif type(part) is Thought:
            blocks += _thought(part, losses)
        if part.cache:
            if blocks and not claude.is_thought(blocks[-1]):
                blocks[-1]["cache_control"] = part.cache
            else:
                losses.add("dropped-cache-mark")
    return blocks


def _result(result: ToolResult, losses: Losses) -> Json:
    block: Json = {"type": "tool_result", "tool_use_id": result.id}
    if content := _blocks(result.parts, losses):
        block["content"] = content
    if result.is_error:  # which the API refuses with no content
        block |= {"content": content or "Error", "is_error": True}
    return block


def _thought(thought: Thought, losses: Losses) -> list[Json]:
    if thought.issuer != "anthropic" or not thought.signature:
        leave_out(thought, losses)
        return []
    if thought.is_encrypted:
        return [{"type": "redacted_thinking", "data": thought.signature}]
    return [{"type": "thinking", "thinking": thought.text, "signature": thought.signature}]


def _media(part: Media) -> Json:
    if media.is_text(part):
        source = {"type": "text", "media_type": "text/plain", "data": media.text_in(part)}
    elif part.mime not in (*media.IMAGES, media.PDF):
        raise media.no_place(part, "anthropic")
    elif part.url:
        source = {"type": "url", "url": part.url}
    else:
        source = {"type": "base64", "media_type": claude.mime_of(part), "data": part.data}
    if part.mime in media.IMAGES:
        return {"type": "image", "source": source}
    return {"type": "document", "source": source} | ({"title": part.name} if part.name else {})


def _tools(conversation: Conversation, output: Json | None) -> Json:
    tools = []
    for tool, schema, is_strict in claude.tool_schemas(conversation, output):
        extras = {"description": tool.description, "strict": is_strict, "cache_control": tool.cache}
        given = {key: value for key, value in extras.items() if value}
        tools.append({"name": tool.name, "input_schema": schema, **given})
    choice, is_serial = conversation.choice, conversation.parallel_calls is False
    if not (choice or is_serial):
        return {"tools": tools}
    fields: Json = {"type": choice.mode.replace("required", "any") if choice else "auto"}
    if choice and choice.forced:
        fields = {"type": "tool", "name": choice.forced}
    if is_serial and fields["type"] != "none":
        fields["disable_parallel_tool_use"] = True
    return {"tools": tools, "tool_choice": fields}
