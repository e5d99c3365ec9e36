"""Where frames end."""

from collections.abc import Iterator

import regex

from sse._chunks import CR, LF

# The definition of a frame's end. The group is atomic so that one CRLF never counts as two.
DELIMITER = regex.compile(rb"(?>\r\n|\r|\n){2}")

_LAST_LINE_ENDS = regex.compile(rb"(?r)[\r\n]{2,}")


def frame_ends(data: bytes, start: int = 0) -> Iterator[int]:
    """The offset just after each delimiter, given that none straddles `start`.

    Fast path: while lines end in LF or CRLF, hop from one LF to the next with `find`, which
    is about 4 times faster than the pattern. The first lone CR hands over to the pattern.
    """
    find = data.find
    line = start
    while (feed := find(LF, line)) >= 0:
        if 0 <= find(CR, line, feed) < feed - 1:
            break
        following = data[feed + 1 : feed + 2]
        if following == b"\n":
            line = feed + 2
        elif following != b"\r":
            line = feed + 1
            continue
        elif data[feed + 2 : feed + 3] == b"\n":
            line = feed + 3
        else:
            line = feed + 2
        yield line
    if find(CR, line) >= 0:
        for match in DELIMITER.finditer(data, line):
            yield match.end()


def frame_ends_reversed(data: bytes) -> Iterator[int]:
    """The same offsets, last first. Line ends pair up from the start of their run."""
    for run in _LAST_LINE_ENDS.finditer(data):
        yield from reversed([match.end() for match in DELIMITER.finditer(data, *run.span())])
