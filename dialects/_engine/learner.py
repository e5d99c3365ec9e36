"""Start a run where two frames in a row look alike. What it learns belongs to one stream."""

from collections.abc import Iterator
from typing import Any

from dialects._base.json import Json, Path, at
from dialects._base.state import State, Token
from dialects._base.wire import Wire
from dialects._engine.run import LARGEST_FRAME, Run
from dialects._engine.sealed import sealed_shape_of
from dialects._engine.shape import shape_of
from dialects._framing.binary import read_plain_binary
from dialects._framing.plain import read_plain

_MOST_LOOSE = 12
# In any dialect these say what an event is, or that the stream has failed.
_STEERING_KEYS = ("type", "object", "error", "code", "response")

# A try costs about as much as 3 events. While tries carry fewer, the pause before the next one
# doubles, so that no stream can make them thrash.
_COST = 3
_LONGEST_PAUSE = 256


class Learner:
    carried = 0
    """How many events runs have taken."""
    pause = 0
    """How many events to let by before the next try."""

    def __init__(self, wire: Wire, state: State) -> None:
        self._wire = wire
        self._read_plain = read_plain_binary if wire.binary else read_plain
        self._state = state
        self._varying = state.usually_varying

    def run_after(self, previous: bytes, frame: bytes, event: Json) -> Run | None:
        """A run for frames like these two, each of which appended text. `event` is the second's."""
        if len(frame) > LARGEST_FRAME:
            return None
        if self._state.changed:
            event = self._read_plain(frame, self._wire) or {}
        if (token := self._state.token(event)) is None:
            return None
        run = self._run_that_fits(previous, frame, event, token)
        if run is None and self._learn(self._read_plain(previous, self._wire), event, token):
            run = self._run_that_fits(previous, frame, event, token)
        return run

    def count(self, carried: int) -> None:
        """Note how many events a try has carried."""
        self.carried += carried
        self.pause = 0 if carried >= _COST else min(2 * self.pause + 1, _LONGEST_PAUSE)

    def _run_that_fits(
        self, previous: bytes, frame: bytes, event: Json, token: Token
    ) -> Run | None:
        may_vary = self._state.may_vary
        loose = [path for path in self._varying if _is_hole(at(event, *path)) and may_vary(path)]
        if self._wire.binary:
            shape = sealed_shape_of(frame, token, loose)
        else:
            is_padded = b" }" in frame[-6:] or b" }" in previous[-6:]
            shape = shape_of(frame, token, loose, is_padded)
        if shape is None:
            return None
        run = Run(shape)
        return run if run.take(previous) else None

    def _learn(self, earlier: Json | None, event: Json, token: Token) -> bool:
        """Note where two events differ besides the token. Return whether any of it is news."""
        news = [
            path
            for path in _differences(earlier, event, ())
            if type(key := path[-1]) is str and key.isascii() and key.isidentifier()
            if key not in token.keys and path not in self._varying
            if path[0] not in _STEERING_KEYS and self._state.may_vary(path)
        ]
        if not news or len(self._varying) + len(news) > _MOST_LOOSE:
            return False
        self._varying = (*self._varying, *news)
        return True


def _is_hole(value: Any) -> bool:
    """Whether a shape can have a hole for it."""
    return type(value) is str or (type(value) is int and value > 0)


def _differences(old: Any, new: Any, path: Path) -> Iterator[Path]:
    if type(old) is type(new) is dict:
        for key, value in new.items():
            if value != old.get(key):
                yield from _differences(old.get(key), value, (*path, key))
    elif type(old) is type(new) is list:
        for position, pair in enumerate(zip(old, new, strict=False)):
            if pair[0] != pair[1]:
                yield from _differences(*pair, (*path, position))
    elif _is_hole(new):
        yield path
