"""Mistakes in how a Responses stream starts and ends."""

from abc import ABC
from typing import Any

from dialects._base.failure import reported
from dialects._base.json import Json, count, mapping, string
from dialects._fold import Filler
from dialects.responses._items import Item
from dialects.responses._objects import ObjectMend
from dialects.responses._pairing import Pairs, interleave, omitted, pair
from dialects.responses._texts import BRACES, text_of, weight_of
from dialects.responses._unfold import address, text_done
from dialects.responses._wire import CALLS, DONE, FAILED, OPENING, blank_response, texts_of

# Codex takes these from `output_item.done` alone.
_READ_BY_AGENTS = ("message", "reasoning", *CALLS)
_DETAILS = {"input_tokens_details": "cached_tokens", "output_tokens_details": "reasoning_tokens"}


class LifecycleMend(ObjectMend, ABC):
    started = False
    _id: Any = None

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
        self.fold.note(response)
        if repeated:
            self.faults.add("repeated-start", "response.created")
            return
        early = self.objects_at(response, "output", "output") if is_created else []
        if early:
            self.faults.add("repeated-start", "output in response.created")
            response["output"] = []
        self.send(event)
        for label, fields in enumerate(filter(self.is_usable, early)):
            self.keep_name(None, fields)
            self.announce(label, fields).is_implied = True

    def _envelope(self, event: Json) -> Json:
        response = event.get("response")
        if type(response) is not dict:
            self.wrong_type("response", response, "an object")
            given = {"id": self._id} if event["type"] in OPENING else self.fold.settings()
            response = event["response"] = given | {"output": []}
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
        pairs = pair(output, self.items.all)
        missing = omitted(pairs, self.items.all)
        is_clean = event["type"] != FAILED and not reported(event)
        self._answer_held(pairs)
        if is_clean:
            self._account_for_orphans(pairs)
        self._fill_blanks(pairs)
        if is_clean:
            self.finished = True
            self._mend_outcome(event["type"].removeprefix("response."), response)
            self._reconcile(pairs, response.get("status") == "incomplete")
            if not output and (self.items.all or response.get("output") is None):
                self.faults.add("empty-output")
                response["output"] = [self.so_far(item) for item in self.items.all]
        if output and missing:
            self.faults.add("empty-output", "an item is left out")
            output[:] = interleave(pairs, {item.position: self.so_far(item) for item in missing})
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

    def _answer_held(self, pairs: Pairs) -> None:
        """The terminal event is the last that can say what held events wait for."""
        for label, (fields, item) in enumerate(pairs):
            if item is None:
                self.take_orphans(label, fields)
            elif item is self.awaited:
                if text_of(fields):
                    self.reopen(item)
                if item.is_open:
                    self.settle_call_id(item, fields)

    def _fill_blanks(self, pairs: Pairs) -> None:
        """Nothing may be judged by the texts after this: without `content` they stay blank."""
        for fields, item in pairs:
            self.keep_name(item, fields)
            if item and (item.is_open or item.kind != "reasoning"):
                self.restore_text(item, fields)

    def _account_for_orphans(self, pairs: Pairs) -> None:
        """Text that found no call is lost, unless a `done` or the terminal event has it."""
        if not self.orphans.groups:
            return
        texts = {(fields["type"], text_of(fields)) for fields, _ in pairs}
        answered = {item for fields, item in pairs if item and weight_of(fields) > BRACES}
        for kind, event, text in self.orphans.unclaimed():
            item = self.items.find(kind, event.get("output_index"), event.get("item_id"))
            is_known = item in answered or (item and item.digest == hash(text))
            if is_known or (kind, text) in texts or (pairs and kind not in CALLS):
                self.faults.add("missing-block-start")
            elif item:
                self.faults.lose("late-delta", "a call's arguments")
            else:
                self.faults.lose("nameless-call", "its output_item.added never came")

    def _reconcile(self, pairs: Pairs, cut: bool) -> None:
        """Close what is open, and stream what only the terminal event has."""
        finals = {item: fields for fields, item in pairs if item}
        for item in self.items.all:
            final = finals.get(item)
            must_close = item.is_open and (item.kind in _READ_BY_AGENTS or final is None)
            if final is not None and (must_close or item.is_renamed or item.kind in CALLS):
                self.keep_identity(item, final)
            if must_close:
                self._close(item, final, cut and item is self.items.all[-1])
        for fields in (fields for fields, item in pairs if item is None):
            self.note_output(fields)
            if fields["type"] in CALLS or (fields["type"] in _READ_BY_AGENTS and text_of(fields)):
                self.faults.add("unstreamed-item")
                position = self.announce(None, fields).position
                self.insert({"type": DONE, "output_index": position, "item": fields})

    def _close(self, item: Item, final: Json | None, cut: bool) -> None:
        self.faults.add("missing-block-stop")
        if final is None:
            final = self.so_far(item)
            cut = cut or (item.arguments is not None and item.arguments.unfinished())
            if "status" in final or cut:
                final["status"] = "incomplete" if cut else "completed"
            if item.has_placeholder and not (cut or item.weight):
                final["arguments"] = "{}"
            if item.kind in CALLS:
                final |= {"name": item.name} | ({"call_id": item.call_id} if item.call_id else {})
                self.keep_name(item, final)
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
        self.insert(
            {"type": DONE, "output_index": item.position, "item": self.as_added(item, final)}
        )
