"""The fast path: take in a run of look-alike events without parsing each.

A run collects the tokens of the frames that fit its shape. When anything else comes it gives
back one frame that stands for them all, for the ordinary path to read. So it needs to know
nothing of any dialect's response, and cannot come to another one. It takes an event in a tenth
of the ordinary path's time.
"""

from collections.abc import Sequence
from typing import Final

from dialects._shape import PLAIN, Peel, Shape, string_of

LARGEST_FRAME: Final = 8 * 1024

_PLAIN_BUT_BRACE = PLAIN.replace(b"{", b"\0")


class Run:
    """The look-alike events that have come since the last one that was parsed.

    With a steady shape it starts frozen: it expects the number to stay, as `created` does for a
    second, and so has nothing to peel, which saves a third of an event's time.
    """

    __slots__ = (
        "_count",
        "_edges",
        "_head",
        "_joined",
        "_peels",
        "_plain",
        "_refitted",
        "_room",
        "_shape",
        "_tail",
        "_tokens",
        "_window",
        "last",
    )

    def __init__(self, shape: Shape, frame: bytes, room: int) -> None:
        """`frame` fits the shape. Past `room` bytes, the ordinary path must check the limits."""
        self._shape = shape
        self._plain = _PLAIN_BUT_BRACE if shape.is_arguments else PLAIN
        # Tokens are listed, which is quick, for a window of bytes, then joined, which is small.
        self._window = min(room, LARGEST_FRAME)
        self._room = room - self._window
        self._tokens: list[bytes] = []
        self._joined = bytearray()
        self._count = 0
        self._refitted = -2
        self.last = frame
        self._expect(shape.around_token(frame) if shape.is_steady else None)

    def take(self, frame: bytes) -> bytes | None:
        """Take the frame if it fits, and return its token's escaped bytes."""
        size = len(frame)
        if size > self._window and not self._widen(size):
            return None
        token = frame.removeprefix(self._head).removesuffix(self._tail)
        if size - len(token) != self._edges:
            return self._refit(frame)
        if self._peels:
            for peel in self._peels:
                token = peel(token)
        if not token or (token.translate(self._plain) != token and not self._allows(token)):
            return None
        self.last = frame
        self._window -= size
        self._tokens.append(token)
        return token

    @property
    def count(self) -> int:
        return self._count + len(self._tokens)

    @property
    def room(self) -> int:
        return self._room + self._window

    def merged(self) -> bytes:
        """One frame with all the tokens, and the last value of everything else."""
        tokens = b"".join((self._joined, *self._tokens))
        pieces = self._shape.around_token(self.last)
        assert pieces
        return tokens.join(pieces)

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

    def _refit(self, frame: bytes) -> bytes | None:
        """Take a frame in which the frozen number has changed."""
        shape = self._shape
        if self._peels or not (shape.is_steady and (pieces := shape.around_token(frame))):
            return None
        changes_every_time = self._refitted == self.count - 1
        self._refitted = self.count
        self._expect(None if changes_every_time else pieces)
        return self.take(frame)

    def _expect(self, frozen: list[bytes] | None) -> None:
        shape = self._shape
        self._head, self._tail = frozen or (shape.head, shape.tail)
        self._edges = len(self._head) + len(self._tail)
        self._peels: Sequence[Peel] = () if frozen else shape.peels

    def _allows(self, token: bytes) -> bool:
        text = string_of(token)
        return text is not None and (self._plain is PLAIN or "{" not in text)
