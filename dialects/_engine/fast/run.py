"""The fast path: take in a run of look-alike frames without parsing each.

A run collects the tokens of the frames that fit its shape. When anything else comes it gives
back their text, or one frame that stands for them all, for the ordinary path to read. So it needs
to know nothing of any dialect's response. It takes an event in a sixth of the ordinary path's time.
"""

from collections.abc import Iterator
from typing import Final

from dialects._engine.fast.peels import PLAIN, string_of
from dialects._engine.fast.shape import Shape, find_value

LARGEST_FRAME: Final = 8 * 1024
_WINDOW = 32 * 1024

_PLAIN_BUT_BRACE = PLAIN.replace(b"{", b"\0")


class Run:
    """The look-alike frames that have come since the last one that was parsed."""

    __slots__ = (
        *("_earlier", "_edges", "_inside", "_joined", "_peel", "_plain", "_room", "_tokens"),
        *("_used", "_window", "last", "shape"),
    )
    last: bytes
    """The last frame that it took."""

    def __init__(self, shape: Shape, room: int) -> None:
        """Past `room` bytes, the loop must check the limits."""
        self.shape = shape
        self._inside, self._edges, self._peel = shape.inside, shape.edges, shape.peel
        self._plain = _PLAIN_BUT_BRACE if shape.token.is_arguments else PLAIN
        self._room = room
        # Tokens are listed, which is quick, for a window of bytes, then joined, which is small.
        self._window = self._used = room if room < _WINDOW else _WINDOW
        self._tokens: list[bytes] = []
        self._joined = b""
        self._earlier = 0  # how many are joined

    def take(self, frame: bytes) -> bytes | None:
        """Take the frame if it fits, and return its token's escaped bytes."""
        window = self._window - len(frame)
        if window < 0:
            return self.take(frame) if self._next_window(len(frame)) else None
        token = frame[self._inside]
        if token.join(self._edges) == frame:
            if peel := self._peel:
                token = peel(token)
            if token and (token.translate(self._plain) == token or self._allows(token)):
                self.last, self._window = frame, window
                self._tokens.append(token)
                return token
        shape = self.shape
        is_long_enough = len(frame) > self._inside.start  # a comment or `[DONE]` seldom is
        if is_long_enough and shape.time not in frame and shape.follow_clock(frame):
            self._edges, self._peel = shape.edges, shape.peel
            return self.take(frame)
        return None

    def take_from(self, frames: Iterator[bytes]) -> bytes:
        """Take frames while they fit, and return the first that was not taken, if any.

        Fast path: for a chunk of many frames, this takes a seventh less than a call for each.
        """
        inside, edges, peel, plain = self._inside, self._edges, self._peel, self._plain
        tokens, window = self._tokens, self._window
        for frame in frames:
            rest = window - len(frame)
            if rest < 0 or (token := frame[inside]).join(edges) != frame:
                break
            if peel:
                token = peel(token)
            if not (token and (token.translate(plain) == token or self._allows(token))):
                break
            tokens.append(token)
            self.last, window = frame, rest
        else:
            frame = b""
        self._window = window
        return frame

    def would_take(self, frame: bytes) -> bool:
        """Only for a run that has taken nothing."""
        fits = self.take(frame) is not None
        self._tokens.clear()
        self._window = self._used
        return fits

    def count(self) -> int:
        return self._earlier + len(self._tokens)

    def size(self) -> int:
        """Of the frames that it took."""
        return self._used - self._window

    def text(self) -> str:
        return string_of(self._joined + b"".join(self._tokens)) or ""

    def merged(self) -> bytes:
        """One frame with all the tokens, and the last value of everything else."""
        frame, tokens = self.last, self._joined + b"".join(self._tokens)
        if not self._peel:
            return frame[: self._inside.start] + tokens + frame[self._inside.stop :]
        for key in self.shape.token.keys:
            place = find_value(frame, key)
            assert place
            frame = frame[: place.start] + tokens + frame[place.stop :]
        return frame

    def _next_window(self, size: int) -> bool:
        taken = self._used - self._window
        window = min(self._room - taken, _WINDOW)
        if size > window:
            return False
        self._joined += b"".join(self._tokens)
        self._earlier += len(self._tokens)
        self._tokens.clear()
        self._window, self._used = window, taken + window
        return True

    def _allows(self, token: bytes) -> bool:
        """For a token that is not plain ASCII."""
        text = string_of(token)
        return text is not None and (self._plain is PLAIN or text.lstrip()[:1] != "{")
