"""Helpers for building a response and its summary.

Text that is still growing is kept as a `bytearray` of UTF-8, in the place where the string
will stand: one object however many tokens came, decoded once.
"""

from typing import Any

from dialects._json.values import Json, whole
from dialects._result import FinishReason, ToolCall

_SCALARS = frozenset((str, int, float, bool, type(None)))

# Gateways pass on any vendor's finish reason. The meanings are as in `dialects._deltas.Finish`.
_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("tool_calls", "function_call", "tool_use"), "tool_calls"),
    **dict.fromkeys(("length", "model_length", "max_tokens", "max_output_tokens"), "length"),
    **dict.fromkeys(("model_context_window_exceeded", "context_length_exceeded"), "length"),
    **dict.fromkeys(("content_filter", "content_filtered", "sensitive"), "content_filter"),
    **dict.fromkeys(("refusal", "safety", "recitation", "guardrail_intervened"), "content_filter"),
    **dict.fromkeys(("blocklist", "prohibited_content", "spii", "image_safety"), "content_filter"),
    **dict.fromkeys(("malformed_function_call", "function_call_filter"), "malformed"),
    **dict.fromkeys(("unexpected_tool_call", "too_many_tool_calls"), "malformed"),
    **dict.fromkeys(("malformed_response", "missing_thought_signature"), "malformed"),
    **dict.fromkeys(("malformed_tool_use", "malformed_model_output"), "malformed"),
    "schema_enforcement_failed": "malformed",
    "pause_turn": "paused",
}


def append(holder: Json, key: str, text: str) -> None:
    """Append to the growing text at a key, which may start as a string or as nothing."""
    so_far = holder.get(key)
    if type(so_far) is not bytearray:
        so_far = holder[key] = bytearray(so_far.encode() if type(so_far) is str else b"")
    so_far += text.encode()


def built(value: Any) -> Any:
    """A deep copy with each growing text as a string."""
    if type(value) is dict:
        copy = value.copy()
        for key, child in value.items():
            if type(child) not in _SCALARS:
                copy[key] = built(child)
        return copy
    if type(value) is bytearray:
        return value.decode()
    return list(map(built, value)) if type(value) is list else value


def decoded(value: Any) -> Any:
    """As `built`, for an object or a list. It shares all that has no growing text in it."""
    copy = None
    for key, child in value.items() if type(value) is dict else enumerate(value):
        if type(child) in _SCALARS:
            continue
        new = child.decode() if type(child) is bytearray else decoded(child)
        if new is not child:
            copy = copy or value.copy()
            copy[key] = new
    return copy or value


def tool_call(id: Any, name: str, arguments: str, *, finished: bool, limit: int) -> ToolCall:
    parsed = whole(arguments, limit) if arguments.strip() else {} if finished else None
    return ToolCall(id if id and type(id) is str else None, name, arguments, parsed)


def meaning_of(reason: str) -> str:
    """Of any vendor's finish reason. Gemini's chat endpoint adds its own after a colon."""
    return _REASONS.get(reason) or _REASONS.get(reason.partition(":")[0].lower(), "other")


def finish_reason(reason: str | None, *, has_calls: bool) -> FinishReason | None:
    """The public name for one of the reasons in `dialects._deltas.Finish`."""
    match reason:
        case "stop":
            return "tool_calls" if has_calls else "stop"
        case None | "length" | "tool_calls" | "content_filter":
            return reason
        case _:
            return "other"


def cuts_short(reason: str | None) -> bool:
    """Whether the model may have been stopped in the middle of its last call."""
    return reason in (None, "length", "content_filter")
