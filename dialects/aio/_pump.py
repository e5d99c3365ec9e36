"""One task per stream reads upstream, records the turn and releases the ending.

The client's task only waits on it. So no timeout or disconnect ever cancels a pending read by
accident, and the record outlives a cancelled caller.
"""

import asyncio
import inspect
import math
import time
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import suppress
from typing import Any

from dialects._failure import as_failure
from dialects._relay import Relay
from dialects._result import Failure, Result

Upstream = AsyncIterable[bytes] | Awaitable[bytes | AsyncIterable[bytes]]
OnResult = Callable[[Result], object]

_MOST_BEFORE_OUTPUT = 1024 * 1024  # bytes that `start` may buffer
_CHUNKS_PER_TURN = 32  # without output, before other tasks get the loop
_CLOSE_TIMEOUT = 5.0

# The loop holds tasks only weakly.
_running: set["asyncio.Task[None]"] = set()


class Pump:
    iterating = finished = False

    _task: "asyncio.Task[None] | None" = None
    _client: "asyncio.Task[Any] | None" = None
    _waiter: "asyncio.Future[None] | None" = None  # the client's, for a change
    _pause: "asyncio.Future[None] | None" = None  # ours, for the client to catch up
    _timer: asyncio.TimerHandle | None = None
    _result: Result | None = None
    _starting = _reading = _interrupted = _surfaced = False
    _last_in = _last_out = 0.0

    def __init__(
        self,
        upstream: Upstream,
        relay: Relay,
        on_result: OnResult | None,
        keepalive: float | None,
        idle_timeout: float | None,
    ) -> None:
        self.outbox: list[bytes] = []
        self._sources: list[Any] = [upstream]  # all that must be closed
        self._relay = relay
        self._on_result = on_result
        self._keepalive = keepalive or math.inf
        self._idle_timeout = idle_timeout or math.inf
        self._created = time.monotonic()
        self._loop: asyncio.AbstractEventLoop | None = None
        with suppress(RuntimeError):
            self._loop = asyncio.get_running_loop()

    # The client's side

    async def start(self, timeout: float | None) -> Failure | None:
        if self._task is None:
            self._starting = True
            self._launch()
        if self._starting:
            try:
                await asyncio.wait([self.change()], timeout=timeout)
            except asyncio.CancelledError:
                self.interrupt("the client disconnected")
                raise
            finally:
                self._starting, self._waiter = False, None
        return None if self._result is None or self._relay.has_output else self._result.error

    def begin_iterating(self) -> None:
        self.iterating = True
        self._launch()
        self._client = asyncio.current_task()
        if self._client and not self.finished:
            self._client.add_done_callback(self._on_client_done)

    def change(self) -> "asyncio.Future[None]":
        assert self._loop
        self._waiter = self._loop.create_future()
        return self._waiter

    def take(self) -> bytes:
        data = b"".join(self.outbox)
        self.outbox.clear()
        self._last_out = time.monotonic()
        if self._pause and not self._pause.done():
            self._pause.set_result(None)
        return data

    def interrupt(self, cause: str | BaseException, kind: str = "interrupted") -> None:
        """Stop reading upstream. The turn is still recorded."""
        if not self._interrupted:
            self._note(cause, kind)
            if self._task and self._reading:
                self._task.cancel()
        self._launch()

    def abandon(self) -> None:
        """Called by the garbage collector, so perhaps in another thread, or with no loop left."""
        if self._loop and not self.finished:
            with suppress(RuntimeError):
                self._loop.call_soon_threadsafe(self.interrupt, "the client disconnected")

    async def join(self, *, surface: bool = True) -> None:
        """Wait for the task without exposing it to our cancellation, and raise its error once."""
        assert self._task
        if self._task is asyncio.current_task():  # `on_result` is closing its own stream
            return
        if not self._task.done():
            await asyncio.wait([self._task])
        if surface and not self._surfaced:
            self._surfaced = True
            self._task.result()

    def _on_client_done(self, client: "asyncio.Task[Any]") -> None:
        # One that ends well may have fetched a single item, as under `wait_for`.
        if client.cancelled():
            self.interrupt("the client disconnected")

    # The task

    def _launch(self) -> None:
        if self._task is None:
            self._loop = asyncio.get_running_loop()
            self._last_in = self._last_out = time.monotonic()
            self._task = self._loop.create_task(self._run())
            _running.add(self._task)
            self._task.add_done_callback(_running.discard)

    async def _run(self) -> None:
        try:
            self._tick()
            try:
                await self._read_until_end()
            finally:
                await self._record()
        finally:
            self._finish()

    async def _read_until_end(self) -> None:
        try:
            if not self._interrupted:
                self._reading = True
                await self._read()
        except asyncio.CancelledError:
            self._note("the relay was cancelled")
            if uncancel := getattr(self._task, "uncancel", None):  # from Python 3.11
                uncancel()
        except _Misuse as misuse:
            self._note(misuse.error)
            raise misuse.error from None
        except Exception as error:
            is_timeout = any("Timeout" in kind.__name__ for kind in type(error).__mro__)
            self._note(error, "timeout" if is_timeout else "interrupted")
        finally:
            self._reading = False
            self._note("upstream closed the stream")

    async def _read(self) -> None:
        relay, outbox = self._relay, self.outbox
        upstream = self._sources[0]
        if not hasattr(upstream, "__aiter__"):
            upstream = await upstream
            upstream = upstream if hasattr(upstream, "__aiter__") else _once(upstream)
            self._sources.append(upstream)
        chunks = aiter(upstream)
        if chunks is not upstream:
            self._sources.append(chunks)
        quiet = buffered = 0
        async for chunk in chunks:
            if chunk:
                self._last_in = time.monotonic()
            try:
                data = relay.feed(chunk)
            except (TypeError, ValueError) as error:
                raise _Misuse(error) from None
            if data:
                outbox.append(data)
            if self._starting:
                buffered += len(data)
                if relay.has_output or buffered >= _MOST_BEFORE_OUTPUT:
                    self._starting = False
                    self._wake()
            is_ahead = bool(data) and not self._starting and not self._wake()
            if relay.ended or self._interrupted:
                return
            if is_ahead:
                await self._wait_for_client()
            elif (quiet := quiet + 1 if self._starting or not data else 0) >= _CHUNKS_PER_TURN:
                quiet = 0
                await asyncio.sleep(0)

    async def _wait_for_client(self) -> None:
        assert self._loop
        self._pause = self._loop.create_future()
        try:
            await self._pause
        finally:
            self._pause = None
            self._last_in = time.monotonic()  # the wait was not upstream's doing

    async def _record(self) -> None:
        self._result = self._relay.close()
        if self._result.error is None or self._relay.has_output:
            self._starting = False
            self._wake()
        # Alongside the record, so that neither a slow store nor a stuck socket delays the other.
        closing = asyncio.ensure_future(self._close_upstream())
        try:
            if self._on_result and inspect.isawaitable(outcome := self._on_result(self._result)):
                await outcome
        finally:
            if ending := self._relay.release():
                self.outbox.append(ending)
            self._keepalive = math.inf
            if not self._starting:
                self._wake()
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(closing, _CLOSE_TIMEOUT)

    async def _close_upstream(self) -> None:
        while self._sources:
            source = self._sources.pop()
            with suppress(Exception):  # the turn's outcome is settled, whatever happens here
                if hasattr(source, "aclose"):
                    await source.aclose()
                elif inspect.iscoroutine(source):
                    source.close()
                elif asyncio.isfuture(source):
                    source.cancel()

    def _finish(self) -> None:
        self.finished = True
        if self._timer:
            self._timer.cancel()
        if self._client:
            self._client.remove_done_callback(self._on_client_done)
        self._timer = self._client = None
        self._wake()

    def _wake(self) -> bool:
        """Return whether the client was waiting."""
        waiter, self._waiter = self._waiter, None
        if waiter is None or waiter.done():
            return False
        waiter.set_result(None)
        return True

    def _note(self, cause: str | BaseException, kind: str = "interrupted") -> None:
        """Keep the first reason for which reading stops."""
        if self._interrupted:
            return
        self._interrupted = True
        if isinstance(cause, BaseException):
            cause = f"{type(cause).__name__}: {cause}".removesuffix(": ")
        seconds = time.monotonic() - self._created
        message = f"the stream was interrupted after {seconds:.1f} seconds: {cause}"
        self._relay._interrupt(as_failure(message, kind))

    def _tick(self) -> None:
        """One timer serves both deadlines, and moves only when it fires, not for every event."""
        assert self._loop
        now = time.monotonic()
        if self._pause or self._interrupted:
            self._last_in = now
        elif now - self._last_in >= self._idle_timeout:
            self.interrupt(f"upstream was idle for {self._idle_timeout:g} seconds", "timeout")
            self._last_in = now
        if now - self._last_out >= self._keepalive:
            self._last_out = now
            if self.iterating and not self.outbox:
                self.outbox.append(self._relay.keepalive())
                self._wake()
        due = min(self._last_in + self._idle_timeout, self._last_out + self._keepalive)
        if due < math.inf:
            self._timer = self._loop.call_later(due - now, self._tick)


class _Misuse(Exception):
    """The caller's mistake, such as text chunks, which must surface and not pass for upstream's."""

    def __init__(self, error: Exception) -> None:
        self.error = error


async def _once(body: bytes) -> AsyncIterable[bytes]:
    yield body
