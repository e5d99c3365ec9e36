"""The plain relay: upstream's frames, untouched."""

from dialects._framing.frame import Frame, Kind
from dialects._json.values import Json
from dialects._output.edits import Edits
from dialects._output.native import NativeSender
from dialects._output.output import Follower, LookAlikes, unchanged
from dialects._result import Failure, Result
from sse._chunks import BOM

_MOST_HELD = 64


class Forward(NativeSender):
    reads_clean_events = False
    outlasts_assembly = True

    def __init__(self, limit: int, edits: Edits | None) -> None:
        super().__init__(limit, edits)
        # A BOM, or a `[DONE]` that ends nothing, would hide a failure that we wrote after it.
        # So each waits until we see that the stream goes on.
        self._held: list[bytes] = []

    def event(self, raw: bytes, event: Json, intact: bool) -> bytes:
        if self.edits or self.stand_in_id:
            assert self.state
            if self.state.changed or not intact:  # the edit must not bring a mend with it
                event = next((frame.event for frame in self.events_in(raw)), event)
            raw = self.edited(raw, event)
        return self._release() + raw if self._held else raw

    def other(self, frame: Frame) -> bytes:
        self.note_framing(frame)
        is_behind_done = frame.kind is Kind.GAP and self._held and self._held[0] is not BOM
        if frame.kind is Kind.DONE or frame.raw is BOM or is_behind_done:
            self._held.append(frame.raw)
            return self._release() if len(self._held) > _MOST_HELD else b""
        return self._release() + frame.raw

    def end(self) -> bytes:
        """Without its usage, a stream that has no finish reason would look cut."""
        finish = self.state and self.state.implied_finish
        if finish and self.edits and self.edits.drop_usage:
            return self.edited(self.wire.encode(finish), finish)
        return b""

    def follow(self, frames: LookAlikes) -> Follower[bytes] | None:
        return self.edits.follower(frames) if self.edits else unchanged

    def catch_up(self, size: int) -> None:
        pass

    def finish(self, result: Result) -> Failure | None:
        return None

    def clean_ending(self, withheld: bytes) -> bytes:
        return b"".join((withheld, self._release(), self.after_end))

    def _release(self) -> bytes:
        held, self._held = self._held, []
        if held == [BOM] and self.faults and "unstreamed-body" in self.faults.found:
            return b""  # the frames that follow are our own
        return b"".join(held)
