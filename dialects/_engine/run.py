"""The fast path: take in a run of look-alike frames without parsing each.

A run collects the tokens of the frames that fit its shape. When anything else comes it gives
back one frame that stands for them all, for the ordinary path to read. So it needs to know
nothing of any dialect's response, and cannot come to another one. It takes an event in a sixth
of the ordinary path's time.
"""

from typing import Final

from dialects._engine.shape import PLAIN, Shape, find_value, string_of

LARGEST_FRAME: Final = 8 * 1024

_PLAIN_BUT_BRACE = PLAIN.replace(b"{", b"\0")


class Run:
    """The look-alike frames that have come since the last one that was parsed."""

    __slots__ = (
        *("_count", "_edges", "_head", "_joined", "_peels", "_plain", "_room", "_tail"),
        *("_tokens", "_used", "_window", "last", "shape"),
    )

    def __init__(self, shape: Shape, room: int) -> None:
        """Past `room` bytes, the loop must check the limits."""
        self.shape = shape
        self._plain = _PLAIN_BUT_BRACE if shape.token.is_arguments else PLAIN
        self._room = room
        # Tokens are listed, which is quick, for a window of bytes, then joined, which is small.
        self._window = self._used = room if room < LARGEST_FRAME else LARGEST_FRAME
        self._tokens: list[bytes] = []
        self._joined = bytearray()
        self._count = 0
        self.last = b""
        self._expect(shape)

    def _expect(self, shape: Shape) -> None:
        self._head, self._tail, self._peels = shape.head, shape.tail, shape.peels
        self._edges = len(shape.head) + len(shape.tail)

    def take(self, frame: bytes) -> bytes | None:
        """Take the frame if it fits, and return its token's escaped bytes."""
        size = len(frame)
        if size <= self._window or self._next_window(size):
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
            if self.shape.clock and self.shape.follow_clock(frame):
                self._expect(self.shape)
                return self.take(frame)
        return None

    def would_take(self, frame: bytes) -> bool:
        """Only for a run that has taken nothing."""
        fits = self.take(frame) is not None
        self._tokens.clear()
        self._window = self._used
        return fits

    @property
    def count(self) -> int:
        return self._count + len(self._tokens)

    @property
    def size(self) -> int:
        """Of the frames that it took."""
        return self._used - self._window

    def merged(self) -> bytes:
        """One frame with all the tokens, and the last value of everything else."""
        frame, tokens = self.last, self._joined + b"".join(self._tokens)
        if not self._peels:
            return frame[: len(self._head)] + tokens + frame[-len(self._tail) :]
        for key in self.shape.token.keys:
            place = find_value(frame, key)
            assert place
            frame = frame[: place.start] + tokens + frame[place.stop :]
        return frame

    def _next_window(self, size: int) -> bool:
        taken = self.size
        window = min(self._room - taken, LARGEST_FRAME)
        if size > window:
            return False
        self._joined += b"".join(self._tokens)
        self._count += len(self._tokens)
        self._tokens.clear()
        self._window, self._used = window, taken + window
        return True

    def _allows(self, token: bytes) -> bool:
        text = string_of(token)
        return text is not None and (self._plain is PLAIN or "{" not in text)
