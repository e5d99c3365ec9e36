"""Give a saved stream its framing back: lost blank lines, JSON lines, or a JSON array."""

from collections.abc import Iterable, Iterator
from itertools import chain

from dialects._arguments import Arguments
from dialects._fields import read_fields, value_of
from dialects._registry import ALL
from dialects._wire import DONE, Wire
from sse._chunks import MAX_EVENT_SIZE

Batches = Iterator[list[bytes]]


def reframed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    return filter(None, _reframed(chunks))


def _reframed(chunks: Iterator[bytes]) -> Iterator[bytes]:
    start = b""
    for chunk in chunks:
        start += chunk
        if len(start.strip()) > 1 or len(start) > 4096:
            break
    chunks = chain([start], chunks)
    if start.lstrip().startswith(b"[") and start.lstrip()[1:].lstrip()[:1] == b"{":
        yield from _from_array(chunks)
        return
    batches, read = _lines(chunks), []
    if start.lstrip().startswith(b"{"):
        for batch in batches:
            read += batch
            if len(first := [line for line in read if line.strip()][:2]) == 2:
                if type(value_of(first[0])) is dict and first[1].lstrip().startswith(
                    (b"{", b"[DONE]")
                ):
                    yield from _from_json_lines(chain([read], batches))
                    return
                break
    yield from _with_blank_lines(chain([read], batches))


def _lines(chunks: Iterable[bytes]) -> Batches:
    """Each chunk's whole lines, with their ends. An endless line is passed on, to fail later."""
    rest = bytearray()
    for chunk in chunks:
        rest += chunk
        if b"\n" in chunk or b"\r" in chunk or len(rest) > MAX_EVENT_SIZE:
            lines = bytes(rest).splitlines(keepends=True)
            is_whole = lines[-1].endswith(b"\n") or len(lines[-1]) > MAX_EVENT_SIZE
            rest = bytearray(b"" if is_whole else lines.pop())
            yield lines
    if rest:
        yield bytes(rest).splitlines(keepends=True)


def _with_blank_lines(batches: Batches) -> Iterator[bytes]:
    """Whole JSON cannot go on in a further `data:` line, so a blank line was lost before that."""
    data, is_named, last, end = b"", False, b"", b"\n"
    for batch in batches:
        out = []
        for line in batch:
            bare = line.rstrip(b"\r\n")
            end = line[len(bare) :] or end
            opens = bare.startswith(b"data:") or (is_named and bare.startswith(b"event:"))
            if data and (opens or bare.isspace()) and read_fields(data).is_whole():
                out.append(end)
                data, is_named = b"", False
                if bare.isspace():
                    continue
            if not bare:
                data, is_named = b"", False
            elif bare.startswith(b"data:"):
                data = bare if not data else b"data: ..."  # one of several lines is never whole
            is_named |= bare.startswith(b"event:")
            out.append(last := line)
        yield b"".join(out)
    if data and read_fields(data).is_whole():
        yield end if last.endswith((b"\n", b"\r")) else 2 * end


def _from_json_lines(batches: Batches) -> Iterator[bytes]:
    wire: Wire | None = None
    is_done = False
    for batch in batches:
        out = []
        for line in batch:
            if not (payload := line.strip()):
                continue
            event = value_of(payload)
            is_done = payload == b"[DONE]"
            if type(event) is dict:
                wire = wire or next((p.wire for p in ALL if p.wire.recognises(event)), None)
                out.append((wire or ALL[0].wire).name_line(event))
            is_cut = not (event or is_done or line.endswith((b"\n", b"\r")))
            out.append(b"data: " + payload + (b"" if is_cut else b"\n\n"))
            is_done |= is_cut
        yield b"".join(out)
    if wire and wire.ends_with_done and not is_done:  # SDKs do not hand it on, so logs lack it
        yield DONE


def _from_array(chunks: Iterable[bytes]) -> Iterator[bytes]:
    element, is_open = Arguments(), False
    for chunk in chunks:
        while chunk:
            if not is_open:
                chunk = chunk.lstrip(b"[], \t\r\n")
                is_open = bool(chunk)
            element.utf8 += chunk
            length, chunk = element.value_length(), b""
            if length or len(element.utf8) > MAX_EVENT_SIZE:
                text, chunk = (
                    _one_line(element.utf8[: length or None]),
                    bytes(element.utf8[length:]),
                )
                yield b"data: %b\n\n" % text
                if not length:
                    return
                element, is_open = Arguments(), False
    if is_open:
        yield b"data: " + _one_line(element.utf8)


def _one_line(text: bytearray) -> bytes:
    """Inside JSON, a line break can only be spacing."""
    return b"".join(line.lstrip() for line in bytes(text).splitlines())
