"""Other commits run this file too, so at the top it imports only what they all have."""

from collections import defaultdict
from collections.abc import Iterator

import dialects
import sse

SECRET = r"sk-\w{20,}"

Relayed = tuple[list[bytes], dialects.Result]


def split(chunks: list[bytes], dialect: str) -> Iterator[memoryview | bytes]:
    splitter = sse.Splitter()
    for chunk in chunks:
        yield from splitter.feed(chunk)
    if tail := splitter.close():
        yield tail


def decode(chunks: list[bytes], dialect: str) -> Iterator[sse.Event]:
    decoder = sse.Decoder()
    for chunk in chunks:
        yield from decoder.feed(chunk)
    decoder.close()


def assemble(chunks: list[bytes], dialect: str) -> Iterator[dialects.Result]:
    assembler = dialects.Assembler(dialect)
    for chunk in chunks:
        assembler.feed(chunk)
    yield built(assembler.close())


def assemble_crowd(arrivals: list[tuple[int, bytes]], dialect: str) -> Iterator[dialects.Result]:
    assemblers = defaultdict(lambda: dialects.Assembler(dialect))
    for place, chunk in arrivals:
        assemblers[place].feed(chunk)
    for assembler in assemblers.values():
        yield built(assembler.close())


def relay(chunks: list[bytes], dialect: str) -> Iterator[Relayed]:
    yield _through(dialects.Relay(dialect), chunks)


def tap(chunks: list[bytes], dialect: str) -> Iterator[Relayed]:
    relay = dialects.Relay(dialect, content=False)
    sent = [relay.feed(chunk) for chunk in chunks]
    result = relay.close()
    yield [*sent, relay.release()], result


def repair(chunks: list[bytes], dialect: str) -> Iterator[Relayed]:
    yield _through(dialects.Relay(dialect, repair=True), chunks)


def translate(chunks: list[bytes], dialect: str) -> Iterator[Relayed]:
    yield _through(dialects.Relay(dialect, to="anthropic"), chunks)


def redact(chunks: list[bytes], dialect: str) -> Iterator[Relayed]:
    from dialects.edit import Redact

    yield _through(dialects.Relay(dialect, edit=[Redact(SECRET)]), chunks)


def built(result: dialects.Result) -> dialects.Result:
    """Read the response, so that it is paid for even if it is built on demand."""
    assert result.response is not None
    return result


def _through(relay: dialects.Relay, chunks: list[bytes]) -> Relayed:
    sent = [relay.feed(chunk) for chunk in chunks]
    result = built(relay.close())
    sent.append(relay.release())
    return sent, result
