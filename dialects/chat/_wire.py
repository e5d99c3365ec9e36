"""Chat's spelling.

Order: a delta with the role; content, refusal and call deltas; a finish reason for each choice;
perhaps a chunk of usage with no choices; `[DONE]`. So a finish reason is not the end.
"""

from typing import Any, Final

from dialects._base.failure import openai_error
from dialects._base.json import Json, Path, at, mapping, objects
from dialects._base.wire import Wire
from dialects._result import Failure

CHUNK: Final = "chat.completion.chunk"
PADDING: Final = ("obfuscation", "p")

TEXT_KEYS: Final = frozenset(("content", "refusal", "reasoning", "reasoning_content"))
# A delta's strings append, but for those that name something.
LABELS: Final = frozenset(
    ("role", "id", "type", "name", "channel", "format", "signature", "thought_signature")
)
# Of a chunk's own fields, those that some send once and then leave blank.
LASTING: Final = ("system_fingerprint", "service_tier", "citations", "search_results")
# Kinds of reasoning entry whose neighbours merge, and the key of their text.
THOUGHT_KEYS: Final = {
    "reasoning.text": "text",
    "reasoning.summary": "summary",
    "thinking": "thinking",
}
THOUGHT_LISTS: Final = ("reasoning_details", "thinking_blocks")
# Kinds of call, and the key of their text.
CALL_KEYS: Final = {"function": "arguments", "custom": "input"}

_FINISH_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "model_length", "max_tokens"), "length"),
    **dict.fromkeys(("tool_calls", "function_call", "tool_use"), "tool_calls"),
    "content_filter": "content_filter",
}


def neutral_reason(reason: str) -> str:
    return _FINISH_REASONS.get(reason.lower(), "other")


def thought_key(entry: Json) -> str | None:
    kind = entry.get("type")
    return THOUGHT_KEYS.get(kind) if type(kind) is str else None


def call_kind(call: Json) -> str:
    is_custom = call.get("custom") and not any(mapping(call.get("function")).values())
    return "custom" if is_custom else "function"


def usage_in(chunk: Json) -> Any:
    """Groq and Moonshot have places of their own for it."""
    return chunk.get("usage") or at(chunk, "x_groq", "usage") or at(chunk, "choices", 0, "usage")


class ChatWire(Wire):
    name = "chat"
    route = (
        r"(^|/)chat/completions$|/publishers/(?!anthropic/)[^/]+/models/[^/]+:(streamR|r)awPredict$"
    )
    ends_with_done = True
    trips_on_empty_blocks = True

    def recognises(self, event: Json) -> bool:
        kind = event.get("object")
        return kind == CHUNK or ("choices" in event and kind != "text_completion")

    def is_response(self, body: Json) -> bool:
        return any("message" in choice for choice in objects(body.get("choices")))

    def error_body(self, failure: Failure) -> Json:
        return {"error": openai_error(failure)}

    def is_noticed(self, report: Json, name: str) -> bool:
        return bool(report.get("error"))

    def model_path(self, event: Json) -> Path:
        return ("model",)

    def without_usage(self, event: Json) -> Json | None:
        if event.get("usage") is None and not usage_in(event):
            return event
        rest = _without_usage(event)
        if "x_groq" in rest:
            rest["x_groq"] = _without_usage(rest["x_groq"])
        if type(rest.get("choices")) is list:
            rest["choices"] = list(map(_without_usage, rest["choices"]))
        has_more = any(rest.get(key) for key in ("choices", "moderation", "error"))
        return rest if has_more else None


def _without_usage(holder: Any) -> Any:
    return {k: v for k, v in holder.items() if k != "usage"} if type(holder) is dict else holder
