"""Undo what saving did to a stream's bytes: compression, another encoding, headers, curl's log."""

import codecs
import re
import select
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import BinaryIO

from dialects._framing.binary import is_binary
from dialects.cli import _curl_log
from dialects.cli._blank_lines import with_blank_lines
from dialects.cli._json_chunks import framed
from dialects.cli._second_stream import AfterTheEnd
from dialects.cli._terminal import complain

Chunks = Iterator[bytes]

_READ_SIZE = 64 * 1024
_MOST_HEADERS = 64 * 1024
_MOST_LAYERS = 16
_PATIENCE = 0.2  # seconds that a pipe may stay silent after the terminal event
# The headers end at a blank line or, if blank lines were lost, at the body's first line.
_END_OF_HEADERS = re.compile(rb"\n(?:\r*\n|(?=data:|event:|[:{\[]))")
_SAVE_AGAIN = "save the stream again with `curl -sN … > file`, and no `2>&1`"
_ARCHIVES = {b"PK\x03\x04": "zip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"7z\xbc\xaf": "7z"}
# PowerShell's `>` writes UTF-16. A stream opens with ASCII, so that shows even without a BOM.
_WIDE_ENCODINGS = {
    "utf-32": rb"\xff\xfe\0\0|\0\0\xfe\xff",
    "utf-16": rb"\xff\xfe|\xfe\xff",
    "utf-16-le": rb"([\t-~]\0){2}",
    "utf-16-be": rb"(\0[\t-~]){2}",
}


class _Unreadable(Exception):
    pass


class Capture:
    """The stream in a file or pipe, as it comes. A clean one passes unchanged.

    Where it cannot be read on, it says why and ends, so that a command treats it as any cut stream.
    """

    def __init__(self, file: BinaryIO) -> None:
        self.has_failed = False
        self.excused: set[str] = set()
        """Flaws that were mended as damage from saving, though a server may have sent them."""
        self._stream_has_ended = False
        self._remainder = AfterTheEnd(self._read(file))
        self.chunks = self._remainder.chunks

    def check_rest(self) -> None:
        """For a command that has stopped at the terminal event."""
        self._stream_has_ended = True
        if self._remainder.has_second_stream():
            self._fail("the input holds a second stream, which was not read: save each by itself")

    def _raw(self, file: BinaryIO) -> Chunks:
        # `read1` returns what has come, so a pipe that stays open holds nothing up.
        read = getattr(file, "read1", file.read)
        while (not self._stream_has_ended or _has_more_soon(file)) and (chunk := read(_READ_SIZE)):
            yield chunk

    def _read(self, file: BinaryIO) -> Chunks:
        chunks = self._raw(file)
        try:
            start, chunks = _peek(framed(self._unwrapped(chunks), self.excused), 1)
            if not is_binary(start):
                chunks = with_blank_lines(chunks, self.excused)
            yield from filter(None, chunks)
        except (_Unreadable, OSError) as error:
            self._fail(str(error))

    def _unwrapped(self, chunks: Chunks) -> Chunks:
        status = ""
        for _ in range(_MOST_LAYERS):
            start, chunks = _peek(chunks, 5)
            if may_be_curls := _curl_log.OPENING.match(start):
                start, chunks = _peek(chunks, _curl_log.SIGN_WITHIN)
            if may_be_curls and _curl_log.SIGN.search(start[: _curl_log.SIGN_WITHIN]):
                chunks = self._without_curls_log(start, chunks)
            elif start.startswith(b"\x1f\x8b"):
                chunks = _gunzipped(chunks)
            elif encoding := _wide_encoding(start):
                chunks = _as_utf8(chunks, encoding)
            elif start.startswith(codecs.BOM_UTF8):
                self.excused.add("a BOM")
                chunks = chain([next(chunks).removeprefix(codecs.BOM_UTF8)], chunks)
            elif start.startswith(b"HTTP/"):
                status, chunks = _after_headers(chunks)
            else:
                break
        # Only the last reply counts: curl also saves redirects and `100 Continue`.
        if re.match(r"HTTP/\S+ [345]", status):
            self._fail(f"the reply's status is {status}")
        elif not start:
            self._fail("the reply has no body" if status else "the input is empty")
        for signature, name in _ARCHIVES.items():
            if start.startswith(signature):
                raise _Unreadable(f"the input is packed with {name}: unpack it first")
        return chunks

    def _without_curls_log(self, start: bytes, chunks: Chunks) -> Chunks:
        if re.match(rb"[\d:. ]*== ", start):
            raise _Unreadable(f"the input is a dump from curl --trace: {_SAVE_AGAIN}")
        complain(
            "the input has curl's own log in it (from -v or the progress meter), which is skipped. "
            f"It can cut into events, so if one is damaged, {_SAVE_AGAIN}"
        )
        return _curl_log.without_log(chunks)

    def _fail(self, cause: str) -> None:
        self.has_failed = True
        complain(cause)


def _has_more_soon(file: BinaryIO) -> bool:
    """Whether a read would return without waiting long. Windows cannot tell that of a pipe."""
    with suppress(OSError, ValueError):
        return file.seekable() or bool(select.select([file], [], [], _PATIENCE)[0])
    return False


def _peek(chunks: Chunks, size: int) -> tuple[bytes, Chunks]:
    """The first `size` bytes or more, and an iterator that still gives all of the input."""
    start = b""
    while len(start) < size and (chunk := next(chunks, None)) is not None:
        start += chunk
    return start, chain([start], chunks)


def _wide_encoding(start: bytes) -> str | None:
    return next((name for name, sign in _WIDE_ENCODINGS.items() if re.match(sign, start)), None)


def _as_utf8(chunks: Chunks, encoding: str) -> Chunks:
    """Half a character at the end is dropped, like any other cut."""
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    return (decoder.decode(chunk).encode() for chunk in chunks)


def _gunzipped(chunks: Chunks) -> Chunks:
    """A cut archive is a cut stream. Output comes in small pieces, however well it was packed."""
    inflater = zlib.decompressobj(wbits=31)
    for data in chunks:
        while data := data.lstrip(b"\0") if inflater.eof else data:
            if inflater.eof:
                inflater = zlib.decompressobj(wbits=31)
            try:
                yield inflater.decompress(data, _READ_SIZE)
            except zlib.error as error:
                raise _Unreadable(f"the gzip data is damaged: {error}") from None
            data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    yield inflater.flush()


def _after_headers(chunks: Chunks) -> tuple[str, Chunks]:
    """The status line, and the body."""
    head, end = b"", None
    for chunk in chunks:
        head += chunk
        if end := _END_OF_HEADERS.search(head):
            break
        if len(head) > _MOST_HEADERS:
            raise _Unreadable("the input opens with HTTP headers, but they do not end")
    status = head.splitlines()[0].strip().decode("ascii", "replace")
    return status[:100], chain([head[end.end() :] if end else b""], chunks)
