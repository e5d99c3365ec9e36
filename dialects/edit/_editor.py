"""What an editor is, and how it ends a stream."""

from collections.abc import Iterable

from dialects._deltas import Delta


class Editor:
    """Changes nothing. A subclass overrides what it needs, and an instance serves one stream."""

    # What to count against `max_response_size` for a delta that is not answered, besides its text.
    _cost_of_holding = 64

    def feed(self, delta: Delta) -> Iterable[Delta]:
        """What goes on in this delta's place: nothing to hold or drop it, several to add some."""
        return (delta,)

    def close(self) -> Iterable[Delta]:
        """What it still holds. It is called only if upstream is complete."""
        return ()

    def allows(self, text: str) -> bool:
        """Whether the client may have text that no delta carries, such as a cited passage."""
        return True


class Stop(Exception):
    """Raise it in an editor to end the answer with `text`, as a content filter would."""

    def __init__(self, text: str = "") -> None:
        if not isinstance(text, str):
            raise TypeError(f"text must be a string, not {type(text).__name__}")
        super().__init__(text)
        self.text = text
