"""The spelling of InvokeModelWithResponseStream: each of Anthropic's events in a `chunk`."""

from base64 import b64encode

from dialects import anthropic
from dialects._base import bedrock
from dialects._base.json import Json, Path, dump
from dialects._base.wire import Wire
from dialects._result import Failure

_WRAPPED = anthropic.PARTS.wire


class InvokeWire(Wire):
    name = "bedrock-invoke"
    # Other models have the same route. The group is the path up to the model's id, which may be
    # an ARN with slashes in it. Matching it in a lookahead keeps the time linear.
    route = r"^(?=((?:.*?/)??model/))\1(?=.*(?i:claude)).*/invoke(-with-response-stream)?$"
    content_type = bedrock.CONTENT_TYPE
    clean_ends = _WRAPPED.clean_ends
    binary = wraps_events = needs_usage = True

    def recognises(self, event: Json) -> bool:
        return _WRAPPED.recognises(event) or _is_chunk(event)

    def is_response(self, body: Json) -> bool:
        return _WRAPPED.is_response(body)

    def is_error_body(self, body: Json) -> bool:
        return bedrock.is_error_body(body)

    def streaming(self, body: Json, path: str) -> bool:
        return bedrock.asks_for_stream(path)

    def is_piece(self, event: Json, path: Path) -> bool:
        return _WRAPPED.is_piece(event, path)

    def closes(self, event: Json) -> bool:
        return _WRAPPED.closes(event)

    def model_path(self, event: Json) -> Path:
        return _WRAPPED.model_path(event)

    def error_body(self, failure: Failure) -> Json:
        return bedrock.error_body(failure)

    def is_noticed(self, report: Json, name: str) -> bool:
        """To boto3, Anthropic's own `error` event is just another chunk."""
        return bedrock.is_noticed(report, name, bedrock.INVOKE_EXCEPTIONS)

    def failure_events(self, failure: Failure, response: Json, sequence: int) -> list[Json]:
        return [bedrock.exception_event(failure, bedrock.INVOKE_EXCEPTIONS)]

    def keepalive(self, sequence: int | None) -> bytes:
        return bedrock.KEEPALIVE

    def from_sdk(self, value: Json) -> Json:
        converted: Json = bedrock.with_base64(value)
        return converted

    def encode(self, event: Json) -> bytes:
        if _is_chunk(event) or (len(event) == 1 and bedrock.is_exception(str(*event))):
            return bedrock.named_frames(event)
        return bedrock.event_frame(bedrock.CHUNK, b'{"bytes":"%b"}' % b64encode(dump(event)))


def _is_chunk(event: Json) -> bool:
    """Whether it is still wrapped, as boto3 gives it."""
    return len(event) == 1 and bedrock.CHUNK in event
