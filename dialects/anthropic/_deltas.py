"""Mend deltas, and find the block that each belongs in."""

from collections import deque

from dialects._base.faults import Faults
from dialects._base.json import Json, mapping, string
from dialects.anthropic._blocks import Block, Blocks, Call
from dialects.anthropic._fold import AnthropicFold
from dialects.anthropic._wire import DELTAS, PIECES, block_delta


class Deltas(Blocks):
    def __init__(self, fold: AnthropicFold, faults: Faults, strict: bool) -> None:
        super().__init__(fold, faults, strict)
        self.orphans: dict[int, deque[Json]] = {}  # by label: calls' events, until their starts

    def delta(self, event: Json, label: int) -> bool:
        delta = event.get("delta")
        if type(delta) is not dict:
            self.wrong_type("delta", delta, "an object")
            return False
        name = delta.get("type")
        if type(name) is not str or name not in DELTAS:
            self._other_delta(event, delta, label)
            return False
        key, kind = DELTAS[name]
        if len(delta) > 2 and kind == "thinking" and self._split_signature(event, key, label):
            return False
        if type(delta.get(key)) is not str and not self._mend_value(delta, name, key):
            return False
        block = self.latest.get((label, kind))
        may_run = True
        if block is None or not block.is_open:
            block = self._find_block(event, name, label, block)
            if block is None:
                return False
            may_run = block.is_implied  # where a stray piece goes depends on those before it
        if event.get("index") is not block.position:
            self.place(event, block)
        wait = type(block) is Call and self._add_input(block, delta)
        if name not in PIECES:
            if key == "signature" and self._erases_signature(block, delta):
                return False
            block.is_empty = may_run = False
        elif delta[key]:
            block.is_empty, self.has_output = False, True
        else:
            may_run = False
        self.send(event, wait=wait)
        return may_run

    # What a delta holds

    def _other_delta(self, event: Json, delta: Json, label: int) -> None:
        """One whose type is missing, lacks its `_delta`, or is new to us."""
        name = string(delta.get("type"))
        meant = f"{name}_delta" if name else self._type_by_keys(delta)
        if meant in DELTAS:
            self.faults.add("missing-field", "a delta's type")
            delta["type"] = meant
            self.delta(event, label)
        elif not name:
            self.wrong_type("a delta's type", delta, "a string")
        elif blocks := self.open.get(label):
            self.place(event, blocks[-1])
            self.send(event)
        else:
            self.faults.add("stray-event")

    @staticmethod
    def _type_by_keys(delta: Json) -> str:
        """Or "" where they do not settle it. Some servers write every key, most of them blank."""
        present = [name for name, (key, _) in DELTAS.items() if key in delta]
        filled = [name for name in present if delta[DELTAS[name][0]]]
        if len({DELTAS[name][1] for name in filled}) > 1:
            return ""
        return next(iter(filled or present), "")

    def _split_signature(self, event: Json, key: str, label: int) -> bool:
        """Clients read one value of a delta. Return whether this had two, and went as two."""
        delta = event["delta"]
        if not string(delta.get("thinking" if key == "signature" else "signature")):
            return False
        self.faults.add("missing-field", "a signature's own delta")
        signature = delta.pop("signature", "")
        delta["type"] = "thinking_delta"
        self.delta(event, label)
        if signature:
            self.delta(block_delta(label, "signature_delta", signature), label)
        return True

    def _mend_value(self, delta: Json, name: str, key: str) -> bool:
        """For a value that is no string. Return whether the delta is worth sending."""
        if name == "compaction_delta" or (name == "citations_delta" and mapping(delta.get(key))):
            return True
        if name == "input_json_delta" and type(delta.get(key)) is dict:
            return bool(self.arguments_at(delta, key))
        if any(value for other, value in delta.items() if other not in ("type", key)):
            self.faults.lose("wrong-type", f"a {name} has no {key}")
        self.wrong_type(key, delta.get(key), "a string")
        return False

    def _erases_signature(self, block: Block, delta: Json) -> bool:
        if delta["signature"]:
            block.is_signed = True
        elif block.is_signed:
            self.faults.add("erased-field", "signature")
            return True
        return False

    def _add_input(self, call: Call, delta: Json) -> bool:
        """Return whether the event may wait. The SDK raises on input that so far is only blanks."""
        is_padding = delta["partial_json"].isspace()
        if is_padding and call.arguments.blank:
            self.faults.add("missing-field", "partial_json is only blanks")
            delta["partial_json"] = ""
        elif is_padding and self.waiting:
            call.padding.append(delta)
        wait = self.add_arguments(call.arguments, delta, "partial_json")
        if call.padding and (text := delta["partial_json"]).strip():
            if len(call.arguments.utf8) == len(text.encode(errors="surrogatepass")):
                for padding in call.padding:  # the `{}` before them was a placeholder
                    padding["partial_json"] = ""
            call.padding.clear()
        return wait

    # Where a delta belongs

    def _find_block(self, event: Json, name: str, label: int, closed: Block | None) -> Block | None:
        """For a delta whose index names no open block of its kind."""
        key, kind = DELTAS[name]
        if kind == "tool":
            closed = self._find_call(label, closed)
            if closed is None:
                self._orphan(event, label)
                return None
        elif name == "signature_delta":
            closed = closed or self.last_of.get("thinking")
        elif name in PIECES:
            closed = None
            if not event["delta"][key]:
                self.faults.add("missing-block-start")
                return None
        if closed:
            self.faults.add("wrong-block" if closed.is_open else "late-delta")
        return closed or self.imply(label, kind)

    def _find_call(self, label: int, closed: Block | None) -> Call | None:
        """The call that input with no open block goes on, unless it may be another call's."""
        if label in self.orphans:
            return None
        if isinstance(closed, Call):
            return closed if closed.is_empty or closed.arguments.unfinished() else None
        call = self.last_of.get("tool")
        is_at_prose = (label, "text") in self.latest or (label, "thinking") in self.latest
        # Only prose's index is plainly wrong: at an unused one a start may yet come.
        if not is_at_prose or not isinstance(call, Call) or call.has_rival:
            return None
        is_awaited = call is self.last and call.is_open and call.is_empty
        return call if is_awaited or call.arguments.unfinished() else None

    def _orphan(self, event: Json, label: int) -> None:
        if label in self.orphans or event["delta"]["partial_json"].strip():
            self.orphans.setdefault(label, deque()).append(event)
            self.stop_is_last = False
        else:
            self.faults.add("missing-block-start")

    def hold_stop(self, event: Json, label: int) -> bool:
        """Keep the stop of a call whose start has not come. Return whether it is one."""
        events = self.orphans[label]
        if events[-1]["type"] == "content_block_stop":
            return False
        events.append(event)
        return True

    def claim_orphans(self, label: int) -> None:
        """Give the call that has just started the first call's worth of them."""
        self.faults.add("missing-block-start")
        events = self.orphans[label]
        while events and events[0]["type"] != "content_block_stop":
            self.delta(events.popleft(), label)
        if events:
            self.stop(events.popleft(), label)
        if not events:
            del self.orphans[label]

    def drop_echoes(self) -> None:
        """At the end, orphans that repeat their index's call and have no stop are no new call."""
        for label, events in list(self.orphans.items()):
            call = self.latest.get((label, "tool"))
            if isinstance(call, Call) and all(e["type"] == "content_block_delta" for e in events):
                if "".join(e["delta"]["partial_json"] for e in events) == call.arguments.text():
                    self.faults.add("repeated-arguments")
                    del self.orphans[label]
