"""The caller's handle on a relayed stream."""

import asyncio
import math
import sys
from types import TracebackType
from typing import Any

from dialects._relay import Relay
from dialects._result import Failure
from dialects.aio._pump import OnResult, Pump
from dialects.aio._upstream import Source, Upstream

# A cancelled caller waits this many seconds for the record. A quick `on_result` is then done
# even if the program exits next, and a slow one does not hold up `asyncio.timeout`.
_GRACE = 0.05


class Stream:
    """The bytes for the client. Use it with `async with`, or iterate it and call `aclose()`."""

    def __init__(self, pump: Pump) -> None:
        self._pump = pump
        self._client: asyncio.Task[Any] | None = None

    async def start(self, timeout: float | None = None) -> Failure | None:
        """Read up to the first output, the end or the timeout, and lose nothing.

        Returns the failure if upstream failed before any output, while there is still time to
        answer with a real HTTP status.
        """
        return await self._pump.start(timeout)

    @property
    def first_output_after(self) -> float | None:
        """Seconds from the call of `relay` to upstream's first real token, if one has come."""
        return self._pump.first_output_after

    @property
    def elapsed(self) -> float:
        """Seconds from the call of `relay` until the result was final, or until now."""
        return self._pump.elapsed()

    def __aiter__(self) -> "Stream":
        return self

    async def __anext__(self) -> bytes:
        pump = self._pump
        outbox = pump.outbox
        if self._client is None:
            self._client = pump.serve_current_task()
        while not outbox:
            if pump.finished:
                await asyncio.sleep(0)  # so that the last bytes are flushed
                if not pump.is_draining:
                    await pump.join()
                raise StopAsyncIteration
            if pump.waiter:
                raise RuntimeError("another task is already waiting on this stream")
            pump.waiter = asyncio.Future(loop=pump.loop)  # one call fewer than `create_future`
            try:
                await pump.waiter
            except asyncio.CancelledError:  # how Starlette tells of a disconnect
                pump.waiter = None
                pump.disconnect()
                raise
        data = b"".join(outbox)
        outbox.clear()
        pump.last_out = pump.loop.time()
        if pump.pause:
            pump.resume()
        return data

    async def aclose(self) -> None:
        """Close upstream, and wait until the turn is recorded."""
        error = sys.exc_info()[1]  # what a caller's `finally` is passing on
        await self._close(error if isinstance(error, asyncio.CancelledError) else None)

    async def __aenter__(self) -> "Stream":
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await self._close(error)

    async def _close(self, error: BaseException | None) -> None:
        self._pump.disconnect(error if error is not None else "the client stopped reading")
        # An error in `on_result` must not replace a cancellation. The loop logs it instead.
        await self._pump.join(
            surface=error is None or isinstance(error, Exception),
            timeout=_GRACE if isinstance(error, asyncio.CancelledError) else None,
        )
        client = self._client
        # Another task that is still iterating must get the failure, not a clean-looking end.
        if client is None or client.done() or client is asyncio.current_task():
            self._pump.outbox.clear()

    def __del__(self) -> None:
        # Starlette drops an iterator unclosed when a write fails.
        self._pump.abandon()


def relay(
    upstream: Source,
    relay: Relay,
    *,
    on_result: OnResult | None = None,
    keepalive: float | None = 10.0,
    idle_timeout: float | None = None,
    first_output_timeout: float | None = None,
    drain: float | None = None,
) -> Stream:
    """Relay `upstream`: an async iterable of bytes, or an awaitable of one or of a whole body.

    `on_result`, sync or async, runs exactly once however the stream ends, before the client
    sees the ending. `keepalive` counts seconds from the last byte out, `idle_timeout` from the
    last byte in, and `first_output_timeout` from the first read until a real token, whatever
    pings come. `None` turns each off.

    After a stop or a disconnect, `drain` reads on for at most so many seconds, so that the result
    has usage. The client's ending then goes first, and `on_result` runs afterwards.
    """
    if not isinstance(relay, Relay):
        raise TypeError(
            f"expected a Relay, got {type(relay).__name__}: pass dialects.Relay(dialect)"
        )
    if on_result is not None and not callable(on_result):
        raise TypeError(f"on_result must be a function, not {type(on_result).__name__}")
    pump = Pump(
        Upstream(upstream),
        relay,
        on_result,
        _seconds("keepalive", keepalive),
        _seconds("idle_timeout", idle_timeout),
        _seconds("first_output_timeout", first_output_timeout),
        _seconds("drain", drain) if drain not in (None, 0) else 0,
    )
    return Stream(pump)


def _seconds(name: str, value: float | None) -> float:
    if value is None:
        return math.inf
    if not (isinstance(value, (int, float)) and value > 0):
        raise ValueError(f"{name} must be a positive number of seconds, or None for none")
    return value
