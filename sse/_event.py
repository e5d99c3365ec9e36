"""An event, and how one frame spells it."""

from dataclasses import dataclass

from sse._chunks import BOM, Buffer, as_bytes


# Not frozen: one is made per token, and a frozen dataclass takes three times as long to make.
@dataclass(slots=True)
class Event:
    """One dispatched event, as a browser's `MessageEvent` shows it."""

    data: str
    event: str = "message"
    id: str = ""


def field(line: bytes) -> tuple[bytes, bytes]:
    """A line's name and value. A comment has no name. Exactly one leading space is syntax."""
    name, _, value = line.partition(b":")
    return name, value.removeprefix(b" ")


def text(value: bytes | bytearray) -> str:
    """Decode as the standard does: bad UTF-8 becomes U+FFFD."""
    return value.decode("utf-8", "replace")


def parse(frame: Buffer) -> Event | None:
    """One frame's event, with the frame's own id, or `None` where it has no data."""
    data: list[bytes] = []
    event = id = b""
    # `bytes.splitlines` knows CR, LF and CRLF alone, unlike `str.splitlines`.
    for line in as_bytes(frame).removeprefix(BOM).splitlines():
        name, value = field(line)
        if name == b"data":
            data.append(value)
        elif name == b"event":
            event = value
        elif name == b"id" and 0 not in value:
            id = value
    return Event(text(b"\n".join(data)), text(event) or "message", text(id)) if data else None


def is_done(frame: Buffer) -> bool:
    """Whether the frame's data is `[DONE]`, give or take blanks around it."""
    if frame[:7] == b"data: {":  # nearly every frame, and no need to read on
        return False
    event = parse(frame)
    return event is not None and event.data.strip(" \t\n") == "[DONE]"
