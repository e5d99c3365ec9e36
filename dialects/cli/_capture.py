"""Undo what saving did to a stream's bytes: compression, another encoding, HTTP headers."""

import codecs
import re
import zlib
from collections.abc import Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain
from typing import BinaryIO

from dialects.cli._reframe import reframed

Chunks = Iterator[bytes]

_READ_SIZE = 64 * 1024
_MOST_HEADERS = 1024 * 1024
_MOST_LAYERS = 8
_END_OF_HEADERS = re.compile(rb"\r*\n\r*\n")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class UnreadableCapture(Exception):
    pass


def read_capture(file: BinaryIO | BufferedIOBase) -> Chunks:
    """The stream in a capture, as it comes. A clean one passes unchanged."""
    chunks: Chunks = iter(partial(getattr(file, "read1", file.read), _READ_SIZE), b"")
    for _ in range(_MOST_LAYERS):
        start, chunks = _peek(chunks, 5)
        if start.startswith(b"\x1f\x8b"):
            chunks = _gunzipped(chunks)
        elif encoding := _wide_encoding(start):
            chunks = map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
        elif start.startswith(codecs.BOM_UTF8):
            chunks = chain([next(chunks).removeprefix(codecs.BOM_UTF8)], chunks)
        elif start.startswith(b"HTTP/"):
            chunks = _after_headers(chunks)
        else:
            break
    return reframed(chunks)


def _peek(chunks: Chunks, size: int) -> tuple[bytes, Chunks]:
    """At least `size` bytes if there are so many, and all the chunks with those as the first."""
    start = b""
    while len(start) < size and (chunk := next(chunks, None)) is not None:
        start += chunk
    return start, chain([start], chunks)


def _wide_encoding(start: bytes) -> str | None:
    """PowerShell's `>` writes UTF-16. A stream opens with ASCII, so it shows even without a BOM."""
    for bom, encoding in _BOMS:
        if start.startswith(bom):
            return encoding
    if re.match(rb"[^\0]\0[^\0]\0", start):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"\0[^\0]\0[^\0]", start) else None


def _gunzipped(chunks: Chunks) -> Chunks:
    """A cut archive is a cut stream. Output comes in small pieces, however well it was packed."""
    inflater = zlib.decompressobj(wbits=31)
    for data in chunks:
        while data:
            if inflater.eof:
                inflater = zlib.decompressobj(wbits=31)
            try:
                yield inflater.decompress(data, _READ_SIZE)
            except zlib.error as error:
                raise UnreadableCapture(f"the gzip data is damaged: {error}") from None
            data = inflater.unused_data.lstrip(b"\0") if inflater.eof else inflater.unconsumed_tail
    yield inflater.flush()


def _after_headers(chunks: Chunks) -> Chunks:
    head = b""
    for chunk in chunks:
        head += chunk
        if end := _END_OF_HEADERS.search(head):
            body, chunks = _peek(chain([head[end.end() :]], chunks), 1)
            status = head.split(b"\n", 1)[0].strip().decode("ascii", "replace")
            if not body and re.match(r"HTTP/\S+ [345]", status):
                raise UnreadableCapture(f"the reply is {status}, with no body")
            return chunks
        if len(head) > _MOST_HEADERS:
            break
    raise UnreadableCapture("the capture has HTTP headers, but no blank line and body after them")
