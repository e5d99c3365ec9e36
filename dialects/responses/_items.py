"""The output under construction: items, their texts, and how an event finds its item."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from dialects._base.arguments import Arguments
from dialects._base.building import built
from dialects._base.json import Json, string, whole
from dialects.responses._wire import BY_ITEM, PROSE, Channel, channel_of, text_of

_KEPT_WITHOUT_CONTENT = ("type", "id", "call_id", "name", "status")
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """Of a call's arguments. Spacing and key order leave no trace, since gateways respell them."""

    digest: int
    is_object: bool


class Part:
    """One text of an item: an entry of its `content` or `summary`, or a call's arguments."""

    is_announced = False
    """Upstream has sent its `part.added`."""
    text_is_done = is_done = False
    given = b""
    """Text that it was added with, until the deltas show whether they repeat or continue it."""
    arguments: Arguments | None = None
    _forgotten = _checksum = 0

    def __init__(self, channel: Channel, position: int, fields: Json) -> None:
        self.channel = channel
        self.position = position
        self.fields = fields
        self.utf8 = bytearray()
        """What its deltas have said, since the last `forget`."""
        self.lists: dict[str, list[Any]] = {}
        """Annotations and logprobs, which grow as the text does."""
        if given := fields.get(channel.key):
            self.given = string(given).encode()

    @property
    def size(self) -> int:
        return self._forgotten + len(self.utf8)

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

    def stands_in(self, utf8: bytes, start: int) -> bool:
        """Whether what its deltas have said stands at this offset."""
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
    is_open = True
    is_implied = False
    """Upstream has not sent its `added`."""
    is_renamed = False
    """Clients know it by another id than some event gave it."""
    continues: "Item | None" = None
    """The item that its deltas were meant for, which was done before they came."""
    has_stand_in_id = False
    """It was added with no id, so its `id` is for clients alone."""
    stand_in_call_id = ""
    """For clients alone, where upstream's `call_id` is missing or is another call's."""
    fingerprint: Fingerprint | None = None
    """Of the arguments that a function call was done with."""
    is_added_again = False
    """Its `added` has come again since its `done`."""
    has_late_text = False
    """Arguments came after its `done`, and no closing event has accounted for them."""

    def __init__(self, position: int, fields: Json) -> None:
        self.position = position
        self.fields = fields
        """As it was added, and then as it was done."""
        self.kind: str = fields["type"]
        self.id = self.upstream_id = string(fields.get("id"))
        self.call_id = string(fields.get("call_id"))
        self.name = string(fields.get("name"))
        self.parts: dict[str, list[Part]] = {}
        """By the list that they are in. A call's one text is under ""."""
        self.labels: dict[tuple[Channel, int], Part] = {}
        """By the index that upstream gave them."""
        if channel := BY_ITEM.get(self.kind):
            part = self.add_part(channel, 0, {channel.key: fields.get(channel.key)})
            if self.kind == "function_call":
                part.arguments = Arguments()
                if part.given == b"{}":  # a placeholder, like Anthropic's `input`
                    part.given = b""
        elif self.kind in PROSE:
            for key in ("summary", "content"):
                for entry in fields.get(key) or ():
                    self.add_part(channel_of(self.kind, key, entry["type"]), None, entry)
        elif self.kind.startswith("shell_call"):  # its commands or output grow in place
            self.fields = built(fields)

    def add_part(self, channel: Channel, label: Any, fields: Json) -> Part:
        parts = self.parts.setdefault(channel.parts, [])
        part = Part(channel, len(parts), fields)
        parts.append(part)
        self.labels[channel, label if type(label) is int else part.position] = part
        return part

    def find_part(self, channel: Channel, label: Any) -> Part | None:
        """Without an index it is the last, if that is of this kind."""
        if type(label) is int:
            return self.labels.get((channel, label))
        parts = self.parts.get(channel.parts)
        return parts[-1] if parts and parts[-1].channel is channel else None

    def all_parts(self) -> list[Part]:
        return [part for key in ("summary", "content", "") for part in self.parts.get(key, ())]

    def parts_in(self, channel: Channel) -> list[Part]:
        return [part for part in self.parts.get(channel.parts, ()) if part.channel is channel]

    @property
    def has_text(self) -> bool:
        return any(part.size or part.given for part in self.all_parts())

    def was_done_with(self, fields: Json, limit: int) -> bool:
        """Whether these fields have the same text as its `done` had."""
        if self.fingerprint:
            return self.fingerprint == fingerprint(fields, limit)
        return unsent(self.all_parts(), text_of(fields)) == ""

    def close(self, fields: Json, *, content: bool, limit: int) -> None:
        """From now on `fields` has the text, so the parts need not."""
        self.is_open = False
        if self.kind == "function_call":
            self.fingerprint = fingerprint(fields, limit)
        self.fields = fields if content else without_content(fields)
        for parts in self.parts.values():
            for part in parts:
                part.forget()
                part.arguments, part.fields, part.lists = None, {}, {}

    def so_far(self) -> Json:
        """Its fields, with what has been streamed into them."""
        if not self.is_open:
            return self.fields
        fields: Json = built(self.fields)
        for key, parts in self.parts.items():
            fields |= {key: [part.so_far() for part in parts]} if key else parts[0].so_far()
        return fields


def without_content(fields: Json) -> Json:
    return {key: fields[key] for key in _KEPT_WITHOUT_CONTENT if key in fields}


def fingerprint(call: Json, limit: int) -> Fingerprint:
    text = call["arguments"]
    value = whole(text, limit) if text.strip() else {}
    is_object = type(value) is dict
    return Fingerprint(hash(_sorted_json(value) if is_object else text), is_object)


class Items:
    """The items in order, and by what upstream calls them. Its indexes are only labels."""

    def __init__(self) -> None:
        self.all: list[Item] = []
        self.ids: set[str] = set()
        """Those that clients have been given."""
        self.calls: dict[str, Item] = {}
        """The first call to have each `call_id`."""
        self.known: dict[tuple[str, int | str | None], Item] = {}
        """By kind, and by index or id. `None` is the last of the kind."""

    def know_as(self, item: Item, label: Any, id: Any) -> None:
        known = self.known
        known[item.kind, None] = known[item.kind, label if type(label) is int else None] = item
        if id and type(id) is str:
            known[item.kind, id] = item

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
