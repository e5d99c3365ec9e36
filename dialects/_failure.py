"""`Failure`: recognise a provider's error in any dialect's shape, and classify it."""

import re
from dataclasses import dataclass, replace
from typing import Any, Final, Literal

import sse
from dialects._json.budget import too_heavy
from dialects._json.values import (
    Json,
    at,
    cleaned,
    dump,
    load,
    mapping,
    objects,
    string,
    without_halves,
)

_HTTP_STATUS = {
    "rate_limit": 429,
    "overloaded": 503,
    "invalid_request": 400,
    "auth": 401,
    "server": 500,
    "timeout": 504,
}
_BAD_GATEWAY = 502
_KINDS = {
    **dict.fromkeys((401, 402, 403), "auth"),
    **dict.fromkeys((408, 504), "timeout"),
    **dict.fromkeys((503, 529), "overloaded"),
    429: "rate_limit",
    # No fault of the request: SDKs retry a conflict, and 424 is Bedrock's for a model that broke.
    **dict.fromkeys((409, 424), "server"),
}


def kind_of_status(status: int) -> str:
    return _KINDS.get(status, "invalid_request" if 400 <= status < 500 else "server")


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a stream is not complete."""

    message: str
    kind: str = "server"
    """If only `http_status` is given, it follows from that."""
    code: str | None = None
    """The provider's own code."""
    http_status: int = 0
    """The status that a proxy should answer with. If not given, it follows from `kind`."""
    raw: Any = None

    def __post_init__(self) -> None:
        if not self.http_status:
            object.__setattr__(self, "http_status", _HTTP_STATUS.get(self.kind, _BAD_GATEWAY))
        elif self.kind == "server":
            object.__setattr__(self, "kind", kind_of_status(self.http_status))

    @staticmethod
    def from_http(status: int, body: object) -> "Failure":
        """Upstream's HTTP error. `body` is bytes, text or parsed JSON, in any shape or none."""
        if not isinstance(status, int) or isinstance(status, bool):
            raise TypeError(f"expected the HTTP status as an int, got {type(status).__name__}")
        value = _value_of(body)
        if type(value) is list and len(value) == 1:  # Gemini wraps its error in an array
            value = value[0]
        if type(value) is dict and value:
            error = _error_in(value, "") or value
        else:
            text = value if type(value) is str else dump(cleaned(value)).decode() if value else ""
            quote = " ".join(text[:_LONGEST_QUOTE].split())
            error = f"HTTP {status:d}: {quote}" if quote else f"HTTP {status:d}"
        failure = classify(error, value, _http_status(int(status)))
        if failure.http_status == 500 and status != 500:
            # Nothing said what went wrong, as in a redirect. A 500 would blame the proxy.
            return replace(failure, http_status=_BAD_GATEWAY)
        return failure

    def __str__(self) -> str:
        return self.message


# Event types that may report a failure. Any other event needs an `error` or a `code` to do so.
REPORTING_TYPES: Final = (
    *("error", "response.error", "response.failed"),
    *("response.completed", "response.incomplete", "response.done"),
)
# Chat's finish reasons for an answer that the server broke off.
FAILING_REASONS: Final = frozenset(
    ("error", "abort", "network_error", "insufficient_system_resource")
)
# Every report of a failure contains one of these. The last is for words spelled with escapes.
_SIGNS = (b"error", b"failed", b"cancelled", b"abort", b"insufficient_", b'"code"', b"\\u00")

# Words in a code, type or status that settle the class, and the HTTP status that goes with them.
_TELLING_WORDS = {
    "insufficient_quota": 429,
    "rate_limit": 429,
    "resource_exhausted": 429,
    "too_many_requests": 429,
    "slow_down": 429,
    "throttling": 429,
    "modelnotready": 429,
    "servicequotaexceeded": 400,
    "overloaded_error": 529,
    "overloaded": 503,
    "unavailable": 503,
    "insufficient_system_resource": 503,
    "billing": 402,
    "usage_not_included": 402,
    "permission": 403,
    "accessdenied": 403,
    "authenticat": 401,
    "api_key": 401,
    "timeout": 504,
    "deadline_exceeded": 504,
    "not_found": 404,
    "notfound": 404,
    "too_large": 413,
}
# These count only without a status: servers put `invalid_request_error` on almost anything.
_REQUEST_WORDS = (
    *("invalid", "bad_request", "badrequest", "validation", "precondi", "unsupported"),
    *("context_length", "policy", "content_filter", "data_residency", "image_"),
)

_OVERFLOW_CODE = "context_length_exceeded"
_NO_CREDIT_CODES = ("insufficient_quota", "usage_not_included")
# Only OpenAI has a code for a prompt that does not fit. The others are known by their wording.
_OVERFLOW_WORDING = re.compile(
    "prompt is too long"  # Anthropic
    "|exceeds the maximum number of tokens allowed"  # Gemini
    "|input is too long"  # Bedrock
    "|maximum (context|prompt) length"  # vLLM, OpenRouter, DeepSeek, xAI
    "|exceeds the (context window|available context size)"  # OpenAI, llama.cpp
    "|context.length.exceeded",  # gateways that quote OpenAI's code
    re.IGNORECASE,
)
_LONGEST_QUOTE = 500

ErrorClass = Literal[
    "rate_limit",
    "overloaded",
    "server",
    "timeout",
    "no_credit",
    "unauthenticated",
    "forbidden",
    "bad_request",
    "not_found",
    "too_large",
    "overflow",
]

# The type and the code. Codex sorts failures by the code, and retries any that it does not know.
_OPENAI_NAMES: dict[ErrorClass, tuple[str, str]] = {
    "rate_limit": ("rate_limit_error", "rate_limit_exceeded"),
    "overloaded": ("server_error", "server_is_overloaded"),
    "server": ("server_error", "server_error"),
    "timeout": ("server_error", "timeout"),
    "no_credit": ("insufficient_quota", "insufficient_quota"),
    "unauthenticated": ("authentication_error", "invalid_api_key"),
    "forbidden": ("permission_error", "invalid_api_key"),
    "bad_request": ("invalid_request_error", "invalid_prompt"),
    "not_found": ("invalid_request_error", "invalid_prompt"),
    "too_large": ("invalid_request_error", "invalid_prompt"),
    "overflow": ("invalid_request_error", _OVERFLOW_CODE),
}


def reported(event: Json, name: str = "") -> Failure | None:
    """The failure that this event reports, if it does. `name` is its `event:` line."""
    error = _error_in(event, name)
    return None if error is None else classify(error, event)


def _error_in(event: Json, name: str) -> Any:
    if error := event.get("error"):
        if type(error) is not dict:  # then the code, and perhaps the message, stand beside it
            return event | {"message": string(error) or event.get("message")}
        return error
    kind = event.get("type", name)
    is_bare = not (kind or "choices" in event) and "message" in event
    if "error" in (kind, name, event.get("object")) or (
        is_bare and _http_status(event.get("code"))
    ):
        return event
    if kind in REPORTING_TYPES:
        response = mapping(event.get("response"))
        if kind == "response.error":
            return response.get("error") or event
        if kind == "response.failed" or has_failed(response):
            return response.get("error") or "the response failed"
        return None
    if "__type" in event and ("message" in event or "Message" in event):  # Amazon's
        return event
    if error := at(event, "x_groq", "error"):
        return error
    if kind == "message_delta":
        delta = mapping(event.get("delta"))
        if _says_something(delta.get("error")) or delta.get("stop_reason") == "error":
            return delta.get("error") or "the stop reason is 'error'"
    for choice in objects(event.get("choices")):
        if error := choice.get("error"):
            return error
        if (reason := string(choice.get("finish_reason"))) in FAILING_REASONS:
            return {"message": f"the finish reason is '{reason}'", "code": reason}
    return None


def has_failed(response: Json) -> bool:
    """Whether a response object of the Responses API says that it failed."""
    status = response.get("status")
    return _says_something(response.get("error")) or status in ("failed", "cancelled")


def _says_something(error: Any) -> bool:
    """Go servers write an object of blanks where they mean null."""
    return any(error.values()) if type(error) is dict else bool(error)


def may_report(frame: bytes) -> bool:
    """False if `reported` can find nothing in the frame."""
    return any(sign in frame for sign in _SIGNS)


def classify(error: Any, raw: Any, status: int = 0) -> Failure:
    """A failure whose kind and status agree. `status` is the HTTP response's, if it failed."""
    fields = mapping(error)
    keys = ("code", "type", "status", "status_code", "error_type", "__type")
    labels = [*map(fields.get, keys), at(fields, "metadata", "error_type")]
    texts = (error, *map(fields.get, ("message", "Message", "detail")))
    message = next(filter(None, map(string, texts)), "")
    message = without_halves(message) or dump(cleaned(error)).decode()
    code = _code(labels)
    status = _fitting_status(status or next(filter(None, map(_http_status, labels)), 0), labels)
    if kind_of_status(status) in ("server", "invalid_request") and _is_overflow(code, message):
        status = 400
    return Failure(message, kind_of_status(status), code, status, cleaned(raw))


def _code(labels: list[Any]) -> str | None:
    """The provider's code: the first usable label, but prefer one that clients act on."""
    acted_on = [label for label in labels if label in (_OVERFLOW_CODE, *_NO_CREDIT_CODES)]
    for label in acted_on or labels:
        if type(label) in (str, int) and label not in ("", "error", "response.error"):
            return without_halves(str(label))
    return None


def _fitting_status(status: int, labels: list[Any]) -> int:
    """Trust the status, unless it is a generic server error: gateways wrap anything in those.

    Then, or if there is none, infer it from the words in the error's code and type.
    """
    if status and kind_of_status(status) != "server":
        return status
    words = " ".join(label.lower() for label in labels if type(label) is str)
    for word, usual_status in _TELLING_WORDS.items():
        if word in words:
            return usual_status
    return status or (400 if any(word in words for word in _REQUEST_WORDS) else 500)


def _http_status(label: Any) -> int:
    if type(label) is str and len(label) == 3 and label.isascii() and label.isdigit():
        label = int(label)
    return label if type(label) is int and 400 <= label < 600 else 0


def _is_overflow(code: str | None, message: str) -> bool:
    return code == _OVERFLOW_CODE or bool(_OVERFLOW_WORDING.search(message))


def _value_of(body: object) -> Any:
    """An HTTP body's JSON, or else its text."""
    if body is None or isinstance(body, (dict, list)):
        return body
    if isinstance(body, str):
        body = without_halves(body).encode()
    if not isinstance(body, (bytes, bytearray, memoryview)):
        raise TypeError(f"expected the body as bytes, text or JSON, got {type(body).__name__}")
    data = bytes(body).decode("utf-8-sig", "replace").encode()
    # Some servers frame the error as an event, because a stream was asked for.
    if data.startswith((b"data:", b"event:")) and (event := sse.parse(next(sse.split(data)))):
        data = event.data.encode()
    try:
        return data.decode() if too_heavy([data], 0) else load(data)
    except ValueError:
        return data.decode()


def as_failure(cause: str | Failure, kind: str = "server") -> Failure:
    if isinstance(cause, Failure):
        return cause
    if isinstance(cause, str):
        return Failure(without_halves(cause), kind)
    raise TypeError(f"expected a message or a Failure, got {type(cause).__name__}: use str(error)")


def error_class(failure: Failure) -> ErrorClass:
    """What a client should do about a failure. Each dialect has a table of its names for these."""
    status, kind = failure.http_status, failure.kind
    if failure.code in _NO_CREDIT_CODES or status == 402:
        return "no_credit"
    if failure.code == _OVERFLOW_CODE:
        return "overflow"
    if kind not in ("rate_limit", "overloaded", "timeout", "auth", "invalid_request"):
        kind = kind_of_status(status)
    match kind:
        case "rate_limit" | "overloaded" | "timeout":
            return kind
        case "auth":
            return "forbidden" if status == 403 else "unauthenticated"
        case "invalid_request" if _is_overflow(failure.code, failure.message):
            return "overflow"
        case "invalid_request":
            return "not_found" if status == 404 else "too_large" if status == 413 else "bad_request"
        case _:
            return "server"


def worded(failure: Failure, overflow_sign: str) -> str:
    """The message. For a prompt that is too long, add the words that make clients compact it."""
    if error_class(failure) != "overflow" or overflow_sign in failure.message:
        return failure.message
    return f"{overflow_sign}: {failure.message}"


def openai_error(failure: Failure) -> Json:
    """The error object that chat and Responses share."""
    kind, code = _OPENAI_NAMES[error_class(failure)]
    if failure.code in _NO_CREDIT_CODES:
        code = failure.code
    return {"message": failure.message, "type": kind, "param": None, "code": code}
