"""The repairing relay: the state's clean events, in upstream's own bytes where unchanged."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import sse
from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.wire import DONE
from dialects._framing.frame import Frame, Kind
from dialects._framing.pieces import GAP_STARTS
from dialects._json.budget import RECORD, OutputRoom
from dialects._json.values import Json
from dialects._output.edits import Edits
from dialects._output.native import NativeSender
from dialects._output.output import Follower, LookAlikes, unchanged
from dialects._result import Failure, Result

_MOST_KEPT = 64


@dataclass(slots=True)
class _Waiting:
    """An event that the state has applied, and that has not gone out."""

    event: Json
    raw: bytes
    """Empty if it has to be written anew."""
    behind: list[bytes] = field(default_factory=list)
    """Comments and the like that came after it."""


class Repair(NativeSender):
    _has_done = False
    _failure: Failure | None = None
    _is_changed = False  # a mend has changed one of the waiting events
    _last: bytes | None = None  # what the last frame became, if that was its own event alone
    _last_is_raw = False
    _last_raw = b""

    def __init__(self, limit: int, edits: Edits | None) -> None:
        super().__init__(limit, edits)
        self._room = OutputRoom(limit)
        self._waiting: dict[int, _Waiting] = {}  # by the event's identity
        self._early: list[bytes] = []  # what came before the dialect was known

    def begin(self, parts: Parts, faults: Faults) -> None:
        super().begin(parts, faults)
        self._pinned = parts.tokens.pinned
        if faults.found:
            self._early.clear()

    def start(self, state: State) -> None:
        super().start(state)
        state.is_repaired = True

    def event(self, raw: bytes, event: Json, intact: bool) -> bytes:
        state = self.state
        assert state
        self._room.earn(len(raw))
        self._last_raw = raw
        is_raw, clean = intact and not state.changed, state.clean
        is_held_up = self._waiting or self._early or state.is_holding or state.retraction
        if len(clean) == 1 and clean[0] is event and not (is_held_up or self._failure):
            clean.clear()
            self._last_is_raw = is_raw
            self._last = self.edited(raw if is_raw else self._encode(event), event)
            return self._last
        self._last = None
        self._is_changed |= state.changed
        self._waiting[id(event)] = _Waiting(event, raw if intact else b"")
        return b"" if state.is_holding else self._drain()

    def other(self, frame: Frame) -> bytes:
        self.note_framing(frame)
        if frame.kind is Kind.DONE:
            self._has_done = self.wire.ends_with_done
            return (frame.raw if frame.intact else DONE) if self._has_done else b""
        piece = self._harmless_gap(frame) if frame.kind is Kind.GAP else frame.raw * frame.intact
        if self.faults is None:
            held = self._early
        elif self._waiting:
            held = next(reversed(self._waiting.values())).behind
        else:
            return piece
        if piece and len(held) < _MOST_KEPT:
            held.append(piece)
        return b""

    def end(self) -> bytes:
        if self.state is None:
            return b""
        self._is_changed |= self.state.changed
        return self._drain()

    def follow(self, frames: LookAlikes) -> Follower[bytes] | None:
        assert self.state
        sent, pinned = self._last, self._pinned
        if not sent:
            return None
        if not self._last_is_raw:
            is_small = len(sent) < OutputRoom.MOST_GROWTH * frames.fixed_size
            return frames.written_like(sent, pinned, self.wire) if is_small else None
        if any(path in pinned for path in frames.varying):
            return None  # the next frame may need the mend that this one did not
        return self.edits.follower(frames) if self.edits else unchanged

    def catch_up(self, size: int) -> None:
        assert self.state
        self._room.earn(size)
        self.state.clean.clear()

    def keeps_after_end(self, piece: bytes) -> bool:
        """Clients stop at chat's `[DONE]`. After another terminal event they read on, and even a
        ping makes Anthropic's JavaScript SDK throw."""
        return self.wire.ends_with_done or piece[0] in GAP_STARTS or sse.is_done(piece)

    def kept(self) -> Iterable[Any]:
        for waiting in self._waiting.values():
            yield from (RECORD, waiting.event, waiting.raw, waiting.behind)

    def finish(self, result: Result) -> Failure | None:
        return self._failure

    def clean_ending(self, withheld: bytes) -> bytes:
        done = DONE if self.wire.ends_with_done and not self._has_done else b""
        ending = b"".join((withheld, done, self.after_end))
        # The AI SDK waits to see whether LF follows a CR, and so would miss the last event.
        last = ending or self._last_raw * self._last_is_raw
        return ending + b"\n" if last.endswith(b"\r") and not self.wire.binary else ending

    def _drain(self) -> bytes:
        """Write the state's clean events, each with what came behind it."""
        state, waiting = self.state, self._waiting
        assert state and self.faults
        if state.retraction and not self._failure:
            self._failure = Failure(f"cannot repair the stream: {state.retraction}", "malformed")
        # Gemini's SDK raises on a comment, which was not known when these came.
        out = [] if "unsupported-syntax" in self.faults.found else self._early
        while state.clean and not self._failure:
            event = state.clean.popleft()
            came = waiting.pop(id(event), None)
            raw = came.raw if came and not self._is_changed else b""
            out.append(self.edited(raw or self._encode(event), event))
            out += came.behind if came else ()
        out += (piece for dropped in waiting.values() for piece in dropped.behind)
        state.clean.clear()
        self._waiting, self._early, self._is_changed = {}, [], False
        return b"".join(out)

    def _encode(self, event: Json) -> bytes:
        frame = self.wire.encode(event)
        self._room.spend(len(frame))
        if self._room.is_spent:
            self._failure = Failure(OutputRoom.MESSAGE, "limit")
        return frame

    def _harmless_gap(self, frame: Frame) -> bytes:
        gap = frame.raw
        if not frame.intact:
            lines = () if self.wire.reads_only_data_lines else gap.splitlines(keepends=True)
            gap = b"".join(line for line in lines if line.startswith(b":"))
        if not gap.endswith((b"\n", b"\r")):
            return b""
        return gap if gap.isascii() else gap.decode("utf-8", "replace").encode()
