"""Judge a stream's SSE syntax by what the dialect's own SDK can read."""

import re

from dialects._base.faults import Faults
from dialects._base.json import Json
from dialects._base.wire import Wire
from dialects._fields import Fields
from sse._chunks import BOM

_BLANK_LINE = re.compile(rb"^[\r\n]|\n[\r\n]|\r\r")


class Syntax:
    takes_names = needs_names = False
    unframed = False
    """The events came parsed, so there is no syntax to judge."""

    _wire: Wire | None = None
    _seen_id = False
    _unjudged: tuple[str, ...] = ()  # what showed before the dialect was known

    def __init__(self, faults: Faults) -> None:
        self._faults = faults

    def begin(self, wire: Wire) -> None:
        self._wire, self.takes_names = wire, wire.names_events
        self.needs_names = wire.needs_event_names and not self.unframed
        for code in self._unjudged:
            self._judge(code)

    @property
    def minds_gaps(self) -> bool:
        return self._seen_id or (self._wire is not None and self._wire.reads_only_data_lines)

    def gap_is_harmful(self, gap: bytes, after_cr: bool) -> bool:
        if gap is BOM:
            self._faults.add("byte-order-mark")
            return True
        if after_cr:
            gap = gap.removeprefix(b"\n")  # the rest of a CRLF, not a blank line
        if b":" in gap and self._judge("unsupported-syntax"):
            return True
        # After an `id`, the openai SDK makes an event of every blank line.
        return bool(self._seen_id and _BLANK_LINE.search(gap) and self._judge("empty-block"))

    def frame_is_harmful(self, fields: Fields) -> bool:
        self._seen_id |= fields.has_id
        if not fields.only_data and self._judge("unsupported-syntax"):
            return True
        fires = bool(fields.name or self._seen_id or not fields.stray)
        return fields.data is None and fires and self._judge("empty-block")

    def stray_is_harmful(self, name: str, event: Json) -> bool:
        """For an event that comes before any of the dialect's own."""
        if name == event.get("type") == "ping":
            return self._judge("stray-event")
        self._faults.add("stray-event")
        return True

    def name_is_harmful(self, name: str, event: Json) -> bool:
        """Also lends an event that has no type its name, as the anthropic SDK does."""
        if not self.takes_names:
            return self._judge("unsupported-syntax")
        if name and "type" not in event:
            event["type"] = name
        elif not self.needs_names or name == event.get("type"):
            return False
        self._faults.add("event-name")
        return True

    def _judge(self, code: str) -> bool:
        """Note the fault if it is one in this dialect."""
        wire = self._wire
        if wire is None:
            if code not in self._unjudged:
                self._unjudged += (code,)
            return False
        harmful = {
            "unsupported-syntax": wire.reads_only_data_lines,
            "empty-block": wire.trips_on_empty_blocks,
            "stray-event": not wire.needs_event_names,
        }[code]
        if harmful:
            self._faults.add(code)
        return harmful
