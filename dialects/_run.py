"""The fast path: take in a run of look-alike events without parsing each.

A run collects the tokens of the frames that fit its shape. When anything else comes it gives
back one frame that stands for them all, for the ordinary path to read. So it needs to know
nothing of any dialect's response, and cannot come to another one. It takes an event in an eighth
of the ordinary path's time.
"""

from typing import Final

from dialects._shape import CLOCK, PLAIN, TOKEN, Hole, Shape, string_of

LARGEST_FRAME: Final = 8 * 1024

_PLAIN_BUT_BRACE = PLAIN.replace(b"{", b"\0")


class Run:
    """The look-alike events that have come since the last one that was parsed."""

    __slots__ = (
        "_clocked",
        "_count",
        "_edges",
        "_head",
        "_joined",
        "_peels",
        "_plain",
        "_room",
        "_shape",
        "_tail",
        "_tokens",
        "_window",
        "last",
    )

    def __init__(
        self, shape: Shape, frame: bytes, holes: list[Hole], is_arguments: bool, room: int
    ) -> None:
        """`frame` fits the shape. Past `room` bytes, the ordinary path must check the limits."""
        self.last = frame
        self._shape = shape
        self._plain = _PLAIN_BUT_BRACE if is_arguments else PLAIN
        # Tokens are listed, which is quick, for a window of bytes, then joined, which is small.
        self._window = room if room < LARGEST_FRAME else LARGEST_FRAME
        self._room = room - self._window
        self._tokens: list[bytes] = []
        self._joined = bytearray()
        self._count = 0
        self._expect(frame, holes)

    def take(self, frame: bytes) -> bytes | None:
        """Take the frame if it fits, and return its token's escaped bytes."""
        size = len(frame)
        if size <= self._window or self._widen(size):
            token = frame.removeprefix(self._head).removesuffix(self._tail)
            if size - len(token) == self._edges:
                if self._peels:
                    for peel in self._peels:
                        token = peel(token)
                if token and (token.translate(self._plain) == token or self._allows(token)):
                    self.last = frame
                    self._window -= size
                    self._tokens.append(token)
                    return token
            return self._retake(frame) if self._clocked else None
        return None

    @property
    def count(self) -> int:
        return self._count + len(self._tokens)

    @property
    def room(self) -> int:
        return self._room + self._window

    def merged(self) -> bytes:
        """One frame with all the tokens, and the last value of everything else."""
        tokens, frame = b"".join((self._joined, *self._tokens)), self.last
        holes = self._shape.holes_in(frame)
        assert holes
        for start, end, kind in reversed(holes):
            if kind == TOKEN:
                frame = frame[:start] + tokens + frame[end:]
        return frame

    def _expect(self, frame: bytes, holes: list[Hole]) -> None:
        """Count on a clock to stand as in this frame: a hole less saves a third of the time."""
        moving = [hole for hole in holes if hole[2] != CLOCK]
        self._clocked = frame if len(moving) < len(holes) else None
        shape = Shape(frame, moving) if self._clocked else self._shape
        self._head, self._tail, self._peels = shape.head, shape.tail, shape.peels
        self._edges = len(shape.head) + len(shape.tail)

    def _retake(self, frame: bytes) -> bytes | None:
        """Take a frame that would have fitted, had the clock not moved."""
        if frame is self._clocked or not (holes := self._shape.holes_in(frame)):
            return None
        self._expect(frame, holes)
        return self.take(frame)

    def _widen(self, size: int) -> bool:
        room, tokens = self._room + self._window, self._tokens
        if size > room or size > LARGEST_FRAME:
            return False
        self._joined += b"".join(tokens)
        self._count += len(tokens)
        tokens.clear()
        self._window = room if room < LARGEST_FRAME else LARGEST_FRAME
        self._room = room - self._window
        return True

    def _allows(self, token: bytes) -> bool:
        text = string_of(token)
        return text is not None and (self._plain is PLAIN or "{" not in text)
