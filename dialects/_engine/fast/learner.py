"""Start a run where two frames in a row look alike. What it learns belongs to one stream."""

from collections.abc import Iterator
from typing import Any

from dialects._base.state import State
from dialects._base.tokens import Token, TokenRules
from dialects._base.wire import Wire
from dialects._engine.fast.lists import ListColumn
from dialects._engine.fast.run import LARGEST_FRAME, Run
from dialects._engine.fast.sealed import UNSEALED, SealedRun
from dialects._engine.fast.shape import CLOCK, shape_of
from dialects._framing.choose import plain_reader
from dialects._json.values import Json, Path, at

_MOST_LOOSE = 12
# In any dialect these say what an event is, or that the stream has failed.
_STEERING_KEYS = ("type", "object", "error", "code", "response")
_TIMES = range(10**9, 10**10)

# A try costs about as much as 8 events. While tries carry fewer, the pause before the next one
# grows, so that no stream can make them thrash.
_COST = 8
_LONGEST_PAUSE = 64


class Learner:
    __slots__ = ("_pause", "_rules", "_state", "_varying", "_wire", "carried")

    def __init__(self, wire: Wire, state: State, rules: TokenRules[Any]) -> None:
        self._rules = rules
        self._wire = wire
        self._state = state
        self._varying = rules.usually_varying
        self._pause = 0
        self.carried = 0
        """How many events runs have taken."""

    def run_like(self, frame: bytes, event: Json, other: bytes, room: int) -> Run | None:
        """A run for frames like these two. `event` is the first's, and has just appended text."""
        wire, state = self._wire, self._state
        # In base64, events do not look alike.
        if wire.wraps_events or state.is_holding or len(frame) + len(other) > 2 * LARGEST_FRAME:
            return None
        if state.changed:
            event = plain_reader(wire)(frame, wire) or {}
        if (token := self._rules.token(state, event)) is None:
            return None
        for path in token.paths:
            if type(at(event, *path)) is not str:  # a mend has made text of something else
                return None
        run = self._run_that_fits(other, frame, event, token, room)
        if run is None and self._learn(plain_reader(wire)(other, wire), event, token):
            run = self._run_that_fits(other, frame, event, token, room)
        return run

    def pause_after(self, carried: int) -> int:
        """Note how many events a try has carried. Return how many to let by before the next."""
        self.carried += carried
        self._pause = 0 if carried >= _COST else min(self._pause * 3 // 2 + 1, _LONGEST_PAUSE)
        return self._pause

    def _run_that_fits(
        self, other: bytes, frame: bytes, event: dict[Any, Any], token: Token, room: int
    ) -> Run | None:
        loose: list[Path] = []
        for path in self._varying:
            if event.get(path[0]) is not None and _is_hole(at(event, *path)):
                loose.append(path)
        lists = []
        for growing in token.lists:
            # A key with an escape in it could not be found.
            if not _is_plain_key(growing.path) or (first := at(event, *growing.path, 0)) is None:
                return None
            lists.append(ListColumn(growing, first, self._wire, self._state.content))
        if self._wire.binary:
            shape = shape_of(frame[UNSEALED], token, loose, lists, False)
        else:
            shape = shape_of(frame, token, loose, lists, b" }" in frame[-6:] + other[-6:])
        if shape is None:
            return None
        if self._has_time(event) and (CLOCK,) not in loose:
            shape.time = b"%d" % event[CLOCK]
        run = SealedRun(shape, room, frame) if self._wire.binary else Run(shape, room)
        return run if run.would_take(other) else None

    def _has_time(self, event: Json) -> bool:
        return self._rules.has_clock and type(time := event.get(CLOCK)) is int and time in _TIMES

    def _learn(self, other: Json | None, event: Json, token: Token) -> bool:
        """Note where two events differ besides the token. Return whether any of it is news."""
        known = [*token.paths, *self._varying, *(growing.path for growing in token.lists)]
        news = [
            path
            for path in _differences(other, event, (), known)
            if _is_plain_key(path)
            if path[0] not in _STEERING_KEYS and self._rules.may_vary(self._state, path)
            if not (path == (CLOCK,) and self._has_time(event))
        ]
        if not news or len(self._varying) + len(news) > _MOST_LOOSE:
            return False
        self._varying = (*self._varying, *news)
        return True


def _is_plain_key(path: Path) -> bool:
    return type(key := path[-1]) is str and key.isascii() and key.isidentifier()


def _is_hole(value: Any) -> bool:
    """Whether a shape can have a hole for it."""
    kind = type(value)
    return kind is str or (kind is int and value > 0) or (kind is float and value != 0)


def _differences(old: Any, new: Any, path: Path, known: list[Path]) -> Iterator[Path]:
    if old == new or path in known:
        return
    if type(old) is type(new) is dict:
        for key, value in new.items():
            if value != old.get(key):
                yield from _differences(old.get(key), value, (*path, key), known)
    elif type(old) is type(new) is list:
        for position, pair in enumerate(zip(old, new, strict=False)):
            yield from _differences(*pair, (*path, position), known)
    elif _is_hole(new):
        yield path
