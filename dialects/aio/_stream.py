"""The caller's handle on a relayed stream."""

import asyncio
from types import TracebackType

from dialects._relay import Relay
from dialects._result import Failure
from dialects.aio._pump import OnResult, Pump, Upstream


class Stream:
    """The bytes for the client. Use it with `async with`, or iterate it and call `aclose()`."""

    def __init__(self, pump: Pump) -> None:
        self._pump = pump

    async def start(self, timeout: float | None = None) -> Failure | None:
        """Read up to the first output, the end or the timeout, and lose nothing.

        Returns the failure if upstream failed before any output, while there is still time to
        answer with a real HTTP status.
        """
        return await self._pump.start(timeout)

    def __aiter__(self) -> "Stream":
        return self

    async def __anext__(self) -> bytes:
        pump = self._pump
        if not pump.iterating:
            pump.begin_iterating()
        while not pump.outbox:
            if pump.finished:
                await asyncio.sleep(0)  # so that the last bytes are flushed
                await pump.join()
                raise StopAsyncIteration
            try:
                await pump.change()
            except asyncio.CancelledError:  # how Starlette tells of a disconnect
                pump.interrupt("the client disconnected")
                raise
        return pump.take()

    async def aclose(self) -> None:
        """Close upstream, and wait until the turn is recorded."""
        await self.__aexit__(None, None, None)

    async def __aenter__(self) -> "Stream":
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._pump.interrupt(error or "the client stopped reading")
        # An error in `on_result` must not replace a cancellation. The loop logs it instead.
        await self._pump.join(surface=error is None or isinstance(error, Exception))
        self._pump.outbox.clear()

    def __del__(self) -> None:
        # Starlette drops an iterator unclosed when a write fails.
        self._pump.abandon()


def relay(
    upstream: Upstream,
    relay: Relay,
    *,
    on_result: OnResult | None = None,
    keepalive: float | None = 10.0,
    idle_timeout: float | None = None,
) -> Stream:
    """Relay `upstream`: an async iterable of bytes, or an awaitable of one or of a whole body.

    `on_result`, sync or async, runs exactly once however the stream ends, before the client
    sees the ending. `keepalive` counts seconds from the last byte out, and `idle_timeout` from
    the last byte in; `None` turns either off.
    """
    if not isinstance(relay, Relay):
        raise TypeError(f"expected a Relay, got {relay!r}: pass dialects.Relay(dialect)")
    if not (hasattr(upstream, "__aiter__") or hasattr(upstream, "__await__")):
        raise TypeError(
            f"expected an async iterable of bytes, got {type(upstream).__name__}: "
            "pass httpx's aiter_bytes() or aiohttp's content.iter_any()"
        )
    for name, seconds in (("keepalive", keepalive), ("idle_timeout", idle_timeout)):
        if seconds is not None and not seconds > 0:
            raise ValueError(f"{name} must be a positive number of seconds, or None for none")
    return Stream(Pump(upstream, relay, on_result, keepalive, idle_timeout))
