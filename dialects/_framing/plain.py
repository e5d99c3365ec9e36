"""Read a frame that is written as nearly all are: perhaps a name, and one line of JSON."""

from pydantic_core import from_json

from dialects._base.json import Json
from dialects._base.wire import Wire
from sse._chunks import CR, LF


def read_plain(frame: bytes, wire: Wire) -> Json | None:
    """The event, if these bytes are one whole frame in which the dialect's SDK finds no fault.

    Fast path: such a frame needs no splitter, no `Fields` and no `Frame`, which saves 4 µs.
    """
    if CR in frame:
        if frame[-1] != LF or CR in (frame := frame.replace(b"\r\n", b"\n")):
            return None
    first, _, rest = frame.partition(b"\n")
    event: Json
    try:
        if rest == b"\n":
            if first[:7] != b"data: {":
                return None
            event = from_json(first[6:], allow_inf_nan=False, cache_strings=False)
            return None if wire.needs_event_names else event
        second, _, rest = rest.partition(b"\n")
        if rest != b"\n" or second[:7] != b"data: {" or first[:7] != b"event: ":
            return None
        event = from_json(second[6:], allow_inf_nan=False, cache_strings=False)
        return event if wire.names_events and event.get("type") == first[7:].decode() else None
    except ValueError:
        return None
