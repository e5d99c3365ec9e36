"""A response, as the events that would have streamed it."""

from collections.abc import Iterator
from typing import Any

from dialects._base.failure import has_failed
from dialects._base.json import Json, objects, string
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    BY_ITEM,
    BY_PART,
    DONE,
    TEXT,
    Channel,
    texts_of,
)

_ENDINGS = {
    "completed": "completed",
    "incomplete": "incomplete",
    "failed": "failed",
    "cancelled": "failed",
}


def unfold(response: Json) -> Iterator[Json]:
    for number, event in enumerate(_events(response)):
        yield {"type": event["type"], "sequence_number": number} | event


def _events(response: Json) -> Iterator[Json]:
    outcome = dict.fromkeys(response.keys() & {"usage", "error", "incomplete_details"})
    opening = response | outcome | {"status": "in_progress", "output": []}
    yield {"type": "response.created", "response": opening}
    yield {"type": "response.in_progress", "response": opening}
    for index, item in enumerate(objects(response.get("output"))):
        yield from item_events(index, item)
    status = response.get("status") or ("failed" if has_failed(response) else "completed")
    if ending := _ENDINGS.get(string(status)):
        yield {"type": f"response.{ending}", "response": response}


def item_events(index: int, item: Json) -> Iterator[Json]:
    yield {"type": ADDED, "output_index": index, "item": opened(item)}
    where = address(index, item)
    texts = {
        (channel.parts, position): (channel, text) for channel, position, text in texts_of(item)
    }
    if ("", 0) in texts:
        yield from _text_events(where, *texts["", 0])
    for parts, channel in _part_lists(item):
        for position, part in enumerate(objects(item.get(parts))):
            place = where | {channel.index: position}
            own, text = texts.get((parts, position), (None, None))
            blank = part | _blanked(own, part) if own and type(text) is str else part
            yield {"type": f"{channel.part_event}.added", **place, "part": blank}
            if own:
                yield from _text_events(place, own, text, objects(part.get("annotations")))
            yield {"type": f"{channel.part_event}.done", **place, "part": part}
    yield {"type": DONE, "output_index": index, "item": item}


def address(index: int, item: Json) -> Json:
    """The fields by which an event names its item."""
    return {"item_id": string(item.get("id")), "output_index": index}


def opened(item: Json) -> Json:
    """The item as it is when added."""
    blank: Json = {parts: [] for parts, _ in _part_lists(item) if objects(item.get(parts))}
    if (channel := BY_ITEM.get(string(item.get("type")))) and type(item.get(channel.key)) is str:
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


def _part_lists(item: Json) -> list[tuple[str, Channel]]:
    kind = item.get("type")
    lists = [("summary", BY_PART["summary_text"])] if kind == "reasoning" else []
    return [*lists, ("content", TEXT)] if kind in ("reasoning", "message") else []


def _blanked(channel: Channel, part: Json) -> Json:
    return {channel.key: ""} | {key: [] for key in ("annotations", "logprobs") if part.get(key)}


def _text_events(
    where: Json, channel: Channel, text: Any, annotations: list[Json] | None = None
) -> Iterator[Json]:
    if type(text) is not str:
        return
    if text:
        yield text_delta(where, channel, text)
    for position, annotation in enumerate(annotations or () if channel is TEXT else ()):
        yield {"type": ANNOTATION, **where, "annotation_index": position, "annotation": annotation}
    yield text_done(where, channel, text)


def _logprobs(channel: Channel) -> Json:
    return {"logprobs": []} if channel is TEXT else {}
