"""The framing of a binary body: Bedrock's events, in Amazon's event stream format.

An event is `{its name: its payload}`, as boto3 gives it. A `chunk` is unwrapped.
"""

from binascii import a2b_base64
from typing import ClassVar
from zlib import crc32

from pydantic_core import from_json

from dialects._aws import wire as bedrock
from dialects._aws.event_stream import (
    CRC_SIZE,
    PRELUDE_SIZE,
    SMALLEST,
    BadFrame,
    decode_headers,
    frame_length,
    open_frame,
    pack_crc,
    prelude,
)
from dialects._base.faults import Faults
from dialects._base.wire import Wire
from dialects._failure import REPORTING_TYPES
from dialects._framing.fields import value_of
from dialects._framing.foreign import BINARY_DATA, not_a_stream, other_model_family
from dialects._framing.frame import Frame, Kind, too_large
from dialects._framing.payload import read_payload
from dialects._json.values import Json, mapping, parse, string
from dialects._result import Failure

_FIRST_TEXT_BYTE = 9  # a tab: text starts with nothing lower
_HEADERS_LENGTH_BYTE = 7  # the lowest of four, which is all that the usual headers need
_MAY_REPORT = frozenset(("error", "code", "object"))
_USUAL_HEADERS = {block: name for name, block in bedrock.EVENT_HEADERS.items()}


def is_binary(start: bytes) -> bool:
    """A frame starts with its length, whose first byte is far below any character."""
    return bool(start) and start[0] < _FIRST_TEXT_BYTE


def read_plain_binary(frame: bytes, wire: Wire) -> Json | None:
    """The event, if these bytes are one whole frame of the dialect, as Bedrock itself writes it.

    Fast path: its headers are looked up and not decoded, which takes a third of the time.
    """
    if len(frame) < SMALLEST:
        return None
    headers_length = frame[_HEADERS_LENGTH_BYTE]
    payload_start = PRELUDE_SIZE + headers_length
    name = _USUAL_HEADERS.get(frame[PRELUDE_SIZE:payload_start])
    if (
        name is None
        or frame[:PRELUDE_SIZE] != prelude(len(frame), headers_length)
        or pack_crc(crc32(frame[:-CRC_SIZE])) != frame[-CRC_SIZE:]
    ):
        return None
    try:
        value = from_json(frame[payload_start:-CRC_SIZE], allow_inf_nan=False, cache_strings=False)
        if name != bedrock.CHUNK:
            return {name: value} if type(value) is dict and not wire.wraps_events else None
        event: Json = parse(a2b_base64(value["bytes"]))
    except (KeyError, TypeError, ValueError):
        return None
    is_plain = type(event) is dict and _MAY_REPORT.isdisjoint(event)
    is_plain = is_plain and event.get("type", "error") not in REPORTING_TYPES
    return event if is_plain and wire.wraps_events and wire.recognises(event) else None


class BinaryFraming:
    binary: ClassVar[bool] = True
    reads_all = False
    failure: Failure | None = None

    def __init__(self, faults: Faults, max_event_size: int, limit: int) -> None:
        self._faults = faults
        self._max_event_size = max_event_size
        self._limit = limit
        self._tail = bytearray()
        self._wanted = PRELUDE_SIZE  # how long the tail must be before another look
        self._is_first = not faults.event

    @property
    def aligned(self) -> bool:
        return not (self._tail or self.failure)

    def pieces(self, chunk: bytes) -> list[bytes]:
        pieces: list[bytes] = []
        if self.failure:
            return pieces
        if tail := self._tail:
            tail += chunk
            if len(tail) < self._wanted:
                return pieces
            chunk = bytes(tail)
            tail.clear()
        start, self._wanted = 0, PRELUDE_SIZE
        last_start, largest = len(chunk) - PRELUDE_SIZE, self._max_event_size
        try:
            while start <= last_start:
                length = frame_length(chunk, start)
                self._is_first = False
                if length > largest:
                    self.failure = too_large(largest)
                    return pieces
                if len(piece := chunk[start : start + length]) < length:
                    self._wanted = length
                    break
                pieces.append(piece)
                start += length
        except BadFrame as error:
            what = f"{BINARY_DATA}, or else a Bedrock frame, but {error}"
            self.failure = not_a_stream(what) if self._is_first else _corrupt(error)
            return pieces
        tail += chunk[start:]
        return pieces

    def read(self, piece: bytes, previous: bytes, started: bool) -> list[Frame]:
        self._faults.event += 1
        try:
            block, payload = open_frame(piece)
            frame = self._frame(piece, decode_headers(block), payload, started)
        except BadFrame as error:
            frame = Frame(Kind.FOREIGN, failure=_corrupt(error))
        frame.binary = True
        return [frame]

    def rest(self) -> bytes:
        rest = bytes(self._tail)
        self._tail.clear()
        return rest

    def read_rest(self, rest: bytes, previous: bytes, started: bool) -> list[Frame]:
        """Half a frame is dropped: after it, a client could not read our failure."""
        if not rest:
            return []
        if self._is_first and not _may_start_prelude(rest):
            return [Frame(Kind.FOREIGN, failure=not_a_stream(BINARY_DATA))]
        self._faults.add_for_next("half-event")
        return [Frame(Kind.CUT, binary=True)]

    def _frame(self, raw: bytes, headers: Json, payload: bytes, started: bool) -> Frame:
        message_type, name = headers.get(":message-type"), string(headers.get(":event-type"))
        if message_type == "error":
            fields = {"message": string(headers.get(":error-message"))}
            return _report(raw, bedrock.ERROR_HEADERS, string(headers.get(":error-code")), fields)
        if message_type == "exception":
            name = string(headers.get(":exception-type"))
            return _report(raw, bedrock.EXCEPTION, name, self._exception_fields(payload))
        if bedrock.is_exception(name):  # mislabelled as an event, so clients would not raise
            return _report(raw, "", name, self._exception_fields(payload))
        if name in bedrock.EVENT_HEADERS:
            return self._event(raw, name, payload, started)
        if payload.strip() in (b"", b"{}"):
            return Frame(Kind.OTHER, raw)  # a keepalive
        if not name:
            self._faults.lose("event-name", "here it is the `:event-type` header")
        return Frame(Kind.OTHER, raw, seems_to_be=f"another service's events, such as {name!a:.80}")

    def _exception_fields(self, payload: bytes) -> Json:
        fields = mapping(value_of(payload, self._limit))
        return fields or {"Message": payload[:500].decode("utf-8", "replace").strip("{} ")}

    def _event(self, raw: bytes, name: str, payload: bytes, started: bool) -> Frame:
        frame = self._json(raw, payload or b"{}")
        if frame.kind is not Kind.EVENT:
            return frame
        if name != bedrock.CHUNK:
            frame.event = {name: frame.event}
            return frame
        try:
            payload = a2b_base64(frame.event["bytes"])
        except (KeyError, TypeError, ValueError):
            self._faults.lose("unreadable-payload", "a chunk's `bytes` are not base64")
            return Frame(Kind.OTHER, raw, intact=False)
        wrapper, frame = frame, self._json(raw, payload)
        frame.name = bedrock.CHUNK
        frame.intact &= wrapper.intact
        if not started and frame.event.get("type") != "ping":
            frame.seems_to_be = other_model_family(frame.event)
        return frame

    def _json(self, raw: bytes, payload: bytes) -> Frame:
        """The headers promise an event, so a payload that is not a JSON object is lost content."""
        frame = read_payload(raw, payload, self._faults, self._limit)
        if frame.kind is Kind.OTHER and not frame.failure:
            self._faults.lose("unreadable-payload")
        return frame


def _report(raw: bytes, how: str, name: str, fields: Json) -> Frame:
    return Frame(Kind.EVENT, raw, {name: fields}, how, failure=bedrock.failure_of(name, fields))


def _corrupt(error: BadFrame) -> Failure:
    return Failure(f"a frame is corrupt: {error}", "malformed")


def _may_start_prelude(start: bytes) -> bool:
    """Whether these bytes, too few to have a checksum, could start a frame of ordinary size."""
    length = int.from_bytes(start[:4].ljust(4, b"\xff"), "big")
    return start[0] == 0 and length >= SMALLEST and not any(start[4:6])
