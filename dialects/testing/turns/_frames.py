"""Events to frames and back, as SSE or in Bedrock's binary form."""

import base64
import json
import struct
import zlib
from random import Random

import sse
from dialects.testing.turns._records import Json, Style, noise

BINARY = ("bedrock", "bedrock-invoke")
_PRELUDE, _CHECKSUM, _TEXT_HEADER = 12, 4, 7


def encode(dialect: str, event: Json, style: Style, rng: Random) -> bytes:
    if dialect in BINARY:
        return _encode_binary(dialect, event, style, rng)
    payload = _dump(event, style)
    if "blanks" in style.habits:
        payload = payload[:-1] + " " * rng.randrange(16) + "}"
    named = "type" in event and "unnamed" not in style.habits
    lines = [f"event: {event.get('type')}"] * named + [f"data: {payload}", "", ""]
    return _utf8(style.line_end.join(lines))


def split(dialect: str, data: bytes) -> list[bytes]:
    """The frames, and then whatever is left."""
    if dialect not in BINARY:
        return [bytes(frame) for frame in sse.split(data)]
    frames, start = [], 0
    while start < len(data):
        size = int.from_bytes(data[start : start + 4], "big")
        end = start + size if size >= _PRELUDE + _CHECKSUM else len(data)
        frames.append(data[start:end])
        start = end
    return frames


def decode(dialect: str, frame: bytes) -> Json | None:
    """The frame's event, or `None` if it holds no JSON object."""
    try:
        if dialect in BINARY:
            event = _decode_binary(frame)
        else:
            event = json.loads(parsed.data) if (parsed := sse.parse(frame)) else None
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    return event if isinstance(event, dict) else None


def _dump(value: Json, style: Style) -> str:
    return json.dumps(
        value,
        ensure_ascii=style.escaped,
        separators=(", ", ": ") if style.spaced else (",", ":"),
        sort_keys="sorted" in style.habits,
    )


def _utf8(text: str) -> bytes:
    """Half a surrogate pair has no UTF-8, and becomes its JSON escape."""
    return text.encode("utf-8", "backslashreplace")


def _encode_binary(dialect: str, event: Json, style: Style, rng: Random) -> bytes:
    name = next(iter(event))
    kind = "exception" if name.endswith("Exception") else "event"
    if dialect == "bedrock" or kind == "exception":
        payload = event[name]
    else:
        name, payload = "chunk", {"bytes": base64.b64encode(_utf8(_dump(event, style))).decode()}
    if "p" in style.habits:
        payload = payload | {"p": noise(rng)}
    headers = {f":{kind}-type": name, ":content-type": "application/json", ":message-type": kind}
    return encode_frame(headers, _utf8(_dump(payload, style)))


def encode_frame(headers: dict[str, str], payload: bytes) -> bytes:
    block = b""
    for name, text in headers.items():
        value = text.encode()
        block += bytes([len(name)]) + name.encode()
        block += struct.pack(">BH", _TEXT_HEADER, len(value)) + value
    lengths = struct.pack(">II", _PRELUDE + len(block) + len(payload) + _CHECKSUM, len(block))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + block + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def _decode_binary(frame: bytes) -> object:
    if zlib.crc32(frame[:-_CHECKSUM]).to_bytes(_CHECKSUM, "big") != frame[-_CHECKSUM:]:
        return None
    headers, at, end = {}, _PRELUDE, _PRELUDE + int.from_bytes(frame[4:8], "big")
    while at < end:
        kind = at + 1 + frame[at]
        if frame[kind] != _TEXT_HEADER:
            return None
        value_end = kind + 3 + int.from_bytes(frame[kind + 1 : kind + 3], "big")
        headers[frame[at + 1 : kind].decode()] = frame[kind + 3 : value_end].decode()
        at = value_end
    name = headers.get(":event-type") or headers[":exception-type"]
    payload = json.loads(frame[end:-_CHECKSUM])
    return json.loads(base64.b64decode(payload["bytes"])) if name == "chunk" else {name: payload}
