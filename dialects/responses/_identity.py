"""Mends for an item's id, and for a call's name and `call_id`.

SDKs raise if one of these changes. So a call's `added` is held until they are certain, and later
events are made to agree with it. Where upstream gives no usable id, clients get a stand-in.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from dialects._base.mends import stand_in_id
from dialects._json.values import Json, string
from dialects.responses._items import Item
from dialects.responses._wire import CALLS

if TYPE_CHECKING:
    from dialects.responses._state import ResponsesState as State

# Other items' `call_id` may change: a `tool_search_call` is added with a provisional one.
_PAIRED_BY_CALL_ID = (*CALLS, "shell_call", "shell_call_output")


def is_nameless(item: Item) -> bool:
    """Whether it is a call of which only arguments have come."""
    return item.is_implied and not item.name and item.kind in CALLS


def hold_until_identified(state: State, item: Item, added: Json) -> None:
    if item.kind == "tool_search_call":
        if item.fields.get("execution") != "server":
            state.hold_event(item, added)
    elif not _has_own_call_id(state, item) or not item.name:
        added["item"] = added["item"].copy()  # since stand-ins are written into it
        state.hold_event(item, added)
        _show_identity(state, item, added)


def learn_identity(state: State, item: Item, fields: Json) -> None:
    """Take the name and `call_id` of a held call from a later event about it."""
    if item not in state.held or item.kind not in CALLS:
        return
    name, call_id = string(fields.get("name")), string(fields.get("call_id"))
    if name and not item.name:
        if item.is_implied:
            state.faults.add("missing-block-start")
        item.name = name
        item.fields = item.fields | {"name": name}
    if call_id and not item.call_id:
        if not item.is_implied:
            state.faults.add("missing-field", "call_id")
        item.call_id = call_id
        item.fields = item.fields | {"call_id": call_id}
    added = state.held[item]
    if "namespace" in fields:
        added["item"]["namespace"] = fields["namespace"]
    if _has_own_call_id(state, item) and item.name:
        state.release_event(item)
    _show_identity(state, item, added)


def _has_own_call_id(state: State, item: Item) -> bool:
    return item.call_id != "" and state.items.calls.setdefault(item.call_id, item) is item


def _show_identity(state: State, item: Item, added: Json) -> None:
    """Write what is known into a held `added`, which is sent as it is if the stream is cut."""
    if _has_own_call_id(state, item):
        item.stand_ins.pop("call_id", None)
    elif "call_id" not in item.stand_ins:
        item.stand_ins["call_id"] = stand_in_id("call_", state.id, item.position)
    added["item"] |= {"name": item.name, "call_id": item.call_id} | item.stand_ins
    state.changed = True


def keep_identity(state: State, item: Item, final: Json) -> None:
    """Make an item's final fields agree with its `added`, or change that if it is not yet sent."""
    if item in state.held:
        _release_added(state, item, final)
    if final.get("id") != item.id and "id" not in item.stand_ins:
        _note_other_id(state, final)
        final["id"] = item.id
    if item.call_id and final.get("call_id") != item.call_id and item.kind in _PAIRED_BY_CALL_ID:
        state.mended("id-changed", "an item's call_id")
        final["call_id"] = item.call_id
    if item.kind in CALLS and (not item.name or final.get("name") != item.name):
        if string(final.get("name")):
            state.faults.add("text-mismatch", "a call's name")
            state.retraction = state.retraction or "a call had gone out under another name"
        elif item.name:
            state.fill(final, "name", item.name)
        else:
            state.lost("nameless-call")


def _release_added(state: State, item: Item, final: Json) -> None:
    learn_identity(state, item, final)
    if item in state.held:
        added = state.release_event(item)
        if item.kind not in CALLS and added["item"].get("call_id") != final.get("call_id"):
            state.mended("id-changed", "a provisional call_id")
            added["item"] = added["item"] | {"call_id": final.get("call_id")}


def for_clients(state: State, item: Item, fields: Json) -> Json:
    """The fields, with the item's stand-ins."""
    if "id" in item.stand_ins and fields.get("id") != item.id:
        _note_other_id(state, fields)
    if "call_id" in item.stand_ins:
        state.mended("repeated-call-id" if item.call_id else "missing-call-id")
    return fields | item.stand_ins


def _note_other_id(state: State, fields: Json) -> None:
    state.mended("id-changed" if fields.get("id") else "missing-field", "an item's id")
