"""Change a stream event by event. Damages and scenarios are both made of these edits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

from dialects.testing.turns._frames import BINARY, decode, encode
from dialects.testing.turns._records import Json, Style

ERROR_MESSAGE = "The model ran out of capacity at step 7"


@dataclass
class Frame:
    event: Json
    """Empty where the frame holds none, as for a comment or `[DONE]`. An edit may change it."""
    raw: bytes = b""
    """The bytes as they came, which are kept unless `event` is changed."""

    @property
    def kind(self) -> str:
        """The event's `type`, or its first key: ConverseStream's events have their name there."""
        return str(self.event.get("type") or next(iter(self.event), ""))


Edit = Callable[[list[Frame]], list[Frame]]


def rewrite(dialect: str, frames: Iterable[bytes], edit: Edit) -> list[bytes]:
    before = [Frame(decode(dialect, raw) or {}, raw) for raw in frames]
    first = before[0].raw if before else b""
    style = Style(line_end=next((end for end in ("\r\n", "\r") if end.encode() in first), "\n"))

    def written(frame: Frame) -> bytes:
        if not frame.event or frame.event == decode(dialect, frame.raw):
            return frame.raw
        return encode(dialect, frame.event, style, Random(0))

    return list(map(written, edit(before)))


def objects(value: object, path: str) -> list[Json]:
    """The objects at a dotted path, through any lists on the way."""
    if isinstance(value, list):
        return [found for item in value for found in objects(item, path)]
    if not isinstance(value, dict):
        return []
    key, _, rest = path.partition(".")
    return objects(value.get(key), rest) if path else [value]


def found_in(frames: list[Frame], path: str) -> list[Json]:
    return objects([frame.event for frame in frames], path)


def each(path: str, change: Callable[[Json], object]) -> Edit:
    """An edit that changes, in place, every object at the path."""

    def edit(frames: list[Frame]) -> list[Frame]:
        for found in found_in(frames, path):
            change(found)
        return frames

    return edit


def without(*kinds: str) -> Edit:
    return lambda frames: [frame for frame in frames if frame.kind not in kinds]


def is_token(frame: Frame) -> bool:
    """Whether the event brings a piece of text, reasoning or arguments."""
    if frame.kind in ("content_block_delta", "contentBlockDelta") or frame.kind.endswith(".delta"):
        return True
    keys = ("content", "reasoning", "reasoning_content", "tool_calls", "text", "functionCall")
    places = ("choices.delta", "choices", "candidates.content.parts")
    holders = [holder for place in places for holder in objects(frame.event, place)]
    return any(holder.get(key) for holder in holders for key in keys)


def is_finish(frame: Frame) -> bool:
    """Whether the event says why the model stopped."""
    kinds = ("message_delta", "messageStop", "response.completed", "response.incomplete")
    choices = objects(frame.event, "choices") + objects(frame.event, "candidates")
    reasons = [choice.get("finish_reason") or choice.get("finishReason") for choice in choices]
    return frame.kind in kinds or any(reasons)


def before_finish(frames: list[Frame]) -> list[Frame]:
    return frames[: next((at for at, frame in enumerate(frames) if is_finish(frame)), None)]


def midway(change: Callable[[list[Frame], list[Frame]], list[Frame]]) -> Edit:
    """An edit that is given the frames up to the middle token, and the rest."""

    def edit(frames: list[Frame]) -> list[Frame]:
        ends = [end for end, frame in enumerate(before_finish(frames), 1) if is_token(frame)]
        middle = ends[(len(ends) - 1) // 2] if ends else len(frames)
        return change(frames[:middle], frames[middle:]) if frames[middle:] else frames

    return edit


def inserted(*extra: Frame) -> Edit:
    return midway(lambda head, rest: [*head, *extra, *rest])


cut = midway(lambda head, rest: head)
cut_in_event = midway(lambda head, rest: [*head, Frame({}, rest[0].raw[: len(rest[0].raw) // 2])])


def failed(dialect: str) -> Edit:
    return midway(lambda head, rest: [*head, failure(dialect, head)])


def failure(dialect: str, before: list[Frame]) -> Frame:
    """The event with which this dialect's vendor reports a failure after these frames."""
    error: Json = {"message": ERROR_MESSAGE}
    if dialect in BINARY:
        return Frame({"serviceUnavailableException": error})
    if dialect == "anthropic":
        return Frame({"type": "error", "error": {"type": "overloaded_error", **error}})
    if dialect == "gemini":
        return Frame({"error": {"code": 503, **error, "status": "UNAVAILABLE"}})
    if dialect == "responses":
        opening = next(iter(found_in(before, "response")), {})
        response = opening | {"status": "failed", "error": {"code": "server_error", **error}}
        event = {"type": "response.failed", "sequence_number": len(before), "response": response}
        return Frame(event)
    return Frame({"error": {**error, "type": "server_error", "param": None, "code": None}})
