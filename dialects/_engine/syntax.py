"""Judge a stream's SSE syntax by what the dialect's own SDK can read."""

from collections.abc import Iterable

from dialects._aws.wire import CHUNK
from dialects._base.faults import Faults
from dialects._base.wire import Wire
from dialects._framing.frame import Frame


def trips_on(wire: Wire, quirks: Iterable[str], faults: Faults) -> bool:
    """Record those of a frame's quirks that are faults in this dialect. Return whether any is."""
    minded = {
        "unsupported-syntax": wire.reads_only_data_lines,
        "empty-block": wire.trips_on_empty_blocks,
        "stray-event": not (wire.needs_event_names or wire.binary),
    }
    codes = [code for code in quirks if minded[code]]
    for code in codes:
        faults.add(code)
    return bool(codes)


def is_misnamed(wire: Wire, frame: Frame, faults: Faults) -> bool:
    """Check the `event:` line. An event with no type takes it from there, as in Anthropic's SDK."""
    if wire.binary:
        if frame.failure or (frame.name == CHUNK) == wire.wraps_events:
            return False
    elif not wire.names_events:
        return False
    elif frame.name and "type" not in frame.event:
        frame.event["type"] = frame.name
    elif not wire.needs_event_names or frame.name == frame.event.get("type"):
        return False
    faults.add("event-name")
    return True
