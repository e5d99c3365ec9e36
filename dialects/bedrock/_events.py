"""ConverseStream's events. Each is `{name: payload}`, as boto3 gives it.

Order: `messageStart`; for each block its deltas and its stop; `messageStop`; `metadata`. Only
calls, their results and images have a `contentBlockStart`. An index is a position in `content`.
"""

from typing import Any, Final

from dialects._json.values import Json, count

INDEX: Final = "contentBlockIndex"
PADDING: Final = "p"
COUNTS: Final = ("inputTokens", "outputTokens", "totalTokens")

_STOP_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "content_filtered": "content_filter",
    "guardrail_intervened": "content_filter",
    "malformed_model_output": "malformed",
    "malformed_tool_use": "malformed",
}
OWN_WORDS: Final = {meaning: word for word, meaning in reversed(_STOP_REASONS.items())}


def neutral_reason(reason: str) -> str | None:
    return _STOP_REASONS.get(reason, "other") if reason else None


def has_counts(metadata: Json) -> bool:
    """Whether it has each number that the API requires."""
    usage, metrics = metadata.get("usage"), metadata.get("metrics")
    if type(usage) is not dict or type(metrics) is not dict:
        return False
    return None not in map(count, (*map(usage.get, COUNTS), metrics.get("latencyMs")))


def message_start() -> Json:
    return {"messageStart": {"role": "assistant"}}


def block_start(index: int, start: Any) -> Json:
    return {"contentBlockStart": {INDEX: index, "start": start}}


def block_delta(index: Any, delta: Any) -> Json:
    return {"contentBlockDelta": {INDEX: index, "delta": delta}}


def block_stop(index: int) -> Json:
    return {"contentBlockStop": {INDEX: index}}
