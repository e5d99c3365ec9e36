"""From events to a `Result`: find the dialect, run mend and fold, and see the stream end."""

from copy import deepcopy
from typing import Any

from dialects._base.failure import REPORTING_TYPES, reported
from dialects._base.faults import Faults
from dialects._base.json import Json, cleaned, is_finite
from dialects._dialect import Parts
from dialects._fold import Fold, Summary
from dialects._foreign import not_a_stream, wrong_dialect
from dialects._listener import Listener
from dialects._mend import Mend
from dialects._registry import ALL
from dialects._result import Failure, Result, Status
from dialects._surrogates import Rejoiner
from dialects._syntax import Syntax

_HEARTBEATS = ("ping", "keepalive")


class Assembly:
    mend: Mend[Any] | None = None
    """There is one from the first event that shows the dialect."""
    ended = False
    saw_terminal = False
    failure: Failure | None = None
    """What ended the stream in error."""
    interruption: Failure | None = None
    """Why the caller says that the body stopped."""

    _result: Result | None = None
    _foreign = ""  # what the body seems to be, if nothing in it is recognised
    _rejoiner: Rejoiner | None = None
    _parsed_input = False

    def __init__(
        self, parts: Parts | None, strict: bool, content: bool, listener: Listener | None
    ) -> None:
        self.parts = parts
        self.faults = Faults()
        self.syntax = Syntax(self.faults)
        self._strict = strict
        self._content = content
        self._listener = listener
        if listener:
            listener.faults = self.faults
        if parts:
            self._begin(parts)

    def event(
        self, frame: bytes, event: Json, name: str, intact: bool, halves: bool = False
    ) -> bool:
        """Take a frame's event, and return whether it appended text."""
        mend, kind = self.mend, event.get("type", name)
        if (
            "error" in event
            or "code" in event
            or name == "error"
            or kind in REPORTING_TYPES
            or event.get("object") == "error"
        ):
            if failure := reported(event, name):
                self.failure = failure
        if mend is None or self.failure:
            mend = self._mend_for({"type": name} | event if name else event)
            if mend is None:
                self.failure = reported(event, name) or self.failure
                harmless = self.failure or not self.syntax.stray_is_harmful(name, event)
                self.skip(frame, intact and bool(harmless))
                return False
        if name or self.syntax.needs_names:
            if name != kind or "type" not in event or not self.syntax.takes_names:
                intact &= not self.syntax.name_is_harmful(name, event)
        if halves:
            self._expect_surrogates(mend)
        if listener := self._listener:
            listener.frame(frame, event, intact)
        appended = mend.take(event)
        if mend.ended or self.failure:
            self.failure = self.failure or mend.failure
            self.saw_terminal = True
            self.end(at_frame=True)
            return False
        if listener and not self.holding:
            listener.settled()
        return appended

    def repeat(self, merged: Json, count: int) -> None:
        """Take the one event that stands for a run. A fault in the run shows at its first."""
        assert self.mend
        self.faults.event += 1
        if listener := self._listener:
            listener.repeating = True
        self.mend.take(merged)
        if listener:
            listener.repeating = False
        self.faults.event += count - 1

    def gap(self, gap: bytes, harmful: bool) -> None:
        if self._listener:
            self._listener.gap(gap, harmful)

    def skip(self, frame: bytes, intact: bool) -> None:
        """Take a frame that has nothing for mend."""
        if self._listener:
            self._listener.frame(frame, None, intact)
        if self.failure:
            self.end(at_frame=True)

    def done(self, frame: bytes, intact: bool) -> None:
        if self.parts and not self.parts.wire.ends_with_done:
            self.faults.add("stray-event")
        else:
            self.saw_terminal = True
            self.end()
        if self._listener:
            self._listener.done(frame, intact)

    def seems_to_be(self, what: str) -> None:
        self._foreign = self._foreign or what

    def expect_parsed_events(self) -> None:
        """They have no `event:` lines, and their end stands for `[DONE]`."""
        self._parsed_input = self.syntax.unframed = True
        self.syntax.needs_names = False

    @property
    def has_output(self) -> bool:
        return self.mend is not None and self.mend.has_output

    @property
    def holding(self) -> bool:
        if self._rejoiner and self._rejoiner.halves:
            return True
        return self.mend is not None and self.mend.holding

    def retained(self) -> Any:
        return self.mend, self._rejoiner, self._listener and self._listener.retained()

    def withhold(self) -> None:
        if self._listener:
            self._listener.withhold(at_frame=False)

    def fail(self, failure: Failure) -> None:
        self.failure = failure
        self.end()

    def end(self, *, at_frame: bool = False) -> None:
        """Give the fold all that was held back. After this nothing changes the result."""
        if self.ended:
            return
        if self._listener:
            self._listener.withhold(at_frame)
        if mend := self.mend:
            if mend.waiting:
                mend.release()
            if self._rejoiner:
                self._rejoiner.flush()
            if not (mend.ended or self.failure):
                mend.end(done=self.saw_terminal or self._parsed_input)
        self.ended = True

    def give_up(self, failure: Failure) -> None:
        """Stop assembling. A plain relay still needs to know how the stream ends."""
        if self._result is None:
            self._result = self._describe("error", self.failure or failure, shared=True)
        if self.ended or not (self._listener and self._listener.outlasts_assembly):
            self.ended = True
            self.withhold()
        elif self.parts and self.mend:
            old, self._content, self._rejoiner = self.mend, False, None
            new = self._start(self.parts)
            new.finished, new.has_output = old.finished, old.has_output

    def give_up_on_bug(self, error: Exception) -> None:
        """The last defence. The fuzzers count reaching it as a finding."""
        self.faults.add("internal-error", type(error).__name__)
        self.give_up(Failure(self.faults.found["internal-error"].message, "malformed"))

    def snapshot(self) -> Result:
        if self._result is not None:
            return self._result
        result = self._describe(*self.outcome(), shared=not self.ended)
        if self.ended:
            self._result = result
        return result

    def outcome(self, *, despite_loss: bool = False) -> tuple[Status, Failure | None]:
        if failure := self.failure or (None if despite_loss else self.faults.loss):
            return "error", failure
        if self.mend and self.mend.finished:
            return "complete", None
        if not self.ended:
            return "truncated", None
        cause = self.interruption
        if cause and cause.kind not in ("interrupted", "timeout"):
            return "error", cause
        if self.mend is None and self._foreign:
            return "error", not_a_stream(self._foreign)
        where = f"after event {self.faults.event}" if self.faults.event else "before any event"
        message = f"the stream ended {where}, before the model had finished"
        return "truncated", cause or Failure(message, "interrupted")

    def _describe(self, status: Status, error: Failure | None, *, shared: bool) -> Result:
        """A `shared` result is one that the stream goes on after, so it gets its own copy."""
        response, summary = None, Summary()
        if mend := self.mend:
            fold: Fold = mend.fold
            if mend.held:
                fold = deepcopy(fold)
                for event in mend.held:
                    fold.take(cleaned(event))
            response = fold.response()
            if shared or self._rejoiner or not is_finite(response):
                response = cleaned(response)
            summary = fold.summary(response)
            if not self._content:
                summary = Summary(summary.id, summary.model, summary.finish_reason, summary.usage)
                response = None
        return Result(
            status,
            self.parts.wire.name if self.parts else None,
            response,
            error,
            list(self.faults.found.values()),
            summary.id or None,
            summary.model or None,
            summary.text,
            summary.reasoning,
            summary.refusal,
            summary.tool_calls,
            summary.finish_reason,
            summary.usage,
        )

    def _mend_for(self, event: Json) -> Mend[Any] | None:
        """The mend, if the event is of the stream's dialect. The first such event starts it."""
        if self.parts and self.parts.wire.recognises(event):
            return self.mend or self._start(self.parts)
        for parts in ALL:
            if parts.wire.recognises(event):
                if self.parts is None:
                    self._begin(parts)
                    return self._start(parts)
                self.failure = self.failure or wrong_dialect(parts.wire.name, self.parts.wire.name)
        if event and event.get("type") not in _HEARTBEATS:
            self.seems_to_be(f"events of no known dialect, with the keys {list(event)!a:.200}")
        return None

    def _begin(self, parts: Parts) -> None:
        self.parts = parts
        self.syntax.begin(parts.wire)
        if self._listener:
            self._listener.begin(parts)

    def _start(self, parts: Parts) -> Mend[Any]:
        fold = parts.fold(self._content)
        self.mend = parts.mend(fold, self.faults, self._strict)
        if (listener := self._listener) and listener.hears_events:

            def tell_and_fold(event: Json) -> None:
                listener.event(event)  # first, since the fold may change it
                fold.take(event)

            self.mend.emit = tell_and_fold
        return self.mend

    def _expect_surrogates(self, mend: Mend[Any]) -> None:
        self.faults.add("split-surrogate")
        if self._rejoiner is None:
            self._rejoiner = Rejoiner(mend.emit, mend.is_piece, mend.closes)
            mend.emit, mend.flush_halves = self._rejoiner.take, self._rejoiner.flush
