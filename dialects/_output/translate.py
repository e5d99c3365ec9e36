"""The translating relay: upstream's reader joined to the client's writer."""

from collections.abc import Iterable
from typing import Any

from dialects._base.faults import Faults
from dialects._base.json import Json
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.writer import Untranslatable
from dialects._deltas import Delta
from dialects._engine.shape import Shape
from dialects._framing.frame import Frame
from dialects._output.output import Follower, Sender
from dialects._output.reading import Reading, text_of
from dialects._result import Failure, Fault, Result, ToolCall


class Translate(Sender):
    _reading: Reading | None = None
    _failure: Failure | None = None
    _last_sequence: int | None = None  # before the clean ending took its numbers
    _closing = b""

    def __init__(self, target: Parts, model: str | None, drop_usage: bool) -> None:
        self.wire = target.wire
        self._dropped = Faults()
        self._out: list[bytes] = []
        self._writer = target.writer(self._out, self._drop, model)
        self._drop_usage = drop_usage and not target.wire.needs_usage

    def begin(self, parts: Parts, faults: Faults) -> None:
        self._source, self._faults = parts, faults

    def start(self, state: State) -> None:
        self._reading = Reading(self._source, state)

    def event(self, raw: bytes, event: Json, intact: bool) -> bytes:
        assert self._reading
        return self._write(self._reading.take())

    def other(self, frame: Frame) -> bytes:
        return b""

    def end(self) -> bytes:
        return self._write(self._reading.end()) if self._reading else b""

    def follow(self, shape: Shape) -> Follower[bytes] | None:
        assert self._reading
        if self._failure or self._reading.piece is None:
            return None
        write = self._writer.continuing(self._reading.piece)

        def follower(frame: bytes, token: bytes) -> bytes:
            if self._failure is None:
                try:
                    write(text_of(token))
                except Untranslatable as error:
                    self._fail(error)
            return self._drain()

        return follower

    def catch_up(self, size: int) -> None:
        assert self._reading
        self._reading.take()

    def kept(self) -> Iterable[Any]:
        return ()

    def finish(self, result: Result) -> Failure | None:
        if result.finish_reason == "other" and any(map(_is_cut_blank, result.tool_calls)):
            self._fail(Untranslatable("a call was cut before its arguments"))
        if self._failure is None:
            self._last_sequence = self._writer.sequence
            try:
                self._writer.finish(None if self._drop_usage else result.usage)
            except Untranslatable as error:
                self._fail(error)
            self._closing = self._drain()
        return self._failure

    def clean_ending(self, withheld: bytes) -> bytes:
        return withheld + self._closing

    def failed_ending(self, failure: Failure, withheld: bytes, *, is_upstreams: bool) -> bytes:
        response = self._writer.response()
        if not is_upstreams:
            withheld, response = b"", response | {"output": []}
        events = self.wire.failure_events(failure, response, self._sequence() + 1)
        return b"".join((withheld, *map(self.wire.encode, events)))

    def keepalive(self, *, opened: bool, withholding: bool) -> bytes:
        if opened and not withholding:  # otherwise the later numbers are taken
            self._writer.sequence += 1
        return self.wire.keepalive(self._sequence() if opened else None)

    def dropped(self) -> list[Fault]:
        return list(self._dropped.found.values())

    def _write(self, deltas: list[Delta]) -> bytes:
        if self._failure is None:
            try:
                for delta in deltas:
                    self._writer.write(delta)
            except Untranslatable as error:
                self._fail(error)
        return self._drain()

    def _drain(self) -> bytes:
        data = b"".join(self._out)
        self._out.clear()
        return data

    def _sequence(self) -> int:
        return self._writer.sequence if self._last_sequence is None else self._last_sequence

    def _drop(self, code: str, detail: str) -> None:
        self._dropped.event = self._faults.event
        self._dropped.add(code, detail)

    def _fail(self, error: Untranslatable) -> None:
        self._failure = Failure(f"cannot translate to {self.wire.name}: {error}", "malformed")


def _is_cut_blank(call: ToolCall) -> bool:
    """Clients read no text as `{}`, and only a finish reason that they know could warn them."""
    return call.input is None and not call.arguments.strip()
