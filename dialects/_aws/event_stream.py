"""One frame of `application/vnd.amazon.eventstream`, the binary format of Bedrock's streams.

    frame length (4) | headers' length (4) | CRC (4) | headers | payload | CRC (4)

Integers are big-endian, and each CRC covers all of the frame before it. The first three fields
are the prelude. A header is a name after its 1-byte length, a 1-byte type, and a value.
"""

from collections.abc import Mapping
from functools import lru_cache
from struct import Struct
from typing import Final
from zlib import crc32

Header = bool | int | bytes | str

CRC_SIZE: Final = 4
PRELUDE_SIZE: Final = 12
SMALLEST: Final = PRELUDE_SIZE + CRC_SIZE

pack_crc: Final = Struct(">I").pack

_LENGTHS = Struct(">II")
_PRELUDE = Struct(">III")
_LENGTHS_SIZE = _LENGTHS.size
_MOST_HEADERS = 128 * 1024  # the format's own limit
_TRUE, _FALSE, _BYTES, _TEXT, _UUID = 0, 1, 6, 7, 9
_FIXED_SIZES = {_TRUE: 0, _FALSE: 0, 2: 1, 3: 2, 4: 4, 5: 8, 8: 8, _UUID: 16}  # 8 is a timestamp


class BadFrame(ValueError):
    """The bytes are not a frame. Nothing marks the next one's start, so the stream is over."""


def encode_headers(headers: Mapping[str, str]) -> bytes:
    """Raises `ValueError` for a header that is too long."""
    block = b""
    for name, text in headers.items():
        key, value = name.encode(), text.encode()
        if len(key) >= 2**8 or len(value) >= 2**15:
            raise ValueError(f"the header {name!a:.40} is too long for a frame")
        block += b"%c%b%c%b%b" % (len(key), key, _TEXT, len(value).to_bytes(2, "big"), value)
    return block


def frame_of(headers: bytes, payload: bytes) -> bytes:
    """A whole frame, from headers that `encode_headers` has encoded."""
    checked = prelude(SMALLEST + len(headers) + len(payload), len(headers)) + headers + payload
    return checked + pack_crc(crc32(checked))


@lru_cache(maxsize=1024)  # five times as fast, and most frames have one of a few hundred lengths
def prelude(length: int, headers_length: int) -> bytes:
    lengths = _LENGTHS.pack(length, headers_length)
    return lengths + pack_crc(crc32(lengths))


def headers_length_of(frame: bytes) -> int:
    return int(_LENGTHS.unpack_from(frame)[1])


def frame_length(data: bytes | bytearray, start: int = 0) -> int:
    """The length in the prelude at `start`. Raises `BadFrame` if the prelude is corrupt."""
    length, headers_length, crc = _PRELUDE.unpack_from(data, start)
    if crc32(data[start : start + _LENGTHS_SIZE]) != crc:
        raise BadFrame("its prelude fails its CRC checksum")
    if headers_length > length - SMALLEST or headers_length > _MOST_HEADERS:
        raise BadFrame(f"it gives its length as {length} and its headers' as {headers_length}")
    return int(length)


def open_frame(frame: bytes) -> tuple[bytes, bytes]:
    """The encoded headers and the payload of a frame that `frame_length` has measured."""
    if crc32(frame[:-CRC_SIZE]) != int.from_bytes(frame[-CRC_SIZE:], "big"):
        raise BadFrame("it fails its CRC checksum")
    payload_start = PRELUDE_SIZE + headers_length_of(frame)
    return frame[PRELUDE_SIZE:payload_start], frame[payload_start:-CRC_SIZE]


def decode_headers(block: bytes) -> dict[str, Header]:
    headers: dict[str, Header] = {}
    position = 0

    def take(size: int) -> bytes:
        nonlocal position
        position += size
        if position > len(block):
            raise BadFrame("a header runs past the end of the headers")
        return block[position - size : position]

    while position < len(block):
        name = _text(take(take(1)[0]))
        kind = take(1)[0]
        if name in headers:
            raise BadFrame(f"it has the header {name!a} twice")
        if kind in (_BYTES, _TEXT):
            value = take(int.from_bytes(take(2), "big"))
        elif kind in _FIXED_SIZES:
            value = take(_FIXED_SIZES[kind])
        else:
            raise BadFrame(f"its header {name!a} is of the unknown type {kind}")
        headers[name] = _typed(kind, value)
    return headers


def _typed(kind: int, value: bytes) -> Header:
    if kind == _TEXT:
        return _text(value)
    if kind in (_BYTES, _UUID):
        return value
    return int.from_bytes(value, "big", signed=True) if value else kind == _TRUE


def _text(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        raise BadFrame("a header is not valid UTF-8") from None
