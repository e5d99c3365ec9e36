"""A response, as steps."""

from collections.abc import Iterator

from dialects._base.steps import Block, Close, End, Note, Open, Piece, Start, Step
from dialects._failure import has_failed
from dialects._json.values import Json, objects, string
from dialects.responses._events import opened, opened_part, opening_of, unused_item_id
from dialects.responses._wire import ADDED, BY_ITEM, CALLS, PROSE, channel_of, with_start_fields

_ENDINGS = {
    "completed": "completed",
    "incomplete": "incomplete",
    "failed": "failed",
    "cancelled": "failed",
}


def unfold(response: Json) -> Iterator[Step]:
    opening = with_start_fields(opening_of(response))
    yield Start(native={"type": "response.created", "response": opening})
    yield Start(native={"type": "response.in_progress", "response": opening})
    if output := objects(response.get("output")):
        response = response | {"output": [*_with_needed_fields(output)]}
        for fields in response["output"]:
            yield from _item(fields)
    status = response.get("status") or ("failed" if has_failed(response) else "completed")
    if ending := _ENDINGS.get(string(status)):
        yield Note(Block("answer"), {"output": response.get("output")})
        yield End(native=[{"type": f"response.{ending}", "response": response}])


def _item(fields: Json) -> Iterator[Step]:
    kind = string(fields.get("type"))
    item = Block("opaque", native={"type": ADDED, "item": opened(fields)})
    yield Open(item)
    if (channel := BY_ITEM.get(kind)) and type(text := fields.get(channel.key)) is str:
        yield Piece(item, text)
    for parts in ("summary", "content") if kind in PROSE else ():
        for whole in objects(fields.get(parts)):
            channel = channel_of(kind, parts, string(whole.get("type")))
            added = {"type": f"{channel.part_event}.added", "part": opened_part(channel, whole)}
            part = item.child("opaque", added)
            yield Open(part)
            if channel.key and (text := string(whole.get(channel.key))):
                yield Piece(part, text)
            yield Close(part, {"part": whole})
    yield from (Note(item, fields), Close(item, {"item": fields}))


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
