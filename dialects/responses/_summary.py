"""A response's text, calls, finish reason and usage, as `Result` has them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dialects._base.building import cuts_short, finish_reason, tool_call
from dialects._base.state import Summary
from dialects._json.values import Json, count, mapping, string
from dialects._openai.chunks import with_cache
from dialects._result import Usage
from dialects.responses._actions import actions_in
from dialects.responses._wire import (
    CALLS,
    SUMMARY,
    THOUGHT,
    is_client_call,
    neutral_reason,
    texts_by_channel,
)

if TYPE_CHECKING:
    from dialects.responses._state import ResponsesState


def summarise(state: ResponsesState, response: Json) -> Summary:
    reason = neutral_reason(response) if state.finished else None
    output, has_actions = response["output"], False
    text, refusal, reasoning, calls = [], [], [], []
    done = () if reason else {id(item.fields) for item in state.items.all if not item.is_open}
    for item in output:
        kind = item["type"]
        if kind == "message":
            for part in item.get("content", ()):
                if part["type"] == "output_text":
                    text.append(part["text"])
                elif part["type"] == "refusal":
                    refusal.append(part["refusal"])
            continue
        is_done = reason is not None or id(item) in done
        if kind == "reasoning":
            if item.get("summary") or item.get("content"):
                reasoning.append(reasoning_of(item, is_done=is_done))
        elif is_client_call(item):
            is_cut = reason is not None and cuts_short(reason) and item is output[-1]
            finished = is_done and not is_cut and item.get("status") != "incomplete"
            call_id, name = item.get("call_id"), string(item.get("name"))
            arguments = string(item.get(CALLS[kind]))
            call = tool_call(call_id, name, arguments, finished=finished, limit=state.limit)
            call.kind = "function" if kind == "function_call" else "custom"
            call.namespace = string(item.get("namespace")) or None
            calls.append(call)
        else:
            has_actions = True
    has_calls = bool(calls) or (has_actions and bool(actions_in(output)))
    return Summary(
        state.id,
        string(response.get("model")),
        finish_reason(reason, has_calls=has_calls),
        state.usage,
        "".join(text),
        "".join(reasoning),
        "".join(refusal),
        calls,
    )


def reasoning_of(item: Json, *, is_done: bool) -> str:
    """Its summary and its text, or just one of them where they mirror each other."""
    texts = texts_by_channel(item)
    summary, full = texts.get(SUMMARY, ""), texts.get(THOUGHT, "")
    shorter, longer = sorted((summary, full), key=len)
    # A cut may fall between a delta and its mirror.
    is_mirrored = summary == full if is_done else longer.startswith(shorter)
    return longer if is_mirrored else summary + full


def neutral_usage(raw: Json, *, is_final: bool) -> Usage:
    details = mapping(raw.get("input_tokens_details"))
    usage = Usage(
        count(raw.get("input_tokens")),
        count(raw.get("output_tokens")),
        count(details.get("cached_tokens")),
        count(details.get("cache_write_tokens")),
        count(mapping(raw.get("output_tokens_details")).get("reasoning_tokens")),
        is_final,
        raw,
    )
    has_cache = usage.cache_read_tokens or usage.cache_write_tokens
    return (
        with_cache(usage, raw | details) if has_cache or "cache_read_input_tokens" in raw else usage
    )
