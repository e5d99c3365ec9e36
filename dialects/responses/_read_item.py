"""One output item of a Responses stream, as steps."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dialects._base.steps import Block, Close, Kind, Note, Open, Piece, Step
from dialects._json.values import Json, objects, string, whole, without
from dialects.responses._events import opened_part
from dialects.responses._summary import reasoning_of
from dialects.responses._wire import (
    BY_ITEM,
    PROSE,
    REFUSAL,
    RESTATED,
    SUMMARY,
    TEXT,
    THOUGHT,
    Channel,
    channel_of,
    texts_by_channel,
)

_KINDS: dict[Channel, Kind] = {
    TEXT: "text",
    REFUSAL: "refusal",
    SUMMARY: "reasoning",
    THOUGHT: "reasoning",
}
_LOSSES = {"annotations": "dropped-citation", "logprobs": "dropped-logprobs"}
_USUAL = frozenset(
    (
        *("type", "sequence_number", "item_id", "output_index", "content_index", "summary_index"),
        *("delta", "logprobs", "obfuscation"),
    )
)

Place = tuple[Channel, int]


class ItemReader:
    """For a message, reasoning, or a call that the client runs."""

    def __init__(self, block: Block, keeps_text: bool) -> None:
        self.block = block
        self.is_open = True
        self._keeps_text = keeps_text
        self._lead: Channel | None = None  # that of its first delta
        self._heard: defaultdict[Channel, bytearray] = defaultdict(bytearray)
        self._added: dict[Place, Json] = {}  # each part's event. It opens with its first text
        self._parts: dict[Place, Block] = {}
        self._lists: dict[Block, Json] = {}  # each open part's annotations and logprobs so far

    def takes(self, channel: Channel) -> bool:
        """Reasoning's summary and text may mirror each other, so only the first is streamed."""
        return channel.item != "reasoning" or self._lead in (None, channel)

    def delta(self, channel: Channel, event: Json) -> Iterator[Step]:
        block, text = self.block, event["delta"]
        if channel.parts:
            place = channel, event[channel.index]
            if place not in self._parts:
                yield self._open(place)
            block = self._parts[place]
            if event.get("logprobs") and block in self._lists:
                yield from self._gather(block, "logprobs", event["logprobs"])
        if text:
            self._lead = self._lead or channel
            heard = self._heard[channel]
            if self._keeps_text:
                heard += text.encode()
            is_usual = _USUAL.issuperset(event)
            yield Piece(block, text, None if is_usual else _unusual_fields(event))

    def annotation(self, event: Json) -> Iterator[Step]:
        if (place := (TEXT, event[TEXT.index])) not in self._parts:
            yield self._open(place)
        if (block := self._parts[place]) in self._lists:
            yield from self._gather(block, "annotations", objects([event.get("annotation")]))

    def part_event(self, channel: Channel, event: Json) -> Iterator[Step]:
        place = channel, event[channel.index]
        if event["type"].endswith("added"):
            if self._keeps_text:
                self._added[place] = event | {"part": opened_part(channel, event["part"])}
        elif block := self._parts.get(place):
            yield from self._close(block, channel, event)

    def unheard(self, fields: Json, *, is_done: bool) -> Iterator[Step]:
        """The text of the item that no delta has carried."""
        if fields["type"] not in PROSE:
            text = string(fields.get(BY_ITEM[fields["type"]].key))
            if text and not self._heard:
                self._heard[BY_ITEM[fields["type"]]] += text.encode()
                yield Piece(self.block, text)
            return
        texts, mirror = texts_by_channel(fields), None
        if texts.get(SUMMARY) and texts.get(THOUGHT):
            said = reasoning_of(fields, is_done=is_done)
            if said != texts[SUMMARY] + texts[THOUGHT]:
                lead = self._lead or (SUMMARY if said == texts[SUMMARY] else THOUGHT)
                mirror = THOUGHT if lead is SUMMARY else SUMMARY
                if rest := said[len(texts[lead]) :]:  # a cut fell between a delta and its mirror
                    yield Piece(self.block.child("reasoning"), rest)
        for place, part in parts_in(fields):
            channel = place[0]
            if channel in self._heard or channel is mirror:
                continue
            if (text := string(part.get(channel.key))) or not channel.key:
                if place not in self._parts:
                    yield self._open(place, part)
                if text:
                    yield Piece(self._parts[place], text)
                yield from self._close(self._parts[place], channel, {"part": part})

    def done(self, event: Json) -> Iterator[Step]:
        fields, block, self.is_open = event["item"], self.block, False
        for place, part in parts_in(fields) if self._lists else ():
            if place in self._parts:
                yield from self._close(self._parts[place], place[0], {"part": part})
        yield from map(Close, self._lists)
        yield from self.unheard(fields, is_done=True)
        yield from self.losses(fields)
        if not self._keeps_text:
            yield Close(block)
            return
        if fields["type"] in PROSE:
            yield from self._restated(fields)
            lists = {key: fields[key] for key in ("summary", "content") if fields.get(key)}
            yield Note(block, lists, repeats=texts_in(fields))
            blank: Json = {key: [] for key in lists}
        else:
            channel = BY_ITEM[fields["type"]]
            text, heard = string(fields.get(channel.key)), self._heard[channel].decode()
            if text != heard and respelled(text) == respelled(heard):
                yield Note(block, {channel.key: text}, repeats=[text])
            blank = {channel.key: ""} if text else {}
        if fields.get("encrypted_content"):
            blank["encrypted_content"] = None
        self._heard.clear()
        yield Close(block, event | {"item": fields | blank})

    def losses(self, fields: Json) -> Iterator[Step]:
        """List what only a closing event has, if it is dropped."""
        for place, part in parts_in(fields):
            for key, loss in _LOSSES.items():
                if part.get(key):
                    yield Note(self._parts.get(place, self.block), None, loss)

    def kept(self) -> Iterator[Any]:
        yield from (*self._heard.values(), *self._lists.values(), *self._added.values())

    def _restated(self, fields: Json) -> Iterator[Step]:
        summary, heard = texts_by_channel(fields).get(SUMMARY), self._heard.get(SUMMARY)
        if summary and heard and summary != heard.decode():
            for (channel, _), part in parts_in(fields):
                if channel is SUMMARY:
                    block = self.block.child("reasoning", _added(channel, part) | {RESTATED: True})
                    yield from (Open(block), Piece(block, part[channel.key]), Close(block))

    def _open(self, place: Place, part: Json | None = None) -> Step:
        channel = place[0]
        added = self._added.pop(place, None) or _added(channel, part or channel.blank_part())
        block = self._parts[place] = self.block.child(_KINDS.get(channel, "opaque"), added)
        self._lists[block] = {}
        return Open(block)

    def _gather(self, part: Block, key: str, entries: list[Any]) -> Iterator[Step]:
        if self._keeps_text:
            self._lists[part].setdefault(key, []).extend(entries)
        else:
            yield Note(part, None, _LOSSES[key])

    def _close(self, block: Block, channel: Channel, event: Json) -> Iterator[Step]:
        if (lists := self._lists.pop(block, None)) is None:
            return
        for key, loss in _LOSSES.items() if channel.key else ():
            if entries := event["part"].get(key) or lists.get(key):
                said = "".join(string(each.get("token")) for each in objects(entries))
                yield Note(block, {key: entries}, loss, says=said)
        if self._keeps_text:
            yield Close(block, event | {"part": opened_part(channel, event["part"])})


def parts_in(fields: Json) -> Iterator[tuple[Place, Json]]:
    if (kind := fields["type"]) in PROSE:
        for parts in ("summary", "content"):
            for position, part in enumerate(objects(fields.get(parts))):
                yield (channel_of(kind, parts, part["type"]), position), part


def texts_in(fields: Json) -> set[str]:
    return {string(part.get(channel.key)) for (channel, _), part in parts_in(fields)}


def respelled(arguments: str) -> str:
    """Gateways space and order a call's arguments otherwise in closing events."""
    value = whole(arguments)
    return arguments if value is None else json.dumps(value, sort_keys=True)


def _added(channel: Channel, part: Json) -> Json:
    return {"type": f"{channel.part_event}.added", "part": opened_part(channel, part)}


def _unusual_fields(event: Json) -> Json:
    """One that repeats the token is left out with it."""
    fields = without(event, *_USUAL)
    return {key: value for key, value in fields.items() if value != event["delta"]}
