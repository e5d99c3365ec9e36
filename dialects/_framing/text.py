"""The framing of a text body: Server-Sent Events, or one JSON value in their place."""

import re
from typing import ClassVar

from dialects._base.faults import Faults
from dialects._framing.fields import Fields, read_fields, value_of
from dialects._framing.foreign import UNSEPARATED, describe, excerpt, sniff
from dialects._framing.frame import Frame, Kind, too_large
from dialects._framing.payload import read_payload
from dialects._framing.pieces import GAP_STARTS, Cutter
from dialects._json.values import JsonLimit, cleaned, load, may_go_on
from dialects._result import Failure
from sse._chunks import BOM
from sse._delimiter import DELIMITER

_FIELD_NAMES = (b"data", b"event", b"retry", b"id", b"error", BOM)
_BLANK_LINE = re.compile(rb"^[\r\n]|\n[\r\n]|\r\r")
_RUN_TOGETHER = re.compile(rb'\}\s{0,2}(?:event: [\w.]{1,80}\s{0,2})?data: ?\{"')


class TextFraming:
    binary: ClassVar[bool] = False
    _seen_id = False  # after an `id:` line, the openai SDK makes an event of every blank line

    def __init__(self, faults: Faults, max_event_size: int, limit: int, at_start: bool) -> None:
        self._faults = faults
        self._max_event_size = max_event_size
        self._limit = limit
        self._cutter = Cutter(max_event_size, at_start)
        self._body = bytearray()  # what may be one JSON value, with blank lines inside it

    @property
    def aligned(self) -> bool:
        return self._cutter.aligned

    @property
    def reads_all(self) -> bool:
        return bool(self._body)

    @property
    def failure(self) -> Failure | None:
        return too_large(self._max_event_size) if self._cutter.too_large else None

    def pieces(self, chunk: bytes) -> list[bytes]:
        return self._cutter.pieces(chunk)

    def rest(self) -> bytes:
        return self._cutter.close()

    def read(self, piece: bytes, previous: bytes, started: bool) -> list[Frame]:
        if piece[0] in GAP_STARTS or piece is BOM:
            return [self._gap(piece, previous)]
        if started:
            self._body.clear()  # any JSON body has been turned into events by now
        fields = read_fields(piece, self._limit)
        if not (started or fields.is_event()):
            if (frames := self._other_body(piece)) is not None:
                return frames
        return [*self._discard_body(), self._frame(piece, fields)]

    def read_rest(self, rest: bytes, previous: bytes, started: bool) -> list[Frame]:
        if started:
            self._body.clear()
        if rest.startswith(b":") or rest.isspace():
            frames = [self._gap(rest, previous)]
        else:
            frames = self._last_frame(rest, previous, started) if rest else []
        if self._body and not any(frame.kind is Kind.BODY for frame in frames):
            frames.append(self._whole_body())
        return frames

    def _gap(self, gap: bytes, previous: bytes) -> Frame:
        frame = Frame(Kind.GAP, gap)
        if gap is BOM:
            self._faults.add("byte-order-mark")
            frame.intact = False
        if previous.endswith(b"\r"):
            gap = gap.removeprefix(b"\n")  # the rest of a CRLF, not a blank line
        if b":" in gap:
            frame.quirks += ("unsupported-syntax",)
        if self._seen_id and _BLANK_LINE.search(gap):
            frame.quirks += ("empty-block",)
        return frame

    def _frame(self, raw: bytes, fields: Fields) -> Frame:
        if fields.data is not None:
            self._faults.event += 1
        if failure := fields.report():
            event = fields.event()
            kind = Kind.OTHER if event is None else Kind.EVENT
            event = cleaned(event or {})  # no later event can bring a surrogate's other half
            return Frame(kind, raw, event, fields.name, intact=False, failure=failure)
        seems_to_be = self._stray(fields.stray) if fields.stray else ""
        frame = self._data(raw, fields)
        frame.name, frame.seems_to_be = fields.name, seems_to_be
        self._seen_id |= fields.has_id
        if not fields.only_data:
            frame.quirks += ("unsupported-syntax",)
        if fields.data is None and (fields.name or self._seen_id or not fields.stray):
            frame.quirks += ("empty-block",)
        return frame

    def _data(self, raw: bytes, fields: Fields) -> Frame:
        if fields.data is None:
            return Frame(Kind.OTHER, raw)
        if not fields.is_done():
            return read_payload(raw, fields.data, self._faults, self._limit)
        is_indented = fields.data[:1].isspace()  # SDKs look for `[DONE]` at the very start
        if is_indented:
            self._faults.add("unsupported-syntax")
        return Frame(Kind.DONE, raw, intact=not is_indented)

    def _stray(self, lines: bytes) -> str:
        """Describe lines that are not SSE fields. If they look like an event, record its loss."""
        if lines.startswith((b"{", b"[{")) or b'data: {"' in lines or b'data:{"' in lines:
            self._faults.lose("unreadable-payload", "it is outside a `data:` line")
            return ""
        return describe(lines)

    def _last_frame(self, rest: bytes, previous: bytes, started: bool) -> list[Frame]:
        """A whole last event counts without its blank line. Half of one is dropped."""
        if DELIMITER.search(rest[-4:]):  # it was only waiting to see whether LF follows CR
            return self.read(rest, previous, started)
        fields = read_fields(rest, self._limit)
        if not (started or fields.is_event()):
            if (frames := self._other_body(rest)) is not None:
                return frames
        frames = self._discard_body()
        if fields.is_whole():
            if fields.data is not None:
                self._faults.add_for_next("unterminated-event")
            return [*frames, self._frame(rest + _missing_line_ends(rest, previous), fields)]
        self._faults.add_for_next("half-event")
        if fields.stray and not any(name.startswith(fields.stray) for name in _FIELD_NAMES):
            frames.append(Frame(Kind.FOREIGN, seems_to_be=describe(fields.stray)))
        elif _RUN_TOGETHER.search(rest):
            frames.append(Frame(Kind.FOREIGN, seems_to_be=UNSEPARATED))
        return frames

    def _other_body(self, piece: bytes) -> list[Frame] | None:
        """Before any event, a piece with no fields may be JSON, HTML or the like. `None` if not."""
        is_first = not self._body
        if is_first:
            if failure := sniff(piece):
                return [Frame(Kind.FOREIGN, failure=failure)]
            if not piece.lstrip().startswith((b"{", b"[")):
                return None
        self._body += piece  # kept even if it is whole: should events follow, it was lost content
        # Parsing again at every blank line would be quadratic, so the rest waits for the end.
        if is_first and (value := value_of(piece, self._limit)) is not None:
            return [Frame(Kind.BODY, piece, body=value)]
        if len(self._body) > self._max_event_size:
            return [Frame(Kind.FOREIGN, failure=too_large(self._max_event_size))]
        return []

    def _discard_body(self) -> list[Frame]:
        """An event has come, so what looked like the start of a JSON body was stray text."""
        if not self._body:
            return []
        seems_to_be = self._stray(bytes(self._body).strip())
        self._body.clear()
        return [Frame(Kind.FOREIGN, seems_to_be=seems_to_be)]

    def _whole_body(self) -> Frame:
        text, seems_to_be = bytes(self._body).strip(), ""
        try:
            return Frame(Kind.BODY, text, body=load(text, self._limit))
        except JsonLimit as error:
            self._faults.lose("unreadable-payload", str(error), "limit")
        except ValueError as error:
            if may_go_on(text, self._limit):
                self._faults.add("half-event")
            elif re.match(rb'\{\s*"', text) and "Extra data" not in str(error):
                seems_to_be = f"invalid JSON ({error}): {excerpt(text)}"
            else:
                seems_to_be = describe(text)
        return Frame(Kind.FOREIGN, seems_to_be=seems_to_be)


def _missing_line_ends(rest: bytes, previous: bytes) -> bytes:
    end = b"\r\n" if b"\r\n" in rest or previous.endswith(b"\r\n") else b"\n"
    if rest.endswith(b"\r"):
        return b"\n" + end
    return end if rest.endswith(b"\n") else 2 * end
