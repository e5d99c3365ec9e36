"""Read a frame's lines, keeping what the standard would ignore but providers put to use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from dialects._failure import classify
from dialects._framing.payload import report_in_body
from dialects._json.budget import LARGEST_SPLIT, MAX_RESPONSE_SIZE
from dialects._json.values import Json, load
from dialects._result import Failure
from sse._event import field, text

_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(slots=True)
class Fields:
    limit: int
    """JSON that would take more memory than this is not parsed."""
    name: str = ""
    data: bytes | None = None
    error: bytes | None = None
    """llama.cpp reports failures in a field named `error`."""
    stray: bytes = b""
    """Lines that are not SSE fields, such as those of a JSON body."""
    has_id: bool = False
    only_data: bool = True
    """Every line starts with `data: `."""

    def event(self) -> Json | None:
        value = value_of(self.data or b"", self.limit)
        return value if type(value) is dict else None

    def is_event(self) -> bool:
        return self.data is not None or self.error is not None or bool(self.name)

    def is_done(self) -> bool:
        return (self.data or b"").strip() == b"[DONE]"

    def is_whole(self) -> bool:
        """Whether the payload is complete, for a last frame that lacks its blank line."""
        return self.is_done() or self.event() is not None or self.report() is not None

    def report(self) -> Failure | None:
        """A failure that is not a JSON object in `data`."""
        if self.error is not None:
            return self._failure_in(self.error)
        if self.name == "error" and self.event() is None:
            return self._failure_in(self.data or b"")
        return report_in_body(value_of(self.stray, self.limit)) if self.stray else None

    def _failure_in(self, payload: bytes) -> Failure:
        value = value_of(payload, self.limit) or text(payload).strip()
        value = value or "the provider reported an error"
        return report_in_body(value) or classify(value, value)


def read_fields(frame: bytes, limit: int = MAX_RESPONSE_SIZE) -> Fields:
    fields = Fields(limit)
    data, stray = BytesIO(), BytesIO()
    for line in lines_in(frame):
        if line.startswith(b"data: "):
            data.write(b"\n" + line[6:])
        elif line:
            fields.only_data = False
            name, value = field(line)
            if name == b"data":
                data.write(b"\n" + value)
            elif name == b"event":
                fields.name = text(value)
            elif name == b"id":
                fields.has_id |= bool(value)
            elif name == b"error":
                fields.error = value
            elif name and name != b"retry":
                stray.write(b"\n" + line)
    if data.tell():
        fields.data = data.getvalue()[1:]
    fields.stray = stray.getvalue().strip()
    return fields


def lines_in(frame: bytes, *, keepends: bool = False) -> Iterator[bytes]:
    """The frame's lines, split a part at a time to bound memory."""
    start = 0
    while start < len(frame):
        line_end = _LINE_END.search(frame, start + LARGEST_SPLIT)
        stop = line_end.end() if line_end else len(frame)
        yield from frame[start:stop].splitlines(keepends)
        start = stop


def value_of(payload: bytes, limit: int = MAX_RESPONSE_SIZE) -> Any:
    """The payload's JSON value, or `None`."""
    try:
        return load(payload, limit)
    except ValueError:
        return None
