"""How a relay or a delta reader follows the pipeline."""

from typing import Any

from dialects._base.faults import Faults
from dialects._base.json import Json
from dialects._dialect import Parts


class Listener:
    """Each hook does nothing unless a subclass needs it to."""

    verbatim = False
    """It sends a run's frames on as if they were mended."""
    outlasts_assembly = False
    """It needs the stream followed to its end, even after assembly has given up."""
    hears_events = False
    """It needs `event` called."""

    faults: Faults
    repeating = False
    """Set while `event` is told, as one event, of a run that `matched` has told of."""

    def begin(self, parts: Parts) -> None:
        """The dialect is known."""

    def gap(self, gap: bytes, harmful: bool) -> None:
        """Comment lines, blank lines or the BOM. `harmful` ones would trip the client."""

    def frame(self, frame: bytes, event: Json | None, intact: bool) -> None:
        """A frame, before mend, with its event if it has one for mend.

        Unless it is `intact`, a client could not read it as it is written.
        """

    def event(self, event: Json) -> None:
        """A mended event."""

    def settled(self) -> None:
        """Mend has read the frame, and holds nothing back."""

    def can_follow(self) -> bool:
        """Whether more frames like the last one may come through `matched` alone."""
        return True

    def matched(self, frame: bytes, token: bytes) -> None:
        """A frame that the fast path took, and its token's escaped bytes."""

    def done(self, frame: bytes, intact: bool) -> None:
        """A `[DONE]` frame. If it ends the stream, `withhold` has been called."""

    def withhold(self, at_frame: bool) -> None:
        """The ending has begun: with the last frame, or else after it."""

    def trailing(self, piece: bytes) -> None:
        """What comes after the end."""

    def retained(self) -> Any:
        """What it keeps, to be counted against `max_response_size`."""
