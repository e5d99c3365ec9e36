"""Follow a stream as neutral deltas, on the fast path too."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from dialects._base.json import Json
from dialects._deltas import Delta, Reader, Reasoning, Refusal, Text, ToolCallArguments
from dialects._dialect import Parts
from dialects._listener import Listener
from dialects._shape import string_of

Piece = Text | Reasoning | Refusal | ToolCallArguments

_BACKSLASH = ord("\\")


class DeltaListener(Listener, ABC):
    hears_events = True
    _reader: Reader | None = None
    _only: Delta | None = None  # the last frame's delta, if it had just one
    _count = 0
    _continue: Callable[[str], None]

    @abstractmethod
    def delta(self, delta: Delta) -> None: ...

    @abstractmethod
    def continuing(self, piece: Piece) -> Callable[[str], None]:
        """What takes the text of each further delta like this one."""

    def begin(self, parts: Parts) -> None:
        self._reader = parts.reader()

    def frame(self, frame: bytes, event: Json | None, intact: bool) -> None:
        self._only, self._count = None, 0

    def event(self, event: Json) -> None:
        assert self._reader
        self._take(self._reader.read(event))

    def end_deltas(self) -> None:
        if self._reader:
            self._take(self._reader.end())

    def can_follow(self) -> bool:
        if self._count != 1 or not isinstance(self._only, Piece):
            return False
        self._continue = self.continuing(self._only)
        return True

    def matched(self, frame: bytes, token: bytes) -> None:
        self._continue((string_of(token) or "") if _BACKSLASH in token else token.decode())

    def retained(self) -> Any:
        return self._reader

    def _take(self, deltas: Iterable[Delta]) -> None:
        for delta in deltas:
            if not self.repeating:
                self._only = delta
                self._count += 1
                self.delta(delta)
