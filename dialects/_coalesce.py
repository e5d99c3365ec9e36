"""The fast path: take in a run of look-alike events without parsing each.

A run starts after two consecutive events of one shape that mend handled as plain appends. It
collects the tokens of the frames that fit, and when anything else comes it gives back one
frame that stands for them all, for the ordinary path to read. So it needs to know nothing of
any dialect's response, and cannot come to another one. On long streams it makes assembly
about 7 times faster.
"""

from typing import Any

from dialects._json import Path
from dialects._mend import Mend
from dialects._shape import PLAIN, Shape, learn, string_of

# Learning costs about as much as 4 events. A stream this short, or a shape that carried fewer,
# does not pay it back; after such a shape, the pause before the next try doubles.
WARM_UP = 8
_WORTHWHILE = 4
_LONGEST_PAUSE = 256
_LARGEST_FRAME = 16 * 1024

# In any dialect these say what an event is, or that the stream has failed.
_STEERING_KEYS = ("type", "object", "error", "response")

_PLAIN_BUT_BRACE = PLAIN.replace(b"{", b"\0")


class Run:
    """The look-alike events that have come since the last one that was parsed."""

    __slots__ = (
        "_fixed",
        "_head",
        "_plain",
        "_refitted",
        "_tail",
        "count",
        "last",
        "room",
        "shape",
        "tokens",
    )

    def __init__(self, shape: Shape, frame: bytes, room: int) -> None:
        self.shape = shape
        self.room = room
        """How many more bytes it may take. The ordinary path enforces the limits."""
        self.tokens = bytearray()
        self.count = 0
        self.last = frame
        """The last frame whose other holes were read."""
        self._plain = _PLAIN_BUT_BRACE if shape.token.is_arguments else PLAIN
        self._refitted = -2
        self._fixed = 0
        self._freeze(frame)

    def take(self, frame: bytes) -> bytes | None:
        """Take the frame if it fits, and return its token's escaped bytes."""
        size = len(frame)
        if size > self.room:
            return None
        # Mostly nothing but the token changes, and two comparisons tell, in half the time.
        if (
            self._fixed
            and size - len(token := frame.removeprefix(self._head).removesuffix(self._tail))
            == self._fixed
        ):
            if token.translate(self._plain) != token and not self._allows(token):
                return self._refit(frame)
            if not token:
                return None
            self.room -= size
            self.count += 1
            self.tokens += token
            return token
        return self._refit(frame)

    def merged(self) -> bytes:
        """One frame with all the tokens, and the last value of everything else."""
        return bytes(self.tokens).join(self.shape.around_token(self.last))

    def _refit(self, frame: bytes) -> bytes | None:
        token = self.shape.token_in(frame)
        if not token or (self._plain is not PLAIN and not self._allows(token)):
            return None
        if self._fixed:
            if self._refitted == self.count - 1:  # twice running, so it changes every time
                self._fixed = 0
            else:
                self._refitted = self.count
                self._freeze(frame)
        self.last = frame
        self.room -= len(frame)
        self.count += 1
        self.tokens += token
        return token

    def _freeze(self, frame: bytes) -> None:
        """Expect the other holes to stay as in this frame, as `created` does for a second."""
        pieces = self.shape.around_token(frame)
        self._head, self._tail = pieces[0], pieces[-1]
        self._fixed = len(self._head) + len(self._tail) if len(pieces) == 2 else 0

    def _allows(self, token: bytes) -> bool:
        text = string_of(token)
        return text is not None and (self._plain is PLAIN or "{" not in text)


class Coalescer:
    """Watches the events that take the ordinary path, and says when a run can start."""

    __slots__ = ("_pause", "_resume_at", "_shape", "_since_learning", "carried", "previous")

    def __init__(self) -> None:
        self.previous: bytes | None = None
        """The last frame, if it appended text."""
        self.carried = 0
        self._shape: Shape | None = None
        self._since_learning = _WORTHWHILE
        self._pause = self._resume_at = 0

    def shape_after(
        self, frame: bytes, number: int, mend: Mend[Any], verbatim: bool
    ) -> Shape | None:
        """The shape of this frame, which appended text, if the one before has it too."""
        earlier, self.previous = self.previous, frame
        if len(frame) > _LARGEST_FRAME:
            self.previous = None
        if earlier is None or self.previous is None:
            return None
        shape = self._shape
        if shape and shape.token_in(frame) and shape.token_in(earlier):
            return shape
        if number < self._resume_at:
            return None
        paid = self._since_learning >= _WORTHWHILE
        self._pause = 0 if paid else min(2 * self._pause + 1, _LONGEST_PAUSE)
        self._resume_at = number + self._pause
        self._since_learning = 0

        def may_vary(path: Path) -> bool:
            steers = not path or path[0] in _STEERING_KEYS
            return not steers and mend.may_vary(path, verbatim=verbatim)

        shape = learn(earlier, frame, mend.token, may_vary, shape.free if shape else ())
        if shape and shape.token_in(frame) and shape.token_in(earlier):
            self._shape = shape
            return shape
        return None

    def settle(self, run: Run) -> None:
        self.previous = run.last
        self.carried += run.count
        self._since_learning += run.count
