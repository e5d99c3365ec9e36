"""Mistakes in an item's own events: an `added` or `done` that is missing, repeated or blank."""

from abc import ABC
from typing import Any

from dialects._base.json import Json, string
from dialects.responses._items import Item
from dialects.responses._lifecycle import LifecycleMend
from dialects.responses._texts import text_of, weigh, weight_of
from dialects.responses._unfold import text_done
from dialects.responses._wire import ADDED, BY_ITEM, CALLS


class ItemMend(LifecycleMend, ABC):
    def item_added(self, event: Json) -> None:
        fields, label = event.get("item"), event.get("output_index")
        if not self.is_usable(fields):
            return
        if known := self._added_before(label, fields):
            self.faults.add("repeated-start", "output_item.added")
            known.is_implied, known.is_restarted = False, not known.is_open
            known.name = known.name or string(fields.get("name"))
            self.items.know_as(known, label, string(fields.get("id")))
            self.settle_call_id(known, fields)
            return
        item = self.add_item(label, fields)
        self.place(event, item)
        if item.kind in CALLS and not item.call_id:
            self.hold(item, event)
        else:
            self.send(event)
        for orphan in self.orphans.claim(label, fields):
            self.faults.add("missing-block-start")
            self.take(orphan)

    def _added_before(self, label: Any, fields: Json) -> Item | None:
        """The item that this `added` repeats, if it is not a new one."""
        id, call_id, name = (string(fields.get(key)) for key in ("id", "call_id", "name"))
        kind = fields["type"]
        item = self.items.at(kind, label)
        if item and item.call_id and (item.call_id, item.name) == (call_id, name):
            # Once it is done, the next `done` shows whether this is the same call or another.
            if id == item.id or (item.is_open and not item.weight):
                return item
        item = self.items.find(kind, label, id)
        if item and not item.is_open:
            item = self.items.with_id(kind, id)
        if item is None or not item.is_open:
            return None
        is_another_call = call_id and item.call_id and call_id != item.call_id
        return item if item.is_implied or (id and id == item.id and not is_another_call) else None

    def item_done(self, event: Json) -> None:
        fields, label = event.get("item"), event.get("output_index")
        if not self.is_usable(fields):
            return
        item = self._item_done_by(label, fields)
        if item is None:
            return
        self.keep_identity(item, fields)
        self.keep_name(item, fields)
        self.settle_call_id(item, fields)
        text = text_of(fields)
        item.digest, item.name = hash(text), string(fields.get("name"))
        if item.continues:
            self.drop_restated_text(item, fields)
        if (weight := weigh(item.kind, text)) < item.weight:
            self.restore_text(item, fields)
        self.note_output(fields)
        item.weight = max(item.weight, weight)
        item.is_open, item.arguments = False, None
        event["item"] = self.as_added(item, fields)
        self.place(event, item)
        if item.kind in CALLS and not item.weight:
            self.hold(item, event)
        else:
            self.send(event)

    def _item_done_by(self, label: Any, fields: Json) -> Item | None:
        """The open item that a `done` closes, announced if need be; `None` for a repeat."""
        kind, id, call_id = fields["type"], string(fields.get("id")), string(fields.get("call_id"))
        named = self.items.with_id(kind, call_id, id)
        item = self.items.find(kind, label, id)
        if named and named.is_open and not (item and item.is_open and item.call_id == call_id):
            return named
        if item and item.is_open:
            return item
        if item and call_id in ("", item.call_id) and self._was_done(item, label, fields, named):
            if weight_of(fields) <= item.weight:
                if item.is_restarted:
                    self.orphans.claim(label, fields)
                self.faults.add("stray-stop")
                return None
            self.reopen(item)
            if item.is_open:
                return item
            if kind in CALLS:  # it has gone out blank, so only the terminal event can put it right
                where = {"output_index": label, "item_id": id}
                self.orphans.add(kind, text_done(where, BY_ITEM[kind], text_of(fields)))
                return None
        self.faults.add("missing-block-start")
        self.take_orphans(label, fields)
        return self.announce(label, fields)

    def _was_done(self, item: Item, label: Any, fields: Json, named: Item | None) -> bool:
        """Whether a `done` is for this closed item, and not for another with its id or index."""
        text = text_of(fields)
        is_same_text = hash(text) == item.digest
        is_in_place = self.items.at(item.kind, label) is item
        if not named:
            return is_in_place and is_same_text and text != "" and item.kind not in CALLS
        if is_same_text or not text:
            return True
        return (is_in_place or type(label) is not int) and not item.is_restarted

    def place(self, event: Json, item: Item) -> None:
        if type(event.get("output_index")) is not int or event["output_index"] != item.position:
            self.faults.add("bad-index", "output_index")
            event["output_index"] = item.position
        if item.id and event.get("item_id", item.id) != item.id:
            self.faults.add("id-changed", "item_id")
            event["item_id"], item.is_renamed = item.id, True

    def open_item(self, event: Json, kind: str, *, may_imply: bool) -> Item | None:
        label, id = event.get("output_index"), event.get("item_id")
        known = self.items.find(kind, label, id)
        if known and known.is_open:
            return known
        if not may_imply:
            self.faults.add("stray-stop")
            return None
        self.faults.add("missing-block-start")
        taken = not string(id) or self.items.with_id("", id)
        fields: Json = {"id": f"item_{len(self.items.all)}" if taken else id, "type": kind}
        if kind == "message":
            fields |= {"role": "assistant", "status": "in_progress", "content": []}
        else:
            fields["summary"] = []
        item = self.add_item(label, fields)
        item.is_implied, item.continues = True, known
        if known and not string(id):
            self.items.know_as(item, None, known.id)
        self.items.know_as(item, label, string(id))
        self.insert({"type": ADDED, "output_index": item.position, "item": fields})
        return item
