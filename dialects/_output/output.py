"""What the loop asks of an output, and what a relay asks besides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.wire import Wire
from dialects._framing.frame import Frame
from dialects._json.values import Json, Path
from dialects._registry import ALL
from dialects._result import Failure, Fault, Result

Out = TypeVar("Out")
_Made = TypeVar("_Made", covariant=True)

Follower = Callable[[bytes, bytes], Out]
"""The output for a frame that a run took, from that frame and its token's escaped bytes."""


@dataclass(slots=True)
class LookAlikes:
    """What an output is told of the frames that the fast path is about to take."""

    edges: tuple[bytes, bytes]
    """The bytes with which each starts and ends."""
    varying: Iterable[Path]
    """The values that may differ between them, besides the token."""
    has_lists: bool
    """Each has token ids or logprobs, which spell its token out again."""
    written_like: Callable[[bytes, tuple[Path, ...], Wire], Follower[bytes] | None]
    """Given the last frame's output, and the values that must stay as they are there: a follower
    that writes each further frame in the same way, if that can be done without parsing."""

    @property
    def fixed_size(self) -> int:
        return len(self.edges[0]) + len(self.edges[1])


class Output(Protocol[_Made]):
    """Makes bytes or deltas of a stream. The loop withholds those of the ending."""

    reads_clean_events: bool
    outlasts_assembly: bool
    """It needs the stream followed to its end, even past `max_response_size`."""

    def begin(self, parts: Parts, faults: Faults) -> None:
        """Upstream's dialect is known."""

    def start(self, state: State) -> None:
        """The first event is about to be applied to this state."""

    def event(self, raw: bytes, event: Json, intact: bool) -> _Made:
        """The state has applied an event. Unless `intact`, a client could not read `raw`."""

    def other(self, frame: Frame) -> _Made:
        """A frame that has nothing for the state. An ending `[DONE]` comes after `end`."""

    def end(self) -> _Made:
        """The state will change no more."""

    def follow(self, frames: LookAlikes) -> Follower[_Made] | None:
        """How to follow frames like the last two, or `None` if each must be parsed."""

    def catch_up(self, size: int) -> None:
        """The state has applied a run of `size` bytes, whose output has been made already."""

    def trailing(self, piece: bytes) -> None:
        """What comes after the ending."""

    def kept(self) -> Iterable[Any]:
        """All that it holds and that can grow, for `budget.weigh`."""


class Sender(Output[bytes], Protocol):
    """An output for a relay's client."""

    def finish(self, result: Result) -> Failure | None:
        """Upstream is closed, and complete. Return why the client's stream is not, if it is not."""

    def clean_ending(self, withheld: bytes) -> bytes: ...

    def stopped_ending(self, text: str, withheld: bytes, result: Result) -> bytes | Failure:
        """Add the text and end as a content filter would, or say why that cannot be done."""

    def failed_ending(self, failure: Failure, withheld: bytes, *, is_upstreams: bool) -> bytes:
        """The withheld content goes before upstream's failure. It does not go before the
        caller's, who may have failed the turn because of it."""

    def keepalive(self, *, opened: bool, withholding: bool, may_open: bool) -> bytes:
        """`opened`: the client has had an event. `may_open`: its first may be one of ours."""

    def dropped(self) -> list[Fault]:
        """What the client's stream has had no place for."""


def framed_like(frame: Frame) -> Parts:
    """Until a dialect is detected, what we write must at least be framed as upstream's is."""
    return next(parts for parts in ALL if parts.wire.binary == frame.binary)


def unchanged(frame: bytes, token: bytes) -> bytes:
    """The follower for frames that go out as they came."""
    return frame
