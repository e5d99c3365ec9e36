"""Mends for Responses events that are malformed, misaddressed, repeated or out of order.

Those for an item's ids are in `_identity.py`, and those for an event that disagrees with what it
closes are in `_closing.py` and `_terminal.py`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dialects._base.mends import arguments_at, objects_at, renumber, wrong_type
from dialects._json.values import Json, count, mapping, string
from dialects.responses._events import opened, opening_of, unused_item_id
from dialects.responses._identity import is_nameless, learn_identity
from dialects.responses._items import Item, Part
from dialects.responses._wire import (
    ADDED,
    ARGUMENTS,
    BY_PART,
    CALLS,
    OPENING,
    PROSE,
    Channel,
    blank_response,
    with_start_fields,
)

if TYPE_CHECKING:
    from dialects.responses._state import ResponsesState as State


# Shapes


def drop_unknown_event(state: State, event: Json) -> None:
    """OpenAI's JavaScript SDK throws on a type that it does not know, even on `ping`."""
    is_untyped = type(event.get("type")) is not str
    if is_untyped and any(event.get(key) for key in ("delta", "item", "response")):
        state.lost("wrong-type", "an event has no type")
    else:
        state.faults.add("stray-event")


def as_text(state: State, event: Json, channel: Channel, key: str) -> str | None:
    """For an event whose text is no string. `None` means that the event is dropped."""
    if channel is ARGUMENTS and type(event.get(key)) is dict:
        return arguments_at(state, event, key)
    wrong_type(state, key, event.get(key), "a string")
    return None


def usable_item(state: State, item: Any) -> Json | None:
    """The item, with the fields without which Codex drops it, or `None` if it is no item."""
    kind = item.get("type") if type(item) is dict else None
    if not kind or type(kind) is not str:
        wrong_type(state, "item", item, "an object with a type")
        return None
    if kind in PROSE:
        if item.get(PROSE[kind]) is None:
            state.fill(item, PROSE[kind], [])
        if kind == "message" and not item.get("role"):
            state.fill(item, "role", "assistant")
        for key in ("content", "summary"):
            if key in item and item[key] != []:
                parts = objects_at(state, item, key, key)
                parts[:] = [part for part in parts if is_usable_part(state, part)]
    elif kind in CALLS and type(item.get(CALLS[kind])) is not str:
        if item.get(CALLS[kind]) is None:
            state.fill(item, CALLS[kind], "")
        arguments_at(state, item, CALLS[kind])
    return mapping(item)


def is_usable_part(state: State, part: Any) -> bool:
    kind = part.get("type") if type(part) is dict else None
    if not kind or type(kind) is not str:
        wrong_type(state, "part", part, "an object with a type")
        return False
    if (channel := BY_PART.get(kind)) and type(part.get(channel.key)) is not str:
        wrong_type(state, channel.key, part.get(channel.key), "a string")
        part[channel.key] = ""
    return True


def rename_reasoning_part(state: State, event: Json) -> None:
    """vLLM and Bedrock have their own name for the `content_part` events of reasoning."""
    state.mended("stray-event", "`reasoning_part` for `content_part`")
    event["type"] = event["type"].replace("reasoning_part", "content_part")


# The start of the response


def make_up_start(state: State, event: Json) -> None:
    """SDKs raise on any event before `response.created`."""
    state.faults.add("missing-start")
    response = opening_of(blank_response("", "", 0) | mapping(event.get("response")))
    state.id = state.client_id = response["id"] = string(response["id"])
    state.start_is_made_up = True
    state.insert({"type": "response.created", "response": with_start_fields(response)})


def is_resumed(first: Json) -> bool:
    """Whether a stream's first event is from the middle of a response, as after `starting_after`.

    A server that merely leaves out the start counts from 0 or 1.
    """
    return (count(first.get("sequence_number")) or 0) > 1 and first["type"] not in OPENING


def response_in(state: State, event: Json) -> Json:
    response = event.get("response")
    if type(response) is not dict:
        wrong_type(state, "response", response, "an object")
        response = event["response"] = {"id": state.client_id, "output": []}
    return response


def keep_response_id(state: State, response: Json) -> None:
    """Copilot gives each event another, on which the Python SDK raises."""
    id = string(response.get("id"))
    state.mended("id-changed" if id else "missing-field", "the response's id")
    state.id, response["id"] = state.id or id, state.client_id


def starts_over(state: State, event: Json) -> bool:
    """For an opening event with a new id. Copilot gives each event one, but starts only once."""
    is_first_again = event.get("sequence_number") in range(len(OPENING)) and state.items.all
    return bool(event["type"] == "response.created" or is_first_again)


def is_start_repeated(state: State, event: Json) -> bool:
    """The JavaScript SDK takes a late `in_progress` as all that there is, and loses the items."""
    output, items = event["response"].get("output"), state.items.all
    is_up_to_date = not items or (type(output) is list and len(output) == len(items))
    if event["type"] != "response.created" and is_up_to_date:
        return False
    state.faults.add("repeated-start", event["type"])
    if event["type"] == "response.created" and state.has_output:
        state.restarted_after = len(items)
    return True


def items_in_opening(state: State, event: Json) -> None:
    """Move the items in an opening event's `output` into `output_item.added` events."""
    response = event["response"]
    state.mended("repeated-start", f"output in {event['type']}")
    early, response["output"] = objects_at(state, response, "output", "output"), []
    for label, fields in enumerate(early):
        if usable_item(state, fields):
            imply_item(state, label, fields)


# Which item and part an event is about


def address(state: State, event: Json, item: Item, part: Part | None = None) -> None:
    """Make the event name its item and part as clients know them."""
    renumber(state, event, "output_index", item.position)
    if event.get("item_id") != item.id:
        if event.get("item_id"):  # Copilot gives each event another
            state.mended("id-changed", "item_id")
        else:
            state.mended("missing-field", "item_id")
        event["item_id"] = item.id
    if part and part.index is not None:
        renumber(state, event, part.channel.index, part.index)


def find_part(state: State, event: Json, channel: Channel, text: str) -> Part | None:
    """The part for an event that does not name the current one. `None` drops the event."""
    part = None
    if not channel.parts:
        item = _open_call(state, event, channel, text)
        part = item.parts[""][0] if item else None
    elif item := open_item(state, event, channel.item, has_text=text != ""):
        part = item.find_part(channel, event.get(channel.index))
        part = part or _imply_part(state, event, item, channel)
    if item and part:
        address(state, event, item, part)
    return part


def open_item(state: State, event: Json, kind: str, *, has_text: bool) -> Item | None:
    """The message or reasoning that an event is about. If that is done, new text starts another."""
    label, id = event.get("output_index"), event.get("item_id")
    item = find_item(state, kind, label, id)
    if item and item.is_open:
        return item
    if not has_text or (item and event["type"].endswith(".done")):
        state.faults.add("stray-stop")
        return None
    state.faults.add("missing-block-start")
    fields: Json = {"id": id or (item and item.upstream_id), "type": kind, PROSE[kind]: []}
    if kind == "message":
        fields |= {"role": "assistant", "status": "in_progress"}
    implied = imply_item(state, label, fields)
    implied.continues = item
    return implied


def find_item(state: State, kind: str, label: Any, id: Any) -> Item | None:
    """An unknown index or id means the last message or reasoning, if that has no id or no text."""
    item = state.items.find(kind, label, id)
    last = state.items.find(kind, None, None)
    if item is None and last and last.is_open and kind in PROSE:
        is_anonymous = last.is_implied and not last.upstream_id
        if (is_anonymous and id) or (not id and last.is_unused()):
            last.upstream_id = last.upstream_id or string(id)
            state.know_as(last, label, id)
            return last
    return item


def _open_call(state: State, event: Json, channel: Channel, text: str) -> Item | None:
    """The call that an event's text belongs to. One that was never added waits for its name."""
    label, id, is_delta = event.get("output_index"), event.get("item_id"), "delta" in event
    item = state.items.find(channel.item, label, id)
    if item and item.is_open:
        return item
    if not text or (item and not is_delta):
        state.faults.add("stray-stop")
    elif item:
        item.has_late_text = True
    elif channel.item in CALLS:
        return imply_item(state, label, {"id": id, "type": channel.item, channel.key: ""})
    else:  # for the provider's own tools, `output_item.done` is enough
        state.faults.add("missing-block-start")
    return None


def _imply_part(state: State, event: Json, item: Item, channel: Channel) -> Part:
    last = item.find_part(channel, None)
    # Some gateways count deltas in `content_index`. They would have announced a new part.
    if last and last.is_announced and not (last.is_done if "part" in event else last.text_is_done):
        return last
    state.faults.add("missing-block-start", "a part")
    fields = channel.blank_part() if channel.key else event["part"]
    return start_part(state, item, channel, event.get(channel.index), fields)


def start_part(state: State, item: Item, channel: Channel, label: Any, fields: Json) -> Part:
    part = item.add_part(channel, label, fields)
    state.insert({"type": f"{channel.part_event}.added", **part.address(), "part": part.fields})
    state.part = None
    return part


def imply_item(state: State, label: Any, fields: Json) -> Item:
    """Insert the `output_item.added` that upstream has not sent."""
    id = string(fields.get("id"))
    if not id:
        fields = fields | {"id": unused_item_id(len(state.items.all), state.items.ids)}
    added = {"type": ADDED, "output_index": len(state.items.all), "item": fields}
    item = state.add_item(state.numbered(added))
    item.is_implied, item.upstream_id = True, id
    if not id:
        item.stand_ins["id"] = item.id
    state.know_as(item, label, id)
    return item


def announce(state: State, label: Any, whole: Json) -> Item:
    """Start an item that upstream has sent only whole."""
    return imply_item(state, label, opened(whole))


# Repeats


def is_added_again(state: State, event: Json, fields: Json) -> bool:
    """Whether this `added` is for a known item. If so, take its ids and name, and drop it."""
    kind, label = fields["type"], event.get("output_index")
    id, call_id = string(fields.get("id")), string(fields.get("call_id"))
    item = find_item(state, kind, label, id)
    if item is None or (call_id and item.call_id and call_id != item.call_id):
        return False
    is_same_call = call_id != "" and call_id == item.call_id
    if not item.is_open:
        # The next `done` shows whether a call is sent twice, or a second call has the same ids.
        is_repeat = item.is_added_again = is_same_call and id == item.upstream_id
    else:
        is_in_place = is_same_call and not item.has_text and state.items.at(kind, label) is item
        is_repeat = item.is_implied or is_in_place or (id != "" and id == item.upstream_id)
    if is_repeat:
        if not is_nameless(item):
            state.faults.add("repeated-start", "output_item.added")
        state.know_as(item, label, id)
        learn_identity(state, item, fields)
        if id and item.is_implied and not item.upstream_id:
            item.upstream_id, item.fields = id, item.fields | {"id": id}
        item.is_implied = False
    return is_repeat


def is_part_added_again(state: State, event: Json, item: Item, channel: Channel) -> bool:
    label = event.get(channel.index)
    part = item.find_part(channel, label)
    # Without an index, only a part that upstream has not announced can be meant.
    if part is None or part.is_done or (type(label) is not int and part.is_announced):
        return False
    state.faults.add("repeated-start", "a part")
    part.is_announced = True
    if channel.key and not (part.size or part.given):
        part.given = event["part"][channel.key].encode()
    return True


def repeat_or_continue(state: State, part: Part, delta: Json) -> None:
    """Add a delta to a part that was added with text. Some providers then stream that text too.

    The deltas are held until it is clear whether they repeat that text or continue it. If they
    continue it, it is put in front of the first delta, since most clients read only deltas.
    """
    piece, start = delta["delta"].encode(), len(part.utf8)
    part.utf8 += piece
    if part not in state.held:
        state.hold_event(part, delta)
    if not piece.startswith(part.given[start : start + len(piece)]):
        state.mended("text-mismatch", "deltas continue the text that was added")
        first = state.held[part]
        first["delta"] = part.given.decode() + first["delta"]
        part.utf8[:0] = part.given
    if len(part.utf8) >= len(part.given):
        stop_waiting_for_deltas(state, part)


def stop_waiting_for_deltas(state: State, part: Part) -> None:
    part.given = b""
    if part in state.held:
        state.release_event(part)
    if part.arguments:
        part.arguments.add(part.utf8.decode())
