from collections.abc import Iterable, Iterator

from verifiers.v1.dialects import AnthropicDialect, ChatDialect, ResponsesDialect

from bench.readers.baselines import regex_loop

_DIALECTS = {
    "chat": ChatDialect(),
    "responses": ResponsesDialect(),
    "anthropic": AnthropicDialect(),
}


def assemble(chunks: list[bytes], dialect: str) -> Iterator[str]:
    """From bytes to response. The package frames with the regex loop, inside its HTTP client."""
    return parse(regex_loop(chunks, dialect), dialect)


def parse(frames: Iterable[bytes], dialect: str) -> Iterator[str]:
    """The parser alone, which is right only if each chunk is one whole event."""
    parser = _DIALECTS[dialect].stream_parser()
    for frame in frames:
        parser.feed(frame)
    yield parser.finish().message.content or ""
