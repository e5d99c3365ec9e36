"""ConverseStream's events, as steps."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from dialects._base.reader import Reader
from dialects._base.steps import (
    Block,
    Call,
    Close,
    End,
    Finish,
    Kind,
    Lost,
    Note,
    Open,
    Other,
    Piece,
    Start,
    Step,
    signed,
)
from dialects._json.values import Json, at, leaves, string, without
from dialects.bedrock._block import ConverseBlock
from dialects.bedrock._events import INDEX, block_delta, message_start, neutral_reason
from dialects.bedrock._state import ConverseState

_KINDS: dict[str, Kind] = {"text": "text", "reasoningText": "reasoning"}


class ConverseReader(Reader[ConverseState]):
    def __init__(self, state: ConverseState, keeps_natives: bool) -> None:
        super().__init__(state, keeps_natives)
        self._answer = Block("answer")
        self._blocks: dict[int, Block] = {}  # by index
        self._silent: set[Block] = set()  # prose that has had no text
        self._last_events: list[Json] = []

    def read(self, event: Json) -> Iterator[Step]:
        ((name, payload),) = event.items()
        match name:
            case "contentBlockDelta":
                index, delta = payload[INDEX], payload["delta"]
                if index not in self._blocks:
                    yield from self._open(self.state.blocks[index], None)
                yield from self._delta(self._blocks[index], delta)
            case "contentBlockStart":
                yield from self._open(self.state.blocks[payload[INDEX]], payload["start"])
            case "contentBlockStop":
                yield from self._stop(self.state.blocks[payload[INDEX]])
            case "messageStart":
                yield Start("", "unknown", native=event)  # the stream names no model
                if self.keeps_natives:
                    yield Open(self._answer)
            case "messageStop":
                self._last_events.append(event)
                if at(payload, "additionalModelResponseFields", "stop_sequence"):
                    yield Lost("dropped-stop-sequence")
                yield Finish(0, neutral_reason(payload["stopReason"]) or "other")
            case "metadata":
                if trace := payload.get("trace"):  # a guardrail's, which quotes the answer
                    yield Lost("dropped-item", "a trace")
                    yield Note(self._answer, {"trace": trace}, "dropped-item")
                    event = {name: without(payload, "trace")}
                self._last_events.append(event)

    def ending(self) -> Iterator[Step]:
        yield from (Close(self._answer), End(native=self._last_events))

    def retrace(self) -> Iterator[Step]:
        yield from (Start(native=message_start()), Open(self._answer))
        for known in self.state.blocks:
            block = self._answer.child(_KINDS.get(known.kind, "opaque"), {})
            yield from (Open(block), Piece(block, ""))
            if not known.is_open:
                yield Close(block)

    def kept(self) -> Iterator[Any]:
        yield self._last_events

    def _open(self, known: ConverseBlock, start: Json | None) -> Iterator[Step]:
        native = {"contentBlockStart": {"start": start}} if start else {}
        if start and known.call is not None:
            id, name = start["toolUse"]["toolUseId"], start["toolUse"]["name"]
            block: Block = Call(parent=self._answer, number=known.call, id=id, name=name)
            block.native = native
        else:
            block = self._answer.child(_KINDS.get(known.kind, "opaque"), native)
            if start:
                is_image = known.kind == "image"
                yield Lost(
                    *("dropped-media",) if is_image else ("dropped-item", f"{known.kind!a:.40}")
                )
        if known.kind in _KINDS:
            self._silent.add(block)
        self._blocks[known.index] = block
        yield Open(block)

    def _delta(self, block: Block, delta: Json) -> Iterator[Step]:
        ((key, value),) = delta.items()
        if key == "text":
            text = value
        elif key == "reasoningContent" and value.keys() <= {"text", "signature"}:
            text = value.get("text")  # a signature may come in pieces, so it waits for the stop
        elif key == "toolUse" and block.kind == "call":
            text = value["input"]
        elif key == "citation":
            yield Note(block, block_delta(0, delta), "dropped-citation")
            return
        else:
            if key not in ("reasoningContent", "toolUse", "toolResult", "image"):
                yield Lost("dropped-item", f"{key!a:.40}")
            if self.keeps_natives:
                said = () if block.kind == "opaque" else (leaf for _, leaf in leaves(delta))
                yield Note(
                    block, block_delta(0, delta), "dropped-item", says="".join(map(string, said))
                )
            return
        if text:
            self._silent.discard(block)
            yield Piece(block, text)

    def _stop(self, known: ConverseBlock) -> Iterator[Step]:
        block = self._blocks[known.index]
        if block in self._silent:  # only a delta tells the client that the block is there
            self._silent.remove(block)
            delta: Json = {"text": ""}
            yield Other(
                block_delta(0, delta if block.kind == "text" else {"reasoningContent": delta}),
                block,
            )
        if known.kind == "redactedContent":
            yield signed(block, b64encode(known.data).decode(), None, is_encrypted=True)
        elif known.kind == "reasoningText" and (utf8 := known.fields.get("signature")):
            delta = {"reasoningContent": {"signature": utf8.decode()}}
            yield signed(block, utf8.decode(), block_delta(0, delta))
        yield Close(block)
