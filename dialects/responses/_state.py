"""A Responses stream's state, and the road that a well-formed event takes through it.

The response is the terminal event's, whole. Items are built from their deltas to check the events
that close them, and for a stream that is cut or whose terminal event lacks them.
"""

from collections.abc import Iterator
from typing import Any

from dialects._base.failure import has_failed
from dialects._base.faults import Faults
from dialects._base.json import Json, Path, count, mapping, objects, string
from dialects._base.mends import add_arguments
from dialects._base.size import RECORD
from dialects._base.state import State, Summary, Token
from dialects.responses import _closing as closing
from dialects.responses import _mends as mends
from dialects.responses._items import Item, Items, Part, without_content
from dialects.responses._shell import add_to_shell
from dialects.responses._summary import summarise
from dialects.responses._terminal import close_response
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    ARGUMENTS,
    CALLS,
    DELTA_EVENTS,
    DONE,
    DONE_EVENTS,
    ENDINGS,
    FAILED,
    MEDIA,
    OPENING,
    PART_EVENTS,
    PROGRESS,
    PROSE,
    TEXT,
    Channel,
    blank_response,
    text_of,
)

_ROUTING_KEYS = ("type", "item_id", "output_index", "content_index", "summary_index", "logprobs")
_REQUIRED = ("object", "created_at", "model", "parallel_tool_calls", "tool_choice", "tools")
# What an opening event says of these is out of date by the end.
_OUTCOME = ("status", "usage", "error", "incomplete_details", "completed_at", "output_text")


class ResponsesState(State):
    usually_varying = (("sequence_number",), ("obfuscation",))

    id = ""
    """The first that upstream gave the response."""
    client_id: str | None = None
    """The id in the clean `response.created`, once there is one."""
    start_is_made_up = False
    opening: Json | None = None
    """What upstream's opening events said of the response."""
    early_usage: Json | None = None
    final: Json | None = None
    """The terminal event's response."""
    blank_call: Item | None = None
    """A call that was just done with no arguments. It stays open, since they may yet come."""

    def __init__(self, faults: Faults, strict: bool, content: bool, limit: int) -> None:
        super().__init__(faults, strict, content, limit)
        self.items = Items()
        self.held: dict[object, Json] = {}
        """Events that a later one may yet change: an `added` by its item, a first delta by its
        part, and a blank call's `done` by its position."""

    def apply(self, event: Json) -> bool:
        kind = event.get("type")
        if type(kind) is not str:
            mends.drop_unknown_event(self, event)
            return False
        previous = self.sequence
        if type(number := event.get("sequence_number")) is int:
            self.sequence = number
        if self.client_id is None and kind != "response.created":
            mends.make_up_start(self, event)
        if channel := DELTA_EVENTS.get(kind):
            return self._delta(event, channel)
        if kind in OPENING:
            self._open(event, starts_over=self.sequence < previous)
        elif kind == ADDED:
            fields = mends.usable_item(self, event.get("item"))
            if fields and not (self.items.all and mends.is_added_again(self, event, fields)):
                self.add_item(event)
        elif kind == DONE:
            self._item_done(event)
        elif kind in PART_EVENTS:
            self._part(event, kind)
        elif channel := DONE_EVENTS.get(kind):
            self._text_done(event, channel)
        elif kind in ENDINGS:
            self._finish(event)
        elif kind == ANNOTATION:
            self._annotation(event)
        elif kind in PROGRESS:
            self._progress(event, kind)
        elif kind != "response.error":  # which the engine has reported
            mends.drop_unknown_event(self, event)
        return False

    # Texts

    def _delta(self, event: Json, channel: Channel) -> bool:
        text = event.get("delta")
        if type(text) is not str and (text := mends.as_text(self, event, channel, "delta")) is None:
            return False
        part = self._last_part(event, channel) or mends.find_part(self, event, channel, text)
        if part is None:
            return False
        if event.get("logprobs") and self.content:
            part.list_at("logprobs").extend(objects(event["logprobs"]))
        if text:
            self.has_output = True
            self.append(part, event)
        self.clean.append(event)
        return text != ""

    def append(self, part: Part, delta: Json) -> None:
        if part.given:
            mends.repeat_or_continue(self, part, delta)
        elif part.arguments:
            add_arguments(self, part.arguments, delta, "delta")
            part.utf8 = part.arguments.utf8
            if self.held:  # real arguments empty `undecided`
                self.undecided.add(mends.HOLDING)
        else:
            part.utf8 += delta["delta"].encode()
            if not self.content:
                part.forget()

    def _last_part(self, event: Json, channel: Channel) -> Part | None:
        """The last item's last part, if it is open and the event names it rightly."""
        if items := self.items.all:
            item, index = items[-1], event.get("output_index")
            if item.id == event.get("item_id") and item.position == index and type(index) is int:
                if item.is_open and (parts := item.parts.get(channel.parts)):
                    label = event.get(channel.index) if channel.parts else 0
                    part = parts[-1]
                    if type(label) is int and label == part.position:
                        return part if item.labels.get((channel, label)) is part else None
        return None

    def _text_done(self, event: Json, channel: Channel) -> None:
        key = channel.key
        text = event.get(key)
        if type(text) is not str and (text := mends.as_text(self, event, channel, key)) is None:
            return
        part = self._last_part(event, channel) or mends.find_part(self, event, channel, text)
        if part is None:
            return
        if part.text_is_done:
            self.faults.add("stray-stop")
            return
        item = self.items.all[event["output_index"]]
        if item in self.held:
            mends.learn_identity(self, item, event)
        closing.check_part(self, item, part, event)
        part.text_is_done = True
        self.clean.append(event)

    def _part(self, event: Json, kind: str) -> None:
        if not mends.is_usable_part(self, event.get("part")):
            return
        fields = event["part"]
        channel = mends.channel_of_part(self, event, PART_EVENTS[kind])
        if kind.endswith("added"):
            self._add_part(event, channel)
            return
        text = fields[channel.key] if channel.key else ""
        part = self._last_part(event, channel) or mends.find_part(self, event, channel, text)
        if part is None:
            return
        if part.is_done:
            self.faults.add("stray-stop")
            return
        if channel.key:
            closing.check_part(self, self.items.all[event["output_index"]], part, fields)
        part.text_is_done = part.is_done = True
        if self.content:
            part.fields, part.lists = fields, {}
        self.clean.append(event)

    def _add_part(self, event: Json, channel: Channel) -> None:
        item = mends.open_item(self, event, channel.item, has_news=True)
        if item is None or (item.parts and mends.is_part_added_again(self, event, item, channel)):
            return
        part = item.add_part(channel, event.get(channel.index), event["part"])
        part.is_announced = True
        if part.given:
            self.has_output = True
        mends.address(self, event, item, part)
        self.clean.append(event)

    def _annotation(self, event: Json) -> None:
        if part := self._last_part(event, TEXT) or mends.find_part(self, event, TEXT, ""):
            if annotation := event.get("annotation"):
                annotations = part.list_at("annotations")
                mends.renumber(self, event, "annotation_index", len(annotations))
                annotations.append(annotation if self.content else None)
            self.clean.append(event)

    # Items

    def add_item(self, event: Json) -> Item:
        fields, label, items = event["item"], event.get("output_index"), self.items
        if self.blank_call:
            closing.close_blank_call(self, self.blank_call)
        item = Item(len(items.all), fields)
        items.all.append(item)
        items.know_as(item, label, item.id)
        if not item.id or item.id in items.ids:
            mends.give_item_id(self, item, event)
        items.ids.add(item.id)
        if item.kind in CALLS or item.kind == "tool_search_call":
            mends.hold_until_identified(self, item, event)
        if not self.has_output:
            self.has_output = item.kind not in PROSE or text_of(fields) != ""
        if not self.content:
            item.fields = without_content(fields)
        mends.renumber(self, event, "output_index", item.position)
        self.clean.append(event)
        return item

    def _item_done(self, event: Json) -> None:
        if fields := mends.usable_item(self, event.get("item")):
            item = self.items.all[-1] if self.items.all else None
            is_last = item and item.id == fields.get("id") and item.kind == fields["type"]
            if not (item and is_last and item.is_open):
                item = closing.item_done_by(self, event, fields)
            if self.blank_call:
                closing.close_blank_call(
                    self, self.blank_call, is_too_early=item is self.blank_call
                )
            if item and item.kind in CALLS and not (fields[CALLS[item.kind]] or item.has_text):
                self.blank_call = item
                mends.hold(self, item.position, event)
            elif item:
                closing.close_item(self, item, event)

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
                mends.renumber(self, event, "output_index", item.position)
            else:
                mends.address(self, event, item)
            if home.startswith("shell_call") and item.is_open and self.content:
                add_to_shell(item.fields, event)
        self.clean.append(event)

    # The response

    def _open(self, event: Json, *, starts_over: bool) -> None:
        is_created = event["type"] == "response.created"
        response = mends.response_in(self, event)
        id = response.get("id")
        # Copilot gives each event a new id, but it starts only once.
        if (is_created or starts_over) and self.id and id != self.id and string(id):
            self.fail_as_blended()
            return
        is_first = self.client_id is None
        if is_first:
            self.id = self.client_id = string(id)
        if id != self.client_id:
            mends.keep_response_id(self, response)
        if self.opening is None:
            self.opening = response
        elif response != self.opening:
            self.opening = self.opening | _without_blanks(response)
        if (usage := response.get("usage")) and any(map(count, mapping(usage).values())):
            self.early_usage = usage
        if not is_first and (is_created or self.items.all):
            if mends.is_start_repeated(self, event):
                return
        mends.send_opening(self, event)

    def _finish(self, event: Json) -> None:
        response = mends.response_in(self, event)
        if response.get("id") != self.client_id:
            mends.keep_response_id(self, response)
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
        opening = _without_blanks(self.opening or {})
        settings = {key: value for key, value in opening.items() if key not in _OUTCOME}
        lacking = [key for key in _REQUIRED if key in settings and sparse.get(key) in (None, "")]
        return settings | sparse | {key: settings[key] for key in lacking} if lacking else sparse

    def end(self, *, done: bool) -> None:
        """Without its terminal event a response is not finished, however whole it looks."""
        if self.blank_call:
            closing.close_blank_call(self, self.blank_call)

    def response(self) -> Json:
        response = self.final
        if response is None:
            start = blank_response("", "", 0) if self.start_is_made_up else {}
            response = start | (self.opening or {}) | {"output": []}
        output = response["output"] or [
            item.so_far() for item in self.items.all if not mends.is_nameless(item)
        ]
        return response | {"id": self.id, "output": output}

    def summary(self, response: Json) -> Summary:
        return summarise(self, response)

    def kept(self) -> Iterator[Any]:
        yield from (self.opening, self.early_usage, self.final)
        yield from self.held.values()
        yield RECORD // 4 * len(self.items.known)
        for item in self.items.all:
            yield from (RECORD, item.fields, item.upstream_id, item.name)
            for part in item.all_parts():
                yield from (RECORD, part.fields, part.lists, part.given, part.utf8)

    # The fast path

    def token(self, event: Json) -> Token | None:
        channel = DELTA_EVENTS.get(event["type"])
        if channel is None or self.held or type(event["delta"]) is not str or event.get("logprobs"):
            return None
        return Token(("delta",), channel is ARGUMENTS)

    def may_vary(self, path: Path) -> bool:
        return path[0] not in _ROUTING_KEYS


def _without_blanks(response: Json) -> Json:
    return {key: value for key, value in response.items() if value not in (None, "")}
