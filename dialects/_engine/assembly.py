"""Events in, a `Result` out: apply each event to the state, and decide how the stream ends."""

from typing import Any

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._engine.fast.learner import Learner
from dialects._engine.fast.run import Run
from dialects._engine.outbox import Outbox
from dialects._engine.outcome import Ending, past_the_limit, result_of, status_of
from dialects._engine.screen import Screen
from dialects._engine.snapshots import Snapshots
from dialects._engine.surrogates import Rejoiner
from dialects._framing.choose import plain_reader
from dialects._framing.frame import Frame, Kind
from dialects._json.budget import Budget
from dialects._registry import ALL
from dialects._result import Failure, Result

_COMMONEST = ALL[0].wire
_READ_COMMONEST = plain_reader(_COMMONEST)


class Assembly:
    """One stream's state, and the output that is made from it. `Engine` gives it the events."""

    __slots__ = (
        *("budget", "ending", "faults", "learner", "outbox", "parts", "read_plain", "rejoiner"),
        *("state", "wire", "_content", "_final_result", "_screen", "_snapshots", "_strict"),
    )

    def __init__(
        self, strict: bool, content: bool, budget: Budget, outbox: Outbox[Any] | None
    ) -> None:
        self._strict = strict
        self._content = content
        self.budget = budget
        self.outbox = outbox
        self.faults = Faults()
        self.ending = Ending()
        self.parts: Parts | None = None
        """The dialect, once it is given or detected."""
        self.wire, self.read_plain = _COMMONEST, _READ_COMMONEST
        """The dialect's format, and its parser of plain frames. Until it is known, chat's."""
        self.state: State | None = None
        """The response so far, from the first event that the dialect recognises."""
        self._final_result: Result | None = None

        # Few streams need these, so each is made on first use.
        self.learner: Learner | None = None
        self.rejoiner: Rejoiner | None = None
        self._screen: Screen | None = None
        self._snapshots: Snapshots | None = None

    def set_dialect(self, parts: Parts) -> None:
        self.parts, self.wire, self.read_plain = parts, parts.wire, plain_reader(parts.wire)
        if self.outbox:
            self.outbox.output.begin(parts, self.faults)

    def start(self) -> State:
        """Make the state, just before its first event."""
        assert self.parts
        self.state = self.parts.state(self.faults, self._strict, self._content, self.budget.limit)
        if self.outbox:
            self.outbox.start(self.state)
        return self.state

    def check(self, state: State) -> None:
        """After an event that has ended the stream, or has used up the budget's room."""
        if state.ended:
            self.ending.failure = self.ending.failure or state.failure
            self.ending.is_terminal = True
            state.is_large |= self.budget.room < 0
            self.end()
        else:
            self._weigh(state)

    def apply_run(self, run: Run, count: int) -> None:
        """Apply a run's `count` frames as one event. Their output has been made already."""
        assert self.state
        size = run.size()
        self.budget.room -= size
        self.faults.event += 1  # a fault in a run is reported at its first event
        event = self.read_plain(run.last, self.wire)
        assert event
        run.merge_into(event)
        self.state.apply(event)
        self.faults.event += count - 1
        if self.outbox:
            self.outbox.output.catch_up(size)

    def apply_done(self, frame: Frame) -> None:
        if self.wire.ends_with_done:
            self.ending.is_terminal = True
            self.end()
        if self.outbox:
            self._pass_on(frame)

    def apply_frames(self, frames: list[Frame]) -> None:
        """Check and apply frames of any kind, up to the one that ends the stream."""
        ending = self.ending
        if ending.reached:
            return
        screen = self._screen = self._screen or Screen(self.faults, self.budget)
        for frame in screen.judged(frames, self.parts, self.state is not None):
            if screen.parts and not self.parts:
                self.set_dialect(screen.parts)
            ending.failure = frame.failure
            ending.seems_to_be = ending.seems_to_be or frame.seems_to_be
            if frame.failure and self.outbox:
                self.outbox.withholding = True
            match frame.kind:
                case Kind.EVENT:
                    self._apply_event_frame(frame)
                case Kind.DONE:
                    self.apply_done(frame)
                case Kind.TOO_HEAVY:
                    self.give_up(past_the_limit(self.budget.limit))
                    self._pass_on(frame)
                case Kind.CUT if self.state:
                    self.state.is_cut = True
                case Kind.GAP | Kind.OTHER:
                    self._pass_on(frame)
            if ending.failure:
                self.end()
            if ending.reached:
                return

    def end(self) -> None:
        """No more events will come, so flush what the state and the output are holding back."""
        ending, state = self.ending, self.state
        if ending.reached:
            return
        ending.reached = True
        if state:
            if self.rejoiner and not state.ended:
                for lone_half in self.rejoiner.flush():
                    state.apply(lone_half)
            if not (state.ended or ending.failure):
                state.end(done=ending.is_terminal)
                ending.failure = state.failure
            state.stop_holding()
        if self.outbox:
            self.outbox.end()

    def give_up(self, failure: Failure) -> None:
        """Stop assembling: the result is now an error, with the content so far.

        A plain relay still forwards the rest. It must see how the stream ends, so it gets a new
        state that keeps no content.
        """
        old, ending, outbox = self.state, self.ending, self.outbox
        self.learner = self.rejoiner = None
        if self._final_result is None:
            error = ending.failure or failure
            self._final_result = result_of("error", error, self.parts, old, self.faults)
        if ending.reached or ending.is_closed or not (outbox and outbox.output.outlasts_assembly):
            ending.reached = True
            if outbox:
                outbox.withholding = True
        elif old:
            self._content = False
            self.budget.allow_empty_state()
            new = self.start()
            new.finished, new.has_output = old.finished, old.has_output

    def result(self) -> Result:
        """The result so far, which later events will not change."""
        if self._final_result:
            return self._final_result
        ending, state, faults = self.ending, self.state, self.faults
        status, error = status_of(ending, state, faults)
        if ending.reached:
            self._final_result = result_of(status, error, self.parts, state, faults)
            return self._final_result
        self._snapshots = self._snapshots or Snapshots()
        return result_of(status, error, self.parts, state, faults, self._snapshots)

    def _apply_event_frame(self, frame: Frame) -> None:
        state = self.state or self.start()
        event, intact = frame.event, frame.intact
        if frame.has_halves or (self.rejoiner and self.rejoiner.waiting):
            self.faults.add("split-surrogate")
            self.rejoiner = self.rejoiner or Rejoiner(self.wire)
            *lone_halves, event = self.rejoiner.take(event)
            intact = False
            for lone_half in lone_halves:
                state.apply(lone_half)
        if self.outbox:
            self.outbox.apply(state, frame.raw, event, intact)
        else:
            state.apply(event)
        self.budget.room -= len(frame.raw)
        if state.ended or self.budget.room < 0:
            self.check(state)
        self.ending.is_terminal |= bool(self.ending.failure)

    def _pass_on(self, frame: Frame) -> None:
        """Give the output a frame that has nothing for the state."""
        # A newline would corrupt a binary stream, and a binary frame would corrupt a text one.
        if self.outbox and (self.parts is None or frame.binary == self.wire.binary):
            self.outbox.add_other(frame)

    def _weigh(self, state: State) -> None:
        kept: list[Any] = [*state.kept(), *state.clean]
        kept += self.outbox.output.kept() if self.outbox else ()
        kept += self.rejoiner.waiting.values() if self.rejoiner else ()
        state.is_large = True
        if not self.budget.fits(kept):
            self.give_up(past_the_limit(self.budget.limit))
