"""A conversation, as a request to Bedrock's Converse. Bytes are in base64, as on the wire."""

import re
from collections.abc import Iterable, Iterator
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
from dialects._requests.turns import FILLER, alternating, instruct, split_system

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
        instruct(
            conversation, "Do not call any tool in this answer."
        )  # Converse has no such choice
        conversation.losses.add("dropped-setting", "tool_choice none")
    claude.keep_last_cache_marks(conversation)
    system, messages = split_system(conversation.messages)
    losses, numbers = conversation.losses, count(1)
    if blocks := _blocks(system, losses, numbers):
        body["system"] = blocks
    written = ((message.role, _blocks(message.parts, losses, numbers)) for message in messages)
    turns = alternating(written, {"text": FILLER})
    for _, blocks in turns:
        if any("document" in each for each in blocks) and not any(
            "text" in each for each in blocks
        ):
            blocks.append({"text": FILLER})  # the API demands text beside a document
    role, blocks = turns[-1]
    if role == "assistant" and "text" in blocks[-1]:  # a prefill may not end in white space
        blocks[-1]["text"] = blocks[-1]["text"].rstrip()
    body["messages"] = [{"role": role, "content": blocks} for role, blocks in turns]
    if tools := _tools(conversation):
        body["toolConfig"] = tools
    is_possible = claude.may_think(
        turns, lambda block: "reasoningContent" in block, lambda block: "toolResult" in block
    )
    if conversation.is_adaptive and conversation.effort:
        output["effort"] = conversation.effort
    return (
        body | _settings(conversation, is_possible) | ({"outputConfig": output} if output else {})
    )


def _settings(conversation: Conversation, may_think: bool) -> Json:
    limit = conversation.max_tokens or conversation.default_max_tokens
    thinking = claude.thinking(conversation, limit, is_possible=may_think)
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
        if (
            part.cache
            and blocks
            and blocks[-1].keys().isdisjoint(("cachePoint", "reasoningContent"))
        ):
            blocks.append(_cache_point(part.cache))
        elif part.cache:
            losses.add("dropped-cache-mark")
    return blocks


def _said(part: Words | Media, numbers: Iterator[int]) -> list[Json]:
    if isinstance(part, Words):
        return [{"text": part.text}] if part.text.strip() else []
    kind, format = _FORMATS.get(part.mime, ("document", "txt" if media.is_text(part) else ""))
    if part.url or not format:
        raise media.no_place(part, "bedrock")
    fields: Json = {"format": format, "source": {"bytes": part.data}}
    if kind == "document":  # names must differ, and few characters are allowed in them
        words = _NAME_WORDS.findall(part.name[:150]) or ["document"]
        fields["name"] = f"{' '.join(words)} ({next(numbers)})"
    return [{kind: fields}]


def _result(result: ToolResult, numbers: Iterator[int]) -> Json:
    for part in result.parts:
        if type(part) is Media and part.mime.startswith("audio/"):
            raise media.no_place(part, "a result on bedrock")
    content = [block for part in result.parts for block in _said(part, numbers)]
    if result.is_error:
        return {
            "toolUseId": result.id,
            "content": content or [{"text": "Error"}],
            "status": "error",
        }
    return {"toolUseId": result.id, "content": content or [{"text": "(no output)"}]}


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


def _tools(conversation: Conversation) -> Json:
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
    for tool, schema, is_strict in claude.tool_schemas(conversation):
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
