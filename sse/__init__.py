"""Server-Sent Events: split a byte stream into frames, decode events, and write them."""

from sse._chunks import EventTooLarge
from sse._decoder import Decoder, aiter_events, iter_events
from sse._encode import comment, encode
from sse._event import Event, is_done, parse
from sse._splitter import Splitter, split

__all__ = [
    "Decoder",
    "Event",
    "EventTooLarge",
    "Splitter",
    "aiter_events",
    "comment",
    "encode",
    "is_done",
    "iter_events",
    "parse",
    "split",
]
