"""A stream to measure on, and the ways in which a network may cut it."""

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Any

Chunks = list[bytes]
Cut = Callable[[Chunks], Chunks]

_ID = re.compile(rb'("(?:id|item_id|call_id|responseId)": ?"[\w-]+)"')
_STAMP = b"\0"  # cannot occur in JSON


@dataclass(frozen=True)
class Stream:
    dialect: str
    provider: str
    frames: list[bytes]
    expect: dict[str, Any]
    """What the `Result` must say, as `fuzz.cases.assert_as_expected` takes it."""

    @property
    def is_binary(self) -> bool:
        return self.dialect.startswith("bedrock")

    @cached_property
    def size(self) -> int:
        return sum(map(len, self.frames))

    @cached_property
    def events(self) -> int:
        if self.is_binary:
            return len(self.frames)
        return sum(frame.startswith(b"data:") or b"\ndata:" in frame for frame in self.frames)

    def reissued(self, number: int) -> "Stream":
        """The same stream with a suffix on every id, so that no cache has seen it before."""
        if self.is_binary:
            return self  # its frames have checksums, and its tokens carry no id
        suffix = b"%x" % number
        fresh = {frame: blank.replace(_STAMP, suffix) for frame, blank in self._blanks.items()}
        return replace(self, frames=[fresh[frame] for frame in self.frames])

    @cached_property
    def _blanks(self) -> dict[bytes, bytes]:
        # Frames that repeat stay one object, so that a million of them fit in memory.
        return {
            frame: _ID.sub(lambda id: id[1] + _STAMP + b'"', frame)
            for frame in dict.fromkeys(self.frames)
        }


@dataclass(frozen=True)
class Crowd:
    """Streams that are open at once. They take turns, so no parser stays in the CPU's cache."""

    streams: list[Stream]
    provider = "all"

    @property
    def dialect(self) -> str:
        return self.streams[0].dialect

    @property
    def frames(self) -> list[tuple[int, bytes]]:
        """In order of arrival, each with its stream's place."""
        turns = zip_longest(*(stream.frames for stream in self.streams))
        # Copies lie in memory in that order. The originals would cost a cache miss each.
        return [
            (place, bytes(memoryview(frame)))
            for turn in turns
            for place, frame in enumerate(turn)
            if frame
        ]

    @property
    def size(self) -> int:
        return sum(stream.size for stream in self.streams)

    @property
    def events(self) -> int:
        return sum(stream.events for stream in self.streams)

    def reissued(self, number: int) -> "Crowd":
        first = number * len(self.streams)
        return Crowd([stream.reissued(own) for own, stream in enumerate(self.streams, first)])


def one_per_provider(streams: list[Stream]) -> list[Stream]:
    """Each provider's stream of median length."""
    by_provider: dict[str, list[Stream]] = {}
    for stream in sorted(streams, key=lambda stream: stream.events):
        by_provider.setdefault(stream.provider, []).append(stream)
    return [own[(len(own) - 1) // 2] for own in by_provider.values()]


def per_event(frames: Chunks) -> Chunks:
    return frames


def whole(frames: Chunks) -> Chunks:
    return [b"".join(frames)]


def every(size: int) -> Cut:
    def cut(frames: Chunks) -> Chunks:
        data = b"".join(frames)
        return [data[start : start + size] for start in range(0, len(data), size)]

    return cut


def ragged(frames: Chunks) -> Chunks:
    """Pieces of 1 byte to about one TCP segment, which pay no heed to events."""
    data, rng = b"".join(frames), random.Random(0)
    chunks, start = [], 0
    while start < len(data):
        end = start + rng.randint(1, 1460)
        chunks.append(data[start:end])
        start = end
    return chunks
