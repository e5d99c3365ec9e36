"""The Responses mend: where each event goes, and mistakes in those within an item."""

from dialects._base.json import Json, Path, string
from dialects._mend import Token
from dialects.responses._item_events import ItemMend
from dialects.responses._items import Item
from dialects.responses._texts import BRACES, SOMETHING, weigh
from dialects.responses._unfold import address, text_delta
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


class ResponsesMend(ItemMend):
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
            self.item_added(event)
        elif kind == DONE:
            self.item_done(event)
        elif kind in PART_EVENTS:
            self._part(event, PART_EVENTS[kind])
        elif kind in CLEAN_ENDS or kind == FAILED:
            self.ending(event)
        else:
            self._other(event)
        return False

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
            item = self._item_for_stray_text(event, channel, item, text, is_delta)
            if item is None:
                return False
        self.place(event, item)
        wait = False
        if channel.parts:
            position = self._place_in_part(event, item, channel)
            if not is_delta:
                item.parts[channel.parts].unfinished.discard(position)
        elif not is_delta:
            item.name = item.name or string(event.get("name"))
            if item.weight > weigh(item.kind, text) == BRACES:
                self.faults.add("empty-output", "`{}` for a call's arguments")
                return False
            item.text_is_done = True
            if item.arguments and item.arguments.blank:
                item.arguments.add(text)  # to catch a later delta that repeats it
        elif item.arguments:
            wait = self.add_arguments(item.arguments, event, key)
        if item.weight != SOMETHING and text:
            item.weight, self.has_output = weigh(item.kind, text), True
        if self.waiting and self.awaited is item:
            self.hold(item, event)
        else:
            self.send(event, wait=wait)
        return is_delta and text != ""

    def _item_for_stray_text(
        self, event: Json, channel: Channel, closed: Item | None, text: str, is_delta: bool
    ) -> Item | None:
        """Prose can be given an item. A call cannot, for want of a name, so its text waits."""
        is_news = bool(text) and (is_delta or closed is None or not closed.weight)
        if channel.parts or not is_news:
            return self.open_item(event, channel.item, may_imply=is_news)
        if closed:
            self.reopen(closed)
            if closed.is_open:
                return closed
        self.orphans.add(channel.item, event)
        return None

    def _place_in_part(self, event: Json, item: Item, channel: Channel) -> int:
        parts, label = item.parts[channel.parts], event.get(channel.index)
        position = parts.find(label, channel.part)
        if position is None and type(label) is int and not item.weight:
            position = parts.alias_last(label, channel.part)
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
            item = self.open_item(event, home or "message", may_imply=is_added)
            if item is None:
                return
        parts, label = item.parts[list_key], event.get(key)
        position = parts.find(label, kind)
        text = part[channel.key] if channel and channel.parts == list_key else ""
        if is_added:
            if position in parts.unannounced and not (item.weight and type(label) is not int):
                self.faults.add("repeated-start", "a part")
                parts.unannounced.remove(position)
                if channel and text and not item.weight:
                    where = address(item.position, {"id": item.id}) | {key: position}
                    self.insert(text_delta(where, channel, text))
                    item.weight, self.has_output = SOMETHING, True
                return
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
        if text and channel and channel.item == item.kind:
            item.weight, self.has_output = SOMETHING, True
        self.place(event, item)
        self._renumber(event, key, position)
        self.send(event)

    def _other(self, event: Json) -> None:
        """Annotations, progress, shell commands, and events that we have never heard of."""
        self.has_output |= event["type"] in _MEDIA
        if event["type"] == ANNOTATION:
            if item := self.open_item(event, TEXT.item, may_imply=False):
                self.place(event, item)
                self._place_in_part(event, item, TEXT)
                self.send(event)
        elif "output_index" not in event:
            self.send(event, wait=True)
        elif item := self.items.find("", event["output_index"], event.get("item_id")):
            self.place(event, item)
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
