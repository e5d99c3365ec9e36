"""A conversation, as a Gemini request."""

import re
from collections.abc import Iterable
from typing import Final

from dialects._json.values import Json
from dialects._requests import media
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
from dialects._requests.paths import segment
from dialects._requests.reasoning import budget_of, leave_out
from dialects._requests.schemas import parameters
from dialects._requests.tools import arguments_object
from dialects._requests.turns import (
    FILLER,
    alternating,
    ask_for_json,
    joined,
    list_cache_marks,
    move_media_out_of_results,
    split_system,
)
from dialects.gemini._wire import SIGNATURE

HEADERS: dict[str, str] = {}
TOOL_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}")
IDS_MAY_RECUR = False
takes_id = bool

UNSIGNED: Final = "skip_thought_signature_validator"
"""What Google's docs say to send with a call that another model has made."""
SETTINGS: Final = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "n": "candidateCount",
    "presence_penalty": "presencePenalty",
    "frequency_penalty": "frequencyPenalty",
}
_MODES = {"auto": "AUTO", "none": "NONE", "required": "ANY"}
_MOST_STOPS = 5
_LEAST_BUDGET, _LARGEST_BUDGET = 512, 24576  # that every model takes
_LARGEST_SEED = 2**31 - 1


def path(model: str, streaming: bool) -> str:
    method = "streamGenerateContent?alt=sse" if streaming else "generateContent"
    return f"/v1beta/models/{segment(model.removeprefix('models/'))}:{method}"


def write(conversation: Conversation) -> Json:
    losses, body = conversation.losses, Json()
    if conversation.output and conversation.choice and conversation.choice.mode == "required":
        ask_for_json(conversation, conversation.output)  # every model refuses the two together
        conversation.output = None
    move_media_out_of_results(conversation)  # only the newest models take it there
    system, messages = split_system(conversation.messages)
    if system:
        body["systemInstruction"] = {"parts": _parts(system, losses)}
    written = [(message.role, _parts(message.parts, losses)) for message in messages]
    # The last word must be the user's.
    turns = alternating([*written, ("user", [])], {"text": FILLER})
    body["contents"] = [
        {"role": "user" if role == "user" else "model", "parts": parts} for role, parts in turns
    ]
    if conversation.tools:
        body |= _tools(conversation)
    if config := _config(conversation):
        body["generationConfig"] = config
    list_cache_marks(conversation)
    return body


def _parts(parts: Iterable[Part], losses: Losses) -> list[Json]:
    written: list[Json] = []
    calls: dict[str, Json] = {}
    thoughts: list[tuple[Thought, int]] = []
    for part in parts:
        if type(part) is Words:
            written.append({"text": part.text})
        elif type(part) is Media:
            written.append(_media(part))
        elif type(part) is ToolUse:
            call = {"id": part.id, "name": part.name, "args": arguments_object(part)}
            written.append(calls.setdefault(part.id, {"functionCall": call}))
        elif type(part) is ToolResult:
            response = {"error" if part.is_error else "output": joined(part.parts)}
            written.append(
                {"functionResponse": {"id": part.id, "name": part.name, "response": response}}
            )
        elif type(part) is Thought:
            thoughts.append((part, len(written)))
    _sign(written, calls, thoughts, losses)
    return written


def _sign(
    written: list[Json], calls: dict[str, Json], thoughts: list[tuple[Thought, int]], losses: Losses
) -> None:
    """Put each signature back on its part. The text of thoughts is a summary, and is not needed."""
    is_geminis = any(thought.issuer == "gemini" for thought, _ in thoughts)
    for thought, position in thoughts:
        if thought.issuer == "gemini" and thought.signature:
            # One that names no call follows the text that it signs, if the order was kept.
            near = [each for each in written[max(position - 1, 0) : position + 1] if "text" in each]
            free = [each for each in near if SIGNATURE not in each]
            if holder := calls.get(thought.call_id) or next(iter(free), None):
                holder[SIGNATURE] = thought.signature
            elif written:
                written.append({"text": "", SIGNATURE: thought.signature})
            else:
                leave_out(thought, losses)
        elif thought.issuer != "gemini" and (thought.issuer or not is_geminis):
            leave_out(thought, losses)
    if calls:
        next(iter(calls.values())).setdefault(SIGNATURE, UNSIGNED)


def _media(part: Media) -> Json:
    if part.url:
        return {"fileData": {"mimeType": part.mime, "fileUri": part.url}}
    if part.mime.startswith(("image/", "audio/", "video/")) or part.mime == media.PDF:
        return {"inlineData": {"mimeType": part.mime, "data": part.data}}
    if media.is_text(part):
        return {"text": media.titled_text(part)}
    raise media.no_place(part, "gemini")


def _tools(conversation: Conversation) -> Json:
    functions, losses = [], conversation.losses
    for tool in conversation.tools:
        about = {"description": tool.description} if tool.description else {}
        functions.append(
            {"name": tool.name, **about, "parametersJsonSchema": parameters(tool, losses)}
        )
        if tool.strict:
            losses.add("dropped-setting", "strict")
    fields: Json = {"tools": [{"functionDeclarations": functions}]}
    if choice := conversation.choice:
        config: Json = {"mode": _MODES[choice.mode]}
        if choice.among:  # AUTO takes no names
            mode = "ANY" if choice.mode == "required" else "VALIDATED"
            config = {"mode": mode, "allowedFunctionNames": choice.names}
        fields["toolConfig"] = {"functionCallingConfig": config}
    if conversation.parallel_calls is False:
        losses.add("dropped-setting", "parallel_tool_calls")
    return fields


def _config(conversation: Conversation) -> Json:
    config = conversation.settings_as(SETTINGS)
    if abs(config.get("seed", 0)) > _LARGEST_SEED:
        config["seed"] %= _LARGEST_SEED
    if conversation.max_tokens:
        config["maxOutputTokens"] = conversation.max_tokens
    if conversation.stops:
        config["stopSequences"] = conversation.first_stops(_MOST_STOPS)
    if output := conversation.output:
        config["responseMimeType"] = "application/json"
        if output.schema:
            about = {"description": output.description} if output.description else {}
            config["responseJsonSchema"] = about | output.schema
    # Every model that thinks takes a budget, and only the newer ones take a level.
    if (budget := budget_of(conversation)) is not None:
        shown = {"includeThoughts": True} if budget else {}
        if budget > 0 and not _LEAST_BUDGET <= budget <= _LARGEST_BUDGET:
            budget = min(max(budget, _LEAST_BUDGET), _LARGEST_BUDGET)
            conversation.losses.add("dropped-setting", f"the thinking budget, now {budget}")
        config["thinkingConfig"] = {"thinkingBudget": budget, **shown}
    return config
