"""Clean Responses events, as neutral deltas."""

from collections.abc import Iterable, Iterator

from dialects._base.reader import Reader
from dialects._deltas import (
    Delta,
    Dropped,
    Finish,
    FreeText,
    Reasoning,
    Refusal,
    Retracted,
    Signed,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._json.values import Json, count, objects, string
from dialects.responses._state import ResponsesState
from dialects.responses._summary import reasoning_of
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    CLEAN_ENDS,
    DELTA_EVENTS,
    DONE,
    PROSE,
    REFUSAL,
    TEXT,
    Channel,
    is_client_call,
    neutral_reason,
    texts_by_channel,
)


class ResponsesReader(Reader[ResponsesState]):
    def __init__(self, state: ResponsesState) -> None:
        super().__init__(state)
        self._calls: dict[int, int] = {}
        """Each call's index among the calls, by its `output_index`."""
        self._heard: dict[int, Channel] = {}
        """The channel of each open item's first delta, by its `output_index`."""
        self._speaker: dict[str, int] = {}
        """The `output_index` of the last message, and of the last reasoning, to give text."""
        self._has_signed = False

    def read(self, event: Json) -> Iterator[Delta]:
        kind = event["type"]
        if channel := DELTA_EVENTS.get(kind):
            if text := event["delta"]:
                lead = self._heard.setdefault(event["output_index"], channel)
                # Reasoning's summary and text may mirror each other, so only the first is streamed.
                if lead is channel or channel.item == "message":
                    yield from self._piece(event["output_index"], channel, text)
            if event.get("logprobs"):
                yield Dropped("dropped-logprobs")
        elif kind == ADDED:
            yield from self._start(event["output_index"], event["item"])
        elif kind == DONE:
            yield from self._finish(event["output_index"], event["item"])
        elif kind == "response.created":
            response = event["response"]
            yield Start(response["id"], response["model"], count(response["created_at"]) or 0)
        elif kind in CLEAN_ENDS:
            yield from self._late_fields(objects(event["response"].get("output")))
            yield Finish(neutral_reason(event["response"]))
        elif kind == ANNOTATION:
            yield Dropped("dropped-citation")
        elif kind.startswith("response.audio."):
            yield Dropped("dropped-media", "audio")

    def end(self) -> Iterator[Delta]:
        for item in self.state.items.all:
            if item.is_open:
                yield from self._unheard(item.position, item.so_far(), is_done=False)

    def _piece(self, index: int, channel: Channel, text: str) -> Iterator[Delta]:
        if channel.parts and index != self._speaker.get(channel.item):
            if index < self._speaker.get(channel.item, 0):
                yield Retracted(f"two {channel.item} items came interleaved")
            self._speaker[channel.item] = index
        if channel is TEXT:
            yield Text(text)
        elif channel is REFUSAL:
            yield Refusal(text)
        elif channel.item == "reasoning":
            yield Reasoning(text)
        elif index in self._calls:
            yield ToolCallArguments(self._calls[index], text)

    def _start(self, index: int, item: Json) -> Iterator[Delta]:
        if not is_client_call(item):
            if item["type"] not in PROSE:
                yield Dropped("dropped-item", f"{item['type']!a:.40}")
        elif item["name"]:
            self._calls[index] = call = len(self._calls)
            if item["type"] == "custom_tool_call":
                yield FreeText()
            # A stand-in is for clients of this dialect. A writer makes up its own.
            known = self.state.items.all[index]
            is_made_up = "call_id" in known.stand_ins and not known.call_id
            yield ToolCallStart(call, None if is_made_up else item["call_id"], item["name"])

    def _finish(self, index: int, item: Json) -> Iterator[Delta]:
        yield from self._unheard(index, item, is_done=True)
        if index in self._calls:
            yield ToolCallEnd(self._calls[index])
        elif encrypted := _encrypted_reasoning(item):
            self._has_signed = True
            yield Signed(encrypted, encrypted=True)
        yield from _losses(item)

    def _late_fields(self, output: Iterable[Json]) -> Iterator[Delta]:
        """What only the terminal event has. OpenAI encrypts again for it, which is no news."""
        for item in output:
            if not self._has_signed and (encrypted := _encrypted_reasoning(item)):
                yield Signed(encrypted, encrypted=True)
            yield from _losses(item)

    def _unheard(self, index: int, item: Json, *, is_done: bool) -> Iterator[Delta]:
        """The text of an item that no delta has carried."""
        lead, texts = self._heard.pop(index, None), texts_by_channel(item)
        if item["type"] == "reasoning" and lead:
            whole, heard = reasoning_of(item, is_done=is_done), texts.get(lead)
            if heard and whole != heard:
                is_first = whole.startswith(heard)
                yield Reasoning(whole.removeprefix(heard) if is_first else whole[: -len(heard)])
        elif item["type"] == "reasoning":
            if whole := reasoning_of(item, is_done=is_done):
                yield Reasoning(whole)
        elif lead is None:
            for channel, text in texts.items():
                if text:
                    yield from self._piece(index, channel, text)


def _encrypted_reasoning(item: Json) -> str:
    return string(item.get("encrypted_content")) if item.get("type") == "reasoning" else ""


def _losses(item: Json) -> Iterator[Delta]:
    if item.get("namespace"):
        yield Dropped("dropped-namespace")
    for part in objects(item.get("content")):
        if part.get("annotations"):
            yield Dropped("dropped-citation")
        if part.get("logprobs"):
            yield Dropped("dropped-logprobs")
