"""`model=` and `drop_usage=`: change just that, and leave the frame's other bytes."""

import re
from collections.abc import Callable

from dialects._base.wire import Wire
from dialects._framing.fields import lines_in
from dialects._json.values import Json, Path, at, dump
from dialects._output.output import Follower, LookAlikes, unchanged
from sse._event import field

_STRING_AFTER_KEY = re.compile(rb' *: *"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"')
_ESCAPED_LETTER = re.compile(rb"\\u00[4-7]")  # it could spell the key a second time


class Edits:
    _can_repeat = True  # a frame like the last one needs only `_old` replaced with `_new`
    _old = _new = b""

    def __init__(self, model: str | None, drop_usage: bool) -> None:
        self._model = model
        self.drop_usage = drop_usage

    def apply(self, wire: Wire, frame: bytes, event: Json) -> bytes:
        """The frame to send, or none. The event is left as it is."""
        edited = wire.without_usage(event) if self.drop_usage else event
        self._can_repeat, self._old = edited is event, b""
        if edited is None:
            return b""
        path = wire.model_path(event)
        model = at(event, *path)
        if self._model is not None and type(model) is str and model != self._model:
            in_place = self._can_repeat and not wire.binary  # a checksum covers a binary frame
            if in_place and self._find_model(frame, str(path[-1]), model):
                return frame.replace(self._old, self._new, 1)
            self._can_repeat, edited = False, _with(edited, path, self._model)
        if self._can_repeat:
            return frame
        return wire.encode(edited) if wire.binary else _with_data(frame, dump(edited))

    def encoder(self, wire: Wire) -> Callable[[Json], bytes]:
        """`wire.encode`, with these edits."""
        return lambda event: self.apply(wire, wire.encode(event), event)

    def follower(self, frames: LookAlikes) -> Follower[bytes] | None:
        """For the fast path: what edits frames like the last one, if that needs no parsing."""
        old, new = self._old, self._new
        if not self._can_repeat or (old and frames.has_lists and old not in frames.edges[0]):
            return None  # a list before the model could have that key too
        return (lambda frame, token: frame.replace(old, new, 1)) if old else unchanged

    def _find_model(self, frame: bytes, key: str, model: str) -> bool:
        """A quoted word before a colon can only be a key, so text that quotes one is safe."""
        quoted = b'"%b"' % key.encode()
        start = frame.find(quoted)
        value = _STRING_AFTER_KEY.match(frame, start + len(quoted))
        if start < 0 or not value or not value[0].endswith(written := dump(model)):
            return False
        again = frame.find(quoted, value.end())
        if again >= 0 or _ESCAPED_LETTER.search(frame):
            return False
        self._old = quoted + value[0]
        self._new = self._old.removesuffix(written) + dump(self._model)
        return True


def _with(event: Json, path: Path, value: str) -> Json:
    key = str(path[0])
    return event | {key: _with(event[key], path[1:], value) if path[1:] else value}


def _with_data(frame: bytes, payload: bytes) -> bytes:
    """The frame with other data, and its other lines as they were."""
    lines = bytearray()
    for line in lines_in(frame, keepends=True):
        bare = line.rstrip(b"\r\n")
        if field(bare)[0] != b"data":
            lines += line
        elif payload:
            lines += b"data: " + payload + line[len(bare) :]
            payload = b""
    return bytes(lines)
