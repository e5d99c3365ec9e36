"""What the three kinds of relaying share: bytes to send now, and an ending to withhold."""

from abc import ABC, abstractmethod

from dialects._assembly import Assembly
from dialects._base.wire import Wire
from dialects._listener import Listener
from dialects._registry import ALL
from dialects._result import Failure, Result


class Sender(Listener, ABC):
    wire: Wire = ALL[0].wire
    """The client's dialect. Until one is detected, failures are written in the commonest."""
    passes_runs = False
    """A run's frames go out as they are."""
    opened = False
    """The client has had an event."""

    _withholding = _was_opened = False
    _mark = 0  # where in `out` the last frame's output starts

    def __init__(self) -> None:
        self.out: list[bytes] = []
        self.ending: list[bytes] = []

    @abstractmethod
    def finish(self, assembly: Assembly, result: Result) -> Failure | None:
        """Upstream is closed. Return what the client must be told of, if anything."""

    @abstractmethod
    def clean_ending(self) -> bytes: ...

    @abstractmethod
    def failed_ending(self, failure: Failure, assembly: Assembly, *, is_upstreams: bool) -> bytes:
        """The withheld content goes before upstream's failure, but not before the caller's,
        who may have failed the turn because of it."""

    @abstractmethod
    def keepalive(self, assembly: Assembly) -> bytes: ...

    def answer(self, frame: bytes, token: bytes) -> bytes:
        """What to send for a chunk that the fast path took whole."""
        self.matched(frame, token)
        return self.drain()

    def start_frame(self, is_event: bool) -> None:
        if not self._withholding:
            self._mark, self._was_opened = len(self.out), self.opened
            self.opened |= is_event

    def withhold(self, at_frame: bool) -> None:
        if not self._withholding:
            self._withholding = True
            if at_frame:
                self.opened = self._was_opened
            else:
                self._mark = len(self.out)

    def drain(self) -> bytes:
        """The bytes that may go now."""
        out = self.out
        if self._withholding:
            self.ending += out[self._mark :]
            del out[self._mark :]
        data = b"".join(out)
        out.clear()
        self._mark = 0
        return data
