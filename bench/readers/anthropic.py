"""The steps of the SDK's `stream()` helper, without the HTTP response under it."""

from collections.abc import Iterator

from anthropic._models import construct_type
from anthropic._streaming import ServerSentEvent, SSEDecoder
from anthropic.lib.streaming._messages import accumulate_event
from anthropic.types import RawMessageStreamEvent


def decode(chunks: list[bytes], dialect: str) -> Iterator[ServerSentEvent]:
    return SSEDecoder().iter_bytes(iter(chunks))


def assemble(chunks: list[bytes], dialect: str) -> Iterator[str]:
    message = None
    arguments: dict[int, bytes] = {}
    for event in decode(chunks, dialect):
        if event.event != "ping":
            typed = construct_type(type_=RawMessageStreamEvent, value=event.json())
            message = accumulate_event(event=typed, current_snapshot=message, json_bufs=arguments)
    assert message
    yield "".join(block.text for block in message.content if block.type == "text")
