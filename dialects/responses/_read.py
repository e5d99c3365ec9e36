"""Responses events, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.json import Json, count, objects, string, whole
from dialects._deltas import (
    Delta,
    Dropped,
    Finish,
    FreeText,
    Reader,
    Reasoning,
    Refusal,
    Retracted,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects.responses._texts import BRACES, has_placeholder, restates, weight_of
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    BY_PART,
    CALLS,
    CLEAN_ENDS,
    DELTA_EVENTS,
    DONE,
    DONE_EVENTS,
    PART_EVENTS,
    REFUSAL,
    TEXT,
    Channel,
    neutral_reason,
    texts_of,
)


class Item:
    call: int | None = None
    """Its index among the calls, once it has been announced."""
    lead: Channel | None = None
    """Of a summary and a text that may mirror each other, the one that came first."""

    def __init__(self) -> None:
        # What has come of each text, since a closing event may have more than its deltas had.
        self.texts: dict[tuple[str, int], bytearray] = {}
        # Text that came in an `added`. It waits, since deltas may either repeat or continue it.
        self.given: dict[tuple[Channel, int], str] = {}


class ResponsesReader(Reader):
    def __init__(self) -> None:
        self._open: dict[int, Item] = {}
        self._calls = 0
        self._had_arguments: dict[str, bool] = {}  # of each ended call, by its `call_id`

    def read(self, event: Json) -> Iterator[Delta]:
        kind = event["type"]
        if channel := DELTA_EVENTS.get(kind):
            item = self._open[event["output_index"]]
            position, text = channel.position(event), event["delta"]
            if item.given and text:
                given = item.given.pop((channel, position), "")
                text = text if restates(given, text) else given + text
            yield from self._add(item, channel, position, text)
            if event.get("logprobs"):
                yield Dropped("dropped-logprobs")
        elif channel := DONE_EVENTS.get(kind):
            item = self._open[event["output_index"]]
            yield from self._complete(item, channel, channel.position(event), event[channel.key])
        elif kind in PART_EVENTS:
            channel = BY_PART.get(event["part"]["type"])
            if channel and channel.parts == PART_EVENTS[kind]:
                item, text = self._open[event["output_index"]], event["part"][channel.key]
                if kind.endswith("done"):
                    yield from self._complete(item, channel, channel.position(event), text)
                elif text:
                    item.given[channel, channel.position(event)] = text
        elif kind == ADDED:
            item = self._open[event["output_index"]] = Item()
            yield from self._item(item, event["item"], done=False)
        elif kind == DONE:
            yield from self._item(self._open.pop(event["output_index"]), event["item"], done=True)
        elif kind == "response.created":
            response = event["response"]
            created = count(response.get("created_at")) or 0
            yield Start(string(response.get("id")), string(response.get("model")), created)
        elif kind in CLEAN_ENDS:
            yield from self.end()
            yield from self._check_calls(objects(event["response"].get("output")))
            yield Finish(neutral_reason(event["response"]))
        elif kind == ANNOTATION:
            yield Dropped("dropped-citation")
        elif kind.startswith("response.audio."):
            yield Dropped("dropped-media", "audio")

    def end(self) -> Iterator[Delta]:
        for item in self._open.values():
            yield from self._flush(item)

    def _flush(self, item: Item) -> Iterator[Delta]:
        for (channel, position), text in list(item.given.items()):
            yield from self._complete(item, channel, position, text)

    def _check_calls(self, output: list[Json]) -> Iterator[Delta]:
        for fields in output:
            went_out_blank = self._had_arguments.get(string(fields.get("call_id"))) is False
            if went_out_blank and fields["type"] in CALLS and weight_of(fields) > BRACES:
                yield Retracted("a call's arguments came after its end")

    def _item(self, item: Item, fields: Json, *, done: bool) -> Iterator[Delta]:
        kind = fields["type"]
        if kind in CALLS:
            if item.call is None and (name := string(fields.get("name"))):
                item.call, self._calls = self._calls, self._calls + 1
                if kind == "custom_tool_call":
                    yield FreeText()
                yield ToolCallStart(item.call, string(fields.get("call_id")) or None, name)
                for early in item.texts.values():
                    yield ToolCallArguments(item.call, early.decode())
        elif kind not in ("message", "reasoning"):
            yield Dropped("dropped-item", f"{kind!a:.40}")
            return
        if not done:
            texts = () if has_placeholder(fields) else texts_of(fields)
            item.given = {(channel, position): text for channel, position, text in texts if text}
            return
        yield from self._close_texts(item, fields)
        if item.call is not None:
            call_id, had_arguments = string(fields.get("call_id")), weight_of(fields) > BRACES
            self._had_arguments[call_id] = had_arguments or self._had_arguments.get(call_id, False)
            yield ToolCallEnd(item.call)
        if item.lead and (other := self._thoughts(item, False)) not in (
            "",
            self._thoughts(item, True),
        ):
            yield Reasoning(other)
        if fields.get("encrypted_content"):
            yield Dropped("dropped-signature")
        if any(part.get("annotations") for part in objects(fields.get("content"))):
            yield Dropped("dropped-citation")

    def _thoughts(self, item: Item, lead: bool) -> str:
        assert item.lead
        texts = item.texts.items()
        return "".join(
            text.decode() for (name, _), text in texts if (name == item.lead.name) == lead
        )

    def _close_texts(self, item: Item, fields: Json) -> Iterator[Delta]:
        """What the item's final form has beyond its deltas, which may be parted otherwise."""
        finals: dict[Channel, dict[int, str]] = {}
        for channel, position, text in texts_of(fields):
            finals.setdefault(channel, {})[position] = string(text)
        item.given.clear()
        for channel, parts in finals.items():
            sent = {
                at: text.decode() for (name, at), text in item.texts.items() if name == channel.name
            }
            so_far, final = "".join(sent.values()), "".join(parts.values())
            if final.startswith(so_far):
                yield from self._add(item, channel, max(parts), final[len(so_far) :])
            elif all(parts.get(at, "").startswith(text) for at, text in sent.items()):
                for position, text in parts.items():
                    yield from self._complete(item, channel, position, text)
            elif final and item.call is not None:
                if whole(final) is None or whole(final) != whole(so_far):
                    yield Retracted("a call's final arguments differ from its deltas")

    def _complete(self, item: Item, channel: Channel, position: int, text: str) -> Iterator[Delta]:
        if text:
            item.given.pop((channel, position), None)
            so_far, final = item.texts.get((channel.name, position), b""), text.encode()
            if final.startswith(so_far):
                yield from self._add(item, channel, position, final[len(so_far) :].decode())

    def _add(self, item: Item, channel: Channel, position: int, text: str) -> Iterator[Delta]:
        if not text:
            return
        item.texts.setdefault((channel.name, position), bytearray()).extend(text.encode())
        if channel is TEXT:
            yield Text(text)
        elif channel is REFUSAL:
            yield Refusal(text)
        elif channel.item == "reasoning":
            item.lead = item.lead or channel
            if item.lead is channel:
                yield Reasoning(text)
        elif item.call is not None:
            yield ToolCallArguments(item.call, text)
