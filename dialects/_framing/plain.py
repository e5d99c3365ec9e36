"""Read a frame that is written as nearly all are: perhaps a name, and one line of JSON.

Fast path: such a frame needs no splitter, no `Fields` and no `Frame`, which makes it three times
as quick. Each function gives the event if the bytes are one whole frame of that kind, in which the
dialect's SDK finds no fault. Otherwise it gives `None`, and the framing reads them.
"""

import re

from pydantic_core import from_json

from dialects._base.json import Json
from dialects._base.wire import Wire
from sse._chunks import CR

is_comment = re.compile(rb":[^\r\n]*\n\n").fullmatch


def read_unnamed(frame: bytes, wire: Wire) -> Json | None:
    line, _, rest = frame.partition(b"\n")
    if (rest == b"\n" and CR not in line) or (rest == b"\r\n" and line.find(CR) == len(line) - 1):
        if line[:7] == b"data: {":
            try:
                event: Json = from_json(line[6:], allow_inf_nan=False, cache_strings=wire.caches)
            except ValueError:
                return None
            return event
    return None


def read_named(frame: bytes, wire: Wire) -> Json | None:
    name, _, rest = frame.partition(b"\n")
    line, _, rest = rest.partition(b"\n")
    if rest != b"\n" or CR in frame:
        return _read_otherwise(frame, wire)
    try:
        event: Json = from_json(line[6:], allow_inf_nan=False, cache_strings=wire.caches)
        if line[:6] == b"data: " and name.decode() == "event: " + event["type"]:
            return event
    except (KeyError, TypeError, ValueError):
        pass
    return None


def _read_otherwise(frame: bytes, wire: Wire) -> Json | None:
    """Some servers end lines in CRLF, and some leave out names that the SDK can do without."""
    if frame.endswith(b"\r\n\r\n") and CR not in (with_lf := frame.replace(b"\r\n", b"\n")):
        return read_named(with_lf, wire)
    return None if wire.needs_event_names else read_unnamed(frame, wire)
