"""Move one stream from upstream to an outbox, then record the turn and release the ending.

One task reads upstream and closes it, because cancel scopes and context variables tie a
generator to the task that runs it. The client's task only waits on the outbox, so no keepalive
cancels a pending read. A second task records the turn, so that neither a slow store nor a stuck
socket delays the other.
"""

import asyncio
import contextvars
import inspect
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from dialects._failure import as_failure
from dialects._relay import Relay
from dialects._result import Failure, Result
from dialects.aio._upstream import Upstream

OnResult = Callable[[Result], object]

DISCONNECTED = "the client disconnected"
_STOPPED = "the relay was stopped"

_MOST_BEFORE_OUTPUT = 1024 * 1024  # bytes that may be buffered in the search for a first token
_CHUNKS_PER_TURN = 32  # read without waiting for the client, before other tasks get to run
_CLOSE_TIMEOUT = 5.0

# The loop holds tasks only weakly.
_running: set[asyncio.Task[None]] = set()


class Pump:
    def __init__(
        self,
        upstream: Upstream,
        relay: Relay,
        on_result: OnResult | None,
        keepalive: float,
        idle_timeout: float,
        first_output_timeout: float,
    ) -> None:
        self.outbox: list[bytes] = []
        self.finished = False
        self.loop: asyncio.AbstractEventLoop
        self.waiter: asyncio.Future[None] | None = None
        """The client's task awaits this until there are bytes to send, or the stream ends."""
        self.pause: asyncio.Future[None] | None = None
        """The reading task awaits this until the client has emptied the outbox."""
        self.last_out = 0.0

        self._upstream = upstream
        self._relay = relay
        self._on_result = on_result
        self._keepalive = keepalive
        self._patience = idle_timeout  # seconds for upstream to send, and later to close
        self._first_output_timeout = first_output_timeout
        self._first_output_due = math.inf
        # Until the first token, read without waiting for the client. Otherwise a slow client
        # could cause a first-output timeout.
        self._reads_ahead = first_output_timeout < math.inf
        self._context = contextvars.copy_context()  # the request's, whoever stops the stream
        self._reader: asyncio.Task[None] | None = None
        self._recorder: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._error: Exception | None = None  # from the caller's code; raised after the ending
        self._created: float | None = None
        self._last_in = 0.0
        self._room = _MOST_BEFORE_OUTPUT
        self._starting = self._reading = self._stopped = self._surfaced = False
        with suppress(RuntimeError):  # a synchronous handler has no loop
            self.loop = asyncio.get_running_loop()
            self._created = self.loop.time()

    # The client's side

    def launch(self) -> None:
        if self._reader is None:
            self.loop = asyncio.get_running_loop()
            self._last_in = self.last_out = self.loop.time()
            if self._created is None:
                self._created = self._last_in
            self._first_output_due = self._last_in + self._first_output_timeout
            self._set_timer()
            self._relay._on_stop = lambda: self.loop.call_soon(self.stop, _STOPPED)
            self._reader = self._spawn(self._run())

    async def start(self, timeout: float | None) -> Failure | None:
        relay = self._relay
        if not (relay.has_output or self._stopped or self._room <= 0):
            self._starting = True
            self.launch()
            self.resume()
            self.waiter = self.loop.create_future()
            try:
                await asyncio.wait([self.waiter], timeout=timeout)
            except asyncio.CancelledError:
                self.stop(DISCONNECTED)
                raise
            finally:
                self._starting, self.waiter = False, None
        return relay.failure if self._stopped and not relay.has_output else None

    def serve_current_task(self) -> asyncio.Task[Any]:
        """Stop the stream if the calling task is cancelled while outside our code.

        Starlette cancels it during a write when the client disconnects.
        """

        def on_done(client: asyncio.Task[Any]) -> None:
            if client.cancelled():  # `wait_for` runs each read in a task that ends normally
                self.stop(DISCONNECTED)

        self.launch()
        client = asyncio.current_task()
        assert client and self._reader
        client.add_done_callback(on_done)
        self._reader.add_done_callback(lambda _: client.remove_done_callback(on_done))
        return client

    def resume(self) -> None:
        pause, self.pause = self.pause, None
        if pause and not pause.done():
            self._last_in = self.loop.time()  # time spent paused does not count as idle
            pause.set_result(None)

    def stop(self, cause: str | BaseException, kind: str = "interrupted") -> None:
        """Stop reading, and record the turn. If it is unfinished, the first cause is its error."""
        if self._stopped:
            return
        self.launch()
        self._stopped = True
        self._relay._on_stop = None
        assert self._created is not None
        now = self.loop.time()
        if isinstance(cause, BaseException):
            cause = f"{type(cause).__name__}: {cause}".removesuffix(": ")
        message = f"the stream was interrupted after {now - self._created:.1f} seconds: {cause}"
        self._relay._interrupt(as_failure(message, kind))
        try:
            result = self._relay.close()
        except Exception as error:  # an editor's; the relay has failed, and still has its result
            self._error = self._error or error
            result = self._relay.close()
        if self._relay.has_output or not self._relay.failure:
            self._end_start()
        if self.outbox and not self._starting:
            self._wake()
        if self._reading and self._reader and self._reader is not asyncio.current_task():
            self._reader.cancel()
        self._last_in, self._patience = now, _CLOSE_TIMEOUT
        self._first_output_due = math.inf
        self._set_timer()
        self._recorder = self._spawn(self._record(result))

    def abandon(self) -> None:
        """Called by the garbage collector, so perhaps in another thread, or with no loop left."""
        if self._created is not None and not self._stopped:
            with suppress(RuntimeError):
                self.loop.call_soon_threadsafe(self.stop, DISCONNECTED)

    async def join(self, *, surface: bool = True, timeout: float | None = None) -> None:
        """Wait for the tasks without exposing them to our cancellation, and raise an error once."""
        assert self._reader
        if asyncio.current_task() in (self._reader, self._recorder):  # it would wait for itself
            return
        if not self._reader.done():
            await asyncio.wait([self._reader], timeout=timeout)
        if surface and not self._surfaced:
            self._surfaced = True
            self._reader.result()

    # The tasks

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # Not `create_task`: under an eager task factory the work would start before we return.
        task = self._context.run(asyncio.Task, work, loop=self.loop)
        _running.add(task)
        task.add_done_callback(_running.discard)
        return task

    async def _run(self) -> None:
        if not self._stopped:
            await self._read_until_stopped()
        await self._upstream.close()
        self._patience = math.inf
        try:
            assert self._recorder
            await self._recorder
        finally:
            self.finished = True
            self._keepalive = math.inf
            self._set_timer()
            self._wake()
        if self._error:
            raise self._error

    async def _read_until_stopped(self) -> None:
        self._reading = True
        try:
            cause = await self._read()
        except asyncio.CancelledError:
            self.stop("the relay was cancelled")
            if uncancel := getattr(self._reader, "uncancel", None):  # from Python 3.11
                uncancel()
        except Exception as error:
            # By name, since httpx's timeouts do not subclass `TimeoutError`.
            is_timeout = any("Timeout" in kind.__name__ for kind in type(error).__mro__)
            self.stop(error, "timeout" if is_timeout else "interrupted")
        else:
            self.stop(cause)
        self._reading = False

    async def _read(self) -> str:
        """Return why it stopped."""
        relay, outbox = self._relay, self.outbox
        if relay.ended:
            return _STOPPED
        watches_idleness = self._patience < math.inf
        unsent = 0
        async for chunk in await self._upstream.open():
            if self._stopped:  # upstream swallowed the cancellation
                return _STOPPED
            if watches_idleness and chunk:
                self._last_in = self.loop.time()
            try:
                data = relay.feed(chunk)
            except Exception as error:  # an editor's, or a mistake such as text chunks
                self._error = error
                return f"the relay raised {type(error).__name__}"  # its text may hold a secret
            if data:
                outbox.append(data)
            if relay.ended:
                return _STOPPED
            if self._starting or self._reads_ahead:
                self._room -= len(data)
                if relay.has_output or self._room <= 0:
                    self._reads_ahead = False
                    self._end_start()
                elif data and not self._starting:
                    self._wake()
            if self._starting or self._reads_ahead or not data:
                if (unsent := unsent + 1) % _CHUNKS_PER_TURN == 0:
                    await asyncio.sleep(0)
            elif (waiter := self.waiter) and not waiter.done():  # `_wake`, inlined for speed
                self.waiter = None
                waiter.set_result(None)
            else:  # the client is still busy with the last piece
                self.pause = self.loop.create_future()
                await self.pause
        return "upstream closed the stream"

    async def _record(self, result: Result) -> None:
        try:
            if self._on_result and inspect.isawaitable(outcome := self._on_result(result)):
                await outcome
        finally:
            self._keepalive = math.inf
            self._send(self._relay.release())

    def _end_start(self) -> None:
        if self._starting:
            self._starting = False
            self._wake()

    def _send(self, data: bytes) -> None:
        if data:
            self.outbox.append(data)
            if not self._starting:
                self._wake()

    def _wake(self) -> bool:
        """Return whether the client was waiting."""
        waiter, self.waiter = self.waiter, None
        if waiter is None or waiter.done():
            return False
        waiter.set_result(None)
        return True

    # One timer serves every deadline. It moves when it fires, not for every event.

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        due = min(
            self._first_output_due, self._last_in + self._patience, self.last_out + self._keepalive
        )
        self._timer = self.loop.call_at(due, self._tick, due) if due < math.inf else None

    def _tick(self, due: float) -> None:
        now = max(due, self.loop.time())  # a loop may fire a little early
        if now >= self._first_output_due:
            self._first_output_due = math.inf
            if not self._relay.has_output:
                self.stop(f"no output came in {self._first_output_timeout:g} seconds", "timeout")
        if now >= self._last_in + self._patience:
            self._last_in = now
            if self._stopped:
                assert self._reader
                self._reader.cancel()
            elif not self.pause:
                self.stop(f"upstream was idle for {self._patience:g} seconds", "timeout")
        if now >= self.last_out + self._keepalive:
            self.last_out = now
            if not self.outbox:
                self._send(self._relay.keepalive())
        self._set_timer()
