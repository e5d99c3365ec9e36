from collections.abc import Iterator

from sseclient import Event, SSEClient


def decode(chunks: list[bytes], dialect: str) -> Iterator[Event]:
    return SSEClient(chunks).events()
