"""Join surrogate pairs that a UTF-16 server cut between two events."""

from collections.abc import Hashable
from typing import Any

from dialects._base.wire import Wire
from dialects._json.values import Json, Path, at, cleaned, leaves

# The fields that say which text a piece belongs to.
_LABELS = (
    "index",
    "output_index",
    "content_index",
    "summary_index",
    "thought",
    "jsonPath",
    "contentBlockIndex",
)
# The fields to copy into an event that we make up for a lone half.
_ENVELOPE = ("id", "object", "created", "model", "usage", "item_id", "sequence_number")


class Rejoiner:
    """Holds back the first half of a pair until the next piece of the same text comes."""

    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self.waiting: dict[Hashable, list[Any]] = {}
        """For each text: a first half, and the event to apply if its second half never comes."""

    def take(self, event: Json) -> list[Json]:
        """The events to apply in this one's place. They hold no halves."""
        closing = self._wire.closes(event)
        for path, text in list(leaves(event)):
            if type(text) is str and text and self._wire.is_piece(event, path):
                channel = _channel(event, path)
                if channel in self.waiting:
                    text = self.waiting.pop(channel)[0] + text
                if "\ud800" <= text[-1] <= "\udbff" and not closing:
                    envelope = {key: event[key] for key in _ENVELOPE if key in event}
                    self.waiting[channel] = [text[-1], cleaned(envelope | _only(event, path))]
                    text = text[:-1]
                at(event, *path[:-1])[path[-1]] = text
        return [*(self.flush() if closing else ()), cleaned(event)]

    def flush(self) -> list[Json]:
        """An event with U+FFFD for each half that is still alone."""
        waiting, self.waiting = self.waiting, {}
        return [event for _, event in waiting.values()]


def _channel(value: Any, path: Path) -> Hashable:
    """Which text the path leads to: the path, with labels in place of list positions."""
    steps: list[Hashable] = [str(value.get("type"))]
    for key in path:
        if type(value) is dict:
            steps += [key, *(str(value.get(label) or "") for label in _LABELS)]
        value = value[key]
    return tuple(steps)


def _only(value: Any, path: Path) -> Any:
    """The value cut down to its labels and a replacement character at the path."""
    if not path:
        return "\ufffd"
    inner = _only(value[path[0]], path[1:])
    if type(value) is list:
        return [inner]
    kept = ("type", "willContinue", *_LABELS)
    return {key: value[key] for key in kept if key in value} | {path[0]: inner}
