"""Mistakes in Anthropic streams, most of them by servers that translate into this dialect."""

from collections.abc import Hashable
from typing import Any

from dialects._arguments import Arguments
from dialects._faults import Faults
from dialects._fold import Filler
from dialects._json import Json, Path, count, mapping, string
from dialects._mend import Mend, Token
from dialects._result import Failure
from dialects.anthropic._fold import AnthropicFold
from dialects.anthropic._wire import (
    DELTAS,
    STOP_FIELDS,
    block_delta,
    block_kind,
    block_start,
    block_stop,
    message_start,
)

_PIECES = {"text_delta": "text", "thinking_delta": "thinking", "input_json_delta": "partial_json"}
_PROSE = ("text", "thinking")
_CONTENT_KEYS = ("delta", "content_block", "message")


class Block:
    is_open = True
    is_empty = True
    is_implied = False
    """Its start is ours."""

    def __init__(self, position: int, label: Hashable, kind: str, id: Any) -> None:
        self.position = position
        self.label = label
        self.kind = kind
        self.id = id
        self.arguments = Arguments() if kind == "tool" else None


class AnthropicMend(Mend[AnthropicFold]):
    _id: Any = None  # the message's, or "" where the start is ours
    _late_usage: Json | None = None
    _output_tokens = 0
    _stop: Json | None = None
    _stop_is_last = False
    _count = 0
    _label: Hashable = 0  # the last start's
    _last: Block | None = None
    _last_thinking: Block | None = None

    def __init__(self, fold: AnthropicFold, faults: Faults, strict: bool) -> None:
        super().__init__(fold, faults, strict)
        self._latest: dict[tuple[Hashable, str], Block] = {}  # by label and kind
        self._open: dict[Hashable, list[Block]] = {}  # by label
        self._orphans: dict[Hashable, list[Json]] = {}  # a tool's events, until its start comes

    @property
    def holding(self) -> bool:
        return self.waiting or bool(self._orphans)

    def take(self, event: Json) -> bool:
        kind = event.get("type")
        if kind == "content_block_delta":
            return self._delta(event)
        if kind == "content_block_start":
            self._block_start(event)
        elif kind == "content_block_stop":
            self._block_stop(event)
        elif kind == "message_start":
            self._message_start(event)
        elif kind == "message_delta":
            self._message_delta(event)
        elif kind == "message_stop":
            self._message_stop(event)
        elif kind and type(kind) is str and kind.isprintable():
            self.send(event, wait=True)
        elif any(event.get(key) for key in _CONTENT_KEYS):
            self.faults.lose("wrong-type", "an event has no type")
        else:
            self.faults.add("stray-event")
        return False

    def end(self, *, done: bool) -> None:
        calls = (block.arguments for block in self._latest.values() if block.arguments)
        if not self._stop_is_last or self._orphans or any(call.unfinished() for call in calls):
            return
        if self.accept_doubtful_ending():
            self._message_stop({"type": "message_stop"})

    # The message

    def _message_start(self, event: Json) -> None:
        message = event.get("message")
        if type(message) is not dict:
            self.wrong_type("message", message, "an object")
            message = event["message"] = message_start("", "", {})["message"]
        if self._id is not None:
            self._second_start(message)
            return
        self._id = string(message.get("id"))
        if not mapping(message.get("usage")):
            self.faults.add("missing-field", "usage")
            message["usage"] = _no_usage()
        self._output_tokens = count(message["usage"].get("output_tokens")) or 0
        if message.get("content") is None:
            self.faults.add("missing-field", "content")
            message["content"] = []
        content = self.objects_at(message, "content", "content")
        content[:] = filter(self._is_usable, content)
        self._count = len(content)
        self.has_output |= bool(content)
        self.send(event)

    def _second_start(self, message: Json) -> None:
        id = string(message.get("id"))
        if id and self._id and id != self._id:
            self.faults.add("second-message")
            self.failure = Failure(self.faults.found["second-message"].message, "malformed")
            self.ended = True
            return
        self.faults.add("repeated-start", "message_start")
        if id and not self._id:
            self._id = id
            self.fold.late = {"id": id, "model": string(message.get("model"))}
            self._late_usage = mapping(message.get("usage"))

    def _ensure_started(self) -> None:
        if self._id is None:
            self.faults.add("missing-start")
            self._id = ""
            self.send(message_start("", "", _no_usage()))

    def _message_delta(self, event: Json) -> None:
        self._ensure_started()
        if type(event.get("delta")) is not dict:
            self.wrong_type("delta", event.get("delta"), "an object")
            event["delta"] = {}
        delta, usage = event["delta"], mapping(event.get("usage"))
        if self._late_usage:
            usage = {**self._late_usage, "output_tokens": None} | usage
            self._late_usage = None
        if (output_tokens := count(usage.get("output_tokens"))) is None:
            self.faults.add("missing-field", "usage")
            usage["output_tokens"] = Filler(self._output_tokens)
        else:
            self._output_tokens = output_tokens
        event["usage"] = usage
        if self.text_at(delta, "stop_reason", "stop_reason"):
            self._close_all()
            self._stop = {key: delta[key] for key in STOP_FIELDS if key in delta}
            self._stop_is_last = True
        elif self._stop:
            self.faults.add("erased-field", "stop_reason")
            delta.update(self._stop)
        self.send(event)

    def _message_stop(self, event: Json) -> None:
        self.ended = True
        if self._id is None and not self._orphans:
            return  # like a lone `[DONE]`
        self._ensure_started()
        self._close_all()
        if self._orphans:
            self.faults.lose("nameless-call", "its content_block_start never came")
        self.finished = True
        self.send(event)

    # Blocks

    def _label_of(self, event: Json, default: Hashable) -> Hashable:
        label = event.get("index")
        return label if type(label) is int else default

    def _place(self, event: Json, block: Block) -> None:
        if type(event.get("index")) is not int or event["index"] != block.position:
            self.faults.add("bad-index")
            event["index"] = block.position

    def _is_usable(self, content: Json) -> bool:
        kind = block_kind(content)
        if not kind:
            self.faults.lose("wrong-type", "a block has no type")
        elif kind in _PROSE and type(content.get(kind)) is not str:
            self.wrong_type(f"a block's {kind}", content.get(kind), "a string")
            content[kind] = ""
        elif kind == "tool":
            if content["type"] == "tool_use" and not string(content.get("name")):
                self.faults.lose("nameless-call")
            if content.get("input") is None:
                self.faults.add("missing-field", "input")
                content["input"] = {}
        return bool(kind)

    def _block_start(self, event: Json) -> None:
        self._ensure_started()
        content = event.get("content_block")
        if type(content) is not dict:
            self.wrong_type("content_block", content, "an object")
            return
        if not self._is_usable(content):
            return
        kind, label = block_kind(content), self._label_of(event, self._count)
        self._label = label
        known = self._latest.get((label, kind))
        if known and known.is_open and _is_started_again(known, content):
            self.faults.add("repeated-start", "content_block_start")
            known.is_implied = False
            if kind in _PROSE and content[kind]:
                self._delta(block_delta(known.position, f"{kind}_delta", content[kind]), label)
            return
        for block in self._open.pop(label, ()):
            self._close(block)
        # A block with nothing in it yet may have been opened early, to interleave with this one.
        if self._last and not (self._last.is_empty and self._last.kind in (*_PROSE, "tool")):
            self._close_last()
        block = self._add_block(label, kind, content.get("id"))
        block.is_empty = not (content.get(kind) if kind in _PROSE else content.get("input"))
        self.has_output |= kind not in _PROSE or not block.is_empty
        self._place(event, block)
        self.send(event)
        if kind == "tool" and label in self._orphans:
            self.faults.add("missing-block-start")
            for orphan in self._orphans.pop(label):
                orphan["index"] = label
                self.take(orphan)

    def _add_block(self, label: Hashable, kind: str, id: Any = None) -> Block:
        block = self._last = self._latest[label, kind] = Block(self._count, label, kind, id)
        self._open.setdefault(label, []).append(block)
        self._count += 1
        self._stop_is_last = False
        if kind == "thinking":
            self._last_thinking = block
        return block

    def _imply_block(self, label: Hashable, kind: str) -> Block:
        self.faults.add("wrong-block" if self._is_taken(label, kind) else "missing-block-start")
        self._ensure_started()
        self._close_last()
        block = self._add_block(label, kind)
        block.is_implied = True
        blank = {"text": {"text": ""}, "thinking": {"thinking": "", "signature": ""}}.get(kind, {})
        self.send(block_start(block.position, {"type": kind, **blank}))
        return block

    def _is_taken(self, label: Hashable, kind: str) -> bool:
        return any(block.kind != kind for block in self._open.get(label, ()))

    def _block_stop(self, event: Json) -> None:
        label = self._label_of(event, self._label)
        if label in self._orphans:
            self._orphans[label].append(event)
            return
        if label not in self._open:
            self.faults.add("stray-stop")
            return
        *others, block = self._open.pop(label)
        for other in others:
            self._close(other)
        block.is_open = False
        self._place(event, block)
        if event.get("incomplete"):
            self._take_back(block, event)
        self.send(event)

    def _take_back(self, block: Block, stop: Json) -> None:
        """The block leaves `content`, and the next one gets its index."""
        if block.position == self._count - 1:
            self._count -= 1
            self._latest.pop((block.label, block.kind), None)
            if block is self._last_thinking:
                self._last_thinking = None
        else:
            self.faults.lose("bad-index", "an incomplete block is not the last")
            del stop["incomplete"]

    def _close(self, block: Block) -> None:
        self.faults.add("missing-block-stop")
        block.is_open = False
        self.send(block_stop(block.position))

    def _close_last(self) -> None:
        """Before another block opens, unless it is a call whose arguments may go on."""
        block = self._last
        if block and block.is_open and (not block.arguments or block.arguments.closed()):
            siblings = self._open[block.label]
            siblings.remove(block)
            if not siblings:
                del self._open[block.label]
            self._close(block)

    def _close_all(self) -> None:
        for block in [block for blocks in self._open.values() for block in blocks]:
            self._close(block)
        self._open.clear()

    # Deltas

    def _delta(self, event: Json, label: Hashable = None) -> bool:
        delta = event.get("delta")
        if type(delta) is not dict:
            self.wrong_type("delta", delta, "an object")
            return False
        index = event.get("index")
        if label is None:
            label = index if type(index) is int else self._label
        name = delta.get("type")
        if type(name) is not str or name not in DELTAS:
            return self._other_delta(event, delta, label)
        key, kind = DELTAS[name]
        value = delta.get(key)
        if type(value) is not str and not self._mend_value(delta, name, key):
            return False
        block = self._latest.get((label, kind))
        if block is None or not block.is_open:
            block = self._find_block(event, name, label, block)
            if block is None:
                return False
        block.is_empty = False
        if index is not block.position:
            self._place(event, block)
        wait = block.arguments is not None and self.add_arguments(block.arguments, delta, key)
        appended = name in _PIECES and delta[key] != ""
        self.has_output |= appended
        self.send(event, wait=wait)
        return appended and block.is_open  # where a late piece goes depends on those before it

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

    def _find_block(
        self, event: Json, name: str, label: Hashable, closed: Block | None
    ) -> Block | None:
        """For a delta whose index names no open block of its kind."""
        key, kind = DELTAS[name]
        if name == "signature_delta":
            closed = closed or self._last_thinking
        elif kind == "tool":
            if not (closed and closed.arguments and not closed.arguments.closed()):
                if label in self._orphans or event["delta"][key].strip():
                    self._orphans.setdefault(label, []).append(event)
                    self._stop_is_last = False
                else:
                    self.faults.add("missing-block-start")
                return None
        elif name in _PIECES:
            closed = None
            if not event["delta"][key]:
                self.faults.add("missing-block-start")
                return None
        if closed:
            self.faults.add("wrong-block" if closed.is_open else "late-delta")
        return closed or self._imply_block(label, kind)

    def _other_delta(self, event: Json, delta: Json, label: Hashable) -> bool:
        if not string(delta.get("type")):
            for name, (key, _) in DELTAS.items():
                if key in delta:
                    self.faults.add("missing-field", "a delta's type")
                    delta["type"] = name
                    return self._delta(event, label)
            self.wrong_type("a delta's type", delta, "a string")
        elif blocks := self._open.get(label):
            self._place(event, blocks[-1])
            self.send(event)
        else:
            self.faults.add("stray-event")
        return False

    # For the fast path and for surrogates

    def token(self, event: Json) -> Token | None:
        delta = mapping(event.get("delta"))
        key = _PIECES.get(string(delta.get("type")))
        if event.get("type") != "content_block_delta" or not key or not string(delta.get(key)):
            return None
        return Token([("delta", key)], key == "partial_json")

    def may_vary(self, path: Path, *, verbatim: bool) -> bool:
        return path[0] not in ("index", "delta") or path == ("delta", "estimated_tokens")

    def is_piece(self, event: Json, path: Path) -> bool:
        token = self.token(event)
        return token is not None and path in token.paths

    def closes(self, event: Json) -> bool:
        return event["type"] in ("content_block_stop", "message_delta", "message_stop")


def _no_usage() -> Json:
    return {"input_tokens": Filler(0), "output_tokens": Filler(0)}


def _is_started_again(block: Block, content: Json) -> bool:
    if block.kind == "tool":
        return bool(block.id) and block.id == content.get("id")
    return block.is_implied or (block.kind in _PROSE and block.is_empty)
