"""Join surrogate pairs that a UTF-16 server cut between two events."""

from collections.abc import Callable, Hashable
from typing import Any

from dialects._base.json import Json, Path, at, cleaned, leaves, without_halves

# What says where a piece belongs, and what an event needs besides in order to stand alone.
_LABELS = ("index", "output_index", "content_index", "summary_index", "thought")
_ENVELOPE = ("id", "object", "created", "model", "usage", "item_id", "sequence_number")


class Rejoiner:
    """A stage after mend, put in only once a stream has shown a surrogate half."""

    def __init__(
        self,
        emit: Callable[[Json], None],
        is_piece: Callable[[Json, Path], bool],
        closes: Callable[[Json], bool],
    ) -> None:
        self._emit = emit
        self._is_piece = is_piece
        self._closes = closes
        # By channel: a first half, and the event to send if its second never comes.
        self.halves: dict[Hashable, tuple[str, Json]] = {}

    def take(self, event: Json) -> None:
        closing = self._closes(event)
        for path, text in list(leaves(event)):
            if type(text) is str and text and self._is_piece(event, path):
                channel = _channel(event, path)
                if channel in self.halves:
                    text = self.halves.pop(channel)[0] + text
                if "\ud800" <= text[-1] <= "\udbff" and not closing:
                    envelope = {key: event[key] for key in _ENVELOPE if key in event}
                    self.halves[channel] = text[-1], cleaned(envelope | _only(event, path))
                    text = text[:-1]
                at(event, *path[:-1])[path[-1]] = text
        if closing:
            self.flush()
        _replace_halves(event)
        self._emit(event)

    def flush(self) -> None:
        halves, self.halves = self.halves, {}
        for _, event in halves.values():
            self._emit(event)


def _channel(value: Any, path: Path) -> Hashable:
    """A path in which labels stand for list positions."""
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
    return {key: value[key] for key in ("type", *_LABELS) if key in value} | {path[0]: inner}


def _replace_halves(value: Any) -> Any:
    """In place, because a repair knows an event by its identity."""
    if type(value) is dict:
        entries = [(without_halves(key), _replace_halves(child)) for key, child in value.items()]
        value.clear()
        value.update(entries)
    elif type(value) is list:
        value[:] = map(_replace_halves, value)
    return without_halves(value) if type(value) is str else value
