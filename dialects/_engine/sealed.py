"""The fast path for binary frames. Only what lies between the prelude and the last CRC is alike."""

from zlib import crc32

from dialects._base.event_stream import CRC_SIZE, PRELUDE_SIZE, headers_length_of, pack_crc, prelude
from dialects._base.json import Path
from dialects._base.state import Token
from dialects._engine.shape import Shape, shape_of


def sealed_shape_of(frame: bytes, token: Token, loose: list[Path]) -> Shape | None:
    """As `shape_of`, with a first peel that checks the length and both CRCs."""
    shape = shape_of(frame[PRELUDE_SIZE:-CRC_SIZE], token, loose, False)
    if shape is None:
        return None
    (head, tail), headers_length = shape.edges, headers_length_of(frame)
    between_edges = slice(PRELUDE_SIZE + len(head), -CRC_SIZE - len(tail))

    def unseal(frame: bytes) -> bytes:
        inside = frame[between_edges]
        checked = b"".join((prelude(len(frame), headers_length), head, inside, tail))
        return inside if checked + pack_crc(crc32(checked)) == frame else b""

    shape.edges, shape.inside, shape.peels = (b"", b""), slice(None), [unseal, *shape.peels]
    return shape
