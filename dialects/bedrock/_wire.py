"""ConverseStream's spelling."""

from dialects._aws import wire as bedrock
from dialects._json.values import Json, Path, at

PIECES = tuple(
    ("contentBlockDelta", "delta", *path)
    for path in (("text",), ("reasoningContent", "text"), ("toolUse", "input"))
)


class ConverseWire(bedrock.BedrockWire):
    name = "bedrock"
    # A model's id may be an ARN, with slashes in it.
    route = r"^(?=(.*/)?model/).*/converse(-stream)?$"

    def recognises(self, event: Json) -> bool:
        return len(event) == 1 and next(iter(event)) in bedrock.CONVERSE_EVENTS

    def is_response(self, body: Json) -> bool:
        return type(at(body, "output", "message")) is dict

    def is_piece(self, event: Json, path: Path) -> bool:
        return path in PIECES

    def closes(self, event: Json) -> bool:
        return "contentBlockStop" in event or "messageStop" in event

    def ends(self, event: Json, name: str) -> bool:
        return "metadata" in event and name != bedrock.CHUNK

    def model_path(self, event: Json) -> Path:
        return ()  # no event names it
