"""How a stream has ended, and the `Result` that says so."""

from pydantic_core import to_json

from dialects._base.building import detached
from dialects._base.faults import Faults
from dialects._base.json import Json, is_finite, without_infinities
from dialects._base.state import State, Summary
from dialects._framing.foreign import not_a_stream
from dialects._result import Failure, Result, Status


class Ending:
    """What the loop knows of a stream's end. The state knows whether the model had finished."""

    reached = False
    """No more input can change the result."""
    is_terminal = False
    """It came as a terminal event or `[DONE]`, and not as the end of input."""
    failure: Failure | None = None
    interruption: Failure | None = None
    """Why the caller says that the body stopped."""
    seems_to_be = ""
    """What to call the body if no event in it is recognised."""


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
    """What a client that gets upstream's own bytes must be told.

    Trouble in assembly alone is not the client's: it may well read what we could not.
    """
    status, failure = status_of(ending, state, faults, despite_loss=True)
    if status == "truncated" and state:
        if state.doubtful or (ending.is_terminal and "unreadable-payload" in faults.found):
            return None
    return failure and (ending.failure or result.error or failure)


def response_of(state: State, goes_on: bool, is_large: bool) -> Json:
    """If the stream `goes_on`, the response is a copy that later events will not change."""
    response = state.response()
    # A number such as 1e999 is JSON, but overflows. Writing the response out finds one five times
    # as quickly as walking it, but would double a large one's memory.
    if (is_large or b"Infinity" in to_json(response)) and not is_finite(response):
        response = without_infinities(response)
    elif goes_on:
        response = detached(response)
    return response


def result_of(
    status: Status,
    error: Failure | None,
    dialect: str | None,
    state: State | None,
    response: Json | None,
    faults: Faults,
) -> Result:
    summary = Summary() if state is None or response is None else state.summary(response)
    if state and not state.content:
        summary = Summary(summary.id, summary.model, summary.finish_reason, summary.usage)
        response = None
    return Result(
        status,
        dialect,
        response,
        error,
        list(faults.found.values()),
        summary.id or None,
        summary.model or None,
        summary.text,
        summary.reasoning,
        summary.refusal,
        summary.tool_calls,
        summary.finish_reason,
        summary.usage,
    )
