"""Watch the events that take the ordinary path, and start a run where one is likely to pay."""

from typing import Any

from dialects._base.json import Path
from dialects._layout import Cut, Layout, layout_of
from dialects._listener import Listener
from dialects._mend import Mend
from dialects._run import LARGEST_FRAME, Run
from dialects._shape import BLANKS, TOKEN, Hole, Shape

# A stream shorter than this uses the layouts that are known, but learns none.
_LEARN_FROM = 8
# A try costs about 2 events, and is paid for by those that runs have carried. While it cannot
# be, the pause before the next one doubles, so that no stream can make it thrash.
_COST = 2
_MOST_CREDIT = 32
_LONGEST_PAUSE = 256
_MOST_VARYING = 12

# In any dialect these say what an event is, or that the stream has failed.
_STEERING_KEYS = ("type", "object", "error", "response")

_Fit = tuple[Shape, bool, list[Hole]]  # and whether the token is of arguments


class Coalescer:
    previous = b""
    """The frame before this one, if it appended text."""
    carried = 0

    _shapes: tuple[tuple[Shape, bool], ...] = ()  # the last two, since some streams alternate
    _cut: Cut | None = None
    _pause = _resume_at = _credited = 0
    _credit = 2 * _COST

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
        self._credit = min(self._credit + self.carried - self._credited, _MOST_CREDIT) - _COST
        self._credited = self.carried
        self._pause = 0 if self._credit >= 0 else min(2 * self._pause + 1, _LONGEST_PAUSE)
        self._resume_at, self._credit = number + self._pause, max(self._credit, 0)
        found = self._known_shape(frame) or self._new_shape(Cut(frame), number)
        if found is None:
            return None
        shape, is_arguments, holes = found
        if self._observed and not shape.holes_in(earlier):
            return None
        return Run(shape, frame, holes, is_arguments, room)

    def _known_shape(self, frame: bytes) -> _Fit | None:
        for shape, is_arguments in self._shapes:
            if holes := shape.holes_in(frame):
                return shape, is_arguments, holes
        return None

    def _new_shape(self, cut: Cut, number: int) -> _Fit | None:
        layout = layout_of(cut, self.mend, may_learn=number >= _LEARN_FROM)
        before, self._cut = self._cut, cut
        if layout is None:
            return None
        if before and before.skeleton == cut.skeleton and len(layout.varying) < _MOST_VARYING:
            pairs = enumerate(zip(before.values, cut.values, strict=True))
            layout.varying |= {n for n, (old, new) in pairs if old != new} - {*layout.tokens}
        holes = self._holes(cut, layout)
        shape = Shape(cut.frame, holes)
        self._shapes = ((shape, layout.is_arguments), *self._shapes[:1])
        return shape, layout.is_arguments, holes

    def _holes(self, cut: Cut, layout: Layout) -> list[Hole]:
        tokens = layout.tokens
        holes = [cut.hole(number, TOKEN) for number in tokens]
        for number in layout.varying:
            if not tokens[0] < number < tokens[-1] and self._may_vary(layout.paths[number]):
                holes.append(cut.hole(number))
        # Anthropic pads with spaces before the last brace.
        end = cut.frame.rindex(b"}")
        start = len(cut.frame[:end].rstrip(b" "))
        holes.sort()
        if holes[-1][1] < start < end:
            holes.append((start, end, BLANKS))
        return holes

    def _may_vary(self, path: Path) -> bool:
        return path[0] not in _STEERING_KEYS and self.mend.may_vary(path, verbatim=self._verbatim)
