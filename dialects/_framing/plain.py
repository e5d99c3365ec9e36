"""Read a frame that is written as nearly all are: perhaps a name, and one line of JSON.

Fast path: such a frame needs no splitter, no `Fields` and no `Frame`, which makes it three times
as quick. Each function gives the event if the bytes are one whole frame of that kind, in which the
dialect's SDK finds no fault, and which reports no failure. Otherwise it gives `None`, and the
framing reads them.
"""

import re

from pydantic_core import from_json

from dialects._base.wire import Wire
from dialects._failure import REPORTING_TYPES, reported
from dialects._json.budget import LARGE_JSON, check_memory
from dialects._json.values import Json
from sse._chunks import CR, LF

is_comment = re.compile(rb":[^\r\n]*\n\n").fullmatch
_REPORTING = frozenset(REPORTING_TYPES)


def read_unnamed(frame: bytes, wire: Wire) -> Json | None:
    line, _, rest = frame.partition(b"\n")
    if (rest == b"\n" and CR not in line) or (rest == b"\r\n" and line.find(CR) == len(line) - 1):
        if line[:7] == b"data: {":
            if len(line) > LARGE_JSON:
                check_memory(line)
            try:
                event: Json = from_json(line[6:], allow_inf_nan=False, cache_strings=wire.caches)
            except ValueError:
                return None
            # Asking whether it reports a failure takes long, so first try cheaper tests.
            if (
                "error" in event
                or "code" in event
                or event.get("object") == "error"
                or (event["type"] in REPORTING_TYPES if "type" in event else "__type" in event)
            ) and reported(event):
                return None
            return event
    return None


def read_named(frame: bytes, wire: Wire) -> Json | None:
    name, _, rest = frame.partition(b"\ndata: ")
    payload, _, rest = rest.partition(b"\n")
    if rest != b"\n" or CR in frame or LF in name:
        return _read_otherwise(frame, wire)
    if len(payload) > LARGE_JSON:
        check_memory(payload)
    try:
        event: Json = from_json(payload, allow_inf_nan=False, cache_strings=wire.caches)
        if name.decode() != "event: " + (kind := event["type"]):
            return None
    except (KeyError, TypeError, ValueError):
        return None
    has_sign = kind in _REPORTING or "error" in event or "object" in event
    return None if has_sign and reported(event) else event


def _read_otherwise(frame: bytes, wire: Wire) -> Json | None:
    """Some servers end lines in CRLF, and some leave out names that the SDK can do without."""
    if frame.endswith(b"\r\n\r\n") and CR not in (with_lf := frame.replace(b"\r\n", b"\n")):
        return read_named(with_lf, wire)
    return None if wire.needs_event_names else read_unnamed(frame, wire)
