"""The Responses API's spelling.

Order: `response.created`; for each item `output_item.added`, its inner events and
`output_item.done`; one terminal event. In a message, each part runs `content_part.added`, its
deltas, its text's `.done` and `content_part.done`.
"""

from dataclasses import dataclass
from typing import Any, Final

from dialects._base.failure import openai_error
from dialects._base.json import Json, Path, at, mapping, objects, string
from dialects._base.wire import KEEPALIVE, Wire
from dialects._result import Failure

OPENING: Final = ("response.created", "response.in_progress", "response.queued")
CLEAN_ENDS: Final = ("response.completed", "response.incomplete")
FAILED: Final = "response.failed"
ADDED: Final = "response.output_item.added"
DONE: Final = "response.output_item.done"

# The items that the client must run, and the key of their text.
CALLS: Final = {"function_call": "arguments", "custom_tool_call": "input"}


@dataclass(frozen=True)
class Channel:
    """Text that streams as `response.<name>.delta` and ends with `response.<name>.done`."""

    name: str
    item: str
    key: str
    """Of the whole text: in the `.done` event, and in the part or else the item."""
    part: str = ""
    parts: str = ""
    """The item's list that the part is in."""

    @property
    def index(self) -> str:
        return f"{self.parts}_index"

    @property
    def part_event(self) -> str:
        return f"response.{'content' if self.parts == 'content' else 'reasoning_summary'}_part"

    def position(self, event: Json) -> int:
        """Of the part that a well-formed event is about; 0 where there are no parts."""
        return int(event[self.index]) if self.parts else 0

    def blank_part(self) -> Json:
        annotations: Json = {"annotations": []} if self.part == "output_text" else {}
        return {"type": self.part, self.key: "", **annotations}


TEXT: Final = Channel("output_text", "message", "text", "output_text", "content")
REFUSAL: Final = Channel("refusal", "message", "refusal", "refusal", "content")
THOUGHT: Final = Channel("reasoning_text", "reasoning", "text", "reasoning_text", "content")
SUMMARY: Final = Channel("reasoning_summary_text", "reasoning", "text", "summary_text", "summary")
ARGUMENTS: Final = Channel("function_call_arguments", "function_call", "arguments")
CUSTOM_INPUT: Final = Channel("custom_tool_call_input", "custom_tool_call", "input")
CHANNELS: Final = (
    *(TEXT, REFUSAL, SUMMARY, THOUGHT, ARGUMENTS, CUSTOM_INPUT),
    Channel("mcp_call_arguments", "mcp_call", "arguments"),
    Channel("code_interpreter_call_code", "code_interpreter_call", "code"),
)
DELTA_EVENTS: Final = {f"response.{channel.name}.delta": channel for channel in CHANNELS}
DONE_EVENTS: Final = {f"response.{channel.name}.done": channel for channel in CHANNELS}
PART_EVENTS: Final = {
    f"{channel.part_event}.{step}": channel.parts
    for channel in (TEXT, SUMMARY)
    for step in ("added", "done")
}
ANNOTATION: Final = "response.output_text.annotation.added"
BY_PART: Final = {channel.part: channel for channel in CHANNELS if channel.part}
BY_ITEM: Final = {channel.item: channel for channel in CHANNELS if not channel.part}

_INCOMPLETE_REASONS = {
    "max_output_tokens": "length",
    "max_tokens": "length",
    "content_filter": "content_filter",
    "steered": "paused",
}


def neutral_reason(response: Json) -> str:
    """Of a response that has ended cleanly."""
    if response.get("status") != "incomplete":
        return "stop"
    return _INCOMPLETE_REASONS.get(string(at(response, "incomplete_details", "reason")), "other")


def texts_of(item: Json) -> list[tuple[Channel, int, Any]]:
    """Each text in an item: its channel, its part's index, and the text or `None`."""
    kind = string(item.get("type"))
    if channel := BY_ITEM.get(kind):
        return [(channel, 0, item.get(channel.key))]
    return [
        (channel, index, part.get(channel.key))
        for parts in ("summary", "content")
        for index, part in enumerate(objects(item.get(parts)))
        if (channel := BY_PART.get(string(part.get("type"))))
        and (channel.item, channel.parts) == (kind, parts)
    ]


def blank_response(id: str, model: str, created: int) -> Json:
    return {
        "id": id,
        "object": "response",
        "created_at": created,
        "model": model,
        "status": "in_progress",
        "output": [],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
    }


class ResponsesWire(Wire):
    name = "responses"
    route = r"(^|/)responses$"
    clean_ends = CLEAN_ENDS
    names_events = trips_on_empty_blocks = True

    def recognises(self, event: Json) -> bool:
        return string(event.get("type")).startswith("response.")

    def is_response(self, body: Json) -> bool:
        return body.get("object") == "response" or ("output" in body and "status" in body)

    def error_body(self, failure: Failure) -> Json:
        return {"error": openai_error(failure)}

    def failure_events(self, failure: Failure, response: Json, sequence: int) -> list[Json]:
        """The SDK raises only on a nested `error`, and Codex reads only `response.failed`."""
        error = openai_error(failure)
        # A response's error takes its code from a fixed list, which has only this timeout.
        code = "vector_store_timeout" if error["code"] == "timeout" else error["code"]
        failed = blank_response("", "", 0) | response
        failed |= {"status": "failed", "error": {"code": code, "message": failure.message}}
        return [
            {**error, "type": "error", "error": error, "sequence_number": sequence},
            {"type": FAILED, "response": failed, "sequence_number": sequence + 1},
        ]

    def is_noticed(self, report: Json, name: str) -> bool:
        if report.get("type") == FAILED:
            return type(at(report, "response", "error", "code")) is str
        return report.get("type") == "error" and bool(mapping(report.get("error")))

    def keepalive(self, sequence: int | None) -> bytes:
        """Codex's idle timer counts only events, and the SDK raises on one before the first."""
        if sequence is None:
            return KEEPALIVE
        return self.encode({"type": "keepalive", "sequence_number": max(sequence, 0)})

    def model_path(self, event: Json) -> Path:
        return ("response", "model") if "response" in event else ("model",)

    def without_usage(self, event: Json) -> Json | None:
        if at(event, "response", "usage") is None:
            return event
        response = {key: value for key, value in event["response"].items() if key != "usage"}
        return event | {"response": response}
