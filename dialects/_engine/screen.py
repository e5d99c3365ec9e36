"""Check unusual frames: detect the dialect, record faults, and set foreign events apart."""

from collections.abc import Iterable, Iterator

from dialects._aws.wire import CHUNK
from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.wire import Wire
from dialects._engine.body import as_stream
from dialects._engine.detection import describe_unknown, dialect_of
from dialects._failure import reported
from dialects._framing.choose import frames_in
from dialects._framing.foreign import wrong_dialect
from dialects._framing.frame import Frame, Kind
from dialects._json.budget import Budget


class Screen:
    def __init__(self, faults: Faults, budget: Budget) -> None:
        self._faults = faults
        self._budget = budget
        self._early_quirks: tuple[str, ...] = ()  # those that showed before the dialect was known
        self._started = False
        self.parts: Parts | None = None
        """The dialect, as given or detected."""

    def judged(
        self, frames: Iterable[Frame], parts: Parts | None, started: bool
    ) -> Iterator[Frame]:
        """The frames, with an unstreamed body turned into its events.

        An event that is not in the dialect becomes `Kind.OTHER`. `started` says whether an event
        has been recognised.
        """
        self.parts, self._started = parts, started
        for frame in frames:
            if frame.quirks:
                self._judge_quirks(frame, frame.quirks)
            if frame.kind is Kind.EVENT:
                self._judge_event(frame)
            elif frame.kind is Kind.DONE and self.parts and not self.parts.wire.ends_with_done:
                self._faults.add("stray-event")
            if frame.kind is Kind.BODY:
                yield from self.judged(self._unfolded(frame), self.parts, self._started)
            else:
                yield frame

    def _unfolded(self, body: Frame) -> Iterable[Frame]:
        stream = as_stream(body, self.parts, self._faults, self._budget)
        if isinstance(stream, Frame):
            return [stream]
        return frames_in(stream, self._budget.limit, self._faults)

    def _judge_quirks(self, frame: Frame, quirks: tuple[str, ...]) -> None:
        """Odd syntax is a fault only if this dialect's own SDK cannot read it."""
        if self.parts is None:
            self._early_quirks = tuple(dict.fromkeys(self._early_quirks + quirks))
            return
        wire = self.parts.wire
        breaks_the_sdk = {
            "unsupported-syntax": wire.reads_only_data_lines,
            "empty-block": wire.trips_on_empty_blocks,
            "stray-event": not (wire.needs_event_names or wire.binary),
        }
        for code in quirks:
            if breaks_the_sdk[code]:
                self._faults.add(code)
                frame.intact = False

    def _judge_event(self, frame: Frame) -> None:
        frame.failure = reported(frame.event, frame.name) or frame.failure
        if (frame.failure or not self._started) and not self._is_recognised(frame):
            frame.kind = Kind.OTHER
            return
        assert self.parts
        self._started = True
        if _is_misnamed(self.parts.wire, frame):
            self._faults.add("event-name")
            frame.intact = False

    def _is_recognised(self, frame: Frame) -> bool:
        """Whether a first event, or a report of failure, is in the stream's dialect."""
        event = frame.event
        named = {"type": frame.name} | event if frame.name else event
        found = dialect_of(named, self.parts, frame.binary)
        if found and self.parts is None:
            self.parts = found
            self._judge_quirks(frame, self._early_quirks)
        if found and found is self.parts:
            return True
        if found and self.parts and not frame.failure:
            frame.failure = wrong_dialect(found.wire.name, self.parts.wire.name)
        frame.seems_to_be = frame.seems_to_be or describe_unknown(event)
        if event.get("type") == "ping" and frame.name in ("ping", CHUNK):
            self._judge_quirks(frame, ("stray-event",))
        elif not frame.failure:
            self._faults.add("stray-event")
            frame.intact = False
        return False


def _is_misnamed(wire: Wire, frame: Frame) -> bool:
    """Check the `event:` line. An event with no type takes it from there, as in Anthropic's SDK."""
    if wire.binary:
        return not frame.failure and (frame.name == CHUNK) != wire.wraps_events
    if not wire.names_events:
        return False
    if frame.name and "type" not in frame.event:
        frame.event["type"] = frame.name
        return True
    return wire.needs_event_names and frame.name != frame.event.get("type")
