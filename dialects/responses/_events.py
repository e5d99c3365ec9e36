"""Parts of Responses events, as the writer and the mends both build them."""

from typing import Any

from dialects._json.values import Json, string
from dialects.responses._wire import BY_ITEM, PROSE, TEXT, Channel


def opening_of(response: Json) -> Json:
    """The response as it is when created."""
    outcome = dict.fromkeys(response.keys() & {"usage", "error", "incomplete_details"})
    return response | outcome | {"status": "in_progress", "output": []}


def unused_item_id(index: int, taken: set[str]) -> str:
    id = f"item_{index}"
    while id in taken:
        id += "_"
    return id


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


def text_delta(where: Json, channel: Channel, text: Any) -> Json:
    return {"type": f"response.{channel.name}.delta", **where, "delta": text, **_logprobs(channel)}


def text_done(where: Json, channel: Channel, text: str) -> Json:
    return {
        "type": f"response.{channel.name}.done",
        **where,
        channel.key: text,
        **_logprobs(channel),
    }


def opened_part(channel: Channel, part: Json) -> Json:
    """The part as it is when added."""
    if not channel.key or type(part.get(channel.key)) is not str:
        return part
    lists: Json = {key: [] for key in ("annotations", "logprobs") if part.get(key)}
    return part | lists | {channel.key: ""}


def _logprobs(channel: Channel) -> Json:
    return {"logprobs": []} if channel is TEXT else {}
