"""Mistakes in the items and parts that events carry, and what the rest of the mend stands on."""

from abc import ABC
from typing import Any, TypeGuard

from dialects._base.arguments import Arguments
from dialects._base.faults import Faults
from dialects._base.json import Json, string
from dialects._fold import built
from dialects._mend import Mend
from dialects.responses._fold import ResponsesFold
from dialects.responses._items import Item, Items
from dialects.responses._orphans import Orphans, text_in
from dialects.responses._texts import text_of, weigh, weight_of
from dialects.responses._unfold import item_events
from dialects.responses._wire import ADDED, BY_ITEM, BY_PART, CALLS, DONE, texts_of


class ObjectMend(Mend[ResponsesFold], ABC):
    sequence: Any = None
    """The number of the event being read. Inserted ones share it, so no other need change."""
    awaited: Item | None = None
    """The call whose events are held: it was added with no `call_id`, or done with no text."""

    def __init__(self, fold: ResponsesFold, faults: Faults, strict: bool) -> None:
        super().__init__(fold, faults, strict)
        self.items = Items()
        self.orphans = Orphans()

    # Sending and holding

    @property
    def holding(self) -> bool:
        return self.waiting or bool(self.orphans.groups)

    def insert(self, event: Json) -> None:
        number = {} if self.sequence is None else {"sequence_number": self.sequence}
        self.send(built(event) | number)

    def so_far(self, item: Item) -> Json:
        self.release()
        if self.flush_halves:
            self.flush_halves()
        return self.fold.item(item.position)

    def hold(self, item: Item, event: Json) -> None:
        """Keep a call's event back, but only until anything else is sent."""
        if self.awaited is not item:
            self.release()
        self.held.append(event)
        self.awaited, self.waiting = item, True

    def release(self) -> None:
        self.awaited = None
        super().release()

    def settle_call_id(self, item: Item, fields: Json) -> None:
        """Learn a late `call_id`, and put it in the call's `added` if that is still held."""
        if item.call_id or not (call_id := string(fields.get("call_id"))):
            return
        item.call_id = call_id
        self.items.know_as(item, None, call_id)
        if self.awaited is item and self.held[0]["type"] == ADDED:
            self.faults.add("missing-field", "call_id")
            self.held[0]["item"]["call_id"] = call_id

    def reopen(self, item: Item) -> None:
        """Text has come for this item, so take back a blank `done` that is still held."""
        if self.awaited is item and self.held[-1]["type"] == DONE:
            self.faults.add("stray-stop", "a call is done before its arguments")
            self.held.pop()
            item.is_open = True
            item.arguments = Arguments() if item.kind == "function_call" else None
            if not self.held:
                self.release()

    # Types

    def is_usable(self, item: Any) -> TypeGuard[Json]:
        """Mend an item's own fields, and say whether it is an item at all."""
        if type(item) is not dict or not string(item.get("type")):
            self.wrong_type("item", item, "an object with a type")
            return False
        kind = item["type"]
        if kind in CALLS:
            if item.get(CALLS[kind]) is None:
                self.faults.add("missing-field", CALLS[kind])
                item[CALLS[kind]] = ""
            self.arguments_at(item, CALLS[kind])
        elif kind in ("message", "reasoning"):
            needed = "content" if kind == "message" else "summary"
            if item.get(needed) is None:
                self.faults.add("missing-field", needed)
                item[needed] = []
            if kind == "message" and not item.get("role"):
                self.faults.add("missing-field", "role")
                item["role"] = "assistant"
            for key in ("content", "summary"):
                if parts := self.objects_at(item, key, key):
                    parts[:] = filter(self.is_usable_part, parts)
        return True

    def is_usable_part(self, part: Any) -> TypeGuard[Json]:
        if type(part) is not dict or not string(part.get("type")):
            self.wrong_type("part", part, "an object with a type")
            return False
        if (channel := BY_PART.get(part["type"])) and type(part.get(channel.key)) is not str:
            self.wrong_type(channel.key, part.get(channel.key), "a string")
            part[channel.key] = ""
        return True

    # New items

    def note_output(self, fields: Json) -> None:
        if not self.has_output:
            is_prose = fields["type"] in ("message", "reasoning")
            self.has_output = not is_prose or bool(text_of(fields))

    def add_item(self, label: Any, fields: Json) -> Item:
        item = self.items.add(label, fields)
        self.note_output(fields)
        return item

    def announce(self, label: Any, fields: Json) -> Item:
        """Stream a whole item, all but its `.done`."""
        if fields["type"] == "message" and self.items.with_id("message", fields.get("id")):
            self.faults.add("id-changed", "two items share one")
            fields["id"] = f"item_{len(self.items.all)}"
        item = self.add_item(label, fields)
        for event in list(item_events(item.position, fields))[:-1]:
            self.insert(event)
        return item

    def take_orphans(self, label: Any, fields: Json) -> None:
        """Give a call that was never added the text that came for it, if its own is blank."""
        if events := self.orphans.claim(label, fields):
            self.faults.add("missing-block-start")
            kind = fields["type"]
            if weigh(kind, text := text_in(kind, events)) > weight_of(fields):
                self.faults.add("empty-output", "an item")
                fields[BY_ITEM[kind].key] = text

    # An item's final form

    def keep_identity(self, item: Item, fields: Json) -> None:
        """The SDK raises if an item is done under another id than it was added under."""
        for key, first in (("id", item.id), ("call_id", item.call_id)):
            if first and fields.get(key) != first:
                self.faults.add("id-changed", f"an item's {key}")
                fields[key], item.is_renamed = first, True

    def keep_name(self, item: Item | None, fields: Json) -> None:
        if fields["type"] not in CALLS or string(fields.get("name")):
            return
        if item and item.name:
            self.faults.add("missing-field", "a call's name")
            fields["name"] = item.name
        else:
            self.faults.lose("nameless-call")

    def restore_text(self, item: Item, fields: Json) -> None:
        """Give it the text that the item streamed, if its own is blank."""
        if weight_of(fields) < item.weight:
            self.faults.add("empty-output", "an item")
            self._copy_text(self.so_far(item), fields)

    def drop_restated_text(self, item: Item, fields: Json) -> None:
        """Leave it only the late deltas' text, since the item that they continue has the rest."""
        assert item.continues
        streamed = self.so_far(item)
        text, late = text_of(fields), text_of(streamed)
        if late and text.endswith(late) and hash(text[: -len(late)]) == item.continues.digest:
            self._copy_text(streamed, fields)

    def _copy_text(self, source: Json, target: Json) -> None:
        for channel, _, text in texts_of(source):
            if text:
                key = channel.parts or channel.key
                target[key] = source[key]

    def as_added(self, item: Item, fields: Json) -> Json:
        """The fields for a `done`. To the SDK, an id that was blank at first is a changed one."""
        was_blank = item.kind == "message" or (item.kind in CALLS and item.first_id == "")
        if was_blank and not item.id and string(fields.get("id")):
            self.faults.add("id-changed", "an item's id")
            return fields | {"id": item.first_id}
        return fields
