"""How a stream has ended, and the `Result` that says so."""

from copy import copy
from dataclasses import dataclass

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State, Summary
from dialects._engine.snapshots import Snapshots
from dialects._framing.foreign import not_a_stream
from dialects._json.budget import NO_PARSING, too_heavy
from dialects._json.values import Json, is_finite, without_infinities
from dialects._result import Failure, Result, Status

OUT_OF_MEMORY = Failure("memory ran out while the stream was read", "limit")


@dataclass(slots=True)
class Ending:
    """What the loop knows of a stream's end. The state knows whether the model had finished."""

    reached: bool = False
    """No more input can change the result."""
    is_terminal: bool = False
    """A terminal event or `[DONE]` ended the stream, and not just the end of input."""
    is_closed: bool = False
    """The caller has called `close()`."""
    failure: Failure | None = None
    interruption: Failure | None = None
    """Why the caller says that the body stopped."""
    seems_to_be: str = ""
    """What the body looks like, for the error message if no event is recognised."""


def status_of(
    ending: Ending, state: State | None, faults: Faults, *, despite_loss: bool = False
) -> tuple[Status, Failure | None]:
    """`state` is `None` until an event has been recognised."""
    if failure := ending.failure or (None if despite_loss else faults.loss):
        return "error", failure
    if state and state.finished:
        return "complete", None
    if not ending.reached:
        return "truncated", None
    cause = ending.interruption
    if cause and cause.kind not in ("interrupted", "timeout"):
        return "error", cause
    if state is None and ending.seems_to_be:
        return "error", not_a_stream(ending.seems_to_be)
    where = f"after event {faults.event}" if faults.event else "before any event"
    message = f"the stream ended {where}, before the model had finished"
    return "truncated", cause or Failure(message, "interrupted")


def failure_as_forwarded(
    ending: Ending, state: State | None, faults: Faults, result: Result
) -> Failure | None:
    """The failure, if any, to report to a client that has been sent upstream's own bytes.

    A payload that we could not assemble is no reason to fail: the client may be able to read it.
    """
    status, failure = status_of(ending, state, faults, despite_loss=True)
    if status == "truncated" and state:
        if state.doubtful or (ending.is_terminal and "unreadable-payload" in faults.found):
            return None
    return failure and (ending.failure or result.error or failure)


def past_the_limit(limit: int) -> Failure:
    return Failure(f"the response is larger than max_response_size ({limit} bytes)", "limit")


def result_of(
    status: Status,
    error: Failure | None,
    parts: Parts | None,
    state: State | None,
    faults: Faults,
    snapshots: Snapshots | None = None,
) -> Result:
    """While the stream goes on, `snapshots` copies the response."""
    response: Json | None = None
    summary = None
    try:
        if state and state.is_large and too_heavy(state.unparsed(), state.limit):
            if status != "error":
                status, error = "error", past_the_limit(state.limit)
            state = copy(state)
            state.limit = NO_PARSING
        if state:
            response = state.response()
            if snapshots:
                response = snapshots.copy(response)
            elif not is_finite(response):
                response = without_infinities(response)  # 1e999 is JSON, but overflows
            assert response is not None
            summary = state.summary(response)
            if not state.content:
                summary = Summary(summary.id, summary.model, summary.finish_reason, summary.usage)
                response = None
    except MemoryError:
        status, error, response = "error", OUT_OF_MEMORY, None
    summary = summary or Summary()
    return Result(
        status,
        parts.wire.name if parts else None,
        response,
        error,
        [*faults.found.values()],
        summary.id or None,
        summary.model or None,
        summary.text,
        summary.reasoning,
        summary.refusal,
        summary.tool_calls,
        summary.finish_reason,
        summary.usage,
    )
