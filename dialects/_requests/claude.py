"""Claude's rules, which hold on Anthropic's API and on Bedrock alike."""

from collections.abc import Sequence
from typing import Any

from dialects._json.values import Json, dump
from dialects._requests.conversation import Conversation, Part, Tool
from dialects._requests.reasoning import BUDGETS, budget_of
from dialects._requests.schemas import optional_count, parameters, strict_for_claude
from dialects._requests.turns import instruct

_LEAST_BUDGET = 1024
_MOST_CACHE_MARKS = 4
_MOST_STRICT_TOOLS, _MOST_OPTIONAL_PROPERTIES = 20, 24
_HARDLY_NARROWER = 0.95  # a `top_p` that clients send by default


def keep_last_cache_marks(conversation: Conversation) -> None:
    parts = [part for message in conversation.messages for part in message.parts]
    holders: list[Tool | Part] = [*conversation.tools, *parts]
    for holder in [each for each in holders if each.cache][:-_MOST_CACHE_MARKS]:
        holder.cache = None
        conversation.losses.add("dropped-cache-mark")


def tool_schemas(conversation: Conversation) -> list[tuple[Tool, Json, bool]]:
    """Each tool with its schema, and whether that is to be enforced."""
    found, strict_count, optional = [], 0, 0
    for tool in conversation.tools:
        schema, strict = parameters(tool, conversation.losses), None
        if tool.strict:
            strict = strict_for_claude(schema, tool.name, conversation.losses)
            more = optional_count(schema)
            has_room = optional + more <= _MOST_OPTIONAL_PROPERTIES
            if strict and has_room and strict_count < _MOST_STRICT_TOOLS:
                strict_count, optional = strict_count + 1, optional + more
            else:
                strict = None
                conversation.losses.add("dropped-constraint", tool.name)
        found.append((tool, strict or schema, strict is not None))
    return found


def output_schema(conversation: Conversation) -> Json | None:
    """A format that cannot be enforced is asked for in the system text."""
    if (output := conversation.output) is None:
        return None
    losses = conversation.losses
    if output.schema and (schema := strict_for_claude(output.schema, "output format", losses)):
        return {"description": output.description} | schema if output.description else schema
    losses.add("dropped-constraint", "output format")
    fitting = f" that fits this schema: {dump(output.schema).decode()}" if output.schema else "."
    instruct(conversation, f"Answer with nothing but JSON{fitting}")
    return None


def may_think(turns: Sequence[tuple[str, list[Any]]], is_thought: Any, is_result: Any) -> bool:
    """Thinking cannot follow a prefill, nor begin in the middle of a tool loop."""
    if turns and turns[-1][0] == "assistant":
        return False
    is_in_loop = False
    for role, blocks in reversed(turns):
        if role == "assistant":
            if any(map(is_thought, blocks)):
                return True
        elif any(map(is_result, blocks)):
            is_in_loop = True
        else:
            break
    return not is_in_loop


def thinking(conversation: Conversation, limit: int, *, is_possible: bool) -> Json | None:
    budget, choice = budget_of(conversation), conversation.choice
    if not budget:
        return None if budget is None else {"type": "disabled"}
    if conversation.is_adaptive:
        return {"type": "adaptive"}
    if not is_possible or limit <= _LEAST_BUDGET or (choice and choice.mode == "required"):
        conversation.losses.add("dropped-setting", "thinking")
        return None
    if budget < 0:
        budget = BUDGETS["medium"]
    if budget >= limit:
        budget = limit * 3 // 4  # the rest is for the answer
    return {"type": "enabled", "budget_tokens": max(budget, _LEAST_BUDGET)}


def fit_sampling(conversation: Conversation, thinking: Json | None) -> None:
    settings, losses = conversation.settings, conversation.losses
    is_wide = settings.get("top_p", 1) >= _HARDLY_NARROWER
    if thinking and thinking["type"] != "disabled":
        refused = ["temperature", "top_k"] + ["top_p"] * (not is_wide)
    else:  # newer models refuse the two together
        refused = ["top_p"] * ("temperature" in settings and is_wide)
    for name in refused + ["top_k"] * (settings.get("top_k", 1) < 1):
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
