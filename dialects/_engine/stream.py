"""The one loop that every stream goes through. Nothing that upstream sends raises in it.

Each piece of the body takes the first of three roads that will have it:

1. A look-alike of the last event joins a run, and is not parsed (`Run.take`).
2. A plainly written event is parsed and applied to the state (`_take`).
3. Anything else is read by the framing, and judged (`_judge`) before it is applied.
"""

from itertools import chain
from typing import Any

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.wire import DONE
from dialects._dialect import Dialect
from dialects._engine.detection import dialect_of
from dialects._engine.fast.learner import Learner
from dialects._engine.fast.run import Run
from dialects._engine.outbox import Outbox
from dialects._engine.outcome import Ending, past_the_limit, result_of, status_of
from dialects._engine.screen import Screen
from dialects._engine.snapshots import Snapshots
from dialects._engine.surrogates import Rejoiner
from dialects._framing.binary import is_binary
from dialects._framing.choose import framing_for, plain_reader
from dialects._framing.frame import Frame, Framing, Kind
from dialects._framing.plain import is_comment
from dialects._json.budget import MOST_GROWTH, surely_light, weigh
from dialects._json.values import Json
from dialects._registry import ALL, parts_of
from dialects._result import Failure, Result
from sse._chunks import Buffer, as_bytes, checked_limit, fed_after_close

# How many events in a row must have appended text before a run is tried after the next. A stream's
# first try waits for one more, so that the shortest streams never pay for it.
WARM_UP = 2
# A run's tokens wait undecoded, so its length bounds what `content=False` holds.
_LONGEST_RUN = 256 * 1024
# What a plain relay may keep, past `max_response_size`, in order to see the stream end.
_TAP_LIMIT = 64 * 1024
# A chunk's pieces are all held at once, and short ones take 20 times their length.
_LARGEST_CHUNK = 64 * 1024
_MANY_FRAMES = 1024  # bytes
_COMMONEST = ALL[0].wire


class Engine:
    # Slots make each event a tenth quicker than defaults on the class would.
    __slots__ = (
        *("closed", "ending", "faults", "learner", "parts", "run", "state", "_content", "_framing"),
        *("_is_parsed_input", "_limit", "_max_event_size", "_outbox", "_patience", "_plain_size"),
        *("_previous", "_read_plain", "_rejoiner", "_result", "_room", "_run", "_screen"),
        *("_snapshots", "_streak", "_strict", "_whole_size", "_wire"),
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
        self._strict = strict
        self._content = content
        self._max_event_size = checked_limit("max_event_size", max_event_size)
        self._limit = checked_limit("max_response_size", max_response_size)
        self._room = max_response_size // MOST_GROWTH  # bytes until the state is next weighed
        self._is_parsed_input = self.closed = False
        self.faults = Faults()
        self.ending = Ending()
        self.state: State | None = None
        """There is one from the first event that is recognised."""
        self._result: Result | None = None
        self._snapshots: Snapshots | None = None

        self.run: Run | None = None
        """The run to offer the next chunk to, whole, before calling `feed`."""
        self._run: Run | None = None  # also while the next chunk will not start a frame
        self.learner: Learner | None = None
        self._streak = 0  # events in a row that have appended text
        self._patience = WARM_UP  # the streak at which to try a run
        self._previous = b""  # the last piece

        # The largest piece, and the largest whole chunk, that may take road 2.
        self._plain_size = self._whole_size = min(max_event_size, surely_light(max_response_size))

        # Road 3, which most streams never take.
        self._framing: Framing | None = None
        self._screen: Screen | None = None
        self._rejoiner: Rejoiner | None = None

        self._outbox = outbox
        if dialect is None:
            self.parts: Parts | None = None
            self._wire, self._read_plain = _COMMONEST, plain_reader(_COMMONEST)
        else:
            self._begin(parts_of(dialect))

    def feed(self, chunk: Buffer) -> None:
        # Live traffic brings one event per chunk, and such a chunk needs no cutting.
        if type(chunk) is not bytes or len(chunk) > self._whole_size:
            self._cut(as_bytes(chunk))
        elif event := self._read_plain(chunk, self._wire):
            self._take(chunk, event)
        elif chunk == DONE and self._expects_done():
            self._take_done()
        elif is_comment(chunk) and self._ignores_comments():
            self._previous = self._previous or chunk
        else:
            self._cut(chunk)

    def feed_dict(self, event: Json) -> None:
        """A parsed event goes by way of its frame, which copies it and holds it to the limits."""
        if not isinstance(event, dict):
            raise TypeError(
                f"expected a dict with wire names, got {type(event).__name__}: "
                "for an SDK's chunk, pass chunk.to_dict()"
            )
        self._is_parsed_input = True
        wire = (self.parts or dialect_of(event, None) or ALL[0]).wire
        try:
            frame = wire.encode(wire.from_sdk(event))
        except (RecursionError, ValueError) as error:
            self.settle()
            self.faults.lose("unreadable-payload", str(error), "limit")
        else:
            self.feed(frame)

    def snapshot(self) -> Result:
        if self._result:
            return self._result
        if self._run:
            self.settle()
        ending, state, faults = self.ending, self.state, self.faults
        status, error = status_of(ending, state, faults)
        if ending.reached:
            self._result = result_of(status, error, self.parts, state, faults)
            return self._result
        self._snapshots = self._snapshots or Snapshots()
        return result_of(status, error, self.parts, state, faults, self._snapshots)

    def close(self) -> Result:
        """End the input. All that the output makes from here on is withheld."""
        if not self.closed:
            self.closed, self._whole_size = True, -1
            if self._outbox:
                self._outbox.withholding = True
            try:
                if self._framing:
                    self._read_rest(self._framing)
                if self._is_parsed_input and self._wire.ends_with_done:
                    self.settle()
                    self._judge([Frame(Kind.DONE, DONE)])
                if not self.ending.reached:
                    self.settle()
                    self._end()
            except Exception as error:
                self._give_up_on_bug(error)
        return self.snapshot()

    def cut_off(self) -> None:
        """End the stream after the last whole event. Whatever is fed later is not read."""
        self.settle()
        self._end()

    @property
    def has_output(self) -> bool:
        return self.state is not None and self.state.has_output

    # Road 1: runs

    def settle(self) -> None:
        """Apply the run's frames as one event. The state is then as if each had been parsed."""
        run = self._run
        if run is None:
            return
        assert self.state and self.learner
        self._run = self.run = None
        if count := run.count():
            self._previous, size = run.last, run.size()
            self._room -= size
            self.faults.event += 1  # a fault in a run shows at its first event
            sink = run.shape.token.sink
            if sink is not None and not self._outbox:
                sink += run.text().encode()
            else:
                self.state.apply(self._read_plain(run.merged(), self._wire) or {})
            self.faults.event += count - 1
            if self._outbox:
                self._outbox.output.catch_up(size)
        self._streak, self._patience = 0, 1 + self.learner.pause_after(count)

    def _try_run(self, state: State, frame: bytes, event: Json) -> None:
        learner = self.learner = self.learner or Learner(self._wire, state)
        room = min(self._room, self._max_event_size, _LONGEST_RUN)
        run = learner.run_after(self._previous, frame, event, room)
        if run and (self._outbox is None or self._outbox.follows(run.shape)):
            self._run = self.run = run
        else:
            self._streak, self._patience = 1, 1 + learner.pause_after(0)

    # Road 2: plain events

    def _take(self, piece: bytes, event: Json) -> None:
        try:
            if self._run:
                self.settle()
            self.faults.event += 1
            if (state := self.state or self._start_if_expected(event)) is None:
                self._judge_plain(piece, event)
            else:
                outbox = self._outbox
                appended = outbox.apply(state, piece, event) if outbox else state.apply(event)
                self._room -= len(piece)
                if state.ended or self._room < 0:
                    self._check(state)
                elif not appended:
                    self._streak = 0
                elif self._streak < self._patience:
                    self._streak += 1
                else:
                    self._try_run(state, piece, event)
        except Exception as error:
            self._give_up_on_bug(error)
        self._previous = piece

    def _check(self, state: State) -> None:
        """After an event that has ended the stream, or may have passed the limit."""
        self._streak = 0
        if state.ended:
            self.ending.failure = self.ending.failure or state.failure
            self.ending.is_terminal = True
            state.is_large |= self._room < 0
            self._end()
        else:
            self._weigh(state)

    def _expects_done(self) -> bool:
        return self.state is not None and self._wire.ends_with_done

    def _take_done(self) -> None:
        try:
            if self._run:
                self.settle()
            self.faults.event += 1
            self.ending.is_terminal = True
            self._end()
            if self._outbox:
                self._pass(Frame(Kind.DONE, DONE))
        except Exception as error:
            self._give_up_on_bug(error)

    def _ignores_comments(self) -> bool:
        """Then one need not end a run, and takes a tenth of the time that road 3 would."""
        wire = self._wire
        is_harmless = not (wire.reads_only_data_lines or wire.binary)
        return is_harmless and self.parts is not None and not (self._outbox or self._framing)

    # Road 3: everything else

    def _cut(self, chunk: bytes) -> None:
        if self.closed:
            raise fed_after_close()
        ending, outbox = self.ending, self._outbox
        if not chunk or (ending.reached and not outbox):
            return
        if len(chunk) > _LARGEST_CHUNK:
            for start in range(0, len(chunk), _LARGEST_CHUNK):
                self._cut(chunk[start : start + _LARGEST_CHUNK])
            return
        if (framing := self._framing) is None:
            at_start = not self._previous
            binary = is_binary(chunk) if at_start else self._wire.binary
            framing = framing_for(binary, at_start, self.faults, self._max_event_size, self._limit)
            self._framing = framing
        pieces = iter(framing.pieces(chunk))
        in_bulk = len(chunk) > _MANY_FRAMES and not outbox
        for piece in pieces:
            if in_bulk and (run := self._run):
                if not (piece := run.take_from(chain((piece,), pieces))):
                    break
            if (run := self._run) and (token := run.take(piece)):
                if outbox:
                    outbox.ready.append(outbox.follower(piece, token))
            elif ending.reached:
                if outbox:
                    outbox.output.trailing(piece)
            elif len(piece) <= self._plain_size and (event := self._read_plain(piece, self._wire)):
                self._take(piece, event)
            elif piece == DONE and self._plain_size > len(DONE) and self._expects_done():
                self._take_done()
            else:
                self._read(framing, piece)
        if failure := framing.failure:
            self.settle()
            self._judge([Frame(Kind.FOREIGN, failure=failure)])
        self.run, self._whole_size = (
            (self._run, self._plain_size) if framing.aligned else (None, -1)
        )

    def _read(self, framing: Framing, piece: bytes) -> None:
        try:
            self.settle()
            self._judge(framing.read(piece, self._previous, self.state is not None))
        except Exception as error:
            self._give_up_on_bug(error)
        self._previous, self._streak = piece, 0
        needs_care = framing.reads_all or (self._rejoiner and self._rejoiner.waiting)
        is_off = needs_care or self.ending.reached or framing.binary != self._wire.binary
        self._plain_size = -1 if is_off else min(self._max_event_size, surely_light(self._limit))

    def _read_rest(self, framing: Framing) -> None:
        self.settle()
        rest = framing.rest()
        if not self.ending.reached:
            self._judge(framing.read_rest(rest, self._previous, self.state is not None))
        elif rest and self._outbox:
            self._outbox.output.trailing(rest)

    def _judge_plain(self, piece: bytes, event: Json) -> None:
        """A plainly written event that is not known to be in the stream's dialect."""
        name = event["type"] if piece.startswith(b"event") else ""
        self._judge([Frame(Kind.EVENT, piece, event, name, binary=self._wire.binary)])

    def _judge(self, frames: list[Frame]) -> None:
        ending = self.ending
        if ending.reached:
            return
        screen = self._screen or Screen(self.faults, self._max_event_size, self._limit)
        self._screen = screen
        for frame in screen.judged(frames, self.parts, self.state is not None):
            if screen.parts and not self.parts:
                self._begin(screen.parts)
            ending.failure = frame.failure
            ending.seems_to_be = ending.seems_to_be or frame.seems_to_be
            if frame.failure and self._outbox:
                self._outbox.withholding = True
            self._take_frame(frame)
            if ending.failure:
                self._end()
            if ending.reached:
                return

    def _take_frame(self, frame: Frame) -> None:
        match frame.kind:
            case Kind.EVENT:
                self._take_event(frame)
            case Kind.DONE:
                if self._wire.ends_with_done:
                    self.ending.is_terminal = True
                    self._end()
                self._pass(frame)
            case Kind.TOO_HEAVY:
                self._give_up_on_size()
                self._pass(frame)
            case Kind.CUT if self.state:
                self.state.is_cut = True
            case Kind.GAP | Kind.OTHER:
                self._pass(frame)

    def _take_event(self, frame: Frame) -> None:
        assert self.parts
        state = self.state = self.state or self._new_state(self.parts)
        events, intact = [frame.event], frame.intact
        if frame.has_halves or (self._rejoiner and self._rejoiner.waiting):
            self.faults.add("split-surrogate")
            self._rejoiner = self._rejoiner or Rejoiner(self._wire)
            events, intact = self._rejoiner.take(frame.event), False
        for lone_half in events[:-1]:
            state.apply(lone_half)
        if self._outbox:
            self._outbox.apply(state, frame.raw, events[-1], intact)
        else:
            state.apply(events[-1])
        self._room -= len(frame.raw)
        if state.ended or self._room < 0:
            self._check(state)
        self.ending.is_terminal |= bool(self.ending.failure)

    def _pass(self, frame: Frame) -> None:
        """Give the output a frame that has nothing for the state."""
        # A newline among binary frames would corrupt them, as would such a frame in text.
        if self._outbox and (self.parts is None or frame.binary == self._wire.binary):
            self._outbox.add_other(frame)

    # The start, the end, and the limit

    def _begin(self, parts: Parts) -> None:
        self.parts, self._wire, self._read_plain = parts, parts.wire, plain_reader(parts.wire)
        if self._outbox:
            self._outbox.output.begin(parts, self.faults)

    def _start_if_expected(self, event: Json) -> State | None:
        if self.parts and self._wire.recognises(event):
            self.state = self._new_state(self.parts)
        return self.state

    def _new_state(self, parts: Parts) -> State:
        state = parts.state(self.faults, self._strict, self._content, self._limit)
        self._patience = WARM_UP * state.patience
        if self._outbox:
            self._outbox.start(state)
        return state

    def _end(self) -> None:
        """Have the state and the output give up all that they hold."""
        ending, state = self.ending, self.state
        if ending.reached:
            return
        ending.reached = True
        self._plain_size = self._whole_size = -1
        if state:
            if self._rejoiner and not state.ended:
                for lone_half in self._rejoiner.flush():
                    state.apply(lone_half)
            if not (state.ended or ending.failure):
                state.end(done=ending.is_terminal)
                ending.failure = state.failure
            state.stop_holding()
        if self._outbox:
            self._outbox.end()

    def _weigh(self, state: State) -> None:
        """Weigh what is kept. It is next weighed when enough has come to pass the limit.

        Near the limit, enough for a quarter of it must come in between, so that time is linear.
        """
        kept: list[Any] = [*state.kept(), *state.clean]
        kept += self._outbox.output.kept() if self._outbox else ()
        kept += self._rejoiner.waiting.values() if self._rejoiner else ()
        size, state.is_large = weigh(kept), True
        self._room = max(self._limit - size, self._limit // 4) // MOST_GROWTH
        if size > self._limit:
            self._give_up_on_size()

    def _give_up_on_size(self) -> None:
        self._give_up(past_the_limit(self._limit))

    def _give_up_on_bug(self, error: Exception) -> None:
        """The last defence. The fuzzers count reaching it as a finding."""
        self.faults.add("internal-error", type(error).__name__)
        self._give_up(Failure(self.faults.found["internal-error"].message, "malformed"))

    def _give_up(self, failure: Failure) -> None:
        """Stop assembling. A plain relay goes on, and needs to see how the stream ends."""
        old, parts, ending, outbox = self.state, self.parts, self.ending, self._outbox
        self._run = self.run = self.learner = self._rejoiner = None
        if self._result is None:
            self._result = result_of("error", ending.failure or failure, parts, old, self.faults)
        if ending.reached or self.closed or not (outbox and outbox.output.outlasts_assembly):
            ending.reached = True
            self._plain_size = self._whole_size = -1
            if outbox:
                outbox.withholding = True
        elif parts and old:
            self._content, self._limit = False, max(self._limit, _TAP_LIMIT)
            self.state = self._new_state(parts)
            self.state.finished, self.state.has_output = old.finished, old.has_output
