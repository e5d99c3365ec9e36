"""Feed a reader more than its limit allows, and measure what it takes."""

import tracemalloc

import dialects
from fuzz import events as e

MIB = 1024 * 1024


def flooded(dialect, events, relay_options=None):
    """The result under a limit of 1 MiB, and the peak of memory, `close()` included."""
    kind = dialects.Assembler if relay_options is None else dialects.Relay
    reader = kind(dialect, max_response_size=MIB, **relay_options or {})
    tracemalloc.start()
    try:
        for event in events:
            reader.feed(*e.frames(event))
            if reader.ended:
                break
        return reader.close(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
