"""Show binary frames as text."""

from binascii import a2b_base64

import sse
from dialects._aws.event_stream import BadFrame, decode_headers, open_frame
from dialects._aws.wire import CHUNK
from dialects._base.faults import Faults
from dialects._framing.binary import BinaryFraming
from dialects._framing.fields import value_of
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._json.values import at, dump
from sse._chunks import MAX_EVENT_SIZE

_NAMING_HEADERS = (":event-type", ":exception-type", ":error-code")


class BinaryDecoder:
    """As `sse.Decoder`, for any Amazon event stream. It stops at a corrupt frame."""

    def __init__(self) -> None:
        self._framing = BinaryFraming(Faults(), MAX_EVENT_SIZE, MAX_RESPONSE_SIZE)
        self._is_corrupt = False

    def feed(self, chunk: bytes) -> list[sse.Event]:
        events = []
        try:
            for frame in () if self._is_corrupt else self._framing.pieces(chunk):
                events.append(_as_event(frame))
        except BadFrame:
            self._is_corrupt = True
        return events


def _as_event(frame: bytes) -> sse.Event:
    block, payload = open_frame(frame)
    headers = decode_headers(block)
    name = next((str(headers[key]) for key in _NAMING_HEADERS if key in headers), "")
    if name == CHUNK:
        payload = _unwrapped(payload)
    elif type(message := headers.get(":error-message")) is str:
        payload = dump({"message": message})
    return sse.Event(event=name, data=payload.decode("utf-8", "replace"), id="")


def _unwrapped(payload: bytes) -> bytes:
    try:
        return a2b_base64(at(value_of(payload), "bytes"))
    except (TypeError, ValueError):
        return payload
