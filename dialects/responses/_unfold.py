"""A response, as the events that would have streamed it."""

from collections.abc import Iterable, Iterator
from typing import Any

from dialects._base.pieces import copies_in_pieces
from dialects._failure import has_failed
from dialects._json.values import Json, objects, string
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    BY_ITEM,
    CALLS,
    DONE,
    PROSE,
    TEXT,
    Channel,
    channel_of,
    with_start_fields,
)

_ENDINGS = {
    "completed": "completed",
    "incomplete": "incomplete",
    "failed": "failed",
    "cancelled": "failed",
}


def unfold(response: Json) -> Iterator[Json]:
    return _numbered(_events(response))


def in_pieces(events: Iterable[Json], size: int) -> Iterator[Json]:
    return _numbered(copy for event in events for copy in copies_in_pieces(event, size, ("delta",)))


def _numbered(events: Iterable[Json]) -> Iterator[Json]:
    for number, event in enumerate(events):
        place = {"sequence_number": number}
        yield {"type": event["type"], **place} | event | place


def opening_of(response: Json) -> Json:
    """The response as it is when created."""
    outcome = dict.fromkeys(response.keys() & {"usage", "error", "incomplete_details"})
    return response | outcome | {"status": "in_progress", "output": []}


def _events(response: Json) -> Iterator[Json]:
    opening = with_start_fields(opening_of(response))
    yield {"type": "response.created", "response": opening}
    yield {"type": "response.in_progress", "response": opening}
    if output := objects(response.get("output")):
        response = response | {"output": [*_with_needed_fields(output)]}
        for index, item in enumerate(response["output"]):
            yield from item_events(index, item)
    status = response.get("status") or ("failed" if has_failed(response) else "completed")
    if ending := _ENDINGS.get(string(status)):
        yield {"type": f"response.{ending}", "response": response}


def _with_needed_fields(output: list[Json]) -> Iterator[Json]:
    """JavaScript clients want each item to have an id of its own, and each call a status."""
    ids: set[str] = set()
    for index, item in enumerate(output):
        if not string(item.get("id")) or item["id"] in ids:
            item = item | {"id": unused_item_id(index, ids)}
        if string(item.get("type")) in CALLS and not item.get("status"):
            item = item | {"status": "completed"}
        ids.add(item["id"])
        yield item


def unused_item_id(index: int, taken: set[str]) -> str:
    id = f"item_{index}"
    while id in taken:
        id += "_"
    return id


def item_events(index: int, item: Json) -> Iterator[Json]:
    yield {"type": ADDED, "output_index": index, "item": opened(item)}
    kind, where = string(item.get("type")), address(index, item)
    if channel := BY_ITEM.get(kind):
        yield from _text_events(where, channel, item)
    for parts in ("summary", "content") if kind in PROSE else ():
        for position, part in enumerate(objects(item.get(parts))):
            channel = channel_of(kind, parts, string(part.get("type")))
            place, blank = where | {channel.index: position}, _blanked(channel, part)
            yield {"type": f"{channel.part_event}.added", **place, "part": blank}
            yield from _text_events(place, channel, part)
            yield {"type": f"{channel.part_event}.done", **place, "part": part}
    yield {"type": DONE, "output_index": index, "item": item}


def address(index: int, item: Json) -> Json:
    """The fields by which an event names its item."""
    return {"item_id": string(item.get("id")), "output_index": index}


def opened(item: Json) -> Json:
    """The item as it is when added."""
    kind = string(item.get("type"))
    blank: Json = {key: [] for key in ("summary", "content") if kind in PROSE and item.get(key)}
    if (channel := BY_ITEM.get(kind)) and type(item.get(channel.key)) is str:
        blank[channel.key] = ""
    if item.get("status"):
        blank["status"] = "in_progress"
    return item | blank


def text_done(where: Json, channel: Channel, text: str) -> Json:
    return {
        "type": f"response.{channel.name}.done",
        **where,
        channel.key: text,
        **_logprobs(channel),
    }


def text_delta(where: Json, channel: Channel, text: Any) -> Json:
    return {"type": f"response.{channel.name}.delta", **where, "delta": text, **_logprobs(channel)}


def _blanked(channel: Channel, part: Json) -> Json:
    if not channel.key or type(part.get(channel.key)) is not str:
        return part
    lists: Json = {key: [] for key in ("annotations", "logprobs") if part.get(key)}
    return part | lists | {channel.key: ""}


def _text_events(where: Json, channel: Channel, holder: Json) -> Iterator[Json]:
    text = holder.get(channel.key)
    if not channel.key or type(text) is not str:
        return
    if text:
        yield text_delta(where, channel, text)
    for index, note in enumerate(objects(holder.get("annotations")) if channel is TEXT else ()):
        yield {"type": ANNOTATION, **where, "annotation_index": index, "annotation": note}
    yield text_done(where, channel, text)


def _logprobs(channel: Channel) -> Json:
    return {"logprobs": []} if channel is TEXT else {}
