"""Run a `Relay` under asyncio: keepalives, timeouts, back-pressure, and a record of every turn."""

from dialects.aio._stream import Stream, relay

__all__ = ["Stream", "relay"]
