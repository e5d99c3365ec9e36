"""The fast path: take in a run of look-alike events without parsing each.

A run collects the tokens of the frames that fit its shape. When anything else comes it gives
back one frame that stands for them all, for the ordinary path to read. So it needs to know
nothing of any dialect's response, and cannot come to another one. It takes an event in a tenth
of the ordinary path's time.
"""

from typing import Final

from dialects._shape import PLAIN, Match, Shape, string_of

LARGEST_FRAME: Final = 8 * 1024

_PLAIN_BUT_BRACE = PLAIN.replace(b"{", b"\0")


class Run:
    """The look-alike events that have come since the last one that was parsed.

    It starts frozen, expecting the holes but the token's to stay as they are, as `created` does
    for a second. Then two comparisons tell a frame that fits, in half the pattern's time.
    """

    __slots__ = (
        "_edges",
        "_head",
        "_match",
        "_plain",
        "_refitted",
        "_tail",
        "count",
        "last",
        "room",
        "shape",
        "tokens",
    )

    def __init__(self, shape: Shape, pieces: list[bytes], is_arguments: bool, room: int) -> None:
        """`pieces` are those of the frame that came before the run, around its token."""
        self.shape = shape
        self.room = room
        """How many more bytes it may take. The ordinary path enforces the limits."""
        self.tokens = bytearray()
        self.count = 0
        self._plain = _PLAIN_BUT_BRACE if is_arguments else PLAIN
        self._refitted = -2
        self.last = b""
        self._match: Match | None = None
        self._expect(pieces)

    def take(self, frame: bytes) -> bytes | None:
        """Take the frame if it fits, and return its token's escaped bytes."""
        size = len(frame)
        if size > self.room or size > LARGEST_FRAME:
            return None
        token = frame.removeprefix(self._head).removesuffix(self._tail)
        if size - len(token) != self._edges:
            return self._refit(frame)
        if self._match:
            shape, match = self.shape, self._match(token)
            if not match or shape.literals_in(match) != shape.literals:
                return None
            token = match[shape.token_group]
        if token.translate(self._plain) != token and not self._allows(token):
            return self._refit(frame)
        if not token:
            return None
        self.last = frame
        self.room -= size
        self.count += 1
        self.tokens += token
        return token

    def merged(self) -> bytes:
        """One frame with all the tokens, and the last value of everything else."""
        pieces = self.shape.around_token(self.last)
        assert pieces
        return bytes(self.tokens).join(pieces)

    def _refit(self, frame: bytes) -> bytes | None:
        """Take a frame in which a frozen hole has changed."""
        if self._match or self._refitted == self.count:
            return None
        pieces = self.shape.around_token(frame)
        if pieces is None:
            return None
        changes_every_time = self._refitted == self.count - 1
        self._refitted = self.count
        self._expect([] if changes_every_time else pieces)
        return self.take(frame)

    def _expect(self, pieces: list[bytes]) -> None:
        """Freeze, given the two pieces around a single token. Otherwise thaw, for good."""
        if len(pieces) == 2:
            self._head, self._tail = pieces
        else:
            self._head, self._tail, self._match = self.shape.head, self.shape.tail, self.shape.match
        self._edges = len(self._head) + len(self._tail)

    def _allows(self, token: bytes) -> bool:
        text = string_of(token)
        return text is not None and (self._plain is PLAIN or "{" not in text)
