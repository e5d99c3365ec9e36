"""The loop that turns chunks into events for an `Assembly`. Upstream's bytes never make it raise.

A chunk is cut into pieces: whole frames, and the comments and blank lines between them. Each piece
is read in the cheapest of three ways that fits it:

1. A frame that differs from the last one only in its token joins a *run*, unparsed (`Run.take`).
   The run is applied later, as one event (`settle`). Many at once join it as a batch.
2. A *plain* frame, written as nearly all are, is parsed directly (`_take_plain`).
3. Anything else is read line by line and checked for faults (`_take_unusual`).
"""

from itertools import repeat
from typing import Any

from dialects._base.state import State
from dialects._base.wire import DONE
from dialects._dialect import Dialect
from dialects._engine.assembly import Assembly
from dialects._engine.detection import dialect_of
from dialects._engine.fast.learner import Learner
from dialects._engine.fast.run import Run
from dialects._engine.outbox import Outbox
from dialects._engine.outcome import OUT_OF_MEMORY
from dialects._framing.binary import is_binary
from dialects._framing.choose import framing_for
from dialects._framing.frame import Frame, Framing, Kind
from dialects._framing.plain import is_comment
from dialects._json.budget import LARGE_JSON, LARGEST_SPLIT, Budget
from dialects._json.values import Json
from dialects._output.output import unchanged
from dialects._registry import ALL, parts_of
from dialects._result import Failure, Result
from sse._chunks import Buffer, as_bytes, fed_after_close

# A stream's first run is tried once more than this many events in a row have appended text, so
# that the shortest streams never pay for the try.
WARM_UP = 2
# Where the frames to come are at hand, a run is tried one event sooner, but only if so many of
# them may fit. Fewer, with the closing ones among them, do not repay the try.
AHEAD = 18
_FEW = 8  # pieces, which are not worth offering to a run together
_DONE_FRAME = Frame(Kind.DONE, DONE)


class Engine:
    # Slots make each event a tenth quicker than defaults on the class would.
    __slots__ = (
        *("assembly", "ending", "faults", "run", "_framing", "_is_parsed_input", "_needs_cutting"),
        *("_needs_framing", "_open_run", "_previous", "_streak", "_streak_wanted"),
    )

    def __init__(
        self,
        dialect: str | Dialect | None,
        strict: bool,
        content: bool,
        max_event_size: int,
        max_response_size: int,
        outbox: Outbox[Any] | None = None,
    ) -> None:
        budget = Budget(max_event_size, max_response_size)
        assembly = self.assembly = Assembly(strict, content, budget, outbox)
        if dialect is not None:
            assembly.set_dialect(parts_of(dialect))
        self.ending, self.faults = assembly.ending, assembly.faults
        self._is_parsed_input = False  # `feed_dict` was called
        self._previous = b""  # the last piece

        self._framing: Framing | None = None  # made for the first chunk that needs cutting
        self._needs_framing = False  # the next piece is unusual, however plain it looks
        self._needs_cutting = False  # that, or the last chunk ended inside a frame

        self._open_run: Run | None = None  # it has frames that the state has not seen yet
        self.run: Run | None = None
        """The open run, if the next chunk starts a frame. To save a call per token, callers offer
        it each chunk themselves, and `feed` only those that it refuses."""
        self._streak = 0  # events in a row that have appended text
        self._streak_wanted = WARM_UP  # before a run is tried

    @property
    def state(self) -> State | None:
        return self.assembly.state

    @property
    def has_output(self) -> bool:
        state = self.assembly.state
        return state is not None and state.has_output

    def feed(self, chunk: Buffer) -> None:
        # Live traffic brings one event per chunk, and such a chunk needs no cutting.
        assembly = self.assembly
        try:
            if (
                self._needs_cutting
                or self.ending.reached
                or type(chunk) is not bytes
                or len(chunk) > assembly.budget.largest_plain
            ):
                self._cut(as_bytes(chunk))
            elif event := assembly.read_plain(chunk, assembly.wire):
                self._take_plain(chunk, event)
            elif chunk == DONE and assembly.state and assembly.wire.ends_with_done:
                self._take_done()
            elif is_comment(chunk) and self._can_skip_comments():
                self._previous = self._previous or chunk
            else:
                self._cut(chunk)
        except BaseException as error:
            if not _is_lack_of_memory(error):
                raise
            self._give_up_after(error)

    def feed_all(self, chunks: list[bytes]) -> None:
        """Feed each chunk. Only for a stream with no output."""
        position = 0
        while position < len(chunks):
            if self._needs_cutting:  # cutting all at once is quicker
                self.feed(b"".join(chunks[position:]))
                break
            if (position := self._take_plain_frames(chunks, position)) < len(chunks):
                self.feed(chunks[position])
                position += 1

    def feed_dict(self, event: Json) -> None:
        """Encode the event and feed that frame, which copies it and holds it to the limits."""
        if not isinstance(event, dict):
            raise TypeError(
                f"expected a dict with wire names, got {type(event).__name__}: "
                "for an SDK's chunk, pass chunk.to_dict()"
            )
        self._is_parsed_input = True
        wire = (self.assembly.parts or dialect_of(event, None) or ALL[0]).wire
        try:
            frame = wire.encode(wire.from_sdk(event))
        except (RecursionError, ValueError) as error:
            self.settle()
            self.faults.lose("unreadable-payload", str(error), "limit")
        else:
            self.feed(frame)

    def settle(self) -> None:
        """Close the open run and apply it. The state is then as if each frame had been parsed."""
        run, assembly = self._open_run, self.assembly
        if run is None:
            return
        assert assembly.learner
        self._open_run = self.run = None
        if count := run.count():
            self._previous = run.last
            assembly.apply_run(run, count)
        self._streak, self._streak_wanted = 0, 1 + assembly.learner.pause_after(count)

    def snapshot(self) -> Result:
        self.settle()
        return self.assembly.result()

    def cut_off(self) -> None:
        """End the stream after the last whole event. Whatever is fed later is not read."""
        self.settle()
        self.assembly.end()

    def close(self) -> Result:
        """End the input. All that the output makes from here on is withheld."""
        assembly, ending = self.assembly, self.ending
        if not ending.is_closed:
            ending.is_closed = True
            if assembly.outbox:
                assembly.outbox.withholding = True
            try:
                if self._open_run:
                    self.settle()
                if self._framing:
                    self._take_rest(self._framing)
                if self._is_parsed_input and assembly.wire.ends_with_done:
                    assembly.apply_frames([_DONE_FRAME])  # SDKs do not hand `[DONE]` on
                if not ending.reached:
                    assembly.end()
            except Exception as error:
                self._give_up_after(error)
        return assembly.result()

    def _cut(self, chunk: bytes) -> None:
        """Cut the chunk into pieces, and read each."""
        assembly, ending = self.assembly, self.ending
        outbox, budget = assembly.outbox, assembly.budget
        if ending.is_closed:
            raise fed_after_close()
        if not chunk or (ending.reached and not outbox):
            return
        if len(chunk) > LARGEST_SPLIT:
            for start in range(0, len(chunk), LARGEST_SPLIT):
                self._cut(chunk[start : start + LARGEST_SPLIT])
            return
        framing = self._framing or self._start_framing(chunk)
        pieces = framing.pieces(chunk)
        position, end = 0, len(pieces)
        while position < end:
            if end - position > _FEW and not self._needs_framing:
                if not outbox:
                    position = self._take_plain_frames(pieces, position)
                elif self._open_run and outbox.follower is unchanged:
                    start, position = position, self._open_run.take_from(pieces, position)
                    outbox.ready += pieces[start:position]
                if position == end:
                    break
            piece = pieces[position]
            position += 1
            if (run := self._open_run) and (token := run.take(piece)):
                if outbox:
                    outbox.ready.append(outbox.follower(piece, token))
            elif ending.reached:
                if outbox:
                    outbox.output.trailing(piece)
            elif self._needs_framing or (
                len(piece) > budget.largest_plain and (framing.binary or budget.is_heavy(piece))
            ):
                self._take_unusual(framing, piece)
            elif event := assembly.read_plain(piece, assembly.wire):
                self._take_plain(piece, event)
            elif piece == DONE and assembly.state and assembly.wire.ends_with_done:
                self._take_done()
            else:
                self._take_unusual(framing, piece)
        if failure := framing.failure:
            self.settle()
            assembly.apply_frames([Frame(Kind.FOREIGN, failure=failure)])
        self._needs_cutting = self._needs_framing or not framing.aligned
        self.run = None if self._needs_cutting else self._open_run

    def _start_framing(self, chunk: bytes) -> Framing:
        at_start, budget = not self._previous, self.assembly.budget
        binary = is_binary(chunk) if at_start else self.assembly.wire.binary
        self._framing = framing_for(
            binary, at_start, self.faults, budget.max_event_size, budget.limit
        )
        return self._framing

    def _take_plain_frames(self, frames: list[bytes], position: int) -> int:
        """As `_take_plain` for each, if there is no output. Return the first that is not plain.

        Fast path: this saves three calls an event, which is a tenth of a short stream's time. It
        also sees what is coming, and so starts a run at once, or not at all.
        """
        assembly, faults, end = self.assembly, self.faults, len(frames)
        state, wire, budget = assembly.state, assembly.wire, assembly.budget
        if self.ending.reached or assembly.parts is None:
            return position
        # A longer chunk is seldom one frame, and finding that out twice would copy it twice.
        largest, next_look = min(budget.largest_plain, LARGE_JSON), 0
        try:
            while position < end:
                if (run := self._open_run) and (position := run.take_from(frames, position)) == end:
                    break
                frame = frames[position]
                size = len(frame)
                if size > largest or not (event := assembly.read_plain(frame, wire)):
                    break
                if run:
                    self.settle()
                elif state is None:
                    if not wire.recognises(event):
                        break
                    state = assembly.start()
                assert state
                position += 1
                faults.event += 1
                budget.room -= size
                previous, self._previous, state.changed = self._previous, frame, False
                appended = state.apply(event)
                if state.ended or budget.room < 0:
                    assembly.check(state)
                    break
                if not appended:
                    self._streak = 0
                    continue
                self._streak += 1
                if position < next_look or self._streak < self._streak_wanted:
                    continue
                if (alike := _named_alike(frame, frames[position : position + AHEAD])) == AHEAD:
                    self._try_run(state, frame, event, frames[position])
                elif position + alike < end or b"[DONE]" in frames[-1]:
                    next_look = position + alike + 1
                elif self._streak > self._streak_wanted:  # more may come
                    self._try_run(state, frame, event, previous)
        except BaseException as error:
            if not (isinstance(error, Exception) or _is_lack_of_memory(error)):
                raise
            self._give_up_after(error)
            return end
        return position

    def _take_plain(self, piece: bytes, event: Json) -> None:
        assembly = self.assembly
        try:
            if self._open_run:
                self.settle()
            self.faults.event += 1
            state = assembly.state
            if state is None and assembly.parts and assembly.wire.recognises(event):
                state = assembly.start()
            if state is None:  # the dialect is not known yet, or this event is not in it
                name = event["type"] if piece.startswith(b"event") else ""
                binary = assembly.wire.binary
                assembly.apply_frames([Frame(Kind.EVENT, piece, event, name, binary)])
            else:
                outbox, budget = assembly.outbox, assembly.budget
                appended = outbox.apply(state, piece, event) if outbox else state.apply(event)
                budget.room -= len(piece)
                if state.ended or budget.room < 0:
                    assembly.check(state)
                    self._streak = 0
                elif not appended:
                    self._streak = 0
                elif self._streak < self._streak_wanted:
                    self._streak += 1
                else:
                    self._try_run(state, piece, event, self._previous)
        except Exception as error:
            self._give_up_after(error)
        self._previous = piece

    def _take_done(self) -> None:
        try:
            if self._open_run:
                self.settle()
            self.faults.event += 1
            self.assembly.apply_done(_DONE_FRAME)
        except Exception as error:
            self._give_up_after(error)

    def _take_unusual(self, framing: Framing, piece: bytes) -> None:
        assembly = self.assembly
        try:
            self.settle()
            assembly.apply_frames(framing.read(piece, self._previous, assembly.state is not None))
        except Exception as error:
            self._give_up_after(error)
        self._previous, self._streak = piece, 0
        awaits_surrogate = bool(assembly.rejoiner and assembly.rejoiner.waiting)
        is_other_format = framing.binary != assembly.wire.binary
        self._needs_framing = framing.reads_all or awaits_surrogate or is_other_format

    def _take_rest(self, framing: Framing) -> None:
        """Read the bytes after the last whole piece."""
        assembly, rest = self.assembly, framing.rest()
        if not self.ending.reached:
            started = assembly.state is not None
            assembly.apply_frames(framing.read_rest(rest, self._previous, started))
        elif rest and assembly.outbox:
            assembly.outbox.output.trailing(rest)

    def _try_run(self, state: State, frame: bytes, event: Json, other: bytes) -> None:
        assembly = self.assembly
        if assembly.learner is None:
            assert assembly.parts
            if self._streak < WARM_UP * assembly.parts.tokens.patience:
                self._streak += 1
                return
            assembly.learner = Learner(assembly.wire, state, assembly.parts.tokens)
        run = assembly.learner.run_like(frame, event, other, assembly.budget.run_room())
        if run and (assembly.outbox is None or assembly.outbox.follows(run.shape)):
            self._open_run = self.run = run
        else:
            self._streak, self._streak_wanted = 1, 1 + assembly.learner.pause_after(0)

    def _can_skip_comments(self) -> bool:
        """True if a comment is no fault in this dialect, and nothing has to pass it on.

        Skipping one leaves the run open, and is ten times as fast as framing it.
        """
        assembly, wire = self.assembly, self.assembly.wire
        is_harmless = not (wire.reads_only_data_lines or wire.binary)
        return is_harmless and assembly.parts is not None and not (assembly.outbox or self._framing)

    def _give_up_after(self, error: BaseException) -> None:
        """Turn a lack of memory, or a bug of ours, into a failed result."""
        self._open_run = self.run = None
        if _is_lack_of_memory(error):
            # A frame is lost, so even a plain relay must not forward the rest.
            self.ending.reached, self.ending.failure = True, OUT_OF_MEMORY
            self.assembly.give_up(OUT_OF_MEMORY)
        else:
            self.faults.add("internal-error", type(error).__name__)
            self.assembly.give_up(Failure(self.faults.found["internal-error"].message, "malformed"))


def _is_lack_of_memory(error: BaseException) -> bool:
    """The parser panics where Python gives it no object, and exports no class for that."""
    is_panic = type(error).__name__ == "PanicException" and "null" in str(error)
    return is_panic or isinstance(error, MemoryError)


def _named_alike(frame: bytes, following: list[bytes]) -> int:
    """How many of the first have the frame's `event:` line, if it has one."""
    if frame[0] != ord("e"):
        return len(following)
    alike = [*map(bytes.startswith, following, repeat(frame[: frame.find(b"\n")])), False]
    return alike.index(False)
