"""A dialect's spelling: what can be said of its events one at a time, with no state."""

import os
from abc import ABC, abstractmethod
from typing import ClassVar, Final, Literal

import sse
from dialects._failure import status_for
from dialects._json.values import Json, Path, dump, without
from dialects._result import Failure

DONE: Final = sse.encode("[DONE]")
KEEPALIVE: Final = sse.comment("keepalive")
# Where SDKs keep upstream's headers, cookies included, and its URL.
_HTTP_EXCHANGE = frozenset(
    (
        *("sdkHttpResponse", "sdk_http_response"),  # google-genai
        "ResponseMetadata",  # boto3
        *("_request_id", "_hidden_params", "_response_headers"),  # openai, anthropic, LiteLLM
    )
)


def made_up_id(prefix: str) -> str:
    """Random, since clients pair calls with results across a whole conversation."""
    return prefix + os.urandom(12).hex()


class Wire(ABC):
    name: ClassVar[str]
    route: ClassVar[str]
    """A pattern that the path of a request in this dialect matches."""
    content_type: ClassVar[str] = "text/event-stream"
    clean_ends: ClassVar[tuple[str, ...]] = ()
    """The types of event that end a stream which did not fail."""
    ends_with_done: ClassVar[bool] = False
    names_events: ClassVar[bool] = False
    """Events are written with an `event:` line."""
    binary: ClassVar[bool] = False
    """Events come in binary frames, and not as SSE."""
    wraps_events: ClassVar[bool] = False
    """Each is base64 inside a binary frame named `chunk`."""
    caches: ClassVar[Literal["keys", "none"]] = "keys"
    """What the parser may keep in the cache that all streams share. Keys parse a fifth faster."""

    # What the vendor's SDK demands.
    needs_event_names: ClassVar[bool] = False
    needs_usage: ClassVar[bool] = False
    trips_on_empty_blocks: ClassVar[bool] = False
    reads_only_data_lines: ClassVar[bool] = False

    @abstractmethod
    def recognises(self, event: Json) -> bool:
        """Whether the event shows that a stream is in this dialect."""

    @abstractmethod
    def is_response(self, body: Json) -> bool:
        """Whether this is an unstreamed response."""

    @abstractmethod
    def error_body(self, failure: Failure) -> Json: ...

    @abstractmethod
    def is_noticed(self, report: Json, name: str) -> bool:
        """Whether clients act on this report of a failure as it stands."""

    @abstractmethod
    def model_path(self, event: Json) -> Path:
        """Where the event would name the model."""

    def error_status(self, failure: Failure) -> int:
        """The HTTP status on which this dialect's clients retry, compact or give up as is due."""
        return status_for(failure)

    def is_error_body(self, body: Json) -> bool:
        """Whether it is an HTTP error's body, in a shape that only this dialect gives away."""
        return False

    def from_sdk(self, value: Json) -> Json:
        """An event or a response as an SDK gives it, as JSON, and less the HTTP exchange."""
        return value if _HTTP_EXCHANGE.isdisjoint(value) else without(value, *_HTTP_EXCHANGE)

    def is_piece(self, event: Json, path: Path) -> bool:
        """Whether a later event continues the string at this path. The event may be any JSON."""
        return False

    def closes(self, event: Json) -> bool:
        """Whether no more of any such string follows this event."""
        return False

    def without_usage(self, event: Json) -> Json | None:
        """The event itself if it has no usage to drop, else a copy, or `None` if that was all."""
        return event

    def streaming(self, body: Json, path: str) -> bool:
        return body.get("stream") is True

    def ends(self, event: Json, name: str) -> bool:
        """Whether this is the terminal event of a stream that did not fail."""
        return event.get("type", name) in self.clean_ends

    def failure_events(self, failure: Failure, response: Json, sequence: int) -> list[Json]:
        """What makes a client raise, given the response so far and the next event's number."""
        return [self.error_body(failure)]

    def keepalive(self, sequence: int | None) -> bytes:
        """`sequence` is the last event's number, or `None` if no event is out yet."""
        return KEEPALIVE

    def stand_in_opening(self) -> Json | None:
        """A first event of our own, where a keepalive must be an event and may not come first."""
        return None

    def after_stand_in(self, event: Json, id: str) -> Json:
        """The event as it must read once a stand-in opening with this id has gone out."""
        return event

    def encode(self, event: Json) -> bytes:
        name = self.name_line(event) if self.names_events else b""
        return b"%bdata: %b\n\n" % (name, dump(event))

    def name_line(self, event: Json) -> bytes:
        name = event.get("type") if self.names_events else None
        # The type may be upstream's, so it must not be trusted to be one line.
        if type(name) is str and name.isprintable():
            return b"event: %b\n" % name.encode()
        return b""
