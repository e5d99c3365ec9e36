"""A dialect, as callers see it."""

from collections.abc import Mapping
from typing import Any

import sse
from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.wire import Wire
from dialects._failure import as_failure, may_report, reported
from dialects._framing.choose import frames_in
from dialects._framing.fields import read_fields
from dialects._framing.frame import Frame, Kind
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._json.values import load, mapping
from dialects._result import Failure
from sse._chunks import BOM, as_bytes


class Dialect:
    """One provider API's way of streaming. Get one from `get` or `for_route`."""

    __slots__ = ("_parts",)

    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def __init_subclass__(cls) -> None:
        raise TypeError("Dialect is not for subclassing")

    def __repr__(self) -> str:
        return f"<Dialect {self.name}>"

    @property
    def name(self) -> str:
        return self._parts.wire.name

    @property
    def content_type(self) -> str:
        """The media type of a streamed response."""
        return self._parts.wire.content_type

    def streaming(self, body: Mapping[str, Any] | bytes | str | None, path: str = "") -> bool:
        """Whether a request asks for a stream. `body` is its JSON, parsed or not."""
        if isinstance(body, (bytes, bytearray, str)):
            try:
                body = mapping(load(body.encode() if isinstance(body, str) else bytes(body)))
            except ValueError:
                body = None
        return self._parts.wire.streaming(dict(body) if isinstance(body, Mapping) else {}, path)

    def is_terminal(self, frame: bytes | bytearray | memoryview) -> bool:
        """Whether the frame ends a stream, well or badly. Text that quotes an ending does not."""
        wire, frame = self._parts.wire, as_bytes(frame)
        if wire.binary:
            return any(_ends(wire, each) for each in frames_in(frame, MAX_RESPONSE_SIZE, Faults()))
        if wire.ends_with_done and sse.is_done(frame):
            return True
        if not (may_report(frame) or any(kind.encode() in frame for kind in wire.clean_ends)):
            return False
        fields = read_fields(frame.removeprefix(BOM))
        event = fields.event()
        if event is not None and (wire.ends(event, fields.name) or reported(event, fields.name)):
            return True
        return fields.report() is not None

    def error_body(self, error: str | Failure) -> dict[str, Any]:
        """The JSON body of an HTTP error, as this dialect's clients read it."""
        return self._parts.wire.error_body(as_failure(error))

    def error_status(self, failure: str | Failure) -> int:
        """The HTTP status for `error_body`, on which this dialect's clients do the right thing."""
        return self._parts.wire.error_status(as_failure(failure))


def _ends(wire: Wire, frame: Frame) -> bool:
    event, name = frame.event, frame.name
    is_event = frame.binary and frame.kind is Kind.EVENT
    return is_event and bool(frame.failure or wire.ends(event, name) or reported(event, name))
