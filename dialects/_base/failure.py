"""Recognise a provider's report of failure, in any dialect's shape, and class it."""

from typing import Any

from dialects._base.json import Json, at, cleaned, dump, mapping, objects, string, without_halves
from dialects._result import Failure

# An event of another type reports a failure only by an `error` key, name or object, or a `code`.
REPORTING_TYPES = ("error", "response.failed", "response.completed", "response.incomplete")

# Words in a code, type or status that settle the kind, and the HTTP status that goes with them.
_TELLING_WORDS = (
    ("insufficient_quota", "rate_limit", 429),
    ("rate_limit", "rate_limit", 429),
    ("resource_exhausted", "rate_limit", 429),
    ("too_many_requests", "rate_limit", 429),
    ("slow_down", "rate_limit", 429),
    ("overloaded_error", "overloaded", 529),
    ("overloaded", "overloaded", 503),
    ("unavailable", "overloaded", 503),
    ("authenticat", "auth", 401),
    ("api_key", "auth", 401),
    ("billing", "auth", 402),
    ("usage_not_included", "auth", 402),
    ("permission", "auth", 403),
    ("timeout", "timeout", 504),
    ("deadline_exceeded", "timeout", 504),
    ("not_found", "invalid_request", 404),
    ("too_large", "invalid_request", 413),
)
# These count only without a status: servers put `invalid_request_error` on almost anything.
_REQUEST_WORDS = ("invalid", "bad_request", "badrequest", "context_length", "policy", "precondi")
_KIND_BY_STATUS = {
    **dict.fromkeys((401, 402, 403), "auth"),
    **dict.fromkeys((408, 504), "timeout"),
    **dict.fromkeys((503, 529), "overloaded"),
    429: "rate_limit",
}

# Codex sorts failures by these codes, and retries any that it does not know.
_OPENAI_NAMES = {
    "rate_limit": ("rate_limit_error", "rate_limit_exceeded"),
    "overloaded": ("server_error", "server_is_overloaded"),
    "invalid_request": ("invalid_request_error", "invalid_prompt"),
    "auth": ("authentication_error", "invalid_api_key"),
    "timeout": ("server_error", "timeout"),
}
_CODES_THAT_CLIENTS_ACT_ON = ("context_length_exceeded", "insufficient_quota", "usage_not_included")


def reported(event: Json, name: str = "") -> Failure | None:
    """The failure that this event reports, if it does. `name` is its `event:` line."""
    if error := event.get("error"):
        if type(error) is not dict:  # then the code, and perhaps the message, stand beside it
            error = event | {"message": string(error) or event.get("message")}
        return classify(error, event)
    kind = event.get("type", name)
    is_bare = not (kind or "choices" in event) and "message" in event
    if "error" in (kind, name, event.get("object")) or (
        is_bare and _http_status(event.get("code"))
    ):
        return classify(event, event)
    response = mapping(event.get("response"))
    if kind == "response.failed" or (kind in REPORTING_TYPES and has_failed(response)):
        return classify(response.get("error") or "the response failed", event)
    if error := at(event, "x_groq", "error"):
        return classify(error, event)
    if kind == "message_delta":
        delta = mapping(event.get("delta"))
        if _says_something(delta.get("error")) or delta.get("stop_reason") == "error":
            return classify(delta.get("error") or "the stop reason is 'error'", event)
    for choice in objects(event.get("choices")):
        if choice.get("error") or choice.get("finish_reason") == "error":
            return classify(choice.get("error") or "the finish reason is 'error'", event)
    return None


def has_failed(response: Json) -> bool:
    """Of a Responses response."""
    status = response.get("status")
    return _says_something(response.get("error")) or status in ("failed", "cancelled")


def _says_something(error: Any) -> bool:
    """Go servers write an object of blanks where they mean null."""
    return any(error.values()) if type(error) is dict else bool(error)


def may_report(frame: bytes) -> bool:
    """False if `reported` can find nothing in the frame. An escape could spell any word."""
    return any(word in frame for word in (b"error", b"failed", b"cancelled", b'"code"', b"\\u00"))


def classify(error: Any, raw: Any) -> Failure:
    fields = mapping(error)
    labels = [fields.get(key) for key in ("code", "type", "status", "status_code", "error_type")]
    labels.append(at(fields, "metadata", "error_type"))
    words = " ".join(label.lower() for label in labels if type(label) is str)
    status = next(filter(None, map(_http_status, labels)), 0)
    for word, named_kind, usual_status in _TELLING_WORDS:
        if word in words:
            kind, status = named_kind, status or usual_status
            break
    else:
        bad_request = status < 500 if status else any(word in words for word in _REQUEST_WORDS)
        kind = _KIND_BY_STATUS.get(status, "invalid_request" if bad_request else "server")
    message = string(error) or string(fields.get("message")) or string(fields.get("detail"))
    code = next((x for x in labels if type(x) in (str, int) and x not in ("", "error")), None)
    return Failure(
        without_halves(message) or dump(cleaned(error)).decode(),
        kind,
        None if code is None else without_halves(str(code)),
        status,
        cleaned(raw),
    )


def _http_status(label: Any) -> int:
    if type(label) is str and len(label) == 3 and label.isascii() and label.isdigit():
        label = int(label)
    return label if type(label) is int and 400 <= label < 600 else 0


def as_failure(cause: str | Failure, kind: str = "server") -> Failure:
    if isinstance(cause, Failure):
        return cause
    if isinstance(cause, str):
        return Failure(without_halves(cause), kind)
    raise TypeError(f"expected a message or a Failure, got {type(cause).__name__}: use str(error)")


def openai_error(failure: Failure) -> Json:
    """The error object that chat and Responses share."""
    kind, code = _OPENAI_NAMES.get(failure.kind, ("server_error", "server_error"))
    if failure.code in _CODES_THAT_CLIENTS_ACT_ON:
        code = failure.code
    return {"message": failure.message, "type": kind, "param": None, "code": code}
