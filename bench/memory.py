"""How much an open `Assembler` holds, by `tracemalloc`."""

import gc
import tracemalloc
from collections.abc import Iterator
from contextlib import contextmanager

import dialects
from bench import generated
from bench.figure import Figure, Target
from bench.growth import many_tokens
from bench.stream import Chunks
from dialects.testing.turns import Turn

_KIB = 1024
_TOKENS = 2000


def after_2000_tokens(dialect: str) -> Figure:
    """The most that is held for any of the dialect's providers."""
    pieces = generated.tokens(_TOKENS)
    text = "".join(pieces)
    held = {}
    for provider in generated.PROVIDERS[dialect]:
        frames = generated.write(dialect, provider, Turn(text=[*pieces, "<next>"])).frames
        end = next(place for place, frame in enumerate(frames) if b"<next>" in frame)
        held[provider] = _held(dialect, frames[:end], text) / _KIB
    size = len(text.encode()) / _KIB
    return Figure(
        f"Memory: an open Assembler after {_TOKENS:,} tokens of {dialect}",
        "generated",
        f"its text, {size:.1f} KiB",
        max(held.values()),
        unit=" KiB",
        target=Target(must=3 * size + 16, aim=1.5 * size + 4, is_ceiling=True),
    )


def without_content() -> Figure:
    """The peak should not depend on the length at all."""
    _peak_without_content(10_000)  # pays for whatever is set up once
    small, large = _peak_without_content(10_000), _peak_without_content(100_000)
    return Figure(
        f"Memory: the peak with content=False over 100,000 tokens, {large / _KIB:.1f} KiB",
        "generated",
        "a tenth of the work",
        large / small,
        target=Target(must=1.1, is_ceiling=True),
    )


def _held(dialect: str, frames: Chunks, text: str) -> int:
    dialects.assemble(frames, dialect, check=False)  # pays for whatever is set up once
    with _tracing():
        assembler = dialects.Assembler(dialect)
        _feed_copies(assembler, frames)
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    assert assembler.snapshot().text == text
    return held


def _peak_without_content(count: int) -> int:
    stream = many_tokens(count)
    with _tracing():
        assembler = dialects.Assembler(stream.dialect, content=False)
        _feed_copies(assembler, stream.frames)
        result = assembler.close()
        _, peak = tracemalloc.get_traced_memory()
    assert result.status == "complete"
    assert result.usage and result.usage.output_tokens == stream.expect["output_tokens"]
    return peak


def _feed_copies(assembler: dialects.Assembler, frames: Chunks) -> None:
    """Each chunk is new, as from a socket, so that one which is kept counts."""
    for frame in frames:
        assembler.feed(bytes(memoryview(frame)))


@contextmanager
def _tracing() -> Iterator[None]:
    gc.collect()
    tracemalloc.start()
    try:
        yield
    finally:
        tracemalloc.stop()
