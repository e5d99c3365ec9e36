"""An output item of an edited stream: what upstream has said of it, and what the client has."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dialects._base.rewriter import Origin
from dialects._base.target import made_up_id
from dialects._json.values import Json, objects, string, whole
from dialects.responses._wire import (
    BY_ITEM,
    DELTA_EVENTS,
    PROSE,
    SUMMARY,
    TEXT,
    THOUGHT,
    Channel,
    channel_of,
    is_client_call,
    texts_by_channel,
)


@dataclass(frozen=True, slots=True)
class Spot:
    """Where a text is in its item."""

    channel: Channel
    position: int = 0


@dataclass(slots=True, eq=False)
class EditedItem:
    fields: Json
    """What upstream has last said of it."""
    is_made_up: bool = False
    parts: dict[Spot, Json] = field(default_factory=dict)
    """What upstream has last said of each."""
    heard: defaultdict[Channel, bytearray] = field(default_factory=lambda: defaultdict(bytearray))
    lead: Channel | None = None
    """Of its first delta. Reasoning's other channel may be a mirror, so it waits for the end."""
    origin: Origin | None = None
    # The client's side:
    index: int | None = None
    names: Json = field(default_factory=dict)
    """A call's name and id, as editors have left them."""
    sent: dict[Spot, bytearray] = field(default_factory=dict)
    restated: dict[Spot, bytearray] = field(default_factory=dict)
    open_spot: Spot | None = None
    done: Json | None = None

    @property
    def is_ours(self) -> bool:
        """Whether editors get its text. Other items are the provider's tools and the like."""
        return self.fields["type"] in PROSE or is_client_call(self.fields)

    @property
    def texts(self) -> dict[Spot, bytearray]:
        return self.sent | self.restated

    def is_second(self, channel: Channel) -> bool:
        return channel.item == "reasoning" and self.lead not in (None, channel)


def spots_in(fields: Json) -> Iterator[tuple[Spot, Json]]:
    """Each text's place in an item that editors get, and what holds the text."""
    if (kind := fields["type"]) in PROSE:
        for parts in ("summary", "content"):
            for position, part in enumerate(objects(fields.get(parts))):
                yield Spot(channel_of(kind, parts, part["type"]), position), part
    elif is_client_call(fields):
        yield Spot(BY_ITEM[kind]), fields


def own_texts(fields: Json) -> list[str]:
    return [string(holder.get(spot.channel.key)) for spot, holder in spots_in(fields)]


def without_blanks(texts: dict[Channel, str]) -> dict[Channel, str]:
    return {channel: text for channel, text in texts.items() if text}


def said_in(output: list[Json]) -> dict[object, list[Any]]:
    """All that editors can change, however it is divided or spelled."""
    said: defaultdict[object, list[Any]] = defaultdict(list)
    for fields in output:
        for spot, holder in spots_in(fields):
            text = string(holder.get(spot.channel.key))
            if not spot.channel.parts:
                said["calls"] += fields.get("call_id"), fields.get("name"), spelled_alike(text)
            elif text:
                said[spot.channel].append(text)
    return {key: each if key == "calls" else ["".join(each)] for key, each in said.items()}


def spelled_alike(arguments: str) -> str:
    """Gateways respell a call's arguments in closing events."""
    value = whole(arguments)
    return arguments if value is None else json.dumps(value, sort_keys=True)


def spot_of(delta: Json) -> Spot:
    channel = DELTA_EVENTS[delta["type"]]
    return Spot(channel, delta[channel.index] if channel.parts else 0)


def position_of(spot: Spot) -> Json:
    return {spot.channel.index: spot.position} if spot.channel.parts else {}


def note_part(item: EditedItem, spot: Spot, part: Json) -> None:
    """Annotations may be in their own events alone. The list is ours, since those extend it."""
    notes = objects(part.get("annotations")) or item.parts.get(spot, {}).get("annotations", [])
    item.parts[spot] = part | {"annotations": notes} if spot.channel is TEXT else part


def has_mirror(item: EditedItem) -> bool:
    texts = texts_by_channel(item.fields)
    return bool(texts.get(SUMMARY)) and texts[SUMMARY] == texts.get(THOUGHT)


def blank_item(channel: Channel) -> Json:
    fields: Json = {"type": channel.item, "status": "in_progress", channel.parts: []}
    if channel.item == "reasoning":
        return {"id": made_up_id("rs_"), **fields}
    return {"id": made_up_id("msg_"), "role": "assistant", **fields}
