"""Edited deltas, put back into Responses events.

Closing events repeat the text, up to four times. So none of upstream's goes out for a message,
reasoning or a call: each is written anew from the text that was sent, with upstream's other fields.
"""

from collections import Counter, defaultdict
from collections.abc import Generator, Iterable, Iterator
from typing import Any

from dialects._base.blocks import Kind
from dialects._base.native_rewriter import EditAside, NativeRewriter
from dialects._base.reader import Reader
from dialects._base.rewriter import Call, Heard, Prose
from dialects._base.target import made_up_id
from dialects._deltas import (
    Delta,
    FreeText,
    Reasoning,
    Refusal,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._json.budget import RECORD
from dialects._json.values import Json, objects, string, without
from dialects.responses._edited_item import (
    EditedItem,
    Spot,
    blank_item,
    has_mirror,
    note_part,
    own_texts,
    position_of,
    said_in,
    spelled_alike,
    spot_of,
    spots_in,
    without_blanks,
)
from dialects.responses._state import ResponsesState
from dialects.responses._unfold import address, opened, text_delta, text_done
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    BY_ITEM,
    DELTA_EVENTS,
    DONE,
    ENDINGS,
    OPENING,
    PART_EVENTS,
    PROSE,
    REFUSAL,
    SUMMARY,
    TEXT,
    THOUGHT,
    Channel,
    blank_response,
    channel_of,
    texts_by_channel,
)

_KINDS: dict[Channel, Kind] = {TEXT: Text, REFUSAL: Refusal, SUMMARY: Reasoning, THOUGHT: Reasoning}
_CHANNELS: dict[Kind, Channel] = {Text: TEXT, Refusal: REFUSAL, Reasoning: SUMMARY}
_ECHOES = {"annotations": "dropped-citation", "logprobs": "dropped-logprobs"}
# Marks a closing event's text that is not what the deltas said, as when OpenAI rewrites a summary.
# Editors get it too, and it then stands in the closing events alone.
_RESTATED = "restated"


class ResponsesRewriter(NativeRewriter[ResponsesState]):
    def __init__(self, reader: Reader[ResponsesState], edit_aside: EditAside | None) -> None:
        super().__init__(reader, edit_aside)
        self._items: dict[int, EditedItem] = {}  # by upstream's index
        self._output: list[EditedItem] = []  # the client's
        self._of_call: dict[Call, EditedItem] = {}
        self._speaking: EditedItem | None = None  # the last to get text
        self._audio: list[Json] = []
        self._terminal: Json = {}

    # Upstream's events

    def split(self, event: Json) -> Iterator[Json]:
        kind = event["type"]
        if kind == ADDED:
            added = self._items[event["output_index"]] = EditedItem(event["item"])
            for spot, part in spots_in(added.fields) if added.fields["type"] in PROSE else ():
                note_part(added, spot, part)
        item = self._item_of(event)
        if kind in ENDINGS:
            self._terminal = event
        elif kind.startswith("response.audio."):
            self._audio.append(event)
        elif item is None or not item.is_ours or kind == ADDED:
            # An aside must be edited whole, and the event that closes it has it so.
            if not (self.edit_aside and kind.endswith(".delta")):
                yield event
        elif kind in DELTA_EVENTS:
            yield from self._delta(item, event)
        elif kind in PART_EVENTS:
            channel = channel_of(item.fields["type"], PART_EVENTS[kind], event["part"]["type"])
            note_part(item, Spot(channel, event[channel.index]), event["part"])
        elif kind == ANNOTATION and event.get("annotation"):
            part = item.parts.setdefault(Spot(TEXT, event[TEXT.index]), TEXT.blank_part())
            part["annotations"].append(event["annotation"])
        elif kind == DONE:
            yield from self._unheard(item, event)
            yield event

    def _item_of(self, event: Json) -> EditedItem | None:
        index = event.get("output_index")
        return self._items.get(index) if type(index) is int else None

    def _delta(self, item: EditedItem, event: Json) -> Iterator[Json]:
        if event["delta"]:
            channel = DELTA_EVENTS[event["type"]]
            item.heard[channel] += event["delta"].encode()
            item.lead = item.lead or channel
            if not item.is_second(channel):
                yield event

    def _unheard(self, item: EditedItem, done: Json) -> Iterator[Json]:
        """Deltas for the text that editors have not had."""
        item.fields = done["item"]
        texts, passed = texts_by_channel(item.fields), Counter[Channel]()
        where = address(done["output_index"], item.fields)
        for spot, holder in spots_in(item.fields):
            channel, text = spot.channel, string(holder.get(spot.channel.key))
            if channel.parts:
                note_part(item, spot, holder)
            if not text or (item.is_second(channel) and has_mirror(item)):
                continue
            heard = "" if item.is_second(channel) else item.heard[channel].decode()
            if channel.parts and not texts[channel].startswith(heard):
                yield text_delta(where | position_of(spot), channel, text) | {_RESTATED: True}
            elif texts[channel].startswith(heard) and len(heard) < passed[channel] + len(text):
                item.lead = item.lead or channel
                new = text[max(len(heard) - passed[channel], 0) :]
                yield text_delta(where | position_of(spot), channel, new)
            passed[channel] += len(text)

    def read(self, event: Json) -> list[Delta]:
        kind, item = event["type"], self._item_of(event)
        if item is None or not item.is_ours:
            return []
        if item.fields["type"] in PROSE:
            return [_KINDS[DELTA_EVENTS[kind]](event["delta"])] if kind in DELTA_EVENTS else []
        if kind == ADDED and item.fields["name"]:
            start = ToolCallStart(len(self.origins[0]), item.fields["call_id"], item.fields["name"])
            return [start] if item.fields["type"] == "function_call" else [FreeText(), start]
        if item.origin is None:
            return []
        index = item.origin.index
        return [ToolCallEnd(index) if kind == DONE else ToolCallArguments(index, event["delta"])]

    def hear(self, heard: Heard[Json], deltas: list[Delta]) -> None:
        super().hear(heard, deltas)
        item = heard.place = self._item_of(heard.event)
        if item and deltas and isinstance(deltas[-1], ToolCallStart):
            item.origin = self.origins[0][-1]
            item.origin.fields["index"] = heard.event["output_index"]

    def whole(self, heard: Heard[Json]) -> Iterable[Json]:
        item: EditedItem = heard.place
        if not heard.texts or item.done or _RESTATED in heard.event:
            return super().whole(heard)
        return self._write(item, spot_of(heard.event), heard.event["delta"], heard.event)

    def rest(self, heard: Heard[Json]) -> Iterator[Json]:
        event, kind = heard.event, heard.event["type"]
        item: EditedItem | None = heard.place
        if kind in OPENING:
            response = event["response"] | {"output": []}
            yield self._numbered(self.with_asides_edited(event | {"response": response}))
        elif item is None:
            yield self._numbered(self.with_asides_edited(event))
        elif not item.is_ours:
            yield from self._other(item, event)
        elif item.fields["type"] not in PROSE:
            yield from self.end_calls()
        elif kind == ADDED and item.fields["type"] == "reasoning":
            yield from self._open(item)  # clients show that the model is thinking
        elif kind == DONE:
            yield from self._upstreams_done(item)
        elif event.get("logprobs") and (0, Text) in self.changed:
            self.drop("dropped-logprobs")

    def _other(self, item: EditedItem, event: Json) -> Iterator[Json]:
        event = self.with_asides_edited(event)
        if event["type"] == ADDED:
            yield from self._make_room(item)
        elif event["type"] == DONE:
            item.fields, item.done = event["item"], event["item"]
        yield self._numbered(event | {"output_index": item.index})

    def _upstreams_done(self, item: EditedItem) -> Iterator[Json]:
        if has_mirror(item) and not item.done and (0, Reasoning) not in self.changed:
            for spot, part in spots_in(item.fields):
                if spot.channel is not item.lead and (text := part.get(spot.channel.key)):
                    yield from self._write(item, spot, text)
        if item.index is not None or item.lead is None:  # or else editors have left it no text
            yield from self._close(item)
        if self._speaking and self._speaking.is_made_up:
            yield from self._close(self._speaking, "completed")
        self.changed.discard((0, Reasoning))  # encrypted content covers only its own item

    # What editors let out

    def prose(self, delta: Prose, heard: Heard[Json] | None) -> Iterable[Json]:
        kind, item = type(delta), self._speaking
        if heard and kind in heard.texts and not heard.place.done:
            item, spot = heard.place, spot_of(heard.event)
            if _RESTATED in heard.event:
                heard.place.restated.setdefault(spot, bytearray()).extend(delta.text.encode())
                return ()
        elif item and item.open_spot and _KINDS.get(item.open_spot.channel) is kind:
            spot = item.open_spot
        else:
            spot = Spot(_CHANNELS[kind])
            item = EditedItem(blank_item(spot.channel), is_made_up=True)
        assert item
        return self._write(item, spot, delta.text)

    def start_call(self, call: Call) -> Iterator[Json]:
        if call.origin:
            item = self._items[call.fields["index"]]
        else:
            fields = {"id": made_up_id("fc_"), "type": "function_call", "status": "in_progress"}
            item = EditedItem(
                fields | {"call_id": made_up_id("call_"), "arguments": ""}, is_made_up=True
            )
        self._of_call[call] = item
        item.names = {"name": call.name} | ({"call_id": call.new_id} if call.new_id else {})
        yield from self._open(item)

    def arguments(self, call: Call, text: str) -> Iterator[Json]:
        item = self._of_call[call]
        return self._write(item, Spot(BY_ITEM[item.fields["type"]]), text)

    def end_call(self, call: Call) -> Iterator[Json]:
        if call.origin and call.origin.ended:
            status = None
        else:
            status = "completed" if call.is_over() or call.arguments.blank else "incomplete"
        return self._close(self._of_call.pop(call), status)

    # The client's items

    def _make_room(self, item: EditedItem) -> Iterator[Json]:
        yield from self.end_calls()
        if last := self._speaking:
            if last.is_made_up or (item.is_made_up and last.fields["type"] == "message"):
                yield from self._close(last, "completed")
        item.index = len(self._output)
        self._output.append(item)

    def _open(self, item: EditedItem) -> Generator[Json, None, Json]:
        """Add it if it is new, and return the fields by which events name it."""
        if item.index is None:
            yield from self._make_room(item)
            fields = opened(item.fields | item.names)
            if fields.get("encrypted_content"):  # it is not yet known whether that will fit
                fields["encrypted_content"] = None
            yield self._numbered({"type": ADDED, "output_index": item.index, "item": fields})
        return address(item.index or 0, item.fields)

    def _write(
        self, item: EditedItem, spot: Spot, text: str, like: Json | None = None
    ) -> Iterator[Json]:
        where = yield from self._open(item)
        if spot not in item.sent:
            channel = spot.channel
            for earlier in sorted(item.parts, key=lambda each: each.position):
                if earlier.channel.parts == channel.parts and earlier.position < spot.position:
                    yield from self._open_spot(item, earlier, where)  # so that positions stay
            yield from self._open_spot(item, spot, where)
        item.sent[spot] += text.encode()
        if spot.channel.parts:
            self._speaking = item
        where |= position_of(spot)
        yield self._numbered(like | where if like else text_delta(where, spot.channel, text))

    def _open_spot(self, item: EditedItem, spot: Spot, where: Json) -> Iterator[Json]:
        if spot not in item.sent:
            yield from self._close_spot(item, where)
            item.sent[spot], item.open_spot = bytearray(), spot
            if spot.channel.parts:
                part = self.with_asides_edited(self._part(item, spot)).copy()
                part |= {key: [] for key in _ECHOES if part.get(key)}
                kind = f"{spot.channel.part_event}.added"
                yield self._numbered({"type": kind, **where, **position_of(spot), "part": part})

    def _close_spot(self, item: EditedItem, where: Json) -> Iterator[Json]:
        if (spot := item.open_spot) is None:
            return
        item.open_spot, channel, where = None, spot.channel, where | position_of(spot)
        part = self._settled_part(item, spot) if channel.parts else {}
        for index, note in enumerate(part.get("annotations") or ()):
            event = {"type": ANNOTATION, **where, "annotation_index": index, "annotation": note}
            yield self._numbered(event)
        if channel.key:
            done = text_done(where, channel, item.texts[spot].decode())
            yield self._numbered(done | {key: part[key] for key in ("logprobs",) if key in part})
        if channel.parts:
            yield self._numbered({"type": f"{channel.part_event}.done", **where, "part": part})

    def _part(self, item: EditedItem, spot: Spot) -> Json:
        """With the text that was sent."""
        part, key = item.parts.get(spot) or spot.channel.blank_part(), spot.channel.key
        return part | ({key: item.texts.get(spot, b"").decode()} if key else {})

    def _settled_part(self, item: EditedItem, spot: Spot) -> Json:
        part, key = self._part(item, spot), spot.channel.key
        came = item.parts.get(spot, {}).get(key)  # blank while upstream's part is open
        if key and (part[key] != came if came else (0, Text) in self.changed):
            for echo, code in _ECHOES.items():
                if part.get(echo):
                    self.drop(code)
                    part[echo] = []
        return self.with_asides_edited(part, (part.get(key, ""),))

    def _as_sent(self, item: EditedItem) -> Json:
        fields = item.fields | item.names
        if not item.is_ours:
            return self.with_asides_edited(fields) if item.done is None else fields
        if fields["type"] not in PROSE:
            spot = Spot(BY_ITEM[fields["type"]])
            text, theirs = item.sent.get(spot, b"").decode(), string(fields.get(spot.channel.key))
            is_same = text == theirs or spelled_alike(text) == spelled_alike(theirs)
            return fields if is_same else fields | {spot.channel.key: text}
        sent: defaultdict[Channel, str] = defaultdict(str)
        for spot, utf8 in item.texts.items():
            sent[spot.channel] += utf8.decode()
        if without_blanks(sent) == without_blanks(texts_by_channel(fields)):
            return self.with_asides_edited(fields, own_texts(fields))
        for parts in ("summary", "content"):
            spots = {
                each.position: each
                for each in item.parts | item.sent
                if each.channel.parts == parts
            }
            if spots or fields.get(parts):
                fields[parts] = [self._settled_part(item, spots[place]) for place in sorted(spots)]
        if fields.get("encrypted_content"):
            self.drop("dropped-signature")
            fields["encrypted_content"] = None
        return fields

    def _close(self, item: EditedItem, status: str | None = None) -> Iterator[Json]:
        """With no status, upstream's stands."""
        if item.done is None:
            where = yield from self._open(item)
            yield from self._close_spot(item, where)
            item.done = self._as_sent(item) | ({"status": status} if status else {})
            yield self._numbered({"type": DONE, "output_index": item.index, "item": item.done})

    def _numbered(self, event: Json) -> Json:
        self.sequence += 1
        return event | {"sequence_number": self.sequence}

    # The ending

    def ending(self) -> Iterator[Json]:
        yield from self.end_all_calls()
        for item in self._output:
            yield from self._close(item, "completed") if item.is_ours else ()
        transcript = "".join(
            string(e.get("delta")) for e in self._audio if "transcript" in e["type"]
        )
        is_edited = self.edit_aside and self.edit_aside(transcript) != transcript
        if self._audio and (is_edited or self.has_changed(0)):
            self.drop("dropped-media")
        else:
            yield from map(self._numbered, self._audio)
        response = self._terminal["response"]
        final = objects(response.get("output"))
        by_id = {string(fields.get("id")): fields for fields in final}
        for item in self._output:
            item.fields = by_id.get(item.fields["id"], item.fields)  # if upstream left it open
        output = [item.done or self._as_sent(item) for item in self._output]
        # The terminal event may say more of an item, or divide the text otherwise.
        if said_in(final) == said_in(output):
            output = [self.with_asides_edited(fields, own_texts(fields)) for fields in final]
        yield self._numbered(self._terminal | {"response": self._with_output(response, output)})

    def stopped_ending(self, text: str) -> Iterator[Json]:
        for item in self._output:
            if not (item is self._speaking and item.fields["type"] == "message"):
                yield from self._close(item, "incomplete")
        if text:
            yield from self.prose(Text(text), None)
        if self._speaking:
            yield from self._close(self._speaking, "incomplete")
        response = blank_response("", "", 0) | self.response() | {"status": "incomplete"}
        response |= {"incomplete_details": {"reason": "content_filter"}, "error": None}
        yield self._numbered({"type": "response.incomplete", "response": response})

    def response(self) -> Json:
        output = [item.done or self._as_sent(item) for item in self._output]
        response = self._terminal.get("response") or self.state.response()
        return self._with_output(response | {"id": self.state.client_id or ""}, output)

    def _with_output(self, response: Json, output: list[Json]) -> Json:
        others = self.with_asides_edited(without(response, "output", "output_text"))
        response = response | others | {"output": output}
        if response.get("output_text"):
            messages = (item for item in output if item["type"] == "message")
            response["output_text"] = "".join(texts_by_channel(m).get(TEXT, "") for m in messages)
        return response

    def resume(self) -> None:
        self.sequence = self.state.sequence
        for known in self.state.items.all:
            item = EditedItem(known.so_far() | {"id": known.id}, index=known.position)
            item.done = None if known.is_open else item.fields
            self._output.append(item)
            if known.is_open and item.is_ours:
                self._speaking = item
                for part in known.all_parts():
                    spot = Spot(part.channel, part.index or 0)
                    item.parts[spot], item.sent[spot] = (
                        part.so_far(),
                        bytearray(part.given or part.utf8),
                    )
                    item.open_spot = None if part.text_is_done else spot

    def kept(self) -> Iterator[Any]:
        yield from super().kept()
        yield self._audio
        for item in {*self._items.values(), *self._output}:
            yield RECORD * (1 + len(item.parts))
            yield from (item.done, *item.heard.values(), *item.texts.values())
