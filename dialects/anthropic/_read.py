"""Anthropic's events, as steps."""

from collections.abc import Iterator
from typing import Any, Final

from dialects._base.building import cuts_short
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
    Retracted,
    Start,
    Step,
    signed,
)
from dialects._json.values import Json, dump, mapping, string, without
from dialects.anthropic._state import AnthropicState
from dialects.anthropic._wire import PIECES, STOP_FIELDS, block_start, block_stop, neutral_reason

KINDS: Final[dict[str, Kind]] = {"text": "text", "thinking": "reasoning"}


class AnthropicReader(Reader[AnthropicState]):
    def __init__(self, state: AnthropicState, keeps_natives: bool) -> None:
        super().__init__(state, keeps_natives)
        self._answer = Block("answer")
        self._blocks: dict[int, Block] = {}  # by index
        self._call_count = 0
        self._has_taken_back = False
        self._speaker: dict[Kind, int] = {"text": 0, "reasoning": 0}  # the last block to give each
        self._given: dict[Block, str] = {}  # a start's input, which stands unless deltas come
        self._signatures: dict[Block, Note | None] = {}  # of open thinking: the last one stands
        self._last_events: list[Json] = []

    def read(self, event: Json) -> Iterator[Step]:
        match event["type"]:
            case "content_block_delta":
                yield from self._delta(self._blocks[event["index"]], event)
            case "content_block_start":
                yield from self._start(event)
            case "content_block_stop":
                yield from self._stop(event)
            case "message_start":
                yield from self._message_start(event, event["message"])
            case "message_delta":
                # Blocks may have come between two. Side by side, they would contradict each other.
                earlier = self._last_events.pop() if self._last_events else {}
                self._last_events.append(_merged(earlier, event) if earlier else event)
                yield from self._finish(event["delta"])
            case "message_stop":
                self._last_events.append(event)
                yield from self._going_on()
            case kind if kind != "error" and not event.get("error"):
                yield Other(event)

    def last_pieces(self) -> Iterator[Step]:
        return (Piece(call, given) for call, given in self._given.items())

    def ending(self) -> Iterator[Step]:
        yield from (Close(self._answer), End(native=self._last_events))

    def retrace(self) -> Iterator[Step]:
        yield from (Start(native=self.state.message), Open(self._answer))
        for known in self.state.blocks:
            block = self._answer.child(KINDS.get(known.kind, "opaque"), block_start(0, {}))
            yield from (Open(block), Piece(block, ""))
            if known.position < self.state.stops_sent:
                yield Close(block)

    def kept(self) -> Iterator[Any]:
        yield self._last_events

    def _message_start(self, event: Json, message: Json) -> Iterator[Step]:
        """The API may put whole calls in it, and the stop reason with them."""
        if blocks := message["content"]:
            event = event | {"message": message | {"content": [], "stop_reason": None}}
            if message.get("stop_reason"):
                delta = {key: message[key] for key in STOP_FIELDS if key in message}
                usage = {"output_tokens": 0} | message["usage"]
                self._last_events.append({"type": "message_delta", "delta": delta, "usage": usage})
        yield Start(string(message.get("id")), string(message.get("model")), native=event)
        if self.keeps_natives:
            yield Open(self._answer)
        for index, fields in enumerate(blocks):
            yield from self._start(block_start(index, fields))
            yield from self._stop(block_stop(index))
        yield from self._finish(message)

    def _start(self, event: Json) -> Iterator[Step]:
        yield from self._going_on()
        fields = event["content_block"]
        kind = fields["type"]
        if kind == "tool_use":
            block: Block = self._call(event, fields)
        else:
            block = self._answer.child(KINDS.get(kind, "opaque"), event)
        self._blocks[event["index"]] = block
        if kind == "tool_use" and fields.get("toolset_name"):
            yield Lost("dropped-namespace")
        yield Open(block)
        if kind == "thinking":
            self._signatures[block] = None
        elif kind == "redacted_thinking":
            yield signed(block, string(fields.get("data")), None, is_encrypted=True)
        elif block.kind == "opaque":
            yield Lost("dropped-item", f"{kind!a:.40}")

    def _call(self, event: Json, fields: Json) -> Call:
        # The id may be a stand-in, which is only for this dialect's clients.
        id = fields["id"] if self.keeps_natives else self.state.call_ids[fields["id"]]
        name = string(fields.get("name"))
        call = Call(parent=self._answer, number=self._call_count, id=id, name=name)
        call.native = event | {"content_block": fields | {"input": {}}}
        self._call_count += 1
        if given := fields["input"]:
            self._given[call] = given if type(given) is str else dump(given).decode()
        return call

    def _delta(self, block: Block, event: Json) -> Iterator[Step]:
        delta = event["delta"]
        kind = delta["type"]
        if kind in PIECES and block.kind != "opaque":
            if not (text := delta[PIECES[kind]]):
                return
            if block.kind == "call":
                self._given.pop(block, None)
            elif event["index"] != self._speaker[block.kind]:
                yield from self._change_speaker(block.kind, event["index"])
            is_usual = len(event) == 3 and len(delta) == 2
            yield Piece(block, text, None if is_usual else _unusual_fields(event, PIECES[kind]))
        elif kind == "signature_delta":
            if delta["signature"]:
                note = signed(block, delta["signature"], event)
                if block in self._signatures:
                    self._signatures[block] = note
                else:
                    yield note
        elif kind == "citations_delta":
            yield Note(block, event, "dropped-citation")
        elif self.keeps_natives:
            said = "" if block.kind == "opaque" else "".join(map(string, _values_in(delta)))
            yield Note(block, event, "dropped-item", says=said)

    def _change_speaker(self, kind: Kind, index: int) -> Iterator[Step]:
        if index < self._speaker[kind] and not self.keeps_natives:
            name = "thinking" if kind == "reasoning" else kind
            yield Retracted(f"two {name} blocks came interleaved")
        self._speaker[kind] = index

    def _stop(self, event: Json) -> Iterator[Step]:
        block = self._blocks[event["index"]]
        given, signature = self._given.pop(block, ""), self._signatures.pop(block, None)
        if event.get("incomplete"):
            self._has_taken_back = True
            if not self.keeps_natives:
                return
        if given:
            yield Piece(block, given)
        if signature:
            yield signature
        yield Close(block, event)

    def _finish(self, fields: Json) -> Iterator[Step]:
        if fields.get("stop_sequence"):
            yield Lost("dropped-stop-sequence")
        if reason := neutral_reason(fields.get("stop_reason")):
            self._has_taken_back &= not cuts_short(reason)
            yield Finish(0, reason)

    def _going_on(self) -> Iterator[Step]:
        """Only this dialect can take a block back. In another it may only be the last, and cut."""
        if self._has_taken_back and not self.keeps_natives:
            yield Retracted("upstream took back an incomplete block")


def _unusual_fields(event: Json, key: str) -> Json:
    """Such as `replayed`. One that repeats the token is left out with it."""
    text = event["delta"][key]
    delta = {name: value for name, value in event["delta"].items() if value != text}
    return {name: value for name, value in event.items() if value != text} | {"delta": delta}


def _values_in(delta: Json) -> list[Any]:
    return list(without(delta, "type").values())


def _merged(earlier: Json, later: Json) -> Json:
    """As the SDK adds them up: a null replaces only a stop field."""
    merged = earlier.copy()
    for key, value in later.items():
        if key in ("delta", "usage"):
            merged[key] = _merged(mapping(earlier.get(key)), mapping(value))
        elif value is not None or key in STOP_FIELDS or key not in earlier:
            merged[key] = value
    return merged
