"""A body that is one JSON value, or no JSON at all, where a stream was expected."""

from collections.abc import Iterable
from typing import Any

from dialects._assembly import Assembly
from dialects._base.json import Json, JsonLimit, dump, load, may_go_on, objects
from dialects._base.wire import DONE, Wire
from dialects._fields import report_in_body, value_of
from dialects._foreign import describe, excerpt, sniff, wrong_dialect
from dialects._registry import ALL
from dialects._result import Failure

# A stream repeats ids and envelopes, so a small body with long ones could unfold without bound.
_MOST_GROWTH = 64
_MOST_GROWTH_PAST_LIMIT = 8
_SMALL = 64 * 1024


class Body:
    def __init__(self, assembly: Assembly, max_event_size: int) -> None:
        self._assembly = assembly
        self._max_event_size = max_event_size
        self._text = bytearray()

    @property
    def size(self) -> int:
        return len(self._text)

    def text(self) -> bytes:
        return bytes(self._text).strip()

    def take(self, frame: bytes) -> list[bytes] | None:
        """The frames to read in this one's place, or `None` if it is no part of such a body."""
        if self._text:  # parsing again at every blank line would be quadratic
            self._text += frame
            return []
        if failure := sniff(frame):
            self._assembly.fail(failure)
            return []
        if not frame.lstrip().startswith((b"{", b"[")):
            return None
        value = value_of(frame)
        frames = [] if value is None else self._as_stream(value, len(frame))
        if not (frames or self._assembly.ended):  # if events follow, it was lost content
            self._text += frame
        return frames

    def close(self) -> list[bytes]:
        text = self.text()
        try:
            return self._as_stream(load(text), len(text))
        except JsonLimit as error:
            self._assembly.faults.lose("unreadable-payload", str(error), "limit")
        except ValueError as error:
            if may_go_on(text):
                self._assembly.faults.add("half-event")
            elif text.startswith(b'{"') and "Extra data" not in str(error):
                self._assembly.seems_to_be(f"invalid JSON ({error}): {excerpt(text)}")
            else:
                self._assembly.seems_to_be(describe(text))
        return []

    def _as_stream(self, value: Any, size: int) -> list[bytes]:
        """A whole response is that response. Without `alt=sse`, Gemini sends an array of them."""
        assembly = self._assembly
        first = value[0] if type(value) is list and value else value
        found = [parts for parts in ALL if type(first) is dict and parts.wire.is_response(first)]
        parts = assembly.parts or (found[0] if found else None)
        if parts and parts in found:
            assembly.faults.add("unstreamed-body")
            events = objects(value) if type(value) is list else parts.unfold(value)
            return self._framed(parts.wire, events, size)
        if failure := report_in_body(value):
            assembly.fail(failure)
        elif parts and found:
            assembly.fail(wrong_dialect(found[0].wire.name, parts.wire.name))
        else:
            assembly.seems_to_be(describe(dump(value)))
        return []

    def _framed(self, wire: Wire, events: Iterable[Json], size: int) -> list[bytes]:
        most = _SMALL + min(_MOST_GROWTH * size, _MOST_GROWTH_PAST_LIMIT * self._max_event_size)
        frames, room = [], most
        for frame in map(wire.encode, events):
            frames.append(frame)
            if (room := room - len(frame)) < 0:
                message = f"as a stream, this body passes its size limit ({most} bytes)"
                self._assembly.fail(Failure(message, "limit"))
                return []
        return frames + [DONE] * wire.ends_with_done
