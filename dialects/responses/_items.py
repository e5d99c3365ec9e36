"""The output under construction: items, their texts, and how an event finds its item."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from typing import Any
from zlib import crc32

from dialects._base.building import built, decoded
from dialects._json.arguments import Arguments
from dialects._json.values import Json, string, whole
from dialects.responses._wire import (
    ARGUMENTS,
    BY_ITEM,
    GROWING,
    PROSE,
    Channel,
    channel_of,
    text_of,
)

_KEPT_WITHOUT_CONTENT = (
    *("type", "id", "call_id", "name", "arguments", "status"),
    *("execution", "environment"),  # which say who runs a tool
)


@dataclass(slots=True, eq=False)
class Part:
    """One text of an item: an entry of its `content` or `summary`, or a call's arguments."""

    channel: Channel
    item_id: str
    output_index: int
    index: int | None
    """In its item's list. A call's text is in none."""
    fields: Json
    given: bytes
    """Text that it was added with, until the deltas show whether they repeat or continue it."""
    utf8: bytearray = field(default_factory=bytearray)
    """The text of its deltas since the last `forget`."""
    lists: dict[str, list[Any]] = field(default_factory=dict)
    """Annotations and logprobs, which grow as the text does."""
    arguments: Arguments | None = None
    is_announced: bool = False
    """Upstream has sent its `part.added`."""
    text_is_done: bool = False
    is_done: bool = False
    _forgotten: int = 0
    _checksum: int = 0

    @property
    def size(self) -> int:
        return self._forgotten + len(self.utf8)

    def address(self) -> Json:
        """The fields by which an event names it."""
        index = {} if self.index is None else {self.channel.index: self.index}
        return {"item_id": self.item_id, "output_index": self.output_index, **index}

    def forget(self) -> None:
        """Keep only a checksum of the text so far, which is enough to compare another with."""
        self._checksum = crc32(self.utf8, self._checksum)
        self._forgotten += len(self.utf8)
        self.utf8 = bytearray()

    def restart(self, text: str) -> None:
        self.utf8, self._forgotten, self._checksum = bytearray(text.encode()), 0, 0
        if self.arguments:
            self.arguments.reset()
            self.arguments.add(text)

    def says(self, text: str) -> bool:
        """Whether its deltas add up to exactly this text."""
        if self._forgotten:
            return unsent([self], text) == ""
        return text.encode() == self.utf8 and not self.given

    def stands_in(self, utf8: bytes, start: int) -> bool:
        """Whether `utf8` has the text of its deltas at this offset."""
        end = start + self._forgotten
        return utf8.startswith(self.utf8, end) and crc32(utf8[start:end]) == self._checksum

    def list_at(self, key: str) -> list[Any]:
        if key not in self.lists:
            first = self.fields.get(key)
            self.lists[key] = first.copy() if type(first) is list else []
        return self.lists[key]

    def so_far(self) -> Json:
        if not self.channel.key:
            return self.fields
        return self.fields | self.lists | {self.channel.key: (self.given or self.utf8).decode()}


def unsent(parts: Iterable[Part], text: str) -> str | None:
    """What `text` has beyond these parts' deltas, or `None` if it does not start with them."""
    utf8, start = text.encode(), 0
    for part in parts:
        if not part.stands_in(utf8, start):
            return None
        start += part.size
    return utf8[start:].decode("utf-8", "replace")


class Item:
    __slots__ = (
        *("call_id", "continues", "fields", "has_late_text", "id", "is_added_again", "is_implied"),
        *("is_open", "kind", "labels", "name", "parts", "position", "stand_ins", "upstream_id"),
    )

    def __init__(self, position: int, id: str, fields: Json) -> None:
        self.position = position
        self.id = self.upstream_id = id  # `id` is the one that clients get
        self.call_id = self.name = ""
        self.stand_ins: dict[str, str] = {}  # ids of ours, which the `Result` does not have
        self.fields = fields  # as it was added, and then as it was done
        self.kind: str = fields["type"]
        self.is_open = True
        self.is_implied = False  # upstream has not sent its `added`
        self.is_added_again = False  # its `added` has come again since its `done`
        self.has_late_text = False  # arguments came after its `done`, and no closing event has them
        self.continues: Item | None = None  # the done item that its deltas were meant for
        self.labels: dict[tuple[Channel, int], Part] = {}  # by the index that upstream gave them
        self.parts: dict[str, list[Part]]  # by the list that they are in; a call's text is under ""
        if self.kind in PROSE:
            self.parts = {"summary": [], "content": []}
            for key in self.parts:
                for entry in fields.get(key) or ():
                    self.add_part(channel_of(self.kind, key, entry["type"]), None, entry)
            return
        self.call_id, self.name = string(fields.get("call_id")), string(fields.get("name"))
        self.parts = {}
        if channel := BY_ITEM.get(self.kind):
            part = Part(channel, id, position, None, {}, string(fields.get(channel.key)).encode())
            self.parts[""] = [part]
            if channel is ARGUMENTS:
                part.arguments = Arguments()
                if part.given == b"{}":  # a placeholder, like Anthropic's `input`
                    part.given = b""
        elif self.kind in GROWING:
            self.fields = built(fields)

    def add_part(self, channel: Channel, label: Any, fields: Json) -> Part:
        parts = self.parts[channel.parts]
        index, given = len(parts), fields[channel.key].encode() if channel.key else b""
        part = Part(channel, self.id, self.position, index, fields, given)
        parts.append(part)
        self.labels[channel, label if type(label) is int else index] = part
        return part

    def find_part(self, channel: Channel, label: Any) -> Part | None:
        """Without an index it is the last, if that is of this kind."""
        if type(label) is int:
            return self.labels.get((channel, label))
        parts = self.parts[channel.parts]
        return parts[-1] if parts and parts[-1].channel is channel else None

    def all_parts(self) -> list[Part]:
        return [part for parts in self.parts.values() for part in parts]

    def parts_in(self, channel: Channel) -> list[Part]:
        return [part for part in self.parts[channel.parts] if part.channel is channel]

    @property
    def has_text(self) -> bool:
        return any(part.size or part.given for part in self.all_parts())

    def is_unused(self) -> bool:
        return sum(map(len, self.parts.values())) <= 1 and not self.has_text

    def was_streamed_as(self, fields: Json) -> bool:
        """Whether these final fields have the same parts and texts as were streamed."""
        for key, parts in self.parts.items():
            if not key:
                return parts[0].says(string(fields.get(parts[0].channel.key)))
            entries = fields.get(key) or ()
            if len(entries) != len(parts):
                return False
            for index, part in enumerate(parts):
                entry, channel = entries[index], part.channel
                if entry["type"] != channel.part or not part.says(entry[channel.key]):
                    return False
        return True

    def was_done_with(self, fields: Json, limit: int) -> bool:
        """Whether these fields have the text that its `done` had. Gateways respell arguments."""
        if self.kind != "function_call":
            return unsent(chain(*self.parts.values()), text_of(fields)) == ""
        old, new = self.fields["arguments"], fields["arguments"]
        return bool(old == new or _respelled(old, limit) == _respelled(new, limit))

    def close(self, fields: Json, *, content: bool) -> None:
        """From now on `fields` has the text, so the parts need not."""
        self.is_open = False
        self.fields = fields if content else without_content(fields)
        for parts in self.parts.values():
            if len(parts) > 1:  # many empty parts would make each later comparison slow
                parts[:] = [part for part in parts if part.size or part.given]
            for part in parts:
                part.forget()
                part.arguments, part.fields, part.lists = None, {}, {}

    def so_far(self) -> Json:
        """Its fields, with what has been streamed into them."""
        if not self.is_open:
            return self.fields
        fields: Json = (built if self.kind in GROWING else decoded)(self.fields).copy()
        for key, parts in self.parts.items():
            if parts:
                fields |= {key: [part.so_far() for part in parts]} if key else parts[0].so_far()
        return fields


def without_content(fields: Json) -> Json:
    """A call's arguments stay, since closing events are checked against them."""
    return {key: fields[key] for key in _KEPT_WITHOUT_CONTENT if key in fields}


def _respelled(arguments: str, limit: int) -> str:
    value = whole(arguments.strip() or "{}", limit)
    return json.dumps(value, sort_keys=True) if type(value) is dict else arguments


class Items:
    """The items in order, and by what upstream calls them. Its indexes are only labels."""

    __slots__ = ("all", "calls", "ids", "known")

    def __init__(self) -> None:
        self.all: list[Item] = []
        self.ids: set[str] = set()
        """Those that clients have been given."""
        self.calls: dict[str, Item] = {}
        """The first call to have each `call_id`."""
        self.known: dict[tuple[str, int | str | None], Item] = {}
        """By kind, and by index or id. `None` is the last of the kind."""

    def know_as(self, item: Item, label: Any, id: Any) -> None:
        known, kind = self.known, item.kind
        known[kind, None] = known[kind, label if type(label) is int else None] = item
        if id and type(id) is str:
            known[kind, id] = item

    def at(self, kind: str, label: Any) -> Item | None:
        return self.known.get((kind, label)) if type(label) is int else None

    def with_id(self, kind: str, id: Any) -> Item | None:
        return self.known.get((kind, id)) if type(id) is str else None

    def find(self, kind: str, label: Any, id: Any) -> Item | None:
        """A known id outranks the index, unless items share it. With neither, it is the last."""
        labelled = self.at(kind, label)
        if labelled and labelled.upstream_id == id:
            return labelled
        if named := self.with_id(kind, id):
            return named
        return labelled if type(label) is int else self.known.get((kind, None))
