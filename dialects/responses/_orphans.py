"""A call's text events that have no open item to go to. Part of the Responses mend."""

from collections.abc import Iterator
from typing import Any

from dialects._base.json import Json, string
from dialects.responses._wire import BY_ITEM


class Orphans:
    def __init__(self) -> None:
        # By their item's kind, and what they call it: an index, else an id, else `None`.
        self.groups: dict[tuple[str, Any], list[Json]] = {}

    def add(self, kind: str, event: Json) -> None:
        label = event.get("output_index")
        key = label if type(label) is int else string(event.get("item_id")) or None
        self.groups.setdefault((kind, key), []).append(event)

    def claim(self, label: Any, fields: Json) -> list[Json]:
        """Give up the events that belong to this item."""
        if not self.groups:
            return []
        keys: list[int | str | None] = [label] if type(label) is int else []
        keys += string(fields.get("id")), string(fields.get("call_id")), None
        return [event for key in keys for event in self.groups.pop((fields["type"], key), ())]

    def unclaimed(self) -> Iterator[tuple[str, Json, str]]:
        """Each group's kind, first event and text."""
        for (kind, _), events in self.groups.items():
            yield kind, events[0], text_in(kind, events)


def text_in(kind: str, events: list[Json]) -> str:
    pieces: list[str] = []
    for event in events:
        if event["type"].endswith(".delta"):
            pieces.append(event["delta"])
        elif (whole := event[BY_ITEM[kind].key]) != "{}" or not pieces:
            pieces = [whole]
    return "".join(pieces)
