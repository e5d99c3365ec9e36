"""The translating relay: upstream's reader joined to the client's writer."""

from collections.abc import Callable
from typing import Any

from dialects._assembly import Assembly
from dialects._base.faults import Faults
from dialects._base.json import Json
from dialects._base.writer import Untranslatable
from dialects._deltas import Delta
from dialects._dialect import Parts
from dialects._reading import DeltaListener, Piece
from dialects._relaying.sender import Sender
from dialects._result import Failure, Result, ToolCall


class Translate(DeltaListener, Sender):
    _failure: Failure | None = None
    _last_sequence: int | None = None  # before the clean ending took its numbers

    def __init__(self, target: Parts, model: str | None, drop_usage: bool) -> None:
        super().__init__()
        self.wire = target.wire
        self.dropped = Faults()
        self._writer = target.writer(self.out, self._drop, model)
        self._drop_usage = drop_usage and not target.wire.needs_usage
        self._closing = b""

    def frame(self, frame: bytes, event: Json | None, intact: bool) -> None:
        super().frame(frame, event, intact)
        self.opened = self.opened or (self._writer.opened and not self._withholding)
        self.start_frame(False)

    def delta(self, delta: Delta) -> None:
        if self._failure is None:
            try:
                self._writer.write(delta)
            except Untranslatable as error:
                self._fail(error)

    def can_follow(self) -> bool:
        return self._failure is None and super().can_follow()

    def continuing(self, piece: Piece) -> Callable[[str], None]:
        return self._writer.continuing(piece)

    def matched(self, frame: bytes, token: bytes) -> None:
        if self._failure is None:
            try:
                super().matched(frame, token)
            except Untranslatable as error:
                self._fail(error)

    def retained(self) -> Any:
        held = {name: value for name, value in vars(self._writer).items() if value is not self.out}
        return super().retained(), held

    def finish(self, assembly: Assembly, result: Result) -> Failure | None:
        if result.error is None:
            self.end_deltas()
            if result.finish_reason == "other" and any(map(_is_cut_blank, result.tool_calls)):
                self._fail(Untranslatable("a call was cut before its arguments"))
        if result.error is None and self._failure is None:
            self.drain()
            self._last_sequence = self._writer.sequence
            try:
                self._writer.finish(None if self._drop_usage else result.usage)
            except Untranslatable as error:
                self._fail(error)
            self._closing = b"".join(self.out)
            self.out.clear()
        return result.error or self._failure

    def clean_ending(self) -> bytes:
        return b"".join((*self.ending, self._closing))

    def failed_ending(self, failure: Failure, assembly: Assembly, *, is_upstreams: bool) -> bytes:
        content, response = self.ending, self._writer.response()
        if not is_upstreams:
            content, response = [], response | {"output": []}
        events = self.wire.failure_events(failure, response, self._sequence() + 1)
        return b"".join((*content, *map(self.wire.encode, events)))

    def keepalive(self, assembly: Assembly) -> bytes:
        if self._withholding:  # the later numbers are taken
            return self.wire.keepalive(self._sequence() if self.opened else None)
        if not self._writer.opened:
            return self.wire.keepalive(None)
        self._writer.sequence += 1
        return self.wire.keepalive(self._writer.sequence)

    def withhold(self, at_frame: bool) -> None:
        self.opened = self.opened or (self._writer.opened and not self._withholding)
        super().withhold(at_frame)

    def _sequence(self) -> int:
        return self._writer.sequence if self._last_sequence is None else self._last_sequence

    def _drop(self, code: str, detail: str) -> None:
        self.dropped.event = self.faults.event
        self.dropped.add(code, detail)

    def _fail(self, error: Untranslatable) -> None:
        self._failure = Failure(f"cannot translate to {self.wire.name}: {error}", "malformed")


def _is_cut_blank(call: ToolCall) -> bool:
    """Clients read no text as `{}`, and only a finish reason that they know could warn them."""
    return call.input is None and not call.arguments.strip()
