"""Decide which item, and which part of it, an event belongs to. Part of the Responses mend."""

from typing import Any

from dialects._base.arguments import Arguments
from dialects._base.json import Json, objects, string
from dialects.responses._texts import NOTHING, has_placeholder, weight_of


class Parts:
    """An item's `content` or `summary`."""

    def __init__(self, given: list[Json]) -> None:
        self.kinds = [string(part.get("type")) for part in given]
        self.by_label = {(label, kind): label for label, kind in enumerate(self.kinds)}
        self.unannounced = set(range(len(given)))  # those that came in the item itself
        self.unclosed: set[int] = set()
        self.unfinished: set[int] = set()  # those whose text has had no `.done`

    def find(self, label: Any, kind: str) -> int | None:
        if type(label) is int:
            return self.by_label.get((label, kind))
        return len(self.kinds) - 1 if self.kinds and self.kinds[-1] == kind else None

    def alias_last(self, label: int, kind: str) -> int | None:
        """Take the label for another name of the last part, if that is open and of this kind."""
        position = self.find(None, kind)
        if position is None or position not in self.unclosed:
            return None
        self.by_label[label, kind] = position
        return position

    def add(self, label: Any, kind: str) -> int:
        position = len(self.kinds)
        self.kinds.append(kind)
        self.by_label[label if type(label) is int else position, kind] = position
        self.unclosed.add(position)
        self.unfinished.add(position)
        return position


class Item:
    is_open = True
    is_implied = False
    """Its `added` is ours."""
    is_anonymous = False
    """It is implied by events that have neither index nor id."""
    is_restarted = False
    """Its `added` has come again since its `done`."""
    is_renamed = False
    """Upstream gave it more than one id."""
    text_is_done = False
    digest: int | None = None
    """The hash of the text that it was done with."""
    continues: "Item | None" = None
    """The item that its deltas were meant for, which was done too early."""

    def __init__(self, position: int, fields: Json) -> None:
        self.position = position
        self.kind: str = fields["type"]
        self.id = string(fields.get("id"))
        self.call_id = string(fields.get("call_id"))
        self.first_id = fields.get("id")
        self.name = string(fields.get("name"))
        self.has_placeholder = has_placeholder(fields)
        self.weight = NOTHING if self.has_placeholder else weight_of(fields)
        self.parts = {key: Parts(objects(fields.get(key))) for key in ("content", "summary")}
        self.arguments = Arguments() if self.kind == "function_call" else None


class Items:
    def __init__(self) -> None:
        self.all: list[Item] = []
        self._by_label: dict[tuple[int, str], Item] = {}  # with a kind, or with "" for any
        self._by_id: dict[tuple[str, str], Item] = {}
        self._last: dict[str, Item] = {}

    def add(self, label: Any, fields: Json) -> Item:
        item = Item(len(self.all), fields)
        self.all.append(item)
        self.know_as(item, label, item.id, item.call_id)
        return item

    def know_as(self, item: Item, label: Any, *ids: str) -> None:
        item.is_anonymous = item.is_implied and type(label) is not int and not any(ids)
        for kind in (item.kind, ""):
            self._last[kind] = item
            if type(label) is int:
                self._by_label[label, kind] = item
            for id in filter(None, ids):
                self._by_id[id, kind] = item

    def at(self, kind: str, label: Any) -> Item | None:
        return self._by_label.get((label, kind)) if type(label) is int else None

    def with_id(self, kind: str, *ids: Any) -> Item | None:
        found = (self._by_id.get((id, kind)) for id in ids if type(id) is str)
        return next(filter(None, found), None)

    def find(self, kind: str, label: Any, id: Any) -> Item | None:
        """An id that is known outranks the index. With neither, it is the last of its kind."""
        labelled = self._by_label.get((label, kind)) if type(label) is int else None
        if labelled and labelled.id == id:
            return labelled
        if type(id) is str and (named := self._by_id.get((id, kind))):
            return named
        if type(label) is not int:
            return self._last.get(kind)
        return labelled or self._adopt(kind, label, string(id))

    def _adopt(self, kind: str, label: int, id: str) -> Item | None:
        """A new index means the last open prose, if that has had no name, or no text yet."""
        last = self._last.get(kind) if kind in ("message", "reasoning") else None
        if last and last.is_open and (last.is_anonymous or not (id or last.weight)):
            self.know_as(last, label, id)
            return last
        return None
