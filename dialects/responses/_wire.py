"""The Responses API's spelling.

Order: `response.created`; for each item `output_item.added`, its inner events and
`output_item.done`; one terminal event. In a message, each part runs `content_part.added`, its
deltas, its text's `.done` and `content_part.done`.
"""

from dataclasses import dataclass, field
from typing import Final

from dialects._base.wire import KEEPALIVE, Wire, made_up_id
from dialects._failure import openai_error
from dialects._json.values import Json, Path, at, mapping, string
from dialects._result import Failure

OPENING: Final = ("response.created", "response.in_progress", "response.queued")
CLEAN_ENDS: Final = ("response.completed", "response.incomplete")
FAILED: Final = "response.failed"
# `response.done` is the Realtime API's name, which some gateways use.
ENDINGS: Final = (*CLEAN_ENDS, FAILED, "response.done")
ADDED: Final = "response.output_item.added"
DONE: Final = "response.output_item.done"

# The items that the client must run, and the key of their text.
CALLS: Final = {"function_call": "arguments", "custom_tool_call": "input"}
# The items whose text is in parts, and the list of parts that each must have.
PROSE: Final = {"message": "content", "reasoning": "summary"}


@dataclass(eq=False, slots=True)
class Channel:
    """Text that streams as `response.<name>.delta` and ends with `response.<name>.done`."""

    name: str
    item: str
    key: str
    """Of the whole text: in the `.done` event, and in the part or else the item."""
    part: str = ""
    parts: str = ""
    """The item's list that the part is in."""
    index: str = field(init=False)
    """The key under which an event gives the part's index."""

    def __post_init__(self) -> None:
        self.index = f"{self.parts}_index"

    @property
    def part_event(self) -> str:
        return f"response.{'content' if self.parts == 'content' else 'reasoning_summary'}_part"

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
# The AI SDK takes these from deltas alone.
READ_FROM_DELTAS: Final = (TEXT, REFUSAL, SUMMARY)
PART_EVENTS: Final = {
    f"response.{name}_part.{step}": "summary" if name == "reasoning_summary" else "content"
    for name in ("content", "reasoning_summary", "reasoning")
    for step in ("added", "done")
}
ANNOTATION: Final = "response.output_text.annotation.added"
RESTATED: Final = "restated"
"""Marks, for the writer, a part that only closing events have: OpenAI may rewrite a summary."""
BY_PART: Final = {channel.part: channel for channel in CHANNELS if channel.part}
BY_ITEM: Final = {channel.item: channel for channel in CHANNELS if not channel.part}
# For parts of a type that we do not know, which are kept as they come.
_OPAQUE = {
    (item, parts): Channel("", item, "", "", parts)
    for item in PROSE
    for parts in ("content", "summary")
}

MEDIA: Final = ("response.audio.delta", "response.image_generation_call.partial_image")
# Every other type of event that the API has, and the type of item that it is about, if any.
PROGRESS: Final = {
    f"response.{name}.{step}": item
    for name, item, steps in (
        ("web_search_call", "web_search_call", "in_progress searching completed"),
        ("file_search_call", "file_search_call", "in_progress searching completed"),
        ("code_interpreter_call", "code_interpreter_call", "in_progress interpreting completed"),
        ("image_generation_call", "image_generation_call", "in_progress generating completed"),
        ("image_generation_call", "image_generation_call", "partial_image"),
        ("mcp_call", "mcp_call", "in_progress completed failed"),
        ("mcp_list_tools", "mcp_list_tools", "in_progress completed failed"),
        ("compaction", "compaction", "compacting"),
        ("shell_call_command", "shell_call", "added delta done"),
        ("shell_call_output_content", "shell_call_output", "delta done"),
        ("apply_patch_call_operation_diff", "apply_patch_call", "delta done"),
        ("audio", "", "delta done transcript.delta transcript.done"),
    )
    for step in steps.split()
} | {"keepalive": ""}

# The items whose own fields grow with those events.
GROWING: Final = ("shell_call", "shell_call_output", "apply_patch_call")

INCOMPLETE_WORDS: Final = {"length": "max_output_tokens", "content_filter": "content_filter"}
_INCOMPLETE_REASONS = {
    "max_output_tokens": "length",
    "max_tokens": "length",
    "max_messages": "length",
    "reasoning_deadline_exceeded": "length",
    "content_filter": "content_filter",
    "steered": "paused",
}


def neutral_reason(response: Json) -> str:
    """Of a response that has ended cleanly."""
    if response.get("status") != "incomplete":
        return "stop"
    return _INCOMPLETE_REASONS.get(string(at(response, "incomplete_details", "reason")), "other")


def texts_by_channel(item: Json) -> dict[Channel, str]:
    """The texts of an item whose parts are all well-formed, joined for each channel."""
    kind = item["type"]
    if kind not in PROSE:
        channel = BY_ITEM.get(kind)
        return {channel: string(item.get(channel.key))} if channel else {}
    pieces: dict[Channel, list[str]] = {}
    for parts in ("summary", "content"):
        for part in item.get(parts) or ():
            channel = BY_PART.get(part["type"])
            if channel and channel.item == kind and channel.parts == parts:
                pieces.setdefault(channel, []).append(part[channel.key])
    return {channel: "".join(texts) for channel, texts in pieces.items()}


def text_of(item: Json) -> str:
    return "".join(texts_by_channel(item).values())


def channel_of(item: str, parts: str, part: str) -> Channel:
    """For a part of this type, in this list of this type of item."""
    channel = BY_PART.get(part)
    if channel and channel.item == item and channel.parts == parts:
        return channel
    return _OPAQUE[item, parts]


def is_client_call(item: Json) -> bool:
    """xAI lists the X searches that it has run as custom calls, with ids like `xs_call-1`."""
    if item["type"] == "custom_tool_call":
        return not string(item.get("call_id")).startswith("xs_")
    return bool(item["type"] == "function_call")


def with_start_fields(response: Json) -> Json:
    """The response itself, or a copy with what JavaScript clients need in an opening event."""
    if type(response.get("created_at")) not in (int, float):
        response = response | {"created_at": 0}
    if type(response.get("model")) is not str:
        response = response | {"model": ""}
    return response if type(response.get("output")) is list else response | {"output": []}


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
    # With an id, it is the route that resumes a stream.
    route = r"(^|/)responses(/(?!(input_tokens|compact)$)[^/]+)?$"
    clean_ends = (*CLEAN_ENDS, "response.done")
    names_events = trips_on_empty_blocks = True

    def recognises(self, event: Json) -> bool:
        return string(event.get("type")).startswith("response.")

    def is_response(self, body: Json) -> bool:
        return body.get("object") == "response" or ("output" in body and "status" in body)

    def streaming(self, body: Json, path: str) -> bool:
        """A stream is resumed by a GET, which has only a query."""
        from urllib.parse import parse_qs  # slow to load, and rarely needed

        query = parse_qs(path.partition("?")[2])
        return super().streaming(body, path) or "true" in query.get("stream", ())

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
        if type(report.get("sequence_number")) is not int:  # without which the AI SDK refuses it
            return False
        if report.get("type") == FAILED:
            return type(at(report, "response", "error", "code")) is str
        return report.get("type") == "error" and bool(mapping(report.get("error")))

    def keepalive(self, sequence: int | None) -> bytes:
        """Codex's idle timer counts only events, and the SDK raises on one before the first."""
        if sequence is None:
            return KEEPALIVE
        return self.encode({"type": "keepalive", "sequence_number": max(sequence, 0)})

    def stand_in_opening(self) -> Json:
        response = blank_response(made_up_id("resp_"), "", 0)
        return {"type": "response.created", "sequence_number": 0, "response": response}

    def after_stand_in(self, event: Json, id: str) -> Json:
        """The Python SDK raises if the response's id changes."""
        if type(event.get("response")) is not dict:
            return event
        event = event | {"response": event["response"] | {"id": id}}
        if event.get("type") == "response.created":
            event["type"] = "response.in_progress"
        return event

    def is_piece(self, event: Json, path: Path) -> bool:
        return path == ("delta",) and string(event.get("type")).endswith(".delta")

    def closes(self, event: Json) -> bool:
        return string(event.get("type")).endswith(".done") or "response" in event

    def model_path(self, event: Json) -> Path:
        return ("response", "model") if "response" in event else ("model",)

    def without_usage(self, event: Json) -> Json | None:
        if at(event, "response", "usage") is None:
            return event
        response = {key: value for key, value in event["response"].items() if key != "usage"}
        return event | {"response": response}
