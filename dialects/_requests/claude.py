"""Claude's rules, which hold on Anthropic's API and on Bedrock alike."""

from collections.abc import Callable, Sequence

from dialects._json.values import Json
from dialects._requests import media
from dialects._requests.conversation import Conversation, Media, Message, Part, Tool
from dialects._requests.reasoning import BUDGETS, budget_of
from dialects._requests.schemas import complexity, parameters, strict_for_claude
from dialects._requests.turns import alternating, ask_for_json

Turns = Sequence[tuple[str, list[Json]]]
"""Each message's role and blocks, as either API spells them."""

THOUGHTS = ("thinking", "redacted_thinking")
_LEAST_BUDGET = 1024
_LEAST_TOP_P_WHILE_THINKING = 0.95
_MOST_CACHE_MARKS = 4
_MOST_STRICT_TOOLS = 20
# Over all of a request's enforced schemas. The docs allow 16 unions, but 16 have been refused.
_MOST_OPTIONAL_PROPERTIES, _MOST_UNIONS = 24, 15


def is_thought(block: Json) -> bool:
    return block.get("type") in THOUGHTS or "reasoningContent" in block


def mime_of(part: Media) -> str:
    """Clients often call every image a JPEG, and Claude refuses one that is not what it says."""
    return media.image_mime(part.data, part.mime) if part.mime in media.IMAGES else part.mime


def fit_cache_marks(conversation: Conversation) -> None:
    parts = [part for message in conversation.messages for part in message.parts if part.cache]
    holders: list[Tool | Part] = [*(tool for tool in conversation.tools if tool.cache), *parts]
    for holder in holders[:-_MOST_CACHE_MARKS]:
        holder.cache = None
        conversation.losses.add("dropped-cache-mark")
    follows_short = False
    for mark in [holder.cache for holder in holders if holder.cache]:
        if follows_short and mark.pop("ttl", None):  # an hour's may not follow five minutes'
            conversation.losses.add("dropped-cache-mark", "ttl")
        follows_short |= "ttl" not in mark


def tool_schemas(conversation: Conversation, output: Json | None) -> list[tuple[Tool, Json, bool]]:
    """Each tool with its schema, and whether that is to be enforced beside the output's."""
    found, strict_count = [], 0
    optional, unions = complexity(output or {})
    for tool in conversation.tools:
        schema, strict = parameters(tool, conversation.losses), None
        if tool.strict:
            strict = strict_for_claude(schema, tool.name, conversation.losses)
            more_optional, more_unions = complexity(schema)
            totals = optional + more_optional, unions + more_unions
            if strict and strict_count < _MOST_STRICT_TOOLS and _compiles(*totals):
                strict_count, (optional, unions) = strict_count + 1, totals
            else:
                strict = None
                conversation.losses.add("dropped-constraint", tool.name)
        found.append((tool, strict or schema, strict is not None))
    return found


def output_schema(conversation: Conversation) -> Json | None:
    """A format that cannot be enforced is asked for in the system text."""
    if (output := conversation.output) is None:
        return None
    if output.schema and _compiles(*complexity(output.schema)):
        if schema := strict_for_claude(output.schema, "output format", conversation.losses):
            return {"description": output.description} | schema if output.description else schema
    ask_for_json(conversation, output)
    return None


def _compiles(optional: int, unions: int) -> bool:
    return optional <= _MOST_OPTIONAL_PROPERTIES and unions <= _MOST_UNIONS


def written_turns(
    conversation: Conversation,
    messages: list[Message],
    write: Callable[[list[Part]], list[Json]],
    filler: Json,
) -> Turns:
    written = [(message.role, write(message.parts)) for message in messages]
    for _, blocks in written:
        while blocks and is_thought(blocks[-1]):  # an answer that was cut while it thought
            blocks.pop()
            conversation.losses.add("dropped-reasoning")
    turns = alternating(written, filler)
    role, blocks = turns[-1]
    if role == "assistant":  # a prefill has no thinking, and may not end in white space
        if any(map(is_thought, blocks)):
            blocks[:] = [block for block in blocks if not is_thought(block)]
            conversation.losses.add("dropped-reasoning")
        for block in [block for block in blocks if "text" in block][-1:]:
            block["text"] = block["text"].rstrip()
    return turns


def may_think(turns: Turns) -> bool:
    """Thinking cannot follow a prefill, nor begin in the middle of a tool loop."""
    if turns and turns[-1][0] == "assistant":
        return False
    is_in_loop = False
    for role, blocks in reversed(turns):
        if role == "assistant":
            if any(map(is_thought, blocks)):
                return True
        elif any(block.get("type") == "tool_result" or "toolResult" in block for block in blocks):
            is_in_loop = True
        else:
            break
    return not is_in_loop


def thinking(conversation: Conversation, limit: int, turns: Turns) -> Json | None:
    is_own, choice = conversation.is_in_claudes_terms, conversation.choice
    budget = conversation.budget if is_own else budget_of(conversation)
    if not budget:
        return None if budget is None else {"type": "disabled"}
    if is_own and budget < 0:
        return {"type": "adaptive"}
    if not may_think(turns) or limit <= _LEAST_BUDGET or (choice and choice.mode == "required"):
        conversation.losses.add("dropped-setting", "thinking")
        return None
    if budget < 0:
        budget = BUDGETS["medium"]
    if budget >= limit:
        budget = limit * 3 // 4  # the rest is for the answer
    return {"type": "enabled", "budget_tokens": max(budget, _LEAST_BUDGET)}


def fit_sampling(conversation: Conversation, thinking: Json | None) -> None:
    settings, losses = conversation.settings, conversation.losses
    top_p = settings.get("top_p", 1)
    refused = ["top_k"] if settings.get("top_k", 1) < 1 else []
    if thinking and thinking["type"] != "disabled":
        refused += "temperature", "top_k"
        if top_p < _LEAST_TOP_P_WHILE_THINKING:
            refused.append("top_p")
    elif "temperature" in settings:  # newer models refuse the two together, and 1 is the default
        refused.append("temperature" if settings["temperature"] >= 1 > top_p else "top_p")
    for name in refused:
        if settings.pop(name, None) is not None:
            losses.add("dropped-setting", name)
    if settings.get("temperature", 0) > 1:
        settings["temperature"] = 1
        losses.add("dropped-setting", "temperature above 1")
    if not all(map(str.strip, conversation.stops)):
        conversation.stops = [stop for stop in conversation.stops if stop.strip()]
        losses.add("dropped-setting", "stop sequences of white space")
    if (choice := conversation.choice) and choice.among and not choice.forced:
        losses.add("dropped-setting", "allowed tools")
