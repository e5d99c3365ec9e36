"""From frames to events: find the JSON in whatever upstream sent."""

import re

from pydantic_core import from_json

from dialects._assembly import Assembly
from dialects._base.json import Json, JsonLimit, has_halves, load_leniently, objects
from dialects._base.wire import DONE
from dialects._body import Body
from dialects._fields import read_fields, read_plain, report_in_body, report_outside_data
from dialects._foreign import UNSEPARATED, describe
from dialects._result import Failure
from sse._chunks import BOM
from sse._delimiter import DELIMITER

_FIELD_NAMES = (b"data", b"event", b"retry", b"id", b"error", BOM)
_RUN_TOGETHER = re.compile(rb'\}\s{0,2}(?:event: [\w.]{1,80}\s{0,2})?data: ?\{"')


class Intake:
    _body: Body | None = None
    _line_end = b"\n"  # the last two bytes of the last piece

    def __init__(self, assembly: Assembly, max_event_size: int) -> None:
        self._assembly = assembly
        self._faults = assembly.faults
        self._max_event_size = max_event_size

    def gap(self, gap: bytes) -> None:
        harmful = self._assembly.syntax.gap_is_harmful(gap, self._line_end.endswith(b"\r"))
        self._line_end = gap[-2:]
        self._assembly.gap(gap, harmful)

    def frame(self, frame: bytes, plain: tuple[str, Json] | None = None) -> bool:
        """Return whether it was a plainly written event that appended text."""
        self._line_end = frame[-2:]
        if not self._body:
            if plain := plain or read_plain(frame):
                self._faults.event += 1
                return self._assembly.event(frame, plain[1], plain[0], True)
            if frame == DONE:
                self._faults.event += 1
                self._assembly.done(frame, True)
                return False
        self._unusual_frame(frame)
        return False

    def close(self, tail: bytes) -> None:
        assembly = self._assembly
        assembly.withhold()
        if tail.startswith(b":") or tail.isspace():
            self.gap(tail)
        elif tail:
            self._last_frame(tail)
        if self._body and not assembly.ended:
            self._frames(self._body.close())
        assembly.end()

    def too_large(self) -> None:
        self._body = None
        message = f"an event is larger than max_event_size ({self._max_event_size} bytes)"
        self._assembly.fail(Failure(message, "limit"))

    def _unusual_frame(self, frame: bytes) -> None:
        assembly = self._assembly
        fields = read_fields(frame)
        if assembly.mend is None and self._is_other_body(frame, fields.is_event()):
            return
        if fields.data is not None:
            self._faults.event += 1
        if failure := report_outside_data(fields):
            assembly.failure, intact = failure, False
        else:
            intact = not assembly.syntax.frame_is_harmful(fields)
            if fields.stray:
                self._stray(fields.stray)
        if fields.data is None or (failure and fields.event() is None):
            assembly.skip(frame, intact)
        else:
            self._payload(frame, fields.data, fields.name, intact)

    def _stray(self, lines: bytes) -> None:
        if lines.startswith((b"{", b"[{")) or b'data: {"' in lines or b'data:{"' in lines:
            self._faults.lose("unreadable-payload", "it is outside a `data:` line")
        else:
            self._assembly.seems_to_be(describe(lines))

    def _payload(self, frame: bytes, payload: bytes, name: str, intact: bool) -> None:
        assembly, faults = self._assembly, self._faults
        if payload.strip() == b"[DONE]":
            if payload[:1].isspace():
                faults.add("unsupported-syntax")
                intact = False
            assembly.done(frame, intact)
            return
        halves = False
        try:
            try:
                value = from_json(payload)
            except ValueError:
                value = load_leniently(payload)
                halves = has_halves(value)
                if payload.decode("utf-8", "replace").encode() != payload:
                    faults.add("invalid-utf8")
                    intact = False
        except JsonLimit as error:
            faults.lose("unreadable-payload", str(error), "limit")
        except ValueError:
            if b"{" in payload or b"}" in payload:
                faults.lose("unreadable-payload")
            else:
                faults.add("stray-event")
        else:
            if type(value) is dict:
                assembly.event(frame, value, name, intact, halves)
                return
            if failure := report_in_body(value):
                assembly.failure = failure
            elif objects(value):
                faults.lose("wrong-type", "the payload is a list, not an object")
            else:
                faults.add("stray-event")
        assembly.skip(frame, False)

    def _is_other_body(self, frame: bytes, is_event: bool) -> bool:
        """Take a frame that comes before any event, if it is part of a body that is no stream."""
        if is_event:
            if self._body:
                self._stray(self._body.text())
                self._body = None
            return False
        body = self._body or Body(self._assembly, self._max_event_size)
        frames = body.take(frame)
        self._body = body if body.size else None
        if body.size > self._max_event_size:
            self.too_large()
        self._frames(frames or [])
        return frames is not None

    def _frames(self, frames: list[bytes]) -> None:
        if frames:
            self._body = None
        for frame in frames:
            if not self._assembly.ended:
                self.frame(frame)

    def _last_frame(self, tail: bytes) -> None:
        """A whole last event counts without its blank line. Half of one is dropped."""
        assembly, fields = self._assembly, read_fields(tail)
        if DELIMITER.search(tail[-4:]):  # it was only waiting to see whether LF follows CR
            self.frame(tail)
        elif assembly.mend is None and self._is_other_body(tail, fields.is_event()):
            pass
        elif fields.is_whole():
            if fields.data is not None:
                self._faults.add_for_next("unterminated-event")
            self.frame(tail + self._missing_line_ends(tail))
        else:
            if fields.stray and not any(name.startswith(fields.stray) for name in _FIELD_NAMES):
                assembly.seems_to_be(describe(fields.stray))
            elif _RUN_TOGETHER.search(tail):
                assembly.seems_to_be(UNSEPARATED)
            self._faults.add_for_next("half-event")

    def _missing_line_ends(self, tail: bytes) -> bytes:
        end = b"\r\n" if b"\r\n" in tail or self._line_end == b"\r\n" else b"\n"
        if tail.endswith(b"\r"):
            return b"\n" + end
        return end if tail.endswith(b"\n") else 2 * end
