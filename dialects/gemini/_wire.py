"""Gemini's spelling.

Each event has the shape of the unstreamed reply, with only the new parts. There is no start
and no terminal event: a `finishReason` closes a candidate, and usage may still follow it.
"""

from dialects._base.wire import Wire
from dialects._failure import ErrorClass, error_class, worded
from dialects._json.values import Json, Path, at, mapping, objects, string
from dialects._result import Failure

_KEYS = frozenset(("candidates", "promptFeedback", "usageMetadata", "modelVersion", "responseId"))
_KEYS |= {"prompt_feedback", "usage_metadata"}
_PART = ("candidates", "content", "parts")
_PIECES = ((*_PART, "text"), (*_PART, "functionCall", "partialArgs", "stringValue"))
_NUMBERS = frozenset((int, float))
SIGNATURE = "thoughtSignature"
_MARKS = ("thought", SIGNATURE)
EMPTY_PART: Json = {"text": ""}
"""For an entry that says nothing: the SDK forgets a chat turn in which any event has no parts."""

_FILTERS = (
    *("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION", "LANGUAGE", "ESCALATION"),
    "PUP_LIMITED_DISABLED",
)
_BAD_OUTPUT = (
    *("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS"),
    *("MISSING_THOUGHT_SIGNATURE", "MALFORMED_RESPONSE"),
)
FINISH_REASONS = {
    "STOP": "stop",
    "MAX_TOKENS": "length",
    "CONTINUATION": "paused",
    **dict.fromkeys(_FILTERS, "content_filter"),
    **dict.fromkeys(_BAD_OUTPUT, "malformed"),
    **dict.fromkeys(("", "FINISH_REASON_UNSPECIFIED")),  # protobuf's way to say "not yet"
}
OWN_WORDS = {meaning: word for word, meaning in reversed(FINISH_REASONS.items()) if meaning}
OWN_WORDS["tool_calls"] = "STOP"
_ERRORS: dict[ErrorClass, str] = {
    "rate_limit": "RESOURCE_EXHAUSTED",
    "overloaded": "UNAVAILABLE",
    "server": "INTERNAL",
    "timeout": "DEADLINE_EXCEEDED",
    "no_credit": "FAILED_PRECONDITION",
    "unauthenticated": "UNAUTHENTICATED",
    "forbidden": "PERMISSION_DENIED",
    "bad_request": "INVALID_ARGUMENT",
    "not_found": "NOT_FOUND",
    "too_large": "INVALID_ARGUMENT",
    "overflow": "INVALID_ARGUMENT",
}
_OVERFLOW_SIGN = "exceeds the maximum number of tokens allowed"


def is_reply(event: Json) -> bool:
    return not _KEYS.isdisjoint(event)


def is_wrapped(event: Json) -> bool:
    """Whether the reply stands under `response`. A Responses event has that key too, and a type."""
    return not is_reply(event) and "type" not in event and is_reply(mapping(event.get("response")))


def unwrapped(event: Json) -> Json:
    return mapping(event["response"]) if is_wrapped(event) else event


def is_output(part: Json) -> bool:
    return any(value for key, value in part.items() if key not in _MARKS)


def neutral_reason(candidate: Json) -> str | None:
    return FINISH_REASONS.get(string(candidate.get("finishReason")), "other")


def is_blocked(event: Json) -> bool:
    reason = string(at(event, "promptFeedback", "blockReason"))
    return reason not in ("", "BLOCKED_REASON_UNSPECIFIED", "BLOCK_REASON_UNSPECIFIED")


def has_counts(usage: Json) -> bool:
    """Vertex sends `usageMetadata` with every event, but in most only to say `trafficType`."""
    return not _NUMBERS.isdisjoint(map(type, usage.values()))


def is_plain_text(part: Json) -> bool:
    """Whether it may be joined with a neighbour. A signature must stay on its own part."""
    return type(part.get("text")) is str and len(part) == 1 + ("thought" in part)


def on_one_line(frame: bytes) -> bytes:
    """Older google-genai reads with httpx's `iter_lines`, which also breaks at these three."""
    if not frame.isascii():
        for character in "\x85\u2028\u2029":
            frame = frame.replace(character.encode(), b"\\u%04x" % ord(character))
    return frame


class GeminiWire(Wire):
    name = "gemini"
    route = r"[^/]:(streamG|g)enerateContent$"
    reads_only_data_lines = True

    def recognises(self, event: Json) -> bool:
        return "candidates" in event or is_reply(event) or is_wrapped(event)

    def is_response(self, body: Json) -> bool:
        reply = unwrapped(body)
        return "candidates" in reply or "promptFeedback" in reply

    def is_piece(self, event: Json, path: Path) -> bool:
        keys = tuple(step for step in path[is_wrapped(event) :] if type(step) is str)
        return keys in _PIECES

    def closes(self, event: Json) -> bool:
        """A finish reason ends every text, and a call's last part its strings."""
        for entry in objects(unwrapped(event).get("candidates")):
            calls = [part.get("functionCall") for part in objects(at(entry, "content", "parts"))]
            if neutral_reason(entry) or not all(
                call.get("willContinue") for call in objects(calls)
            ):
                return True
        return False

    def streaming(self, body: Json, path: str) -> bool:
        """A query without `alt=sse` asks for a JSON array. A bare path is taken on trust."""
        from urllib.parse import parse_qs, unquote  # slow to load, and rarely needed

        route, _, query = path.partition("?")
        asks_for_events = not query or "sse" in parse_qs(query).get("alt", ())
        return unquote(route).rstrip("/").endswith(":streamGenerateContent") and asks_for_events

    def error_body(self, failure: Failure) -> Json:
        code, status = self.error_status(failure), _ERRORS[error_class(failure)]
        message = worded(failure, _OVERFLOW_SIGN)
        return {"error": {"code": code, "message": message, "status": status}}

    def is_noticed(self, report: Json, name: str) -> bool:
        has_code = type(mapping(report.get("error")).get("code")) is int
        return has_code and not name and next(iter(report)) == "error"

    def keepalive(self, sequence: int | None) -> bytes:
        return b"\n"  # google-genai raises on a comment

    def encode(self, event: Json) -> bytes:
        return on_one_line(super().encode(event))

    def model_path(self, event: Json) -> Path:
        return ("response", "modelVersion") if is_wrapped(event) else ("modelVersion",)

    def without_usage(self, event: Json) -> Json | None:
        if is_wrapped(event) and "usageMetadata" in event["response"]:
            reply = self.without_usage(event["response"])
            return reply and event | {"response": reply}
        if "usageMetadata" not in event:
            return event
        rest = {key: value for key, value in event.items() if key != "usageMetadata"}
        return (
            rest
            if any(rest.get(key) for key in ("candidates", "promptFeedback", "error"))
            else None
        )
