"""A stream's outcome: the records that callers read, and the exceptions that carry them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from dialects._failure import Failure as Failure  # stored pickles name it by this module

Status = Literal["complete", "truncated", "error"]
FinishReason = Literal["stop", "length", "tool_calls", "content_filter", "other"]

# The records that every stream makes are not frozen: that would slow a short stream by 5%.


def unpickle_call(call: object, state: tuple[None, dict[str, Any]]) -> None:
    """A pickle from before calls had a `kind` and a `namespace` lacks them."""
    for name, value in ({"kind": "function", "namespace": None} | state[1]).items():
        setattr(call, name, value)


@dataclass(slots=True)
class ToolCall:
    """A call for the client to run."""

    id: str | None
    name: str
    arguments: str
    """The text as it came, never completed."""
    input: Any
    """`arguments` parsed: `{}` for a finished call with no text, `None` unless whole JSON."""
    kind: str = field(default="function", kw_only=True, compare=False)
    """Or "custom", or the type of a Responses item such as "shell_call", which is then its name."""
    namespace: str | None = field(default=None, kw_only=True, compare=False)

    __setstate__ = unpickle_call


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
