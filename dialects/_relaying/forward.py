"""The plain relay: upstream's frames, untouched."""

from dialects._assembly import Assembly
from dialects._base.json import Json
from dialects._relaying.edits import Edits
from dialects._relaying.native import NativeSender
from dialects._result import Failure, Result
from sse._chunks import BOM

_MOST_HELD = 64


class Forward(NativeSender):
    outlasts_assembly = True

    def __init__(self, limit: int, edits: Edits | None) -> None:
        super().__init__(limit, edits)
        # A BOM, or a `[DONE]` that ends nothing, would hide a failure that we wrote after it.
        self._held: list[bytes] = []

    def gap(self, gap: bytes, harmful: bool) -> None:
        if gap is BOM or (self._held and self._held[0] is not BOM):
            self._hold(gap)
        else:
            self._flush()
            self.out.append(gap)

    def frame(self, frame: bytes, event: Json | None, intact: bool) -> None:
        self.start_frame(event is not None)
        if self._held:
            self._flush()
        self.out.append(self.edited(frame, event) if event and self.edits else frame)

    def done(self, frame: bytes, intact: bool) -> None:
        self._hold(frame)

    def finish(self, assembly: Assembly, result: Result) -> Failure | None:
        """Trouble in assembly alone is not the client's."""
        self._flush()
        status, failure = assembly.outcome(despite_loss=True)
        if status == "truncated" and assembly.mend:
            unreadable = assembly.saw_terminal and "unreadable-payload" in self.faults.found
            if unreadable or assembly.mend.doubtful:
                return None
        return failure and (assembly.failure or result.error or failure)

    def _hold(self, piece: bytes) -> None:
        self._held.append(piece)
        if len(self._held) > _MOST_HELD:
            self._flush()

    def _flush(self) -> None:
        if "unstreamed-body" not in self.faults.found or self._held != [BOM]:
            self.out += self._held
        self._held.clear()
