"""Mistakes in Responses streams: in the events within an item, and in the items' own."""

from dialects._json import Json, Path, string
from dialects._mend import Token
from dialects.responses._items import Item
from dialects.responses._lifecycle import LifecycleMend
from dialects.responses._unfold import address
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    ARGUMENTS,
    BY_PART,
    CLEAN_ENDS,
    DELTA_EVENTS,
    DONE,
    DONE_EVENTS,
    FAILED,
    OPENING,
    PART_EVENTS,
    SUMMARY,
    TEXT,
    THOUGHT,
    Channel,
)

_STEERING_KEYS = ("item_id", "output_index", "content_index", "summary_index", "logprobs")
_MEDIA = ("response.audio.delta", "response.image_generation_call.partial_image")


class ResponsesMend(LifecycleMend):
    def take(self, event: Json) -> bool:
        kind = event.get("type")
        if type(kind) is not str:
            if any(event.get(key) for key in ("delta", "item", "response")):
                self.faults.lose("wrong-type", "an event has no type")
            else:
                self.faults.add("stray-event")
            return False
        self.sequence = event.get("sequence_number")
        if kind in OPENING:
            self.opening(event)
            return False
        if not self.started:
            self.start(event)
        if channel := DELTA_EVENTS.get(kind):
            return self._text(event, channel, "delta")
        if channel := DONE_EVENTS.get(kind):
            self._text(event, channel, channel.key)
        elif kind == ADDED:
            self._added(event)
        elif kind == DONE:
            self._done(event)
        elif kind in PART_EVENTS:
            self._part(event, PART_EVENTS[kind])
        elif kind in CLEAN_ENDS or kind == FAILED:
            self.ending(event)
        else:
            self._other(event)
        return False

    # Items

    def _added(self, event: Json) -> None:
        fields, label = event.get("item"), event.get("output_index")
        if not self.is_usable(fields, opening=True):
            return
        id, call_id = string(fields.get("id")), string(fields.get("call_id"))
        known = self.items.find(fields["type"], label, id)
        if (
            known
            and known.is_open
            and (known.is_implied or (id and (id, call_id) == (known.id, known.call_id)))
        ):
            self.faults.add("repeated-start", "output_item.added")
            known.is_implied = False
            self.items.know_as(known, label, id)
            return
        item = self.add_item(label, fields)
        self._place(event, item)
        self.send(event)
        for key in (label, id, call_id, None):
            for orphan in self.take_orphans(item, key):
                self.take(orphan)

    def _done(self, event: Json) -> None:
        fields, label = event.get("item"), event.get("output_index")
        if not self.is_usable(fields):
            return
        id, call_id = string(fields.get("id")), string(fields.get("call_id"))
        named = self.items.with_id(fields["type"], call_id, id)
        item = self.items.find(fields["type"], label, id)
        if named and named.is_open and not (item and item.is_open and item.call_id == call_id):
            item = named
        if item is None or not item.is_open:
            if item and named and (not call_id or call_id == named.call_id):
                self.faults.add("stray-stop")
                return
            self.faults.add("missing-block-start")
            item = self.announce(label, fields)
            for key in (label, id, call_id, None):
                self.take_orphans(item, key)  # the item says it all
        self.keep_identity(item, fields)
        if call_id and not item.call_id:
            item.call_id = call_id
            self.items.know_as(item, None, call_id)
        self.restore_text(item, fields)
        self.note_output(fields)
        item.is_open, item.arguments = False, None
        self._place(event, item)
        self.send(event)

    def _place(self, event: Json, item: Item) -> None:
        if type(event.get("output_index")) is not int or event["output_index"] != item.position:
            self.faults.add("bad-index", "output_index")
            event["output_index"] = item.position
        if item.id and event.get("item_id", item.id) != item.id:
            self.faults.add("id-changed", "item_id")
            event["item_id"], item.is_renamed = item.id, True

    def _open_item(self, event: Json, kind: str, *, may_imply: bool) -> Item | None:
        label, id = event.get("output_index"), event.get("item_id")
        item = self.items.find(kind, label, id)
        if item and item.is_open:
            return item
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
        item.is_implied = True
        self.items.know_as(item, label, string(id))
        self.insert({"type": ADDED, "output_index": item.position, "item": fields})
        return item

    # Within an item

    def _text(self, event: Json, channel: Channel, key: str) -> bool:
        """A delta, or the `.done` of some."""
        text = event.get(key)
        if type(text) is not str:
            if channel is ARGUMENTS and type(text) is dict:
                text = self.arguments_at(event, key)
            else:
                self.wrong_type(key, text, "a string")
                return False
        is_delta = key == "delta"
        item = self.items.find(channel.item, event.get("output_index"), event.get("item_id"))
        if item is None or not item.is_open:
            if not channel.parts and text and (is_delta or item is None):
                self.hold_orphan(event)
                return False
            may_imply = bool(text and channel.parts and (is_delta or item is None))
            item = self._open_item(event, channel.item, may_imply=may_imply)
            if item is None:
                return False
        self._place(event, item)
        wait = False
        if channel.parts:
            position = self._place_in_part(event, item, channel)
            if not is_delta:
                item.parts[channel.parts].unfinished.discard(position)
        elif not is_delta:
            item.text_is_done = True
        elif item.arguments:
            wait = self.add_arguments(item.arguments, event, key)
        if text:
            item.has_text = self.has_output = True
        self.send(event, wait=wait)
        return is_delta and text != ""

    def _place_in_part(self, event: Json, item: Item, channel: Channel) -> int:
        parts, label = item.parts[channel.parts], event.get(channel.index)
        position = parts.find(label, channel.part)
        if position is None:
            position = parts.add(label, channel.part)
            if channel is THOUGHT and not item.is_implied:  # OpenAI announces none either
                parts.unclosed.discard(position)
            else:
                self.faults.add("missing-block-start", "a part")
                place = address(item.position, {"id": item.id}) | {channel.index: position}
                self.insert(
                    {"type": f"{channel.part_event}.added", **place, "part": channel.blank_part()}
                )
        self._renumber(event, channel.index, position)
        return position

    def _renumber(self, event: Json, key: str, position: int) -> None:
        if type(event.get(key)) is not int or event[key] != position:
            self.faults.add("bad-index", key)
            event[key] = position

    def _part(self, event: Json, list_key: str) -> None:
        part, key = event.get("part"), f"{list_key}_index"
        if not self.is_usable_part(part):
            return
        is_added, kind = event["type"].endswith("added"), part["type"]
        channel = BY_PART.get(kind)
        home = SUMMARY.item if list_key == "summary" else channel.item if channel else ""
        item = self.items.find(home, event.get("output_index"), event.get("item_id"))
        if item is None or not item.is_open:
            item = self._open_item(event, home or "message", may_imply=is_added)
            if item is None:
                return
        parts, label = item.parts[list_key], event.get(key)
        position = parts.find(label, kind)
        if is_added:
            if position in parts.unclosed and (type(label) is int or item.is_implied):
                self.faults.add("repeated-start", "a part")
                return
            position = parts.add(label, kind)
        elif position is None:
            self.faults.add("stray-stop")
            return
        else:
            parts.unclosed.discard(position)
            parts.unfinished.discard(position)
        item.has_text |= bool(channel and part[channel.key])
        self._place(event, item)
        self._renumber(event, key, position)
        self.send(event)

    def _other(self, event: Json) -> None:
        """Annotations, progress, shell commands, and events that we have never heard of."""
        self.has_output |= event["type"] in _MEDIA
        if event["type"] == ANNOTATION:
            if item := self._open_item(event, TEXT.item, may_imply=False):
                self._place(event, item)
                self._place_in_part(event, item, TEXT)
                self.send(event)
        elif "output_index" not in event:
            self.send(event, wait=True)
        elif item := self.items.find("", event["output_index"], event.get("item_id")):
            self._place(event, item)
            self.send(event)
        else:
            self.faults.add("stray-event")

    # For the fast path and for surrogates

    def token(self, event: Json) -> Token | None:
        channel = DELTA_EVENTS.get(string(event.get("type")))
        if channel is None or not string(event.get("delta")) or event.get("logprobs"):
            return None
        return Token([("delta",)], channel is ARGUMENTS)

    def may_vary(self, path: Path, *, verbatim: bool) -> bool:
        return path[0] not in _STEERING_KEYS

    def is_piece(self, event: Json, path: Path) -> bool:
        return path == ("delta",) and event["type"].endswith(".delta")

    def closes(self, event: Json) -> bool:
        return event["type"].endswith(".done") or "response" in event
