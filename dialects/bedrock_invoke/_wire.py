"""The spelling of InvokeModelWithResponseStream: each of Anthropic's events in a `chunk`."""

from base64 import b64encode

from dialects import anthropic
from dialects._aws import wire as bedrock
from dialects._json.values import Json, Path, dump

_WRAPPED = anthropic.PARTS.wire


class InvokeWire(bedrock.BedrockWire):
    name = "bedrock-invoke"
    # Other models have the same route. The group is the path up to the model's id, which may be
    # an ARN with slashes in it. Matching it in a lookahead keeps the time linear.
    route = r"^(?=((?:.*?/)??model/))\1(?=.*(?i:claude)).*/invoke(-with-response-stream)?$"
    clean_ends = _WRAPPED.clean_ends
    wraps_events = True
    overflow_sign = "prompt is too long"  # its clients are Anthropic's
    exceptions = (*bedrock.BedrockWire.exceptions, "modelTimeoutException")

    def recognises(self, event: Json) -> bool:
        return _WRAPPED.recognises(event) or _is_chunk(event)

    def is_response(self, body: Json) -> bool:
        return _WRAPPED.is_response(body)

    def is_piece(self, event: Json, path: Path) -> bool:
        return _WRAPPED.is_piece(event, path)

    def closes(self, event: Json) -> bool:
        return _WRAPPED.closes(event)

    def model_path(self, event: Json) -> Path:
        return _WRAPPED.model_path(event)

    def encode(self, event: Json) -> bytes:
        if _is_chunk(event) or (len(event) == 1 and bedrock.is_exception(str(*event))):
            return super().encode(event)
        return bedrock.event_frame(bedrock.CHUNK, b'{"bytes":"%b"}' % b64encode(dump(event)))


def _is_chunk(event: Json) -> bool:
    """Whether it is still wrapped, as boto3 gives it."""
    return len(event) == 1 and bedrock.CHUNK in event
