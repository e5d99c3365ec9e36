"""Sending to a client that speaks upstream's own dialect, and what to say when that fails."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from dialects._base.faults import CATALOGUE, Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._failure import reported
from dialects._framing.choose import frames_in
from dialects._framing.frame import Frame, Kind
from dialects._framing.pieces import GAP_STARTS
from dialects._json.values import Json, count
from dialects._output.edits import Edits
from dialects._output.output import framed_like
from dialects._output.same_dialect import SameDialect
from dialects._output.translation import Translation
from dialects._registry import ALL
from dialects._result import Failure, Fault, Result


class NativeSender(ABC):
    """The base of a `Sender` that passes on upstream's own frames."""

    reads_clean_events = True
    outlasts_assembly = False

    # Until a dialect is detected, failures are written in the commonest.
    parts = ALL[0]
    wire = parts.wire
    faults: Faults | None = None
    state: State | None = None
    stand_in_id = ""
    """The id that the client knows, if a keepalive had to open the stream before upstream did."""

    _next_frame = b""  # the first after the ending
    _is_full = False

    def __init__(self, limit: int, edits: Edits | None) -> None:
        self.limit = limit
        self.edits = edits
        self.after_end = bytearray()

    def begin(self, parts: Parts, faults: Faults) -> None:
        self.parts, self.wire, self.faults = parts, parts.wire, faults

    def start(self, state: State) -> None:
        self.state = state

    def note_framing(self, frame: Frame) -> None:
        if frame.binary and not self.wire.binary:
            self.parts = framed_like(frame)
            self.wire = self.parts.wire

    @abstractmethod
    def finish(self, result: Result) -> Failure | None: ...

    def kept(self) -> Iterable[Any]:
        return ()

    def edited(self, raw: bytes, event: Json) -> bytes:
        if self.stand_in_id:
            renamed = self.wire.after_stand_in(event, self.stand_in_id)
            if renamed is not event:
                raw, event = self.wire.encode(renamed), renamed
        return self.edits.apply(self.wire, raw, event) if self.edits else raw

    def events_in(self, data: bytes) -> list[Frame]:
        frames = frames_in(data, self.limit, Faults())
        return [frame for frame in frames if frame.kind is Kind.EVENT]

    def keeps_after_end(self, piece: bytes) -> bool:
        return True

    def trailing(self, piece: bytes) -> None:
        # Past the limit the rest is dropped as well, rather than leave a hole.
        self._is_full |= len(self.after_end) + len(piece) > self.limit
        if not self._is_full:
            if not self._next_frame and piece[0] not in GAP_STARTS:
                self._next_frame = piece
            if self.keeps_after_end(piece):
                self.after_end += piece

    def keepalive(self, *, opened: bool, withholding: bool, may_open: bool) -> bytes:
        wire = self.wire
        if opened or self.stand_in_id:
            return wire.keepalive(self.state.sequence if self.state else 0)
        if not may_open or not (opening := wire.stand_in_opening()):
            return wire.keepalive(None)
        frame = self.edited(wire.encode(opening), opening)
        self.stand_in_id = opening["response"]["id"]
        return frame

    def dropped(self) -> list[Fault]:
        if not self.stand_in_id:
            return []
        return [Fault("dropped-id", f"{CATALOGUE['dropped-id']} ({self.stand_in_id})", 1)]

    def stopped_ending(self, text: str, withheld: bytes, result: Result) -> bytes | Failure:
        wire, state = self.wire, self.state
        writer = self.parts.writer(wire, lambda event: self.edited(wire.encode(event), event))
        if state is None:
            return Translation(writer).stop(text, result)
        if failure := self.finish(result):
            return failure
        client = SameDialect(writer)
        for step in self.parts.reader(state, True).retrace():
            client.write(step)  # the client has had all that, in upstream's own frames
        writer.sequence = state.sequence
        content = [f.raw for f in self.events_in(withheld) if not wire.ends(f.event, f.name)]
        return b"".join(content) + client.stop(text, result)

    def failed_ending(self, failure: Failure, withheld: bytes, *, is_upstreams: bool) -> bytes:
        """In upstream's own words, where clients act on them."""
        wire, state = self.wire, self.state
        sequence = state.sequence + 1 if state else 0
        content: list[bytes] = []
        theirs: dict[bool, bytes] = {}
        for frame in self.events_in(withheld):
            event = frame.event
            report = reported(event, frame.name) or frame.failure
            if report and is_upstreams and wire.is_noticed(event, frame.name):
                theirs[_has_response(event)] = frame.raw
            elif not wire.ends(event, frame.name) and (
                not report or (wire.recognises(event) and not wire.names_events)
            ):
                content.append(frame.raw)
                continue
            sequence = count(event.get("sequence_number")) or sequence
        # A Responses `error` is followed by `response.failed`, which is then past the ending.
        for frame in self.events_in(self._next_frame) if theirs else ():
            if wire.is_noticed(frame.event, frame.name):
                theirs.setdefault(_has_response(frame.event), self.edited(frame.raw, frame.event))
        if not is_upstreams or failure.kind == "not_a_stream":
            content, with_content = [], False
        else:
            with_content = failure.kind != "limit"  # it may be too large to write out
        response = state.failed_response(with_content=with_content) if state else {}
        for event in wire.failure_events(failure, response, sequence):
            ours = self.edited(wire.encode(event), event)
            content.append(theirs.get(_has_response(event), ours))
        return b"".join(content)


def _has_response(report: Json) -> bool:
    """Tells the two events of a Responses failure apart: the error, and the failed response."""
    return "response" in report
