"""`Failure`: recognise a provider's error in any dialect's shape, and classify it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Final, Literal

import sse
from dialects import _failure_words as words
from dialects._failure_words import OVERFLOW_CODE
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
_PASSING = ("rate_limit", "overloaded", "server", "timeout")
_KINDS = {
    **dict.fromkeys((401, 402, 403), "auth"),
    **dict.fromkeys((408, 504), "timeout"),
    **dict.fromkeys((503, 529), "overloaded"),
    429: "rate_limit",
    # No fault of the request: SDKs retry a conflict, and 424 is Bedrock's for a model that broke.
    **dict.fromkeys((409, 424), "server"),
}

Headers = Mapping[Any, Any] | Iterable[tuple[Any, Any]]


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
    retry_after: float | None = None
    """The seconds that upstream asked clients to wait, in a header or in the error."""

    def __post_init__(self) -> None:
        if not self.http_status:
            object.__setattr__(self, "http_status", _HTTP_STATUS.get(self.kind, _BAD_GATEWAY))
        elif self.kind == "server":
            object.__setattr__(self, "kind", kind_of_status(self.http_status))

    @property
    def retryable(self) -> bool:
        """Whether the same request may succeed on another try, here or at another upstream."""
        is_our_doing = self.kind == "limit" or self.code in ("stopped", "disconnected")
        return error_class(self) in _PASSING and not is_our_doing

    @staticmethod
    def from_http(status: int, body: object, headers: Headers | None = None) -> "Failure":
        """Upstream's HTTP error. `body` is bytes, text or parsed JSON, in any shape or none."""
        if not isinstance(status, int) or isinstance(status, bool):
            raise TypeError(f"expected the HTTP status as an int, got {type(status).__name__}")
        value = _value_of(body)
        if type(value) is list and len(value) == 1:  # Gemini wraps its error in an array
            value = value[0]
        if type(value) is dict and value:
            error = _error_in(value, "") or value
        else:
            quote = _quoted(value)
            error = f"HTTP {status:d}: {quote}" if quote else f"HTTP {status:d}"
        failure = classify(error, value, _http_status(int(status)), _by_name(headers))
        if failure.http_status == 500 and status != 500:
            # Nothing said what went wrong, as in a redirect. A 500 would blame the proxy.
            return replace(failure, http_status=_BAD_GATEWAY)
        return failure

    def __str__(self) -> str:
        return self.message


def _unpickle(failure: Failure, values: list[Any]) -> None:
    """A failure that an earlier release pickled lacks the last fields, which get their defaults."""
    for place, field in enumerate(fields(failure)):
        value = values[place] if place < len(values) else field.default
        object.__setattr__(failure, field.name, value)


Failure.__setstate__ = _unpickle  # type: ignore[attr-defined]  # 3.10 would replace a method


# Event types that may report a failure. Any other event needs an `error` or a `code` to do so.
REPORTING_TYPES: Final = (
    *("error", "response.error", "response.failed"),
    *("response.completed", "response.incomplete", "response.done"),
)
# Chat's finish reasons for an answer that the server broke off.
FAILING_REASONS: Final = frozenset(
    ("error", "abort", "network_error", "insufficient_system_resource")
)
# Gemini has refused the model's call. Chat has no reason for that which clients would not accept.
_REJECTED_CALL = "function_call_filter"
_REJECTIONS = ("MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL")
# Every report of a failure contains one of these. `\u00` is for words spelled with escapes.
_SIGNS: tuple[bytes, ...] = (
    b"error",
    b"failed",
    b"cancelled",
    b"abort",
    b"insufficient_",
    b'"code"',
    b"\\u00",
)
_SIGNS += tuple(word.encode() for word in (_REJECTED_CALL, *_REJECTIONS))

_LABEL_KEYS = ("code", "type", "status", "status_code", "error_type", "__type")
_MESSAGE_KEYS = ("message", "Message", "detail", "msg")
_DEEPEST_CAUSE = 3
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

# The usual status first. A 429 for a spent quota would be retried, and a 424 or a 520 would not.
_STATUSES: dict[ErrorClass, tuple[int, ...]] = {
    "rate_limit": (429,),
    "overloaded": (503,),
    "server": (500, 502),
    "timeout": (504, 408),
    "no_credit": (402,),
    "unauthenticated": (401,),
    "forbidden": (403,),
    "bad_request": (400, 422),
    "not_found": (404,),
    "too_large": (413,),
    "overflow": (400,),
}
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
    "overflow": ("invalid_request_error", OVERFLOW_CODE),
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
        if reason := failing_reason(choice):
            return {"message": f"the finish reason is '{reason:.80}'", "code": reason[:80]}
    return None


def failing_reason(choice: Json) -> str:
    """A chat choice's finish reason, if it tells of a failure. OpenRouter's `stop` may hide one."""
    reason, native = string(choice.get("finish_reason")), string(choice.get("native_finish_reason"))
    if reason in FAILING_REASONS or reason.startswith(_REJECTED_CALL):
        return reason
    is_hidden = native in FAILING_REASONS or (reason == "stop" and native in _REJECTIONS)
    return native if is_hidden else ""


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


def classify(error: Any, raw: Any, status: int = 0, headers: Json | None = None) -> Failure:
    """A failure whose kind and status agree. `status` is the HTTP response's, if it failed."""
    around = mapping(raw)  # Codex's events have the status and the headers beside the error
    headers = headers or _by_name(mapping(around.get("headers")))
    errors = _with_causes(error)
    labels = [each.get(key) for each in errors for key in _LABEL_KEYS]
    labels.append(at(error, "metadata", "error_type"))
    labels.append(string(headers.get("x-amzn-errortype")).partition(":")[0])
    said = dict.fromkeys(filter(None, map(_message_of, errors)))
    message = without_halves(": ".join(said)) or dump(cleaned(error)).decode()
    code = _code(labels)

    statuses = map(_http_status, (status, *labels, around.get("status_code"), around.get("status")))
    status = _fitting_status(next(filter(None, statuses), 0), labels)
    kind = kind_of_status(status)
    if kind in ("server", "invalid_request") and words.is_overflow(code, message):
        status = 400
    elif kind == "server" and words.has_no_credit(code, message):
        status = 402

    delays = [words.delay_in_error(each, message) for each in (*errors, around)]
    delay = next((d for d in (words.delay_in_headers(headers), *delays) if d is not None), None)
    return Failure(message, kind_of_status(status), code, status, cleaned(raw), delay)


def _with_causes(error: Any) -> list[Json]:
    """The error as an object, then each that a gateway has wrapped in it.

    OpenRouter says "Provider returned error", and has the provider's body in `metadata.raw`.
    """
    errors = [error if type(error) is dict else {"message": error}]
    for _ in range(_DEEPEST_CAUSE):
        nested = objects([*map(errors[-1].get, ("error", *_MESSAGE_KEYS))])
        cause = at(errors[-1], "metadata", "raw") or next(iter(nested), None)
        if type(cause) is str:
            cause = _value_of(cause)
        if type(cause) is list and len(cause) == 1:
            cause = cause[0]
        if not cause:
            break
        if type(cause) is not dict:
            cause = {"message": _quoted(cause)}
        inner = mapping(cause.get("error")) or cause
        errors.append(inner if inner.keys() & {*_MESSAGE_KEYS} else inner | {"msg": _quoted(cause)})
    return errors


def _message_of(error: Json) -> str:
    return next(filter(None, (string(error.get(key)) for key in _MESSAGE_KEYS)), "")


def _quoted(value: Any) -> str:
    """The start of a body that is in no shape that we know, on one line."""
    text = value if type(value) is str else dump(cleaned(value)).decode() if value else ""
    return " ".join(text[:_LONGEST_QUOTE].split())


def _code(labels: list[Any]) -> str | None:
    """The provider's code: the first usable label, but prefer one that clients act on."""
    codes = [str(label) for label in labels if type(label) in (str, int)]
    acted_on = [c for c in codes if words.is_overflow(c, "") or words.has_no_credit(c, "")]
    for code in acted_on or codes:
        if code not in ("", "error", "response.error"):
            return without_halves(code)
    return None


def _fitting_status(status: int, labels: list[Any]) -> int:
    """Trust the status, unless it is a generic server error: gateways wrap anything in those.

    Then, or if there is none, infer it from the words in the error's code and type.
    """
    if status and kind_of_status(status) != "server":
        return status
    text = " ".join(label.lower() for label in labels if type(label) is str)
    if told := words.told_status(text):
        return told
    return status or (400 if words.blames_the_request(text) else 500)


def _http_status(label: Any) -> int:
    if type(label) is str and len(label) == 3 and label.isascii() and label.isdigit():
        label = int(label)
    return label if type(label) is int and 400 <= label < 600 else 0


def _by_name(headers: Headers | None) -> Json:
    """Any HTTP library's headers, or ASGI's pairs of bytes, by their names in lower case."""
    pairs = headers.items() if hasattr(headers, "items") else headers or ()  # type: ignore[union-attr]
    return {_text(name).lower(): _text(value) for name, value in pairs}


def _text(value: object) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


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
    if status == 402 or words.has_no_credit(failure.code, failure.message):
        return "no_credit"
    if failure.code == OVERFLOW_CODE:
        return "overflow"
    if kind not in ("rate_limit", "overloaded", "timeout", "auth", "invalid_request"):
        kind = kind_of_status(status)
    match kind:
        case "rate_limit" | "overloaded" | "timeout":
            return kind
        case "auth":
            return "forbidden" if status == 403 else "unauthenticated"
        case "invalid_request" if words.is_overflow(failure.code, failure.message):
            return "overflow"
        case "invalid_request":
            return "not_found" if status == 404 else "too_large" if status == 413 else "bad_request"
        case _:
            return "server"


def status_for(failure: Failure) -> int:
    """A status that tells the failure's class to any client: upstream's own, if it does."""
    usual, *others = _STATUSES[error_class(failure)]
    return failure.http_status if failure.http_status in others else usual


def worded(failure: Failure, overflow_sign: str) -> str:
    """The message. For a prompt that is too long, add the words that make clients compact it."""
    if error_class(failure) != "overflow" or overflow_sign in failure.message:
        return failure.message
    return f"{overflow_sign}: {failure.message}"


def openai_error(failure: Failure) -> Json:
    """The error object that chat and Responses share."""
    kind, code = _OPENAI_NAMES[error_class(failure)]
    if failure.code == "usage_not_included":  # Codex has its own advice for it
        code = failure.code
    return {"message": failure.message, "type": kind, "param": None, "code": code}
