"""Read a frame's lines, keeping what the standard would ignore but providers put to use."""

from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from dialects._base.failure import classify, reported
from dialects._base.json import Json, load
from dialects._result import Failure
from sse._chunks import CR
from sse._event import field, text

_BRACE = ord("{")


@dataclass(slots=True)
class Fields:
    name: str = ""
    data: bytes | None = None
    error: bytes | None = None
    """llama.cpp reports failures in a field named `error`."""
    stray: bytes = b""
    """Lines that are no field of the standard's, such as a JSON body's."""
    has_id: bool = False
    only_data: bool = True
    """Every line starts with `data: `."""

    def event(self) -> Json | None:
        value = value_of(self.data or b"")
        return value if type(value) is dict else None

    def is_event(self) -> bool:
        return self.data is not None or self.error is not None or bool(self.name)

    def is_whole(self) -> bool:
        """Whether lines that lack their blank line are, all the same, not cut."""
        if (self.data or b"").strip() == b"[DONE]" or self.event() is not None:
            return True
        return report_outside_data(self) is not None


def read_plain(frame: bytes) -> tuple[str, Json] | None:
    """The name and event, if these bytes are one whole frame, written as nearly all are.

    Fast path: such a chunk needs neither the framer nor `Fields`, which saves 4 µs.
    """
    if frame[-1:] != b"\n":
        return None
    if CR in frame and CR in (frame := frame.replace(b"\r\n", b"\n")):
        return None
    line, _, rest = frame.partition(b"\n")
    name = b""
    if rest != b"\n":
        name = line.removeprefix(b"event: ")
        if name == line or _BRACE in name:
            return None
        line, _, rest = rest.partition(b"\n")
        if rest != b"\n":
            return None
    if line[:7] != b"data: {":
        return None
    try:
        return name.decode(), from_json(line[6:])
    except ValueError:
        return None


def read_fields(frame: bytes) -> Fields:
    fields = Fields()
    data: list[bytes] = []
    stray: list[bytes] = []
    for line in frame.splitlines():
        if line.startswith(b"data: "):
            data.append(line[6:])
        elif line:
            fields.only_data = False
            name, value = field(line)
            if name == b"data":
                data.append(value)
            elif name == b"event":
                fields.name = text(value)
            elif name == b"id":
                fields.has_id |= bool(value)
            elif name == b"error":
                fields.error = value
            elif name and name != b"retry":
                stray.append(line)
    if data:
        fields.data = b"\n".join(data)
    fields.stray = b"\n".join(stray).strip()
    return fields


def value_of(payload: bytes) -> Any:
    """The payload's JSON value, or `None`."""
    try:
        return load(payload)
    except ValueError:
        return None


def report_in_body(body: Any) -> Failure | None:
    """The failure in an unframed JSON value. Gemini may wrap it in an array."""
    if type(body) is list and len(body) == 1:
        body = body[0]
    return reported(body) if type(body) is dict else None


def report_outside_data(fields: Fields) -> Failure | None:
    """A failure that is not a JSON object in `data`."""
    if fields.error is not None:
        return _report(fields.error)
    if fields.name == "error" and fields.event() is None:
        return _report(fields.data or b"")
    return report_in_body(value_of(fields.stray)) if fields.stray else None


def _report(payload: bytes) -> Failure:
    value = value_of(payload) or text(payload).strip() or "the provider reported an error"
    return report_in_body(value) or classify(value, value)
