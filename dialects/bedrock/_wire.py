"""ConverseStream's spelling."""

from dialects._base import bedrock
from dialects._base.json import Json, Path, at
from dialects._base.wire import Wire
from dialects._result import Failure

PIECES = tuple(
    ("contentBlockDelta", "delta", *path)
    for path in (("text",), ("reasoningContent", "text"), ("toolUse", "input"))
)


class ConverseWire(Wire):
    name = "bedrock"
    # A model's id may be an ARN, with slashes in it.
    route = r"^(?=(.*/)?model/).*/converse(-stream)?$"
    content_type = bedrock.CONTENT_TYPE
    binary = needs_usage = True

    def recognises(self, event: Json) -> bool:
        return len(event) == 1 and next(iter(event)) in bedrock.CONVERSE_EVENTS

    def is_response(self, body: Json) -> bool:
        return type(at(body, "output", "message")) is dict

    def is_error_body(self, body: Json) -> bool:
        return bedrock.is_error_body(body)

    def streaming(self, body: Json, path: str) -> bool:
        return bedrock.asks_for_stream(path)

    def is_piece(self, event: Json, path: Path) -> bool:
        return path in PIECES

    def closes(self, event: Json) -> bool:
        return "contentBlockStop" in event or "messageStop" in event

    def ends(self, event: Json, name: str) -> bool:
        return "metadata" in event and name != bedrock.CHUNK

    def model_path(self, event: Json) -> Path:
        return ()  # no event names it

    def error_body(self, failure: Failure) -> Json:
        return bedrock.error_body(failure)

    def is_noticed(self, report: Json, name: str) -> bool:
        return bedrock.is_noticed(report, name, bedrock.CONVERSE_EXCEPTIONS)

    def failure_events(self, failure: Failure, response: Json, sequence: int) -> list[Json]:
        return [bedrock.exception_event(failure, bedrock.CONVERSE_EXCEPTIONS)]

    def keepalive(self, sequence: int | None) -> bytes:
        return bedrock.KEEPALIVE

    def from_sdk(self, value: Json) -> Json:
        converted: Json = bedrock.with_base64(value)
        return converted

    def encode(self, event: Json) -> bytes:
        return bedrock.named_frames(event)
