"""Clean Responses events, as steps. `_write.py` says what their natives are."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from dialects._base.reader import Reader
from dialects._base.steps import (
    Block,
    Call,
    Close,
    End,
    Finish,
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
from dialects._json.values import Json, at, count, dump, leaves, objects, string
from dialects.responses._actions import ACTION, ActionFinder, actions_in, input_of, with_input
from dialects.responses._events import opened, opening_of
from dialects.responses._read_item import ItemReader, parts_in, respelled, texts_in
from dialects.responses._state import ResponsesState
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    CALLS,
    CLEAN_ENDS,
    DELTA_EVENTS,
    DONE,
    ENDINGS,
    OPENING,
    PART_EVENTS,
    PROSE,
    TEXT,
    Channel,
    blank_response,
    channel_of,
    is_client_call,
    neutral_reason,
)


class ResponsesReader(Reader[ResponsesState]):
    def __init__(self, state: ResponsesState, keeps_natives: bool) -> None:
        super().__init__(state, keeps_natives)
        self._answer = Block("answer")
        self._thoughts = self._answer.child("item")  # changed if any reasoning item is
        # By `output_index`:
        self._items: dict[int, ItemReader] = {}
        self._opaque: dict[int, Block] = {}  # open items, such as the provider's own tools
        self._streaming: set[int] = set()  # those of them that have had a delta
        self._done: dict[int, Json] = {}
        self._finder = ActionFinder()
        self._actions: list[Json] = []
        self._call_count = 0
        self._speaker: dict[str, int] = {}  # the last message, and reasoning, to give text
        self._has_signed = False
        self._terminal: Json = {}

    def read(self, event: Json) -> Iterator[Step]:
        if not self.keeps_natives or event["type"] in DELTA_EVENTS:
            return self._read(event)
        return (step for ready in self._finder.sort(event) for step in self._read(ready))

    def _read(self, event: Json) -> Iterator[Step]:
        kind, index = event["type"], event.get("output_index", -1)
        item = self._items.get(index) if type(index) is int else None
        if item and (channel := DELTA_EVENTS.get(kind)):
            if (event["delta"] or event.get("logprobs")) and item.takes(channel):
                if channel.parts and index != self._speaker.get(channel.item):
                    yield from self._change_speaker(channel, index)
                yield from item.delta(channel, event)
        elif kind == ADDED:
            yield from self._open(index, event, event["item"])
        elif item:
            yield from self._inner_event(item, event)
        elif kind in OPENING:
            yield from self._start(event, event["response"])
        elif kind in ENDINGS:
            self._terminal = event
            if kind in CLEAN_ENDS:
                if event["response"].get("moderation"):
                    yield Lost("dropped-item", "a moderation verdict")
                yield from self._late_fields(objects(event["response"].get("output")))
                yield Finish(0, neutral_reason(event["response"]))
        elif kind.startswith("response.audio."):
            yield Lost("dropped-media", "audio")
            said = string(event.get("delta")) if "transcript" in kind else ""
            yield Note(self._answer, event, "dropped-media", says=said)
        elif type(index) is int and index in self._opaque:
            yield from self._opaque_event(index, event)
        elif kind == ACTION:
            yield from self._action(event["item"])
        elif kind == "keepalive":
            yield Other(event)

    def last_pieces(self) -> Iterator[Step]:
        for index, item in self._items.items():
            if item.is_open:
                yield from item.unheard(self.state.items.all[index].so_far(), is_done=False)

    def ending(self) -> Iterator[Step]:
        response = self._terminal["response"]
        output = objects(response.get("output"))
        by_id = {string(fields.get("id")): fields for fields in output}
        for index, block in self._opaque.items():  # OpenAI leaves some of its tools' items open
            known = self.state.items.all[index]
            yield Close(block, {"item": by_id.get(known.id) or known.so_far()})
        # The terminal event may say more of an item, or divide the same text otherwise.
        streamed = [self._done[index] for index in sorted(self._done)]
        actions = actions_in(output)
        if _said_in(output, actions) == _said_in(streamed, self._actions):
            fields = {key: response[key] for key in ("output", "output_text") if key in response}
            texts = {text for item in output for text in _all_texts_in(item)}
            texts |= {string(leaf) for item in actions for _, leaf in leaves(input_of(item))}
            yield Note(self._answer, fields, repeats=texts)
        blank: Json = {"output": []}
        if response.get("output_text"):
            blank["output_text"] = True  # for the writer to fill in
        yield Close(self._answer)
        yield End(native=[self._terminal | {"response": response | blank}])

    def retrace(self) -> Iterator[Step]:
        state = self.state
        response = blank_response("", "", 0) | opening_of(state.response())
        created = {"type": OPENING[0], "response": response | {"id": state.client_id or ""}}
        yield from (Start(native=created), Open(self._answer))
        for known in state.items.all:
            fields = known.so_far() | {"id": known.id}
            is_prose = known.is_open and known.kind in PROSE
            native = {"type": ADDED, "item": opened(fields) if is_prose else fields}
            item = self._answer.child("group" if known.kind == "message" else "item", native)
            yield from (Open(item), Other({"type": "keepalive"}, item))
            for each in known.all_parts() if is_prose else ():
                channel, whole = each.channel, each.so_far()
                added = {"type": f"{channel.part_event}.added", "part": whole}
                part = item.child("text" if channel is TEXT else "opaque", added)
                yield from (Open(part), Piece(part, string(whole.get(channel.key))))
                if each.text_is_done:
                    yield Close(part, {"part": whole})
            if not known.is_open:
                yield Close(item, {"item": fields})

    def kept(self) -> Iterator[Any]:
        yield from self._finder.held.values()
        for item in self._items.values():
            yield from item.kept()

    def _start(self, event: Json, response: Json) -> Iterator[Step]:
        is_first = event["type"] == "response.created"
        if is_first or self.keeps_natives:
            created = count(response["created_at"]) or 0
            native: Json = event | {"response": response | {"output": []}}
            yield Start(response["id"], response["model"], created, native)
        if is_first and self.keeps_natives:
            yield Open(self._answer)

    def _open(self, index: int, event: Json, fields: Json) -> Iterator[Step]:
        kind = fields["type"]
        if not (kind in PROSE or is_client_call(fields)):
            block = self._opaque[index] = self._answer.child("opaque", event)
            yield from (Open(block), Lost("dropped-item", f"{kind!a:.40}"))
            return
        native = event | {"item": _blank(fields)} if self.keeps_natives else None
        if kind in PROSE:
            # Reasoning opens at once, even with no text: clients show that the model is thinking.
            is_message = kind == "message"
            block = (
                self._answer.child("group", native)
                if is_message
                else self._thoughts.child("item", native)
            )
        elif fields["name"]:
            block = self._call(index, fields)
            block.native = native
        else:
            return
        self._items[index] = ItemReader(block, self.keeps_natives)
        yield Open(block)

    def _call(self, index: int, fields: Json) -> Call:
        # A stand-in is for clients of this dialect. Another's writer makes up its own.
        known = self.state.items.all[index]
        is_made_up = "call_id" in known.stand_ins and not (known.call_id or self.keeps_natives)
        self._call_count += 1
        return Call(
            parent=self._answer,
            number=self._call_count - 1,
            id=None if is_made_up else fields["call_id"],
            name=fields["name"],
            form="custom" if fields["type"] == "custom_tool_call" else "function",
            namespace=string(fields.get("namespace")) or None,
        )

    def _action(self, item: Json) -> Iterator[Step]:
        self._actions.append(item)
        id, kind = string(item.get("call_id") or item.get("id")) or None, item["type"]
        call = Call(parent=self._answer, number=self._call_count, id=id, name=kind, form=kind)
        call.native = {"type": ACTION, "item": with_input(item, {})}
        self._call_count += 1
        yield from (Open(call), Piece(call, dump(input_of(item)).decode()), Close(call))

    def _inner_event(self, item: ItemReader, event: Json) -> Iterator[Step]:
        kind = event["type"]
        if kind == DONE:
            fields = event["item"]
            if self.keeps_natives:
                self._done[event["output_index"]] = fields
            *steps, close = item.done(event)
            yield from steps
            if encrypted := _encrypted_reasoning(fields):
                self._has_signed = True
                native = {"encrypted_content": encrypted}
                yield _sealed(item.block, fields, native)
            if fields.get("namespace"):
                yield Lost("dropped-namespace")
            # Without these marks, a remark on the way or a sub-agent's notes pass for the answer.
            if fields.get("phase") not in (None, "final_answer"):
                yield Lost("dropped-item", "a message's phase")
            if at(fields, "agent", "agent_name") not in (None, "/root"):
                yield Lost("dropped-item", "which sub-agent spoke")
            yield close
        elif kind in PART_EVENTS:
            home = self.state.items.all[event["output_index"]].kind
            channel = channel_of(home, PART_EVENTS[kind], event["part"]["type"])
            yield from item.part_event(channel, event)
        elif kind == ANNOTATION:
            yield from item.annotation(event)

    def _opaque_event(self, index: int, event: Json) -> Iterator[Step]:
        block = self._opaque[index]
        if event["type"] == DONE:
            del self._opaque[index]
            yield Close(block, event)
        elif index in self._streaming or event["type"].endswith(".delta"):
            self._streaming.add(index)
            yield Note(block, event)
        else:
            yield Other(event, block)

    def _change_speaker(self, channel: Channel, index: int) -> Iterator[Step]:
        if index < self._speaker.get(channel.item, 0) and not self.keeps_natives:
            yield Retracted(f"two {channel.item} items came interleaved")
        self._speaker[channel.item] = index

    def _late_fields(self, output: list[Json]) -> Iterator[Step]:
        """What only the terminal event has. OpenAI encrypts again for it, which is no news."""
        block = self._thoughts
        for fields in () if self.keeps_natives else output:
            if not self._has_signed and _encrypted_reasoning(fields):
                yield _sealed(block, fields, None)
            if fields.get("namespace"):
                yield Lost("dropped-namespace")
            yield from ItemReader(block, keeps_text=False).losses(fields)


def _blank(item: Json) -> Json:
    """As it is when added. It is not yet known whether its encrypted reasoning will fit."""
    return opened(item) | ({"encrypted_content": None} if item.get("encrypted_content") else {})


def _sealed(block: Block, item: Json, native: Json | None) -> Step:
    note = signed(block, _encrypted_reasoning(item), native, is_encrypted=True)
    note.origin = {"id": string(item.get("id"))}
    return note


def _encrypted_reasoning(item: Json) -> str:
    return string(item.get("encrypted_content")) if item.get("type") == "reasoning" else ""


def _all_texts_in(item: Json) -> set[str]:
    if is_client_call(item):
        return {string(item.get(key)) for key in ("name", CALLS[item["type"]])}
    return texts_in(item)


def _said_in(output: list[Json], actions: list[Json]) -> dict[object, list[Any]]:
    """All that editors can change, however it is divided or spelled."""
    said: defaultdict[object, list[Any]] = defaultdict(list)
    said[ACTION] = sorted(
        respelled(dump([each["type"], input_of(each)]).decode()) for each in actions
    )
    for fields in output:
        if is_client_call(fields):
            arguments = respelled(string(fields.get(CALLS[fields["type"]])))
            said["calls"] += fields.get("call_id"), fields.get("name"), arguments
        for (channel, _), part in parts_in(fields):
            if text := string(part.get(channel.key)):
                said[channel].append(text)
    return {key: each if key == "calls" else ["".join(each)] for key, each in said.items()}
