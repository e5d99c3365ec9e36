"""Anthropic's spelling.

Order: `message_start`; for each block its start, its deltas and its stop; `message_delta`;
`message_stop`. A `ping` or an `error` may come anywhere. An index is a position in `content`.
"""

from typing import Any, Final

from dialects._base.wire import Wire
from dialects._failure import ErrorClass, error_class, worded
from dialects._json.values import Json, Path, at, dump, objects, string
from dialects._result import Failure

EVENTS: Final = (
    "content_block_delta",
    "content_block_start",
    "content_block_stop",
    "message_start",
    "message_delta",
    "message_stop",
)
STOP_FIELDS: Final = ("stop_reason", "stop_sequence", "stop_details")
PROSE: Final = ("text", "thinking")

# Each known delta: the key of its value, and the kind of block that it belongs in.
DELTAS: Final = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "input_json_delta": ("partial_json", "tool"),
    "signature_delta": ("signature", "thinking"),
    "citations_delta": ("citation", "text"),
    "compaction_delta": ("content", "compaction"),
}
# Those that append text.
PIECES: Final = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}

_STOP_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
    "pause_turn": "paused",
    "compaction": "paused",
    "server_timeout": "paused",
    "schema_enforcement_failed": "malformed",
}
OWN_WORDS: Final = {meaning: word for word, meaning in reversed(_STOP_REASONS.items())}
_ERROR_TYPES: dict[ErrorClass, str] = {
    "rate_limit": "rate_limit_error",
    "overloaded": "overloaded_error",
    "server": "api_error",
    "timeout": "timeout_error",
    "no_credit": "billing_error",
    "unauthenticated": "authentication_error",
    "forbidden": "permission_error",
    "bad_request": "invalid_request_error",
    "not_found": "not_found_error",
    "too_large": "request_too_large",
    "overflow": "invalid_request_error",
}


def neutral_reason(reason: object) -> str | None:
    return _STOP_REASONS.get(reason, "other") if reason and type(reason) is str else None


def block_kind(block: Json) -> str:
    """Which deltas a block takes, as named in `DELTAS`; else "other", or "" if it has no type."""
    kind = block.get("type")
    if not kind or type(kind) is not str:
        return ""
    if kind in ("text", "thinking", "compaction"):
        return kind
    return "tool" if kind.endswith("tool_use") else "other"


def block_start(index: int, block: Json) -> Json:
    return {"type": "content_block_start", "index": index, "content_block": block}


def block_delta(index: int, kind: str, value: object) -> Json:
    delta = {"type": kind, DELTAS[kind][0]: value}
    return {"type": "content_block_delta", "index": index, "delta": delta}


def block_stop(index: int) -> Json:
    return {"type": "content_block_stop", "index": index}


def blank_and_deltas(block: Any) -> tuple[Any, list[tuple[str, Any]]]:
    """A whole block as the API streams it: its start, and each delta's type and value."""
    kind = block_kind(block) if type(block) is dict else ""
    blank: Json = {}
    deltas: list[tuple[str, Any]] = []
    if kind == "tool":
        value = block.get("input")
        blank["input"] = {}
        if value not in (None, {}):
            text = value if type(value) is str else dump(value).decode()
            deltas.append(("input_json_delta", text))
    elif kind in PROSE:
        if citations := objects(block.get("citations")) if kind == "text" else []:
            blank["citations"] = []
            deltas += [("citations_delta", citation) for citation in citations]
        for key in ("text",) if kind == "text" else ("thinking", "signature"):
            if string(block.get(key)):
                blank[key] = ""
                deltas.append((f"{key}_delta", block[key]))
    return block | blank if blank else block, deltas


def message_start(id: str, model: str, usage: Json) -> Json:
    message = {"id": id, "type": "message", "role": "assistant", "model": model, "content": []}
    stop = {"stop_reason": None, "stop_sequence": None}
    return {"type": "message_start", "message": {**message, **stop, "usage": usage}}


class AnthropicWire(Wire):
    name = "anthropic"
    route = (
        r"^(?!.*/(threads|conversations|chat/completions)/)(.*/)?messages$"
        r"|/publishers/anthropic/models/(?!count-tokens)[^/]+:(streamR|r)awPredict$"
    )
    clean_ends = ("message_stop",)
    names_events = needs_event_names = needs_usage = True

    def recognises(self, event: Json) -> bool:
        return event.get("type") in EVENTS

    def is_response(self, body: Json) -> bool:
        return "content" in body and (body.get("type") == "message" or "stop_reason" in body)

    def streaming(self, body: Json, path: str) -> bool:
        return super().streaming(body, path) or ":streamRawPredict" in path

    def error_body(self, failure: Failure) -> Json:
        kind, message = _ERROR_TYPES[error_class(failure)], worded(failure, "prompt is too long")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def error_status(self, failure: Failure) -> int:
        return 529 if error_class(failure) == "overloaded" else super().error_status(failure)

    def is_noticed(self, report: Json, name: str) -> bool:
        return name == "error"

    def model_path(self, event: Json) -> Path:
        return ("message", "model")

    def is_piece(self, event: Json, path: Path) -> bool:
        return path == ("delta", PIECES.get(string(at(event, "delta", "type"))))

    def closes(self, event: Json) -> bool:
        return event.get("type") in ("content_block_stop", "message_delta", "message_stop")
