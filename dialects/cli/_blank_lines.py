"""Put back the blank lines that a log, an editor or a paste took from a stream."""

from collections.abc import Iterable, Iterator

from dialects._framing.fields import read_fields
from sse._chunks import MAX_EVENT_SIZE

_LABELS = (b"event:", b"id:", b"retry:")
_LINE_ENDS = (b"\n", b"\r")


def with_blank_lines(chunks: Iterable[bytes], excused: set[str]) -> Iterator[bytes]:
    restorer = _Restorer(excused)
    for lines in _lines(chunks):
        yield b"".join(map(restorer.take, lines))
    yield restorer.close()


def _lines(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The lines that each chunk completes. An overlong one is passed on unfinished."""
    rest = bytearray()
    for chunk in chunks:
        lines = chunk.splitlines(keepends=True)
        unfinished = lines.pop() if lines and not chunk.endswith(_LINE_ENDS) else b""
        if lines:
            lines[0] = bytes(rest) + lines[0]
            rest.clear()
        rest += unfinished
        if len(rest) > MAX_EVENT_SIZE:
            lines.append(bytes(rest))
            rest.clear()
        yield lines
    if rest:
        yield [bytes(rest)]


class _Restorer:
    """Inserts a blank line where a `data:` line follows one that already holds whole JSON."""

    def __init__(self, excused: set[str]) -> None:
        self._excused = excused
        self._data: bytes | None = None  # the open event's line; empty if it has several
        self._labels: list[bytes] = []  # later `event:` or `id:` lines, perhaps the next event's
        self._last = b"\n"
        self._line_end = b"\n"

    def take(self, line: bytes) -> bytes:
        was_cut_after_cr = line == b"\n" and self._last.endswith(b"\r")
        bare, self._last = line.rstrip(b"\r\n"), line
        self._line_end = b"\r\n" if was_cut_after_cr else line[len(bare) :] or self._line_end
        if was_cut_after_cr and self._labels:
            self._labels[-1] += line
            return b""
        if self._data and bare.startswith(_LABELS) and len(self._labels) < len(_LABELS):
            self._labels.append(line)
            return b""
        out = self._released_labels() + line
        if bare.startswith(b"data:"):
            if self._is_whole():
                self._excused.add("no blank lines between events")
                self._data, out = None, self._line_end + out
            self._data = bare if self._data is None else b""
        elif bare.isspace() and self._is_whole():
            self._excused.add("spaces on blank lines")
            self._data, out = None, out.removesuffix(line) + self._line_end
        elif not bare and not was_cut_after_cr:
            self._data = None
        return out

    def close(self) -> bytes:
        if not self._is_whole():
            return self._released_labels()
        self._excused.add("no blank line after the last event")
        if labels := self._released_labels():  # of an event that was cut
            return self._line_end + labels
        return self._line_end * (1 if self._last.endswith(_LINE_ENDS) else 2)

    def _is_whole(self) -> bool:
        return bool(self._data) and read_fields(self._data or b"").is_whole()

    def _released_labels(self) -> bytes:
        labels = b"".join(self._labels)
        self._labels.clear()
        return labels
