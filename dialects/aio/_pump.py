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
from dataclasses import replace
from typing import Any

from dialects._json.values import without_halves
from dialects._relay import Relay, described
from dialects._result import Failure, Result
from dialects.aio._editors import AwaitedEditors
from dialects.aio._upstream import Upstream
from dialects.edit._editor import Stop

OnResult = Callable[[Result], object]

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
        drain: float,
    ) -> None:
        self.outbox: list[bytes] = []
        self.finished = False
        """The outbox has the last of the client's bytes."""
        self.is_draining = False
        """The client's stream has ended before upstream's, which is still read for its usage."""
        self.first_output_after: float | None = None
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
        self._drain = drain
        self._drain_due = math.inf
        self._context = contextvars.copy_context()  # the request's, whoever stops the stream
        self._reader: asyncio.Task[None] | None = None
        self._recorder: asyncio.Task[None] | None = None
        self._editors = AwaitedEditors(relay._chain)
        self._timer: asyncio.TimerHandle | None = None
        self._error: Exception | None = None  # from the caller's code; raised after the ending
        self._created: float | None = None
        self._ended: float | None = None
        self._last_in = 0.0
        self._room = _MOST_BEFORE_OUTPUT
        self._starting = self._reading = self._stopped = self._surfaced = False
        self._is_decided = False  # how the client's stream ends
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
            self._relay._on_stop = lambda: self.loop.call_soon(self._cut_short, _STOPPED)
            self._reader = self._spawn(self._run())

    async def start(self, timeout: float | None) -> Failure | None:
        relay = self._relay
        if not (relay.has_output or self._is_decided or self._room <= 0):
            self._starting = True
            self.launch()
            self.resume()
            self.waiter = self.loop.create_future()
            try:
                await asyncio.wait([self.waiter], timeout=timeout)
            except asyncio.CancelledError:
                self.disconnect()
                raise
            finally:
                self._starting, self.waiter = False, None
        return relay.failure if self._is_decided and not relay.has_output else None

    def serve_current_task(self) -> asyncio.Task[Any]:
        """Stop the stream if the calling task is cancelled while outside our code.

        Starlette cancels it during a write when the client disconnects.
        """

        def on_done(client: asyncio.Task[Any]) -> None:
            if client.cancelled():  # `wait_for` runs each read in a task that ends normally
                self.disconnect()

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

    def disconnect(self, cause: str | BaseException = "the client disconnected") -> None:
        self._cut_short(cause, "disconnected")

    def elapsed(self) -> float:
        if self._created is None:
            return 0.0
        return (self.loop.time() if self._ended is None else self._ended) - self._created

    def abandon(self) -> None:
        """Called by the garbage collector, so perhaps in another thread, or with no loop left."""
        if self._created is not None and not self._is_decided:
            with suppress(RuntimeError):
                self.loop.call_soon_threadsafe(self.disconnect)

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

    # Stopping

    def _cut_short(self, cause: str | BaseException, code: str = "stopped") -> None:
        """End the client's stream now, whatever upstream and the editors are doing."""
        relay = self._relay
        if self._is_decided:
            return
        self.launch()
        self._editors.cancel()
        failure = self._interrupt(cause, code=code)
        # A request that has not been sent yet is not sent just to learn its usage.
        if not (self._drain and self._reading) or self._stopped or relay._stream.ending.reached:
            self._stop(cause)
            return
        if not relay._halt:
            relay.fail(failure)
        self._attempt(relay._detach)
        self._attempt(lambda: relay._decide_ending(replace(relay.snapshot(), error=failure)))
        self._is_decided = self.is_draining = True
        self._drain_due = self.loop.time() + self._drain
        self._release()
        self._finish()
        self.resume()

    def _stop(self, cause: str | BaseException, kind: str = "interrupted") -> None:
        """Stop reading, and record the turn."""
        if self._stopped:
            return
        self._stopped = True
        self._interrupt(cause, kind)
        if self._reading and self._reader and self._reader is not asyncio.current_task():
            self._reader.cancel()
        self._last_in, self._patience = self.loop.time(), _CLOSE_TIMEOUT
        self._first_output_due = self._drain_due = math.inf
        self._set_timer()
        self._recorder = self._spawn(self._conclude())

    def _interrupt(
        self, cause: str | BaseException, kind: str = "interrupted", code: str | None = None
    ) -> Failure:
        """If the turn is unfinished, the first cause is its error. Return the client's version."""
        when = f"the stream was interrupted after {self.elapsed():.1f} seconds"
        told = cause if isinstance(cause, str) else type(cause).__name__
        recorded = cause if isinstance(cause, str) else without_halves(described(cause))
        for_client = Failure(f"{when}: {told}", kind, code)
        self._relay._interrupt(Failure(f"{when}: {recorded}", kind, code), for_client)
        return for_client

    def _attempt(self, step: Callable[[], object]) -> None:
        """If an editor raises, the relay has failed, and still has its result."""
        try:
            step()
        except Exception as error:
            self._error = self._error or error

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
            self._finish()
        if self._error:
            raise self._error

    async def _read_until_stopped(self) -> None:
        self._reading, self._relay._drains = True, self._drain > 0
        try:
            cause = await self._read()
        except asyncio.CancelledError:
            if not self._stopped:
                self._editors.cancel()
                self._stop("the relay was cancelled")
            if uncancel := getattr(self._reader, "uncancel", None):  # from Python 3.11
                uncancel()
        except Exception as error:
            # By name, since httpx's timeouts do not subclass `TimeoutError`.
            is_timeout = any("Timeout" in kind.__name__ for kind in type(error).__mro__)
            self._stop(error, "timeout" if is_timeout else "interrupted")
        else:
            self._stop(cause)
        self._reading = False

    async def _read(self) -> str | Exception:
        """Return why it stopped."""
        relay, chain, outbox = self._relay, self._relay._chain, self.outbox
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
                return error
            finally:
                if self.first_output_after is None and relay.has_output:
                    self.first_output_after = self.elapsed()
            if data:
                outbox.append(data)
            if chain and chain.wait:  # upstream is not read meanwhile, which bounds memory
                await self._await_editors()
                data = b"".join(outbox)
            if relay.ended and not self._reads_on():
                return _STOPPED
            if self._starting or self._reads_ahead:
                self._room -= len(data)
                if relay.has_output or self._room <= 0:
                    self._reads_ahead = False
                    self._end_start()
                elif data and not self._starting:
                    self._wake()
            if self._starting or self._reads_ahead or not data or self.finished:
                if (unsent := unsent + 1) % _CHUNKS_PER_TURN == 0:
                    await asyncio.sleep(0)
            elif (waiter := self.waiter) and not waiter.done():  # `_wake`, inlined for speed
                self.waiter = None
                waiter.set_result(None)
            else:  # the client is still busy with the last piece
                self.pause = self.loop.create_future()
                await self.pause
        return "upstream closed the stream"

    def _reads_on(self) -> bool:
        """The relay has ended. Whether that is by a stop, after which upstream is drained."""
        if isinstance(self._relay._halt, Stop):
            self._cut_short(_STOPPED)
        return self.is_draining and not self._relay._stream.ending.reached

    async def _await_editors(self) -> None:
        """Until they wait no more, or the client's stream is cut short."""
        if self._relay.has_output:
            self._end_start()
        if self.outbox and not self._starting:
            self._wake()
        await self._editors.serve(self._spawn, self._resume_editors)
        self._last_in = self.loop.time()  # the wait does not count as idle

    def _resume_editors(self) -> None:
        self._attempt(lambda: self._send(self._relay._resume()))
        self._attempt(self._relay._heed_editors)

    async def _conclude(self) -> None:
        relay = self._relay
        self._attempt(relay._close_editors)
        if self.first_output_after is None and relay.has_output:  # a whole body is read at its end
            self.first_output_after = self.elapsed()
        while self._editors.are_waiting:
            with suppress(asyncio.CancelledError):  # the loop is closing, and the record is due
                await self._await_editors()
            self._attempt(relay._close_editors)
        self._attempt(relay.close)
        relay._on_stop, self._is_decided, self._ended = None, True, self.loop.time()
        if relay.has_output or not relay.failure:
            self._end_start()
        if self.outbox and not self._starting:
            self._wake()
        try:
            if self._on_result and inspect.isawaitable(outcome := self._on_result(relay.close())):
                await outcome
        finally:
            self._release()

    def _release(self) -> None:
        self._keepalive = math.inf
        self._send(self._relay.release())

    def _finish(self) -> None:
        self.finished = True
        self._keepalive = math.inf
        self._set_timer()
        self._wake()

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
        due = min(self._last_in + self._patience, self.last_out + self._keepalive)
        due = min(due, self._first_output_due, self._drain_due)
        self._timer = self.loop.call_at(due, self._tick, due) if due < math.inf else None

    def _tick(self, due: float) -> None:
        now = max(due, self.loop.time())  # a loop may fire a little early
        if now >= self._first_output_due:
            self._first_output_due = math.inf
            if not self._relay.has_output:
                self._stop(f"no output came in {self._first_output_timeout:g} seconds", "timeout")
        if now >= self._drain_due:
            self._stop(_STOPPED)
        if now >= self._last_in + self._patience:
            self._last_in = now
            if self._stopped:
                assert self._reader
                self._reader.cancel()
            elif not (self.pause or self._editors.are_waiting):
                self._stop(f"upstream was idle for {self._patience:g} seconds", "timeout")
        if now >= self.last_out + self._keepalive:
            self.last_out = now
            if not self.outbox:
                self._send(self._relay.keepalive())
        self._set_timer()
