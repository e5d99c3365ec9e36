"""The fast path for binary frames. Only what lies between the prelude and the last CRC is alike."""

from zlib import crc32

from dialects._aws.event_stream import CRC_SIZE, PRELUDE_SIZE, headers_length_of, pack_crc, prelude
from dialects._engine.fast.run import Run
from dialects._engine.fast.shape import Shape

UNSEALED = slice(PRELUDE_SIZE, -CRC_SIZE)
"""The part of a frame that has a shape: its headers and its payload."""


class SealedRun(Run):
    """A frame fits only if its length and both its CRCs are right as well."""

    __slots__ = ("_headers_length",)

    def __init__(self, shape: Shape, room: int, frame: bytes) -> None:
        Run.__init__(self, shape, room)
        self._inside = slice(shape.inside.start + PRELUDE_SIZE, shape.inside.stop - CRC_SIZE)
        self._headers_length = headers_length_of(frame)

    def take(self, frame: bytes) -> bytes | None:
        size = len(frame)
        if size > self._window and not self._next_window(size):
            return None
        token = frame[self._inside]
        checked = prelude(size, self._headers_length) + token.join(self._edges)
        if checked + pack_crc(crc32(checked)) != frame:
            return None
        if peel := self._peel:
            token = peel(token)
        if token and (token.translate(self._plain) == token or self._allows(token)):
            self.last = frame
            self._window -= size
            self._tokens.append(token)
            return token
        return None

    def take_from(self, frames: list[bytes], position: int) -> int:
        while position < len(frames) and self.take(frames[position]):
            position += 1
        return position
