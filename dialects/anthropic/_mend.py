"""Mistakes in Anthropic streams, most of them by servers that translate into this dialect.

The mend is built in layers: `_lifecycle` for the message, `_blocks`, then `_deltas`.
"""

from dialects._base.json import Json, Path, at, mapping, string
from dialects._mend import Token
from dialects.anthropic._blocks import Call
from dialects.anthropic._deltas import Deltas
from dialects.anthropic._wire import PIECES

# Where an event with no type may hold content: this dialect's, or untranslated upstream's.
_CONTENT = (
    *(("delta",), ("content_block",), ("message",)),
    *(("choices", 0, "delta"), ("choices", 0, "message"), ("candidates", 0, "content")),
)


class AnthropicMend(Deltas):
    @property
    def holding(self) -> bool:
        return self.waiting or bool(self.orphans)

    def take(self, event: Json) -> bool:
        kind, index = event.get("type"), event.get("index")
        label = index if type(index) is int else self.label
        if kind == "content_block_delta":
            return self.delta(event, label)
        if kind == "content_block_start":
            block = self.start(event)
            if self.orphans and type(block) is Call and block.label in self.orphans:
                self.claim_orphans(block.label)
        elif kind == "content_block_stop":
            if not (label in self.orphans and self.hold_stop(event, label)):
                self.stop(event, label)
        elif kind == "message_start":
            self.message_start(event)
        elif kind == "message_delta":
            self.message_delta(event)
        elif kind == "message_stop":
            self._message_stop(event)
        elif kind and type(kind) is str and kind.isprintable():
            self.send(event, wait=True)
        elif any(at(event, *path) for path in _CONTENT):
            self.faults.lose("wrong-type", "an event has no type")
        else:
            self.faults.add("stray-event")
        return False

    def end(self, *, done: bool) -> None:
        if not self.stop_is_last:
            return
        self.drop_echoes()
        calls = (block for block in self.latest.values() if type(block) is Call)
        if self.orphans or any(call.arguments.unfinished() for call in calls):
            return
        if self.accept_doubtful_ending():
            self._message_stop({"type": "message_stop"})

    def _message_stop(self, event: Json) -> None:
        self.ended = True
        if self.id is None and not self.orphans:
            return  # like a lone `[DONE]`
        self.ensure_started()
        self.close_all()
        if self.orphans:
            self.drop_echoes()
        if self.orphans:
            self.faults.lose("nameless-call", "its content_block_start never came")
        self.finished = True
        self.send(event)

    # For the fast path and for surrogates

    def token(self, event: Json) -> Token | None:
        delta = mapping(event.get("delta"))
        key = PIECES.get(string(delta.get("type")))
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
