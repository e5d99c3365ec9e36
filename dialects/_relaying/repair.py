"""The repairing relay: what mend emits, in upstream's own bytes wherever it changed nothing."""

from collections import deque
from typing import Any

import sse
from dialects._assembly import Assembly
from dialects._base.failure import reported
from dialects._base.json import Json, dump
from dialects._base.wire import DONE
from dialects._dialect import Parts
from dialects._fields import read_fields
from dialects._framer import GAP_STARTS
from dialects._relaying.edits import Edits
from dialects._relaying.native import NativeSender
from dialects._result import Failure, Result

_MOST_KEPT = 64
_USUAL_GROWTH = 16  # of a frame, with the starts and stops that it may need


class Repair(NativeSender):
    verbatim = hears_events = True
    _has_done = False
    _kept = _written = 0  # of the events emitted for the last frame
    # A mend repeats ids and usage, so long ones would multiply a chunk of small events.
    _excess = 0
    _failure: Failure | None = None

    def __init__(self, limit: int, edits: Edits | None) -> None:
        super().__init__(limit, edits)
        # Each event that mend may yet emit, by identity: itself, its JSON as it came, its frame.
        self._originals: dict[int, tuple[Json, bytes, bytes]] = {}
        # Comments and the like that came behind a held event, with its identity.
        self._behind: deque[tuple[int, bytes]] = deque()
        self._early: list[bytes] | None = []  # what came before the dialect was known

    def begin(self, parts: Parts) -> None:
        super().begin(parts)
        if self._early and not self.faults.found:
            self.out += self._early
        self._early = None

    def gap(self, gap: bytes, harmful: bool) -> None:
        if harmful:
            lines = () if self.wire.reads_only_data_lines else gap.splitlines(keepends=True)
            gap = b"".join(line for line in lines if line.startswith(b":"))
        if gap.endswith((b"\n", b"\r")):
            self._pass(gap if gap.isascii() else gap.decode("utf-8", "replace").encode())

    def frame(self, frame: bytes, event: Json | None, intact: bool) -> None:
        self.start_frame(event is not None)
        self._kept = self._written = 0
        self._excess -= _USUAL_GROWTH * len(frame)
        if intact and event is None:
            self._pass(frame)
        elif intact and event is not None:
            self._originals[id(event)] = event, dump(event), frame

    def event(self, event: Json) -> None:
        if self.repeating or self._failure:
            return
        _, as_it_came, frame = self._originals.pop(id(event), (event, b"", b""))
        if frame and dump(event) == as_it_came:
            self._kept += 1
        else:
            self._written += 1
            frame = self.wire.encode(event)
            self._excess += len(frame)
            if self._excess > self._limit:
                message = f"the repair is larger than max_response_size ({self._limit} bytes)"
                self._failure = Failure(message, "limit")
                return
        self.out.append(self.edited(frame, event))
        while self._behind and self._behind[0][0] == id(event):
            self.out.append(self._behind.popleft()[1])

    def settled(self) -> None:
        self._originals.clear()
        while self._behind:
            self.out.append(self._behind.popleft()[1])

    def can_follow(self) -> bool:
        return (self._kept, self._written) == (1, 0) and super().can_follow()

    def done(self, frame: bytes, intact: bool) -> None:
        if self.wire.ends_with_done:
            self._has_done = True
            self.out.append(frame if intact else DONE)

    def keeps_after_end(self, piece: bytes) -> bool:
        """Clients stop at chat's `[DONE]`. After another terminal event they may read on."""
        if self.wire.ends_with_done or piece[0] in GAP_STARTS or sse.is_done(piece):
            return True
        event = read_fields(piece).event()
        return event is not None and not self.wire.recognises(event) and not reported(event)

    def drain(self) -> bytes:
        self._excess = 0
        return super().drain()

    def retained(self) -> Any:
        return self._originals

    def finish(self, assembly: Assembly, result: Result) -> Failure | None:
        if self.wire.ends_with_done and not self._has_done:
            self.out.append(DONE)
        return result.error or self._failure

    def _pass(self, piece: bytes) -> None:
        if self._early is not None:
            if len(self._early) < _MOST_KEPT:
                self._early.append(piece)
        elif self._originals and len(self._behind) < _MOST_KEPT:
            self._behind.append((next(reversed(self._originals)), piece))
        else:
            self.out.append(piece)
