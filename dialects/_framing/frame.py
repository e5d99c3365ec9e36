"""What a framing gives the loop."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, ClassVar, Protocol

from dialects._json.values import Json
from dialects._result import Failure


class Kind(Enum):
    EVENT = auto()
    """A JSON object."""
    DONE = auto()
    """`[DONE]`."""
    GAP = auto()
    """Comment lines, blank lines or a BOM."""
    OTHER = auto()
    """Anything else that is framed: a heartbeat, a report of failure, an unreadable payload."""
    TOO_HEAVY = auto()
    """JSON that would pass `max_response_size` if it were parsed."""
    BODY = auto()
    """One JSON value in place of a stream."""
    CUT = auto()
    """The body ends short of the length that its last frame gave."""
    FOREIGN = auto()
    """Not part of a stream, such as an HTML page. Outputs never see it."""


@dataclass(slots=True)
class Frame:
    kind: Kind
    raw: bytes = b""
    event: Json = field(default_factory=dict)
    name: str = ""
    """From the `event:` line, or a binary frame's headers."""
    binary: bool = False
    body: Any = None
    intact: bool = True
    """A client can read `raw` as it is written."""
    has_halves: bool = False
    """The event holds half of a surrogate pair."""
    quirks: tuple[str, ...] = ()
    """Odd syntax, as fault codes. Each is a fault only if the dialect's SDK cannot read it."""
    failure: Failure | None = None
    """A failure that the frame reports or causes. It ends the stream."""
    seems_to_be: str = ""
    """What the body looks like, for the error message if no event is recognised."""


class Framing(Protocol):
    """Cuts a body into pieces (frames, and the gaps between them), and reads the unusual ones.

    `previous` is the piece before, and `started` says whether an event has been recognised.
    """

    binary: ClassVar[bool]

    @property
    def aligned(self) -> bool:
        """The next chunk starts a frame."""

    @property
    def reads_all(self) -> bool:
        """Every piece must go through `read`, however plain it looks."""

    @property
    def failure(self) -> Failure | None:
        """Why there will be no more pieces."""

    def pieces(self, chunk: bytes) -> list[bytes]:
        """The frames and gaps that this chunk completes, uninterpreted."""

    def read(self, piece: bytes, previous: bytes, started: bool) -> list[Frame]: ...

    def rest(self) -> bytes:
        """End the input, and return the bytes after the last piece."""

    def read_rest(self, rest: bytes, previous: bytes, started: bool) -> list[Frame]: ...


def too_large(max_event_size: int) -> Failure:
    return Failure(f"an event is larger than max_event_size ({max_event_size} bytes)", "limit")
