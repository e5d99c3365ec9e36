"""Take curl's own output out of a capture that was made with `2>&1`."""

import io
import re
from collections.abc import Iterator

from sse._chunks import MAX_EVENT_SIZE

# How a curl log can start. No stream starts so, so none is delayed by the search for `SIGN`.
OPENING = re.compile(rb"[*<>] |Note:|  % |== |\d\d:\d\d|\r#")
SIGN = re.compile(
    rb"Trying \S+\.\.\.|was resolved|Connected to |Could not resolve|> [A-Z]+ /|< HTTP/"
    rb"|Unnecessary use of -X|% Total|\A\r#"
)
SIGN_WITHIN = 256  # bytes

_TIME = rb"(?:\d\d:\d\d:\d\d\.\d{6} )?"  # from --trace-time
_METER = (
    rb"\r[ \d.kMG]{40,}(?: (?:--:--:--|[ \d]\d:\d\d:\d\d)){3} [ \d.kM]{5}"
    rb"|\r[ #=O-]{20,}(?:[\d.]+%)?"
)
# The LF after a meter is curl's own only at the end, where it reports on the connection next.
_METER_AND_LF = re.compile(rb"(?:%b)\n\Z" % _METER)
_BEFORE_THE_BODY = re.compile(rb"%b(?:[*<>]\s|Note:|  %% | +Dload|\s*\Z)" % _TIME)
_STATUS = re.compile(rb"%b< (HTTP/.*)" % _TIME)
# The body is written in blocks, so these also land in the middle of its lines. A line of JSON
# that only quotes one of them has a closing quote before its end.
_ANYWHERE = re.compile(
    rb'%b(?:[{}] \[\d+ bytes data\]|\* (?:Connection|Closing|TLS)[^"*\n]*)\r?\n'
    rb"|(?:%b)(?:\n(?=\* (?:Connection|Closing)))?" % (_TIME, _METER)
)


def without_log(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """What `curl -i` would have saved, with no headers but the status."""
    lines = (_ANYWHERE.sub(b"", line) for line in _lines(chunks))
    for line in lines:
        if status := _STATUS.match(line):
            yield status[1] + b"\n\n"
        elif not _BEFORE_THE_BODY.match(line):
            yield line
            break
    yield from lines


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Split at LF only, as curl's progress meter uses CR. An overlong line is passed on as is."""
    line = bytearray()
    for chunk in chunks:
        for piece in io.BytesIO(chunk):
            line += piece
            is_whole = piece.endswith(b"\n") and not _METER_AND_LF.search(line[-100:])
            if is_whole or len(line) > MAX_EVENT_SIZE:
                yield bytes(line)
                line.clear()
    yield bytes(line)
