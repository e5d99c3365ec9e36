"""Mistakes in how a Responses stream starts and ends, and in the objects that it carries."""

from abc import ABC
from collections import defaultdict, deque
from typing import Any, TypeGuard

from dialects._failure import reported
from dialects._faults import Faults
from dialects._fold import Filler, built
from dialects._json import Json, count, mapping, string
from dialects._mend import Mend
from dialects.responses._fold import ResponsesFold
from dialects.responses._items import Item, Items
from dialects.responses._unfold import address, item_events, text_done
from dialects.responses._wire import (
    BY_PART,
    CALLS,
    DELTA_EVENTS,
    DONE,
    DONE_EVENTS,
    FAILED,
    blank_response,
    texts_of,
)

# Codex takes these from `output_item.done` alone.
_READ_BY_AGENTS = ("message", "reasoning", *CALLS)
_DETAILS = {"input_tokens_details": "cached_tokens", "output_tokens_details": "reasoning_tokens"}


class LifecycleMend(Mend[ResponsesFold], ABC):
    started = False
    sequence: Any = None
    """The number of the event being read. Inserted ones share it, so no other need change."""
    _id: Any = None

    def __init__(self, fold: ResponsesFold, faults: Faults, strict: bool) -> None:
        super().__init__(fold, faults, strict)
        self.items = Items()
        # A call's events until its item comes, by its kind and what they call it.
        self._orphans: dict[tuple[str, Any], list[Json]] = {}

    @property
    def holding(self) -> bool:
        return self.waiting or bool(self._orphans)

    def insert(self, event: Json) -> None:
        number = {} if self.sequence is None else {"sequence_number": self.sequence}
        self.send(built(event) | number)

    def so_far(self, item: Item) -> Json:
        self.release()
        return self.fold.item(item.position)

    def hold_orphan(self, event: Json) -> None:
        label = event.get("output_index")
        key = label if type(label) is int else string(event.get("item_id")) or None
        channel = DELTA_EVENTS.get(event["type"]) or DONE_EVENTS[event["type"]]
        self._orphans.setdefault((channel.item, key), []).append(event)

    def take_orphans(self, item: Item, key: Any) -> list[Json]:
        if not self._orphans or not (key is None or type(key) in (int, str)):
            return []
        orphans = self._orphans.pop((item.kind, key), [])
        if orphans:
            self.faults.add("missing-block-start")
        return orphans

    # Objects

    def is_usable(self, item: Any, *, opening: bool = False) -> TypeGuard[Json]:
        """Mend an item's own fields, and say whether it is an item at all."""
        if type(item) is not dict or not string(item.get("type")):
            self.wrong_type("item", item, "an object with a type")
            return False
        kind = item["type"]
        if kind in CALLS:
            if not (opening or string(item.get("name"))):
                self.faults.lose("nameless-call")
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

    def note_output(self, fields: Json) -> None:
        if not self.has_output:
            is_prose = fields["type"] in ("message", "reasoning")
            self.has_output = not is_prose or any(text for _, _, text in texts_of(fields))

    def add_item(self, label: Any, fields: Json) -> Item:
        item = self.items.add(label, fields)
        self.note_output(fields)
        return item

    def announce(self, label: Any, fields: Json) -> Item:
        """Stream a whole item, all but its `.done`."""
        item = self.add_item(label, fields)
        for event in list(item_events(item.position, fields))[:-1]:
            self.insert(event)
        return item

    def keep_identity(self, item: Item, fields: Json) -> None:
        """The SDK raises if an item is done under another id than it was added under."""
        for key, first in (("id", item.id), ("call_id", item.call_id)):
            if first and fields.get(key) != first:
                self.faults.add("id-changed", f"an item's {key}")
                fields[key], item.is_renamed = first, True

    def restore_text(self, item: Item, fields: Json) -> None:
        """Give an item's final form the text that it streamed, if it has none."""
        if item.has_text and not any(text for _, _, text in texts_of(fields)):
            self.faults.add("empty-output", "an item")
            streamed = self.so_far(item)
            for channel, _, text in texts_of(streamed):
                if text:
                    key = channel.parts or channel.key
                    fields[key] = streamed[key]

    # The response

    def start(self, event: Json) -> None:
        """Make up the `response.created` that should have come before this event."""
        self.faults.add("missing-start")
        given = mapping(event.get("response"))
        outcome = dict.fromkeys(given.keys() & {"usage", "error", "incomplete_details"})
        response = blank_response("", "", 0) | given | outcome
        self.started, self._id = True, string(response["id"])
        opening: Json = response | {"id": self._id, "status": "in_progress", "output": []}
        self.insert({"type": "response.created", "response": opening})

    def opening(self, event: Json) -> None:
        is_created = event["type"] == "response.created"
        if not (self.started or is_created):
            self.start(event)
        repeated = is_created and self.started
        response = self._envelope(event)
        if repeated:
            self.faults.add("repeated-start", "response.created")
            return
        early = self.objects_at(response, "output", "output") if is_created else []
        if early:
            self.faults.add("repeated-start", "output in response.created")
            response["output"] = []
        self.send(event)
        for label, fields in enumerate(filter(self.is_usable, early)):
            self.announce(label, fields).is_implied = True

    def _envelope(self, event: Json) -> Json:
        response = event.get("response")
        if type(response) is not dict:
            self.wrong_type("response", response, "an object")
            response = event["response"] = self.fold.envelope | {"output": []}
            response.pop("status", None)
        id = response.get("id")
        if not self.started:
            self.started, self._id = True, id
        if type(self._id) is not str:
            self.faults.add("missing-field", "the response's id")
            self._id = response["id"] = ""
        elif id != self._id:
            self.faults.add("id-changed" if id else "missing-field", "the response's id")
            response["id"] = self._id
            if not self._id and string(id):
                self.fold.late = self.fold.late or {"id": id}
        return response

    def ending(self, event: Json) -> None:
        response = self._envelope(event)
        output = self.objects_at(response, "output", "output")
        output[:] = filter(self.is_usable, output)
        self.ended = True
        if event["type"] != FAILED and not reported(event):
            self.finished = True
            self._mend_outcome(event["type"].removeprefix("response."), response)
            self._reconcile(output, response.get("status") == "incomplete")
            if self._orphans and not output:
                self.faults.lose("nameless-call", "its output_item.added never came")
            elif self._orphans:
                self.faults.add("missing-block-start")
            if not output and (self.items.all or response.get("output") is None):
                self.faults.add("empty-output")
                response["output"] = [self.so_far(item) for item in self.items.all]
        self.send(event)

    def end(self, *, done: bool) -> None:
        """Without its terminal event a response is not finished, however whole it looks."""

    def _mend_outcome(self, status: str, response: Json) -> None:
        if response.get("status") not in (status, "incomplete"):
            if response.get("status") is not None or status == "incomplete":
                self.faults.add("missing-field", "status")
                response["status"] = status
        usage = response.get("usage")
        if usage is None:
            return
        # Codex fails the whole turn if a count that it expects is missing.
        if not mapping(usage):
            self.faults.add("missing-field", "usage")
            response["usage"] = None
            return
        missing = [(usage, "input_tokens"), (usage, "output_tokens")]
        missing += [
            (usage[key], name) for key, name in _DETAILS.items() if type(usage.get(key)) is dict
        ]
        for counts, name in missing:
            if count(counts.get(name)) is None:
                self.faults.add("missing-field", name)
                counts[name] = Filler(0)
        if count(usage.get("total_tokens")) is None:
            self.faults.add("missing-field", "total_tokens")
            usage["total_tokens"] = int(usage["input_tokens"] + usage["output_tokens"])

    def _reconcile(self, output: list[Json], cut: bool) -> None:
        """Close what is open, and stream what only the terminal event has."""
        finals, unstreamed = self._match(output)
        for item in self.items.all:
            final = finals.get(item.position)
            must_close = item.is_open and (item.kind in _READ_BY_AGENTS or final is None)
            if final is not None and (must_close or item.is_renamed or item.kind in CALLS):
                self.keep_identity(item, final)
            if final is not None and (must_close or item.kind != "reasoning"):
                self.restore_text(item, final)
            if must_close:
                self._close(item, final, cut and item is self.items.all[-1])
        for fields in unstreamed:
            self.note_output(fields)
            if fields["type"] in CALLS or (
                fields["type"] in _READ_BY_AGENTS and any(text for _, _, text in texts_of(fields))
            ):
                self.faults.add("unstreamed-item")
                item = self.announce(None, fields)
                self.insert({"type": DONE, "output_index": item.position, "item": fields})

    def _match(self, output: list[Json]) -> tuple[dict[int, Json], list[Json]]:
        """Pair the terminal event's items with streamed ones: by id, else in order by kind."""
        finals: dict[int, Json] = {}
        unnamed = []
        for fields in output:
            item = self.items.with_id(fields["type"], fields.get("call_id"), fields.get("id"))
            if item and item.position not in finals:
                finals[item.position] = fields
            else:
                unnamed.append(fields)
        spare: dict[str, deque[Item]] = defaultdict(deque)
        for item in self.items.all if unnamed else ():
            if item.position not in finals:
                spare[item.kind].append(item)
        unstreamed = []
        for fields in unnamed:
            if candidates := spare[fields["type"]]:
                finals[candidates.popleft().position] = fields
            else:
                unstreamed.append(fields)
        return finals, unstreamed

    def _close(self, item: Item, final: Json | None, cut: bool) -> None:
        self.faults.add("missing-block-stop")
        if final is None:
            final = self.so_far(item)
            cut = cut or (item.arguments is not None and item.arguments.unfinished())
            if "status" in final or cut:
                final["status"] = "incomplete" if cut else "completed"
            if item.kind in CALLS and not string(item.name):
                self.faults.lose("nameless-call")
        where = address(item.position, {"id": item.id})
        for channel, position, text in texts_of(final):
            if not channel.parts:
                if not item.text_is_done and type(text) is str:
                    self.insert(text_done(where, channel, text))
                continue
            parts, place = item.parts[channel.parts], where | {channel.index: position}
            if parts.kinds[position : position + 1] != [channel.part]:
                continue
            if position in parts.unfinished:
                self.insert(text_done(place, channel, text))
            if position in parts.unclosed:
                part = final[channel.parts][position]
                self.insert({"type": f"{channel.part_event}.done", **place, "part": part})
        item.is_open = False
        self.insert({"type": DONE, "output_index": item.position, "item": final})
