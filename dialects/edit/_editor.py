"""What an editor is, and how it ends a stream."""

from collections.abc import Callable

from dialects._deltas import Delta, ProseType
from dialects._json.values import without_halves
from dialects.edit._wait import Answers


class Editor:
    """Changes nothing. A subclass overrides what it needs, and an instance serves one stream.

    Under `aio.relay`, `feed` and `close` may be `async def`, and either return or yield deltas.
    """

    _is_taken = False  # by a relay
    _may_change_text = True  # and not only where it is cut into deltas

    def feed(self, delta: Delta) -> Answers:
        """What goes on in this delta's place: nothing to hold or drop it, several to add some."""
        return (delta,)

    def close(self) -> Answers:
        """What it still holds. It is called only if upstream is complete."""
        return ()

    def edit_aside(self, text: str) -> str:
        """Edit a whole text that no delta carries, such as a cited passage or a search result."""
        return text

    def _continuing(self, kind: ProseType, choice: int) -> Callable[[str], str] | None:
        """For the fast path: what `feed` would make of more such text, with no deltas between.

        `str` leaves it as it is. It counts only in the class that defines `feed`.
        """
        return str


class Stop(Exception):
    """Raise it in an editor to end the answer with `text`, as a content filter would."""

    def __init__(self, text: str = "") -> None:
        if not isinstance(text, str):
            raise TypeError(f"text must be a string, not {type(text).__name__}")
        super().__init__(text)
        self.text = without_halves(text)
