"""Watch the events that take the ordinary path, and start a run where one is likely to pay."""

from typing import Any

from dialects._json import Path
from dialects._layout import Cut, Layout, layout_of
from dialects._listener import Listener
from dialects._mend import Mend
from dialects._run import LARGEST_FRAME, Run
from dialects._shape import BLANKS, ECHO, NUMBER, STRING, TOKEN, Hole, Plan, Shape, plan_of

# A stream shorter than this uses the layouts that are known, but learns none.
_LEARN_FROM = 8
# Starting and merging a run cost about 2 events. After one that carried fewer, the pause before
# the next try doubles, so that no stream can make it thrash.
_WORTHWHILE = 2
_LONGEST_PAUSE = 256
_MOST_FREE_HOLES = 12
# Compiling a pattern costs about 50 events, so a stream must earn each after its first few.
_FREE_PLANS = 6
_EVENTS_PER_PLAN = 64
_MOST_PLANS = 64

# In any dialect these say what an event is, or that the stream has failed.
_STEERING_KEYS = ("type", "object", "error", "response")


class Coalescer:
    previous = b""
    """The frame before this one, if it appended text."""
    carried = 0

    _shape: Shape | None = None
    _cut: Cut | None = None
    _is_arguments = False
    _plans: tuple[Plan, ...] = ()
    _pause = _resume_at = 0
    _carried_before = -_WORTHWHILE

    def __init__(self, mend: Mend[Any], listener: Listener | None) -> None:
        self.mend = mend
        self._verbatim = listener is not None and listener.verbatim
        # Such a listener takes each event of a run to do just what the one before the run did.
        # An event may do otherwise the first time, so then it takes two alike to start a run.
        self._observed = listener is not None and listener.hears_events

    def run_after(self, frame: bytes, number: int, room: int) -> Run | None:
        """A run for the frames like this one, which appended text."""
        if len(frame) > LARGEST_FRAME:
            self.previous = b""
            return None
        earlier, self.previous = self.previous, frame
        if number < self._resume_at or (self._observed and not earlier):
            return None
        paid = self.carried - self._carried_before >= _WORTHWHILE
        self._pause = 0 if paid else min(2 * self._pause + 1, _LONGEST_PAUSE)
        self._resume_at, self._carried_before = number + self._pause, self.carried
        shape = self._shape
        if not (paid and shape and (pieces := shape.around_token(frame))):
            shape = self._shape = self._shape_of(Cut(frame), number)
            if not (shape and (pieces := shape.around_token(frame))):
                return None
        if self._observed and not shape.around_token(earlier):
            return None
        return Run(shape, pieces, self._is_arguments, room)

    def _shape_of(self, cut: Cut, number: int) -> Shape | None:
        layout = layout_of(cut, self.mend, may_learn=number >= _LEARN_FROM)
        before, self._cut = self._cut, cut
        if layout is None:
            return None
        if before and before.skeleton == cut.skeleton:
            pairs = enumerate(zip(before.values, cut.values, strict=True))
            layout.varying |= {n for n, (old, new) in pairs if old != new} - {*layout.tokens}
        holes = self._holes(cut, layout)
        plan = plan_of(holes)
        if plan not in self._plans:
            if len(self._plans) >= min(_FREE_PLANS + number // _EVENTS_PER_PLAN, _MOST_PLANS):
                return None
            self._plans += (plan,)
        self._is_arguments = layout.is_arguments
        return Shape(cut.frame, holes, plan)

    def _holes(self, cut: Cut, layout: Layout) -> list[Hole]:
        holes = [(*cut.span(number), TOKEN) for number in layout.tokens]
        token = cut.values[layout.tokens[0]]
        for number in layout.varying:
            if len(holes) <= _MOST_FREE_HOLES and self._may_vary(layout.paths[number]):
                kind = NUMBER if not cut.is_string(number) else STRING
                is_echo = kind == STRING and cut.values[number] == token
                holes.append((*cut.span(number), ECHO if is_echo else kind))
        # Anthropic pads with spaces before the last brace.
        end = cut.frame.rindex(b"}")
        if cut.frame[end - 1] == ord(" "):
            holes.append((len(cut.frame[:end].rstrip(b" ")), end, BLANKS))
        holes.sort()
        return holes

    def _may_vary(self, path: Path) -> bool:
        return path[0] not in _STEERING_KEYS and self.mend.may_vary(path, verbatim=self._verbatim)
