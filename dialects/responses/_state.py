"""A Responses stream's state, and how each well-formed event is added to it.

The response is the terminal event's, whole. Items are built from their deltas to check the events
that close them, and for a stream that is cut or whose terminal event lacks them.
"""

from collections import deque
from collections.abc import Iterator
from typing import Any

from dialects._base.building import built
from dialects._base.faults import Faults
from dialects._base.mends import add_arguments, renumber, whole_counts
from dialects._base.state import State, Summary
from dialects._failure import has_failed
from dialects._json.budget import RECORD
from dialects._json.values import Json, count, mapping, objects, string
from dialects._result import Usage
from dialects.responses import _closing as closing
from dialects.responses import _identity as identity
from dialects.responses import _mends as mends
from dialects.responses._events import unused_item_id
from dialects.responses._items import Item, Items, Part, without_content
from dialects.responses._shell import add_to_item
from dialects.responses._summary import neutral_usage, summarise
from dialects.responses._terminal import close_response
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    CALLS,
    DELTA_EVENTS,
    DONE,
    DONE_EVENTS,
    ENDINGS,
    FAILED,
    GROWING,
    MEDIA,
    OPENING,
    PART_EVENTS,
    PROGRESS,
    PROSE,
    TEXT,
    Channel,
    blank_response,
    channel_of,
    text_of,
    with_start_fields,
)

_REQUIRED = ("object", "created_at", "model", "parallel_tool_calls", "tool_choice", "tools")
# What an opening event says of these is out of date by the end.
_OUTCOME = ("status", "usage", "error", "incomplete_details", "completed_at", "output_text")


class ResponsesState(State):
    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        super().__init__(faults, strict, content, limit)
        self.id = ""  # the first that upstream gave the response
        self.client_id: str | None = None  # in the clean `response.created`, once there is one
        self.start_is_made_up = False
        self.restarted_after = 0  # how many items there were when `response.created` came again
        self.passes_through = False  # see `_apply_resumed`
        self.opening: Json = {}  # what upstream's opening events said of the response
        self.final: Json | None = None  # the terminal event's response
        self.usage: Usage | None = None
        self.items = Items()
        self.part: Part | None = None  # the open part that the next event is most likely about
        # Events that a later one may still change. The key of an `output_item.added` is its item,
        # of a first delta its part, and of a blank call's `output_item.done` its position.
        self.held: dict[object, Json] = {}
        self.blank_call: Item | None = None  # just done with no arguments, which may yet come

    def apply(self, event: Json) -> bool:
        kind = event.get("type")
        if type(kind) is not str:
            mends.drop_unknown_event(self, event)
            return False
        if type(number := event.get("sequence_number")) is int:
            self.sequence = number
        if self.client_id is None and kind != "response.created":
            if self.is_repaired and mends.is_resumed(event):
                return self._apply_resumed(event)
            mends.make_up_start(self, event)
        elif self.passes_through:
            return self._apply_resumed(event)
        if self.blank_call and closing.moves_on(self, self.blank_call, event):
            closing.close_blank_call(self, self.blank_call)
        if kind in DELTA_EVENTS:
            return self._delta(event, DELTA_EVENTS[kind])
        if kind in PART_EVENTS:
            self._part(event, kind)
        elif kind in OPENING:
            self._open(event)
        elif kind == ADDED:
            fields = mends.usable_item(self, event.get("item"))
            if 0 < self.restarted_after == len(self.items.all) and not event.get("output_index"):
                self.fail_as_blended()  # a retry that keeps the id
            elif fields and not (self.items.all and mends.is_added_again(self, event, fields)):
                self.add_item(event)
        elif kind == DONE:
            self._item_done(event)
        elif kind in DONE_EVENTS:
            self._text_done(event, DONE_EVENTS[kind])
        elif kind in ENDINGS:
            self._finish(event)
        elif kind == ANNOTATION:
            self._annotation(event)
        elif kind in PROGRESS:
            self._progress(event, kind)
        elif kind != "response.error":  # which the engine has reported
            mends.drop_unknown_event(self, event)
        return False

    def _apply_resumed(self, event: Json) -> bool:
        """A repair passes a resumed stream's events on as they are. The result gets mended copies.

        Its client has had the start and the earlier items. A start of ours would also need an id,
        and upstream's comes only at the end.
        """
        clean, self.clean = self.clean, deque(maxlen=0)
        self.passes_through = self.is_repaired = False
        self.apply(built(event))
        self.stop_holding()
        self.clean, self.passes_through, self.changed, self.retraction = clean, True, False, ""
        if event["type"].startswith("response.") or event["type"] == "keepalive":
            clean.append(event)
        return False

    # Texts

    def _part_for(self, event: Json, channel: Channel, text: str) -> Part | None:
        """The open part that an event is about. `None` drops the event."""
        part = self.part
        # `is` tells 1 from `true` and 1.0. Above 256 it may be false, and `find_part` then checks.
        if (
            part
            and part.channel is channel
            and part.item_id == event.get("item_id")
            and part.output_index is event.get("output_index")
            and part.index is event.get(channel.index)
        ):
            return part
        return mends.find_part(self, event, channel, text)

    def _delta(self, event: Json, channel: Channel) -> bool:
        text = event.get("delta")
        if type(text) is not str and (text := mends.as_text(self, event, channel, "delta")) is None:
            return False
        if (part := self._part_for(event, channel, text)) is None:
            return False
        if event.get("logprobs") and self.content:
            part.list_at("logprobs").extend(objects(event["logprobs"]))
        self.clean.append(event)
        if not text:
            return False
        # A call's first delta opens with `{`, so the fast path cannot start from it.
        may_start_run = part.arguments is None or not part.arguments.blank
        self.append(part, event)
        return may_start_run

    def append(self, part: Part, delta: Json) -> None:
        self.has_output = True
        if part.given:
            mends.repeat_or_continue(self, part, delta)
        elif part.arguments:
            add_arguments(self, part.arguments, delta, "delta")
            part.utf8 = part.arguments.utf8
        else:
            part.utf8 += delta["delta"].encode()
            if not self.content:
                part.forget()

    def _text_done(self, event: Json, channel: Channel) -> None:
        key = channel.key
        text = event.get(key)
        if type(text) is not str and (text := mends.as_text(self, event, channel, key)) is None:
            return
        if (part := self._part_for(event, channel, text)) is None:
            return
        if part.text_is_done:
            self.faults.add("stray-stop")
            return
        if self.held:
            identity.learn_identity(self, self.items.all[part.output_index], event)
        if not part.says(text):
            closing.other_text(self, part, event)
        part.text_is_done = True
        self.clean.append(event)

    def _part(self, event: Json, kind: str) -> None:
        fields: Any = event.get("part")
        if not mends.is_usable_part(self, fields):
            return
        if ".reasoning_part." in kind:
            mends.rename_reasoning_part(self, event)
        parts = PART_EVENTS[kind]
        is_reasoning = parts == "summary" or fields["type"] == "reasoning_text"
        channel = channel_of("reasoning" if is_reasoning else "message", parts, fields["type"])
        if kind.endswith("added"):
            self._add_part(event, channel)
        else:
            self._part_done(event, channel)

    def _add_part(self, event: Json, channel: Channel) -> None:
        item = self._last_item(channel.item, event.get("item_id"))
        item = item or mends.open_item(self, event, channel.item, has_text=True)
        if item is None or (item.labels and mends.is_part_added_again(self, event, item, channel)):
            return
        label = event.get(channel.index)
        part = item.add_part(channel, label, event["part"])
        part.is_announced = True
        if part.given:
            self.has_output = True
        is_in_place = label is part.index and event.get("output_index") is item.position
        if is_in_place and event.get("item_id") == item.id:
            self.part = part
        else:
            self.part = None
            mends.address(self, event, item, part)
        self.clean.append(event)

    def _part_done(self, event: Json, channel: Channel) -> None:
        fields = event["part"]
        text = fields[channel.key] if channel.key else ""
        if (part := self._part_for(event, channel, text)) is None:
            return
        if part.is_done:
            self.faults.add("stray-stop")
            return
        if not part.says(text):
            closing.other_text(self, part, fields)
        part.text_is_done = part.is_done = True
        if self.content:
            part.fields, part.lists = fields, {}
        self.clean.append(event)

    def _annotation(self, event: Json) -> None:
        if part := self._part_for(event, TEXT, ""):
            if annotation := event.get("annotation"):
                annotations = part.list_at("annotations")
                renumber(self, event, "annotation_index", len(annotations))
                annotations.append(annotation if self.content else None)
            self.clean.append(event)

    # Items

    def _last_item(self, kind: str, id: Any) -> Item | None:
        """The last item, if it is open and this is its type and id."""
        item = self.items.all[-1] if self.items.all else None
        return item if item and item.id == id and item.kind == kind and item.is_open else None

    def know_as(self, item: Item, label: Any, id: Any) -> None:
        """From now on, this index and id mean this item."""
        self.items.know_as(item, label, id)
        self.part = None

    def add_item(self, event: Json) -> Item:
        fields, label, items = event["item"], event.get("output_index"), self.items
        position, id = len(items.all), string(fields.get("id"))
        if id and id not in items.ids:
            item = Item(position, id, fields)
        else:  # the JavaScript SDK wants each item to have an id of its own
            item = Item(position, unused_item_id(position, items.ids), fields)
            item.upstream_id, item.stand_ins["id"] = id, item.id
            event["item"] = identity.for_clients(self, item, fields)
        items.all.append(item)
        items.ids.add(item.id)
        self.know_as(item, label, id)
        if label is not position:
            renumber(self, event, "output_index", position)
        if item.kind not in PROSE:
            self.has_output = True
            if "" in item.parts and not item.stand_ins:
                self.part = item.parts[""][0]
            if item.kind in CALLS or item.kind == "tool_search_call":
                identity.hold_until_identified(self, item, event)
        elif item.labels and text_of(fields):
            self.has_output = True
        if not self.content:
            item.fields = without_content(fields)
        self.clean.append(event)
        return item

    def _item_done(self, event: Json) -> None:
        if not (fields := mends.usable_item(self, event.get("item"))):
            return
        item = self._last_item(fields["type"], fields.get("id"))
        item = item or closing.item_done_by(self, event, fields)
        if self.blank_call:
            closing.close_blank_call(self, self.blank_call, is_too_early=item is self.blank_call)
        if item is None:
            return
        if item.kind in CALLS and not (fields[CALLS[item.kind]] or item.has_text):
            self.blank_call = item
            self.hold_event(item.position, event)
            return
        if not item.was_streamed_as(fields):
            closing.check_texts(self, item, fields)
        self.close_item(item, event)

    def close_item(self, item: Item, done: Json) -> None:
        fields = done["item"]
        identity.keep_identity(self, item, fields)
        if item.stand_ins:
            done["item"] = identity.for_clients(self, item, fields)
        if item.kind in CALLS:
            self.placeholders.discard(item.parts[""][0].arguments)
            if not fields.get("status"):  # without which the AI SDK does not see the call
                self.mended("missing-field", "a call's status")
                done["item"] = done["item"] | {"status": "completed"}
        if done.get("output_index") is not item.position:
            renumber(self, done, "output_index", item.position)
        item.close(fields, content=self.content)
        self.part = None
        self.clean.append(done)

    def _progress(self, event: Json, kind: str) -> None:
        """An event that only shows that something is happening, or streams a shell's text."""
        if kind in MEDIA:
            self.has_output = True
        if home := PROGRESS[kind]:
            item = self.items.find(home, event.get("output_index"), event.get("item_id"))
            if item is None:
                self.faults.add("stray-event")
                return
            if home == "shell_call" and "item_id" not in event:  # OpenAI gives these none
                renumber(self, event, "output_index", item.position)
            else:
                mends.address(self, event, item)
            if home in GROWING and item.is_open and self.content:
                add_to_item(item.fields, event)
        self.clean.append(event)

    # The response

    def _open(self, event: Json) -> None:
        response = mends.response_in(self, event)
        id, is_first = response.get("id"), self.client_id is None
        if is_first:
            self.id = self.client_id = string(id)
        if id != self.client_id:
            if self.id and string(id) not in ("", self.id) and mends.starts_over(self, event):
                self.fail_as_blended()
                return
            mends.keep_response_id(self, response)
        if not self.opening:
            self.opening = response.copy()
        elif response != self.opening:
            self.opening |= _without_blanks(response)
        if (usage := response.get("usage")) and any(map(count, mapping(usage).values())):
            self.usage = neutral_usage(usage, is_final=False)
        if not is_first and mends.is_start_repeated(self, event):
            return
        self.clean.append(event)
        if response.get("output") and not self.items.all:
            mends.items_in_opening(self, event)
        if (whole := with_start_fields(response)) is not response:
            self.mended("missing-field", "created_at, model or output")
            event["response"] = whole

    def _finish(self, event: Json) -> None:
        response = mends.response_in(self, event)
        if response.get("id") != self.client_id:
            mends.keep_response_id(self, response)
        if (usage := response.get("usage")) and type(usage) is dict:
            if float in map(type, usage.values()):
                whole_counts(self, usage)
            self.usage = neutral_usage(usage, is_final=True)
        self.ended = True
        self.finished = event["type"] != FAILED and not (event.get("error") or has_failed(response))
        close_response(self, event)
        for key in _REQUIRED:
            if response.get(key) in (None, ""):
                response = self._with_settings(response)
                break
        if not self.content:
            response = response | {"output": [*map(without_content, response["output"])]}
        self.final = response

    def _with_settings(self, sparse: Json) -> Json:
        """A terminal response that lacks required fields takes what the opening events said."""
        opening = _without_blanks(self.opening)
        settings = {key: value for key, value in opening.items() if key not in _OUTCOME}
        lacking = [key for key in _REQUIRED if key in settings and sparse.get(key) in (None, "")]
        return settings | sparse | {key: settings[key] for key in lacking} if lacking else sparse

    def end(self, *, done: bool) -> None:
        """Without its terminal event a response is not finished, however whole it looks."""
        if self.blank_call:
            closing.close_blank_call(self, self.blank_call)
        if self.passes_through:
            self.clean.clear()

    def response(self) -> Json:
        output = (self.final and self.final["output"]) or [
            item.so_far() for item in self.items.all if not identity.is_nameless(item)
        ]
        return self._response_with(output)

    def _response_with(self, output: list[Json]) -> Json:
        response = self.final
        if response is None:
            start = blank_response("", "", 0) if self.start_is_made_up else {}
            response = start | self.opening
        return response | {"id": self.id, "output": output}

    def summary(self, response: Json) -> Summary:
        return summarise(self, response)

    def kept(self) -> Iterator[Any]:
        yield from (self.opening, self.usage and self.usage.raw, self.final)
        yield from self.held.values()
        yield from ([label] for _, label in self.items.known)
        for item in self.items.all:
            yield from (RECORD, item.fields, item.upstream_id, item.name)
            for part in item.all_parts():
                yield from (RECORD, part.fields, part.lists, part.given, part.utf8)

    def unparsed(self) -> Iterator[bytes]:
        for item in self.response()["output"]:
            if item["type"] in CALLS:
                yield string(item.get(CALLS[item["type"]])).encode()

    def failed_response(self, *, with_content: bool) -> Json:
        return self.response() if with_content else self._response_with([])

    # For mends

    def fill(self, holder: Json, key: str, value: Any) -> None:
        self.mended("missing-field", key)
        holder[key] = value

    def insert(self, event: Json) -> None:
        self.clean.append(self.numbered(event))

    def numbered(self, event: Json) -> Json:
        """Give an inserted event the current `sequence_number`, so that the others keep theirs."""
        if self.sequence >= 0:
            event["sequence_number"] = self.sequence
        return event

    def hold_event(self, subject: object, event: Json) -> None:
        """As `hold`, and keep the event that may have to change."""
        self.held[subject] = event
        self.hold(subject)

    def release_event(self, subject: object) -> Json:
        self.release(subject)
        return self.held.pop(subject)


def _without_blanks(response: Json) -> Json:
    return {key: value for key, value in response.items() if value not in (None, "")}
