"""Frame chunks that were saved as bare JSON: one per line, one after another, or in an array."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from dialects._aws.wire import CHUNK, event_frame
from dialects._base.wire import DONE, Wire
from dialects._framing.fields import value_of
from dialects._json.arguments import Arguments
from dialects._registry import ALL
from sse._chunks import MAX_EVENT_SIZE

_ARRAY = re.compile(rb"\s*\[(?=\s*\{)")
_UNDECIDED = re.compile(rb"\s*(\[\s*)?")
_MOST_BLANKS = 4096
_BETWEEN_VALUES = b",] \t\r\n"


def framed(chunks: Iterator[bytes], excused: set[str]) -> Iterator[bytes]:
    """Frame bare JSON chunks. Anything else, such as a stream or one response, is unchanged."""
    start = bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > _MOST_BLANKS or not _UNDECIDED.fullmatch(start):
            break
    if array := _ARRAY.match(start):
        excused.add("a JSON array in place of events")
        return _frames(chain([bytes(start[array.end() :])], chunks), one_per_line=False)
    read = [bytes(start)]
    if start.lstrip().startswith(b"{") and (first := _first_of_several(read, chunks)):
        excused.add("bare JSON in place of events")
        return _frames(chain(read, chunks), one_per_line=len(first.splitlines()) == 1)
    return chain(read, chunks)


def _first_of_several(read: list[bytes], chunks: Iterator[bytes]) -> bytes | None:
    """The first value, if another follows it. The chunks that this takes are added to `read`."""
    text = Arguments()
    text.utf8 += read[0]
    after = b""
    while len(text.utf8) <= MAX_EVENT_SIZE:
        if length := text.value_length():
            after = bytes(text.utf8[length : length + _MOST_BLANKS])
            if following := after.lstrip(_BETWEEN_VALUES):
                return bytes(text.utf8[:length]).strip() if following[0] in b"{[" else None
        if len(after) == _MOST_BLANKS or (chunk := next(chunks, None)) is None:
            break
        read.append(chunk)
        text.utf8 += chunk
    return None


def _frames(chunks: Iterable[bytes], *, one_per_line: bool) -> Iterator[bytes]:
    values = _Values(one_per_line)
    wire: Wire | None = None
    is_done = False
    for chunk in chunks:
        out = []
        for payload in values.ended_by(chunk):
            is_done |= payload == b"[DONE]"
            if type(event := value_of(payload)) is dict:
                wire = wire or next((p.wire for p in ALL if p.wire.recognises(event)), None)
            out.append(_frame(wire, payload, event))
        yield b"".join(out)
    if cut := values.rest():
        yield _frame(wire, cut, None)[: -len(b"\n\n")]
    elif wire and wire.ends_with_done and not is_done:  # SDKs do not hand it on, so logs lack it
        yield DONE


def _frame(wire: Wire | None, payload: bytes, event: Any) -> bytes:
    is_event = type(event) is dict
    if wire and wire.binary:  # bad JSON is framed too, so that the reader reports it
        return wire.encode(event) if is_event else event_frame(CHUNK, payload)
    return b"%bdata: %b\n\n" % (wire.name_line(event) if wire and is_event else b"", payload)


class _Values:
    """Cuts text into JSON values, each on one line. A broken one ends as early as it can."""

    def __init__(self, one_per_line: bool) -> None:
        self._one_per_line = one_per_line
        self._open = Arguments()

    def ended_by(self, chunk: bytes) -> Iterator[bytes]:
        value = self._open
        for line in chunk.splitlines(keepends=True):
            while line := line if value.utf8 else line.lstrip(_BETWEEN_VALUES):
                value.utf8 += line
                if length := value.value_length():
                    line = bytes(value.utf8[length:])
                    del value.utf8[length:]
                elif self._is_broken(line):
                    line = b""
                else:
                    break
                yield self.rest()
                value.reset()

    def rest(self) -> bytes:
        """The open value, on one line. That is safe, since JSON strings hold no line breaks."""
        return b"".join(line.strip() for line in bytes(self._open.utf8).splitlines())

    def _is_broken(self, line: bytes) -> bool:
        text = self._open.utf8
        can_go_on = text.startswith(b"{") and not self._one_per_line
        return len(text) > MAX_EVENT_SIZE or (line.endswith((b"\n", b"\r")) and not can_go_on)
