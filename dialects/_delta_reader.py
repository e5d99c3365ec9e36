"""Read a stream's text and calls as they come, in any dialect."""

from collections.abc import Iterable
from typing import Any

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.steps import PROSE, Call
from dialects._deltas import Delta, ToolCallArguments
from dialects._dialect import Dialect
from dialects._engine.outbox import Outbox
from dialects._engine.stream import Engine
from dialects._framing.frame import Frame
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._json.values import Json
from dialects._output.output import Follower, LookAlikes
from dialects._output.reading import Reading, delta_of, text_of
from dialects._result import Result
from sse._chunks import MAX_EVENT_SIZE, Buffer


class DeltaReader:
    """Gives each chunk's deltas, after mend, and assembles the stream as `Assembler` does."""

    __slots__ = ("_outbox", "_stream", "remaining")

    def __init__(
        self,
        dialect: str | Dialect | None = None,
        *,
        strict: bool = False,
        content: bool = True,
        max_event_size: int = MAX_EVENT_SIZE,
        max_response_size: int = MAX_RESPONSE_SIZE,
    ) -> None:
        self._outbox = Outbox(_Deltas())
        self._stream = Engine(
            dialect, strict, content, max_event_size, max_response_size, self._outbox
        )
        self.remaining: list[Delta] = []
        """After `close()`: the deltas that only the end of input could show, as those of an
        unstreamed body, or of a last event that lacks its blank line."""

    def feed(self, chunk: Buffer) -> list[Delta]:
        run = self._stream.run
        if run is not None and type(chunk) is bytes and (token := run.take(chunk)):
            return self._outbox.follower(chunk, token)
        self._stream.feed(chunk)
        return self._take_all()

    def feed_dict(self, event: dict[str, Any]) -> list[Delta]:
        """Take a parsed event, with its wire names. `close()` then stands for `[DONE]`."""
        self._stream.feed_dict(event)
        return self._take_all()

    def close(self) -> Result:
        result = self._stream.close()
        self.remaining += self._take_all()
        return result

    @property
    def ended(self) -> bool:
        """No more input can change the result, so there is no need to wait for any."""
        return self._stream.ending.reached

    def _take_all(self) -> list[Delta]:
        """There is no client to race the record, so nothing is withheld."""
        withheld = self._outbox.withheld
        deltas = [delta for batch in (*self._outbox.take_ready(), *withheld) for delta in batch]
        withheld.clear()
        return deltas


class _Deltas:
    """An `Output` of deltas."""

    reads_clean_events = True
    outlasts_assembly = False
    _reading: Reading | None = None

    def begin(self, parts: Parts, faults: Faults) -> None:
        self._parts = parts

    def start(self, state: State) -> None:
        self._reading = Reading(self._parts, state, keeps_natives=False)

    def event(self, raw: bytes, event: Json, intact: bool) -> list[Delta]:
        assert self._reading
        return [*filter(None, map(delta_of, self._reading.take()))]

    def other(self, frame: Frame) -> list[Delta]:
        return []

    def end(self) -> list[Delta]:
        return [*filter(None, map(delta_of, self._reading.end()))] if self._reading else []

    def follow(self, frames: LookAlikes) -> Follower[list[Delta]] | None:
        assert self._reading
        if (piece := self._reading.last_piece()) is None:
            return None
        block, choice = piece.block, piece.block.choice
        if isinstance(block, Call):
            index = block.number
            return lambda frame, token: [ToolCallArguments(index, text_of(token), choice=choice)]
        kind = PROSE[block.kind]
        return lambda frame, token: [kind(text_of(token), choice=choice)]

    def trailing(self, piece: bytes) -> None:
        pass

    def kept(self) -> Iterable[Any]:
        return ()

    def catch_up(self, size: int) -> None:
        assert self._reading
        self._reading.take()
