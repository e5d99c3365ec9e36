"""What a stream came to: the records that callers read, and the exceptions that carry them."""

from dataclasses import dataclass, field
from typing import Any, Literal

Status = Literal["complete", "truncated", "error"]
FinishReason = Literal["stop", "length", "tool_calls", "content_filter", "other"]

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


# Those that every stream makes are not frozen, which would cost a short one a twentieth.


@dataclass(slots=True)
class ToolCall:
    """A function or custom call for the client to run."""

    id: str | None
    name: str
    arguments: str
    """The text as it came, never completed."""
    input: Any
    """`arguments` parsed: `{}` for a finished call with no text, `None` unless whole JSON."""


@dataclass(slots=True)
class Usage:
    """Token counts that mean the same in every dialect. `None` is "not reported"."""

    input_tokens: int | None = None
    """Cached ones included."""
    output_tokens: int | None = None
    """Reasoning included."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    final: bool = False
    """The closing report came. Otherwise these are running counts, or placeholders."""
    raw: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a stream is not complete."""

    message: str
    kind: str = "server"
    """If only `http_status` is given, it follows from that."""
    code: str | None = None
    """The provider's own code."""
    http_status: int = 0
    """Fit to answer with. If not given, it follows from `kind`."""
    raw: Any = None

    def __post_init__(self) -> None:
        if not self.http_status:
            object.__setattr__(self, "http_status", _HTTP_STATUS.get(self.kind, _BAD_GATEWAY))
        elif self.kind == "server":
            object.__setattr__(self, "kind", kind_of_status(self.http_status))

    @staticmethod
    def from_http(status: int, body: object) -> "Failure":
        """Upstream's HTTP error. `body` is bytes, text or parsed JSON, in any shape or none."""
        from dialects._base.failure import from_http  # which imports this module

        return from_http(status, body)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, slots=True)
class Fault:
    """One kind of thing that was wrong with a stream."""

    code: str
    message: str
    event: int
    """Where it first showed, counting events with data from 1."""


@dataclass(slots=True)
class Result:
    """A stream's outcome. The fields from `id` on describe the first choice, in any dialect."""

    status: Status
    dialect: str | None
    response: dict[str, Any] | None
    """The JSON that the same request would have returned without streaming."""
    error: Failure | None
    faults: list[Fault]
    id: str | None
    model: str | None
    text: str
    reasoning: str
    refusal: str
    tool_calls: list[ToolCall]
    finish_reason: FinishReason | None
    usage: Usage | None

    def raise_for_status(self) -> None:
        """Raise `StreamTruncated` or `StreamFailed` unless the stream is complete."""
        if self.status != "complete":
            raise (StreamFailed if self.status == "error" else StreamTruncated)(self)


class StreamError(Exception):
    """A stream is not complete. `result` holds what came."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return str(self.result.error or "the stream has not finished yet")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"  # keeps the content out of logs


class StreamTruncated(StreamError):
    """The stream stopped before the model finished."""


class StreamFailed(StreamError):
    """The provider reported a failure, content was lost, or the body was no such stream."""
