"""Write events and comments. No text can start a field or an event of its own."""

from sse._chunks import CR, LF, Buffer, as_bytes


def encode(
    data: str | Buffer,
    *,
    event: str | None = None,
    id: str | None = None,
    retry: int | None = None,
) -> bytes:
    """One event, with its blank line. Line breaks in `data` become further `data:` lines."""
    head = b""
    if event is not None:
        head += _single_line("event", event)
    if id is not None:
        if "\0" in id:
            raise ValueError("id cannot hold NUL: readers would ignore it")
        head += _single_line("id", id)
    if retry is not None:
        if type(retry) is not int or retry < 0:
            raise ValueError(f"retry must be a whole number of milliseconds, not {retry!r}")
        head += b"retry: %d\n" % retry
    return head + _prefixed(b"data: ", data) + b"\n"


def comment(text: str | Buffer) -> bytes:
    """Comment lines. No blank line follows, since some clients read that as an empty event."""
    return _prefixed(b": ", text)


def _single_line(name: str, value: str) -> bytes:
    line = f"{name}: {value}".encode()
    if CR in line or LF in line:
        raise ValueError(f"{name} cannot hold a line break: {value!r}")
    return line + b"\n"


def _prefixed(prefix: bytes, text: str | Buffer) -> bytes:
    if not isinstance(text, (str, bytes, bytearray, memoryview)):
        raise TypeError(f"expected text or bytes, got {type(text).__name__}: use json.dumps()")
    lines = text.encode() if isinstance(text, str) else as_bytes(text)
    if CR in lines:
        lines = lines.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return prefix + lines.replace(b"\n", b"\n" + prefix) + b"\n"
