"""What Bedrock's two streams share: the names of their frames, keepalives, and failures."""

from abc import ABC
from base64 import b64encode
from typing import Any, ClassVar, Final

from dialects._aws.event_stream import encode_headers, frame_of
from dialects._base.wire import Wire
from dialects._failure import ErrorClass, classify, error_class, worded
from dialects._json.values import Json, dump, mapping
from dialects._result import Failure

CONVERSE_EVENTS: Final = (
    *("contentBlockDelta", "contentBlockStart", "contentBlockStop"),
    *("messageStart", "messageStop", "metadata"),
)
CHUNK: Final = "chunk"
"""An invoke stream's only event. It wraps the model's own."""

# A `Frame.name` for each way in which clients are told of a failure.
EXCEPTION: Final = "exception"
ERROR_HEADERS: Final = "error headers"

_NAMES: dict[ErrorClass, str] = {
    "rate_limit": "ThrottlingException",
    "overloaded": "ServiceUnavailableException",
    "server": "InternalServerException",
    "timeout": "ModelTimeoutException",
    "no_credit": "ServiceQuotaExceededException",
    "unauthenticated": "AccessDeniedException",
    "forbidden": "AccessDeniedException",
    "bad_request": "ValidationException",
    "not_found": "ResourceNotFoundException",
    "too_large": "ValidationException",
    "overflow": "ValidationException",
}
# Bedrock's own statuses for its names, but boto3 does not retry the 408 of a timeout.
_STATUSES: dict[ErrorClass, int] = {
    "timeout": 504,
    "no_credit": 400,
    "unauthenticated": 403,
    "bad_request": 400,
    "too_large": 400,
}
_REQUEST_TIMEOUT = 408


def _headers(name: str) -> bytes:
    kind = EXCEPTION if is_exception(name) else "event"
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    return encode_headers(headers)


def is_exception(name: str) -> bool:
    return name.endswith("Exception")


EVENT_HEADERS: Final = {name: _headers(name) for name in (*CONVERSE_EVENTS, CHUNK)}
"""Each event's headers, encoded as Bedrock has them."""


def event_frame(name: str, payload: bytes) -> bytes:
    """An event or an exception."""
    return frame_of(EVENT_HEADERS.get(name) or _headers(name), payload)


def failure_of(name: str, payload: Json) -> Failure:
    """What an exception frame reports."""
    texts = (payload.get(key) for key in ("message", "Message", "originalMessage"))
    message = next((text for text in texts if text and type(text) is str), name)
    error: Json = {"code": name, "message": message or "the provider reported an error"}
    if name == "internalServerException":  # see `failure_events`
        error["status"] = payload.get("originalStatusCode")
    status = _REQUEST_TIMEOUT if name.lower() == "modeltimeoutexception" else 0
    return classify(error, {name: payload}, status)


class BedrockWire(Wire, ABC):
    content_type = "application/vnd.amazon.eventstream"
    binary = needs_usage = True
    overflow_sign = "Input is too long for requested model"
    exceptions: ClassVar[tuple[str, ...]] = (
        *("throttlingException", "serviceUnavailableException", "validationException"),
        *("internalServerException", "modelStreamErrorException"),
    )
    """The exceptions in AWS's API model. For any other, clients lose the code and message."""

    def streaming(self, body: Json, path: str) -> bool:
        """Only the route says so, and not the request's body."""
        from urllib.parse import unquote  # slow to load, and rarely needed

        return unquote(path.partition("?")[0].partition("#")[0]).rstrip("/").endswith("-stream")

    def is_error_body(self, body: Json) -> bool:
        """Bedrock names the error in an HTTP header, so the body may hold only a message."""
        return bool(body.keys() & {"message", "Message"}) and len(body.keys() - {"__type"}) == 1

    def error_body(self, failure: Failure) -> Json:
        """boto3 picks the class of its exception by `__type`."""
        message = worded(failure, self.overflow_sign)
        return {"__type": _NAMES[error_class(failure)], "message": message}

    def error_status(self, failure: Failure) -> int:
        return _STATUSES.get(error_class(failure)) or super().error_status(failure)

    def is_noticed(self, report: Json, name: str) -> bool:
        """boto3 does not raise on an exception sent as an event, or on an `error` in a chunk."""
        if name != EXCEPTION:
            return name == ERROR_HEADERS
        return all(key in self.exceptions and "message" in mapping(report[key]) for key in report)

    def failure_events(self, failure: Failure, response: Json, sequence: int) -> list[Json]:
        body = self.error_body(failure)
        name: str = body["__type"][0].lower() + body["__type"][1:]
        payload = {"message": body["message"]}
        if failure.code and failure.code in self.exceptions:
            name = failure.code
        elif failure.kind in ("interrupted", "malformed"):
            name = "modelStreamErrorException"
        elif error_class(failure) == "not_found":
            name = "validationException"
        elif name not in self.exceptions:
            # The stream has no name for this class. Clients ignore the status, but we read it back.
            name = "internalServerException"
            has_no_credit = error_class(failure) == "no_credit"  # whose 429 would be retried
            payload["originalStatusCode"] = 402 if has_no_credit else failure.http_status
        return [{name: payload}]

    def keepalive(self, sequence: int | None) -> bytes:
        """Clients skip an event whose name they do not know. A newline would break a checksum."""
        return event_frame("keepalive", b"{}")

    def from_sdk(self, value: Json) -> Json:
        return {key: _with_base64(child) for key, child in super().from_sdk(value).items()}

    def encode(self, event: Json) -> bytes:
        """`{name: payload}`, as boto3 has an event or an exception."""
        return b"".join([event_frame(str(name), dump(payload)) for name, payload in event.items()])


def _with_base64(value: Any) -> Any:
    """A copy that is JSON. boto3 decodes each blob to bytes."""
    if isinstance(value, dict):
        return {key: _with_base64(child) for key, child in value.items()}
    if isinstance(value, list):
        return [_with_base64(child) for child in value]
    return b64encode(value).decode() if isinstance(value, (bytes, bytearray)) else value
