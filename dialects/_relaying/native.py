"""Sending to a client that speaks upstream's own dialect, and what to say when that fails."""

from abc import ABC

from dialects._assembly import Assembly
from dialects._base.failure import reported
from dialects._base.json import Json, cleaned, count
from dialects._dialect import Parts
from dialects._fields import read_fields
from dialects._framer import GAP_STARTS
from dialects._relaying.edits import Edits
from dialects._relaying.sender import Sender
from dialects._result import Failure
from sse._delimiter import DELIMITER


class NativeSender(Sender, ABC):
    _next_event = b""  # after the terminal one

    def __init__(self, limit: int, edits: Edits | None) -> None:
        super().__init__()
        self._limit = limit
        self.edits = edits
        self.passes_runs = edits is None
        self._after_end = bytearray()

    def begin(self, parts: Parts) -> None:
        self.wire = parts.wire

    def keeps_after_end(self, piece: bytes) -> bool:
        return True

    def edited(self, frame: bytes, event: Json) -> bytes:
        return self.edits.apply(self.wire, frame, event) if self.edits else frame

    def can_follow(self) -> bool:
        return self.edits is None or self.edits.can_repeat

    def answer(self, frame: bytes, token: bytes) -> bytes:
        edits = self.edits
        return frame.replace(edits.old, edits.new, 1) if edits and edits.old else frame

    def matched(self, frame: bytes, token: bytes) -> None:
        self.out.append(self.answer(frame, token))

    def trailing(self, piece: bytes) -> None:
        if len(self._after_end) + len(piece) > self._limit:
            self._limit = 0  # drop the rest as well, rather than leave a hole
            return
        if not self._next_event and piece[0] not in GAP_STARTS:
            self._next_event = piece
        if self.keeps_after_end(piece):
            self._after_end += piece

    def clean_ending(self) -> bytes:
        return b"".join((*self.ending, self._after_end))

    def keepalive(self, assembly: Assembly) -> bytes:
        mend = assembly.mend
        return self.wire.keepalive(mend.fold.sequence if mend and self.opened else None)

    def failed_ending(self, failure: Failure, assembly: Assembly, *, is_upstreams: bool) -> bytes:
        """In upstream's own words, where clients act on them."""
        wire, mend = self.wire, assembly.mend
        sequence = mend.fold.sequence + 1 if mend else 0
        content: list[bytes] = []
        theirs: dict[bool, bytes] = {}
        for frame in self.ending:
            fields = read_fields(frame)
            if (event := fields.event()) is None:
                continue
            report = reported(event, fields.name)
            if report and is_upstreams and wire.is_noticed(event, fields.name):
                theirs[_role(event)] = frame
            elif not wire.ends(event, fields.name) and (
                not report or (wire.recognises(event) and not wire.names_events)
            ):
                content.append(frame)
                continue
            sequence = count(event.get("sequence_number")) or sequence
        fields = read_fields(self._next_event)
        if theirs and (event := fields.event()) and wire.is_noticed(event, fields.name):
            if DELIMITER.search(self._next_event[-4:]):
                theirs.setdefault(_role(event), self.edited(self._next_event, event))
        response = cleaned(mend.fold.response()) if mend and wire.names_events else {}
        if not is_upstreams or failure.kind == "not_a_stream":
            content, response = [], response | {"output": []}
        ours = wire.failure_events(failure, response, sequence)
        ending = (theirs.get(_role(e)) or self.edited(wire.encode(e), e) for e in ours)
        return b"".join((*content, *ending))


def _role(report: Json) -> bool:
    """Which of a failure's events this is: the error, or the response that it ended."""
    return "response" in report
