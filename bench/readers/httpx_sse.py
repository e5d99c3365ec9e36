import codecs
from collections.abc import Iterator

from httpx_sse import ServerSentEvent
from httpx_sse._decoders import SSEDecoder, SSELineDecoder

_Utf8Decoder = codecs.getincrementaldecoder("utf-8")


def decode(chunks: list[bytes], dialect: str) -> Iterator[ServerSentEvent]:
    """What `EventSource.iter_sse` does, without the cost of an HTTP response under it."""
    utf8, lines, events = _Utf8Decoder("replace"), SSELineDecoder(), SSEDecoder()
    for chunk in chunks:
        for line in lines.decode(utf8.decode(chunk)):
            if (event := events.decode(line)) is not None:
                yield event
