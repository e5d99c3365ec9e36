"""`model=` and `drop_usage=`: change just that, and leave the frame's other bytes."""

import re

from dialects._base.json import Json, Path, at, dump
from dialects._base.wire import Wire
from sse._event import field

_STRING_AFTER_KEY = re.compile(rb' *: *"[^"\\\r\n]*(?:\\.[^"\\\r\n]*)*"')
_ESCAPED_LETTER = re.compile(rb"\\u00[4-7]")  # it could spell the key a second time


class Edits:
    can_repeat = True
    """A frame like the last one needs only `old` replaced with `new`."""
    old = new = b""

    def __init__(self, model: str | None, drop_usage: bool) -> None:
        self._model = model
        self._drop_usage = drop_usage

    def apply(self, wire: Wire, frame: bytes, event: Json) -> bytes:
        """The frame to send, or none. The event is left as it is."""
        edited = wire.without_usage(event) if self._drop_usage else event
        self.can_repeat, self.old = edited is event, b""
        if edited is None:
            return b""
        path = wire.model_path(event)
        model = at(event, *path)
        if self._model is not None and type(model) is str and model != self._model:
            if self.can_repeat and self._find_model(frame, str(path[-1]), model):
                return frame.replace(self.old, self.new, 1)
            self.can_repeat, edited = False, _with(edited, path, self._model)
        return frame if self.can_repeat else _with_data(frame, dump(edited))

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
        self.old = quoted + value[0]
        self.new = self.old.removesuffix(written) + dump(self._model)
        return True


def _with(event: Json, path: Path, value: str) -> Json:
    key = str(path[0])
    return event | {key: _with(event[key], path[1:], value) if path[1:] else value}


def _with_data(frame: bytes, payload: bytes) -> bytes:
    """The frame with other data, and its other lines as they were."""
    lines = []
    for line in frame.splitlines(keepends=True):
        bare = line.rstrip(b"\r\n")
        if field(bare)[0] != b"data":
            lines.append(line)
        elif payload:
            lines.append(b"data: " + payload + line[len(bare) :])
            payload = b""
    return b"".join(lines)
