"""Every fault code, with what it breaks, and the log that a stream's faults go into."""

from typing import Final

from dialects._result import Failure, Fault

CATALOGUE: Final = {
    # Framing
    "byte-order-mark": "the body opens with a BOM, so SDKs lose the first event",
    "invalid-utf8": "an event is not valid UTF-8, on which SDKs raise",
    "split-surrogate": "a string holds half a surrogate pair, which cannot be encoded",
    "non-finite-number": "a number is NaN or infinite, which `JSON.parse` refuses",
    "event-name": "an `event:` line is missing or wrong, so the client drops the event",
    "unsupported-syntax": "a comment or field is one on which this dialect's SDK raises",
    "empty-block": "a block has no data, which the SDK reads as an empty event and raises",
    "stray-event": "a heartbeat or foreign event would reach the client as if it were a chunk",
    "unterminated-event": "the last event lacks its blank line, so clients drop it",
    "half-event": "the body ends inside an event, which is dropped",
    "unstreamed-body": "the body is one JSON response, in which SDKs find no events",
    # Lost content
    "unreadable-payload": "a payload is not JSON, so its content is lost",
    "wrong-type": "a field is of the wrong type, so its content is lost",
    "nameless-call": "a tool call never gets its name, so it cannot be run",
    "mixed-calls": "`function_call` and `tool_calls` differ, and clients read only one of them",
    "second-message": "another message starts inside this one, and clients would blend them",
    "internal-error": "the stream could not be read, through a bug in sse-dialects",
    # Lifecycle
    "missing-field": "a field that clients rely on is missing or unusable",
    "missing-start": "content comes before the event that starts the response",
    "repeated-start": "a start comes twice or late, which clients misread",
    "content-in-start": "a block's text is in a start event, which Vercel's AI SDK ignores",
    "missing-block-start": "a delta has no block, item or part: 'Content block not found'",
    "missing-block-stop": "a block or item is never closed, so agents discard its content",
    "stray-stop": "a stop or done event closes nothing that is open, or comes too early",
    "wrong-block": "a delta does not fit its block, so clients drop or reject it",
    "late-delta": "a delta comes after its stop or finish reason, where agents no longer read it",
    "bad-index": "an index is missing, reused or out of order, so clients raise or mix content",
    "id-changed": "an id changes during the stream, on which clients raise or split the turn",
    "repeated-field": "a role, id, name or finish reason is repeated, and clients take it twice",
    "erased-field": "a later event would erase the usage, stop reason or signature in the SDK",
    "content-parts": "content is a list of parts, where clients expect a string",
    "empty-output": "a closing event lacks the streamed content, so clients see an empty answer",
    "unstreamed-item": "an item is only in the terminal event, which Codex does not read",
    "text-mismatch": "a closing event's text is not what its deltas said",
    "wrapped-event": "each event stands under `response`, where SDKs find nothing",
    "enum-number": "a finish reason or another enum is a number, where clients expect its name",
    "snake-case": "a field is spelled in snake_case, which only some clients read",
    "finish-reason": "a finish reason is another dialect's, or hides the provider's own",
    "fractional-count": "a token count is a fraction, which typed clients cannot decode",
    "mirrored-thought": "reasoning comes both in a field and in `<think>` tags, so it shows twice",
    "missing-done": "the stream has no `[DONE]`",
    "doubtful-ending": "the finish reason or `message_stop` is missing from the stream's end",
    # Tool arguments
    "arguments-type": "a call's arguments are an object where text is due, or the reverse",
    "placeholder-arguments": "`{}` comes before the real arguments, which makes them invalid",
    "repeated-arguments": "arguments are sent again, which makes them invalid when joined",
    "invalid-arguments": "a finished call's arguments are not a JSON object, so it cannot be run",
    "missing-call-id": "a call has no id, so its result cannot be sent back",
    "repeated-call-id": "two calls have one id, so their results cannot be told apart",
    "missing-call": "the finish reason says that there are calls to run, but none came",
    # What a translation has no place for
    "dropped-signature": "a signature or encrypted reasoning is of no use to this client",
    "dropped-reasoning": "the target has no place for reasoning",
    "dropped-choice": "the target has room for one choice",
    "dropped-citation": "citations and grounding are left out",
    "dropped-logprobs": "log probabilities are left out",
    "dropped-media": "audio and images are left out",
    "dropped-item": "the provider's own tools or other items are left out",
    "dropped-call": "the target takes only calls whose arguments are a whole JSON object",
    "dropped-finish-reason": "the target has no such finish reason",
    "dropped-usage": "the target cannot tell a count as upstream did",
    "dropped-id": "a keepalive opened the stream, so the client has another id than upstream's",
    "dropped-cost": "the cost that a gateway reports is not translated",
    "dropped-namespace": "a call's namespace or toolset is not translated, only its name",
    "dropped-stop-sequence": "which stop sequence matched is not translated",
    "dropped-white-space": "the target's API refuses a block of white space alone",
}


class Faults:
    """A stream's faults: one entry per code, so the log cannot grow without bound."""

    __slots__ = ("event", "found", "loss")

    def __init__(self) -> None:
        self.event = 0  # the number of the event being read
        self.found: dict[str, Fault] = {}
        self.loss: Failure | None = None

    def add(self, code: str, detail: str = "", *, event: int = 0) -> None:
        """`event` is for a fault in an earlier event, which only shows now."""
        if code not in self.found:
            message = f"{CATALOGUE[code]} ({detail})" if detail else CATALOGUE[code]
            self.found[code] = Fault(code, message, event or max(self.event, 1))

    def add_for_next(self, code: str) -> None:
        """For a fault in an event that has not been counted."""
        self.found.setdefault(code, Fault(code, CATALOGUE[code], self.event + 1))

    def lose(self, code: str, detail: str = "", kind: str = "malformed") -> None:
        """Note a fault that cost content. Reading goes on, but the stream cannot be complete."""
        self.add(code, detail)
        if self.loss is None:
            fault = self.found[code]
            self.loss = Failure(f"event {fault.event}: {fault.message}", kind)
