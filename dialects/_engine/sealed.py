"""The fast path for binary frames. Only what lies between the prelude and the last CRC is alike."""

from zlib import crc32

from dialects._base.event_stream import CRC_SIZE, PRELUDE_SIZE, SMALLEST, headers_length_of, prelude
from dialects._base.json import Path
from dialects._base.state import Token
from dialects._engine.shape import Shape, shape_of


def sealed_shape_of(frame: bytes, token: Token, loose: list[Path]) -> Shape | None:
    """As `shape_of`, with a first peel that checks the length and both CRCs."""
    shape = shape_of(frame[PRELUDE_SIZE:-CRC_SIZE], token, loose, False)
    if shape is None:
        return None
    (head, tail), headers_length = shape.edges, headers_length_of(frame)
    start, stop = PRELUDE_SIZE + len(head), -CRC_SIZE - len(tail)
    least = SMALLEST + len(head) + len(tail)

    def unseal(frame: bytes) -> bytes:
        size = len(frame)
        if size > least and frame[:start] == prelude(size, headers_length) + head:
            if frame[stop:] == tail + crc32(frame[:-CRC_SIZE]).to_bytes(CRC_SIZE, "big"):
                return frame[start:stop]
        return b""

    shape.edges, shape.inside, shape.peels = (b"", b""), slice(None), [unseal, *shape.peels]
    return shape
