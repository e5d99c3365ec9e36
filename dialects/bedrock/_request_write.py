"""A conversation, as a request to Bedrock's Converse. Bytes are in base64, as on the wire."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count

from dialects._json.values import Json, dump
from dialects._output.call_ids import RULES
from dialects._requests import claude, media
from dialects._requests.conversation import (
    Conversation,
    Losses,
    Media,
    Part,
    Thought,
    Tool,
    ToolResult,
    ToolUse,
    Words,
)
from dialects._requests.paths import segment
from dialects._requests.reasoning import leave_out
from dialects._requests.tools import PLAIN_NAME, arguments_object
from dialects._requests.turns import FILLER, instruct, move_media_out_of_results, split_system

HEADERS: dict[str, str] = {}
TOOL_NAME = PLAIN_NAME
IDS_MAY_RECUR = False
takes_id = RULES["bedrock"].fullmatch

_OFFICE = "application/vnd.openxmlformats-officedocument."
_FORMATS = {
    **{mime: ("image", mime.removeprefix("image/")) for mime in media.IMAGES},
    **{f"audio/{each}": ("audio", each) for each in ("wav", "aac", "flac", "ogg", "mpeg", "webm")},
    **{f"video/{each}": ("video", each) for each in ("mp4", "webm", "mpeg")},
    "video/quicktime": ("video", "mov"),
    media.PDF: ("document", "pdf"),
    "text/csv": ("document", "csv"),
    "text/html": ("document", "html"),
    "text/markdown": ("document", "md"),
    "application/msword": ("document", "doc"),
    "application/vnd.ms-excel": ("document", "xls"),
    f"{_OFFICE}wordprocessingml.document": ("document", "docx"),
    f"{_OFFICE}spreadsheetml.sheet": ("document", "xlsx"),
}
_NAME_WORDS = re.compile(r"[a-zA-Z0-9()\[\]-]+")
_MOST_STOPS = 2500


def path(model: str, streaming: bool) -> str:
    return f"/model/{segment(model)}/converse{'-stream' if streaming else ''}"


def write(conversation: Conversation) -> Json:
    body: Json = {}
    output: Json = {}
    if schema := claude.output_schema(conversation):
        definition = {"name": "response", "schema": dump(schema).decode()}
        output["textFormat"] = {"type": "json_schema", "structure": {"jsonSchema": definition}}
    if conversation.tools and conversation.choice and conversation.choice.mode == "none":
        # Converse has no such choice.
        instruct(conversation, "Do not call any tool in this answer.")
        conversation.losses.add("dropped-setting", "tool_choice none")
    claude.fit_cache_marks(conversation)
    move_media_out_of_results(conversation, stays=_stays_in_result)
    system, messages = split_system(conversation.messages)
    write_blocks = partial(_blocks, losses=conversation.losses, numbers=count(1))
    if blocks := write_blocks(system):
        body["system"] = blocks
    turns = claude.written_turns(conversation, messages, write_blocks, {"text": FILLER})
    for _, blocks in turns:
        kinds = {kind for block in blocks for kind in block}
        if "document" in kinds and "text" not in kinds:  # the API demands text beside one
            blocks.append({"text": FILLER})
    body["messages"] = [{"role": role, "content": blocks} for role, blocks in turns]
    if tools := _tools(conversation, schema):
        body["toolConfig"] = tools
    if conversation.is_in_claudes_terms and conversation.effort:
        output["effort"] = conversation.effort
    if output:
        body["outputConfig"] = output
    return body | _settings(conversation, turns)


def _stays_in_result(result: ToolResult, part: Media) -> bool:
    return not (result.is_error or part.mime.startswith("audio/"))


def _settings(conversation: Conversation, turns: claude.Turns) -> Json:
    limit = conversation.max_tokens or conversation.default_max_tokens
    thinking = claude.thinking(conversation, limit, turns)
    claude.fit_sampling(conversation, thinking)
    config = conversation.settings_as({"temperature": "temperature", "top_p": "topP"})
    # Converse has no field for thinking. This one is Claude's, and other models refuse it.
    thinks = thinking and thinking["type"] != "disabled"
    if conversation.max_tokens or thinks:
        config["maxTokens"] = limit
    if conversation.stops:
        config["stopSequences"] = conversation.first_stops(_MOST_STOPS)
    fields = {"inferenceConfig": config} if config else {}
    return fields | ({"additionalModelRequestFields": {"thinking": thinking}} if thinks else {})


def _blocks(parts: Iterable[Part], losses: Losses, numbers: Iterator[int]) -> list[Json]:
    blocks: list[Json] = []
    for part in parts:
        if isinstance(part, (Words, Media)):
            blocks += _said(part, numbers)
        elif type(part) is ToolUse:
            call = {"toolUseId": part.id, "name": part.name, "input": arguments_object(part)}
            blocks.append({"toolUse": call})
        elif type(part) is ToolResult:
            blocks.append({"toolResult": _result(part, numbers)})
        elif type(part) is Thought:
            blocks += _thought(part, losses)
        if part.cache:
            if blocks and blocks[-1].keys().isdisjoint(("cachePoint", "reasoningContent")):
                blocks.append(_cache_point(part.cache))
            else:
                losses.add("dropped-cache-mark")
    return blocks


def _said(part: Words | Media, numbers: Iterator[int]) -> list[Json]:
    if isinstance(part, Words):
        return [{"text": part.text}] if part.text.strip() else []
    plain = ("document", "txt" if media.is_text(part) else "")
    kind, format = _FORMATS.get(claude.mime_of(part), plain)
    if part.url or not format:
        raise media.no_place(part, "bedrock")
    fields: Json = {"format": format, "source": {"bytes": part.data}}
    if kind == "document":  # names must differ, and few characters are allowed in them
        words = _NAME_WORDS.findall(part.name[:150]) or ["document"]
        fields["name"] = f"{' '.join(words)} ({next(numbers)})"
    return [{kind: fields}]


def _result(result: ToolResult, numbers: Iterator[int]) -> Json:
    content = [block for part in result.parts for block in _said(part, numbers)]
    blank, status = ("Error", {"status": "error"}) if result.is_error else ("(no output)", {})
    return {"toolUseId": result.id, "content": content or [{"text": blank}], **status}


def _thought(thought: Thought, losses: Losses) -> list[Json]:
    if thought.issuer != "bedrock" or not thought.signature:
        leave_out(thought, losses)
        return []
    if thought.is_encrypted:
        return [{"reasoningContent": {"redactedContent": thought.signature}}]
    signed = {"text": thought.text, "signature": thought.signature}
    return [{"reasoningContent": {"reasoningText": signed}}]


def _cache_point(mark: Json) -> Json:
    return {"cachePoint": mark | {"type": "default"}}


def _tools(conversation: Conversation, output: Json | None) -> Json:
    choice, losses = conversation.choice, conversation.losses
    if not conversation.tools:  # calls in the history are refused unless there are tools
        parts = (part for message in conversation.messages for part in message.parts)
        called = dict.fromkeys(part.name for part in parts if type(part) is ToolUse)
        conversation.tools = [
            Tool(name, "No longer available. Do not call it.", {}) for name in called
        ]
        if not called:
            return {}
    tools: list[Json] = []
    for tool, schema, is_strict in claude.tool_schemas(conversation, output):
        extras = {"description": tool.description, "strict": is_strict}
        given = {key: value for key, value in extras.items() if value}
        tools.append({"toolSpec": {"name": tool.name, "inputSchema": {"json": schema}, **given}})
        if tool.cache:
            tools.append(_cache_point(tool.cache))
    if conversation.parallel_calls is False:
        losses.add("dropped-setting", "parallel_tool_calls")
    if not choice or choice.mode == "none":
        return {"tools": tools}
    mode: Json = {choice.mode.replace("required", "any"): {}}
    return {
        "tools": tools,
        "toolChoice": {"tool": {"name": choice.forced}} if choice.forced else mode,
    }
