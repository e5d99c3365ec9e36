"""The one road that every stream takes. Nothing that upstream sends raises on it.

chunks -> Framer -+-> Run (the fast path)
                  +-> Intake -> Assembly -> Mend -> Listener, Fold
"""

from io import BytesIO
from typing import Final

from pydantic_core import from_json

from dialects._assembly import Assembly
from dialects._base.json import Json, dump
from dialects._base.wire import DONE
from dialects._coalesce import Coalescer
from dialects._dialect import Dialect
from dialects._fields import read_plain
from dialects._footprint import footprint
from dialects._framer import GAP_STARTS, Framer
from dialects._intake import Intake
from dialects._layout import payload_of
from dialects._listener import Listener
from dialects._registry import parts_of
from dialects._result import Failure, Result
from dialects._run import Run
from sse._chunks import BOM, CR, LF, Buffer, as_bytes, checked_limit, fed_after_close

MAX_RESPONSE_SIZE: Final = 256 * 1024 * 1024

# No run starts before this event. A stream's first is seldom like its second.
WARM_UP = 2
# A run's tokens wait undecoded, so its length bounds what `content=False` holds.
_LONGEST_RUN = 256 * 1024
_SHORT_TAIL = 1024


class Pipeline:
    run: Run | None = None
    """The run to offer the next chunk to, whole, before calling `feed`."""
    closed = False
    coalescer: Coalescer | None = None

    _run: Run | None = None
    _run_room = 0

    def __init__(
        self,
        dialect: str | Dialect | None,
        strict: bool,
        content: bool,
        max_event_size: int,
        max_response_size: int,
        listener: Listener | None = None,
    ) -> None:
        self._max_event_size = checked_limit("max_event_size", max_event_size)
        self._max_response_size = checked_limit("max_response_size", max_response_size)
        self._room = max_response_size  # how much may come before the state is measured
        self._listener = listener
        parts = None if dialect is None else parts_of(dialect)
        self.assembly = Assembly(parts, strict, content, listener)
        self._intake = Intake(self.assembly, max_event_size)
        self._framer = Framer(max_event_size)

    def feed(self, chunk: Buffer) -> None:
        if self.closed:
            raise fed_after_close()
        if type(chunk) is not bytes:
            chunk = as_bytes(chunk)
        if LF not in chunk:
            self._feed_any(chunk)
        elif not self._feed_frame(chunk):
            self._feed_lines(chunk)

    def feed_dict(self, event: Json) -> None:
        """A parsed event goes by way of its JSON, which copies it and holds it to the limits."""
        if not isinstance(event, dict):
            raise TypeError(
                f"expected a dict with wire names, got {type(event).__name__}: "
                "for an SDK's chunk, pass chunk.to_dict()"
            )
        self.assembly.expect_parsed_events()
        try:
            frame = b"data: %b\n\n" % dump(event)
        except (RecursionError, ValueError) as error:
            self.settle()
            self.assembly.faults.lose("unreadable-payload", str(error), "limit")
        else:
            self.feed(frame)

    def snapshot(self) -> Result:
        self.settle()
        return self.assembly.snapshot()

    def close(self) -> Result:
        assembly = self.assembly
        if not self.closed:
            self.closed = True
            self.settle()
            self.coalescer = None
            tail = self._framer.close()
            if not assembly.ended:
                try:
                    self._intake.close(tail)
                except Exception as error:
                    assembly.give_up_on_bug(error)
            elif tail and self._listener:
                self._listener.trailing(tail)
        return assembly.snapshot()

    def settle(self) -> None:
        """Read the run's events as one, which leaves the state as parsing each would have."""
        run = self._run
        if run is None:
            return
        self._run = self.run = None
        if count := run.count:
            assert self.coalescer
            self.coalescer.carried += count
            self.coalescer.previous = run.last
            self._room -= self._run_room - run.room
            self.assembly.repeat(from_json(payload_of(run.merged())), count)

    def _feed_frame(self, chunk: bytes) -> bool:
        """Take the chunk if it is just one plainly written frame."""
        framer = self._framer
        if not framer.between_events or len(chunk) > self._max_event_size or self.assembly.ended:
            return False
        plain = read_plain(chunk)
        if plain is None and chunk != DONE:
            return False
        framer.at_start = False
        self._take_frame(chunk, plain)
        self.run = self._run
        return True

    def _feed_lines(self, chunk: bytes) -> None:
        """Fast path, twice as quick as the framer. Cuts change nothing, so cut the chunk into
        two or three lines at a time: those are mostly its frames, which then come one by one."""
        framer, listener = self._framer, self._listener
        if not framer.between_events and (tail := framer.give_back(len(chunk) + _SHORT_TAIL)):
            chunk, self.run = tail + chunk, self._run
        lines = BytesIO(chunk)
        for piece in lines:
            line = next(lines, None)
            if line is None:
                self._feed_any(piece)
                break
            piece += line if len(line) <= 2 else line + next(lines, b"")
            if (run := self.run) and (token := run.take(piece)):
                if listener:
                    listener.matched(piece, token)
            elif not self._feed_frame(piece):
                self._feed_any(piece)

    def _feed_any(self, chunk: bytes) -> None:
        framer, assembly, listener = self._framer, self.assembly, self._listener
        if assembly.ended and not listener:
            return
        for piece in framer.pieces(chunk):
            if (run := self._run) and (token := run.take(piece)):
                if listener:
                    listener.matched(piece, token)
            elif assembly.ended:
                if listener:
                    listener.trailing(piece)
            elif piece[0] in GAP_STARTS or piece is BOM:
                # A run outlives a gap, unless the gap's judge must know what came just before.
                if piece[-1] == CR or assembly.syntax.minds_gaps:
                    self.settle()
                self._intake.gap(piece)
            else:
                self._take_frame(piece, None)
        if framer.too_large and not assembly.ended:
            self.settle()
            self._intake.too_large()
        self.run = self._run if framer.between_events else None

    def _take_frame(self, frame: bytes, plain: tuple[str, Json] | None) -> None:
        try:
            if self._run:
                self.settle()
            appended = self._intake.frame(frame, plain)
            self._room -= len(frame)
            if self._room < 0:
                self._measure()
            elif appended and self.assembly.faults.event >= WARM_UP and frame[-1] == LF:
                self._consider_run(frame)
                return
            if self.coalescer:
                self.coalescer.previous = b""
        except Exception as error:
            self.assembly.give_up_on_bug(error)

    def _consider_run(self, frame: bytes) -> None:
        assembly, listener, coalescer = self.assembly, self._listener, self.coalescer
        assert assembly.mend
        if coalescer is None or coalescer.mend is not assembly.mend:
            coalescer = self.coalescer = Coalescer(assembly.mend, listener)
        if assembly.holding or (listener and not listener.can_follow()):
            coalescer.previous = b""
            return
        self._run_room = min(self._room, self._max_event_size, _LONGEST_RUN)
        self._run = coalescer.run_after(frame, assembly.faults.event, self._run_room)

    def _measure(self) -> None:
        """State grows no faster than input, so measure it only when it could be past the limit.

        Near the limit, an eighth of it must come between measurements, so that time is linear.
        """
        limit = self._max_response_size
        size = footprint(self.assembly.retained())
        self._room = max(limit - size, limit // 8)
        if size > limit:
            message = f"the response is larger than max_response_size ({limit} bytes)"
            self.assembly.give_up(Failure(message, "limit"))
