"""Open and close whatever the caller gave as upstream."""

import asyncio
import inspect
from collections.abc import AsyncIterable, AsyncIterator, Awaitable
from contextlib import suppress
from typing import Any

Source = AsyncIterable[bytes] | Awaitable[bytes | AsyncIterable[bytes]]


class Upstream:
    __slots__ = ("_is_read", "_to_close")

    def __init__(self, source: Source) -> None:
        if not (hasattr(source, "__aiter__") or inspect.isawaitable(source)):
            raise TypeError(
                f"expected an async iterable of bytes, got {type(source).__name__}: "
                "call httpx's aiter_bytes(), aiohttp's content.iter_any() or your own generator"
            )
        self._to_close: list[Any] = [source]
        self._is_read = False

    async def open(self) -> AsyncIterator[bytes]:
        source = self._to_close[0]
        if not hasattr(source, "__aiter__"):
            source = self._to_close[0] = await source
        chunks = aiter(source) if hasattr(source, "__aiter__") else _once(source)
        if chunks is not source:
            self._to_close.append(chunks)
        self._is_read = True
        return chunks

    async def close(self) -> None:
        """Never raises, since the result is final. If cancelled, it goes on to the next source."""
        while self._to_close:
            source = self._to_close.pop()
            if inspect.isasyncgen(source) and not self._is_read:
                await _enter(source)
            with suppress(Exception, asyncio.CancelledError):
                if asyncio.isfuture(source):
                    if not source.cancel():
                        self._to_close.append(source.result())
                elif close := getattr(source, "aclose", None) or getattr(source, "close", None):
                    if inspect.isawaitable(closing := close()):
                        await closing


async def _enter(generator: AsyncIterator[object]) -> None:
    """Run a generator to its first `await`. Closing one that has not started would skip its
    `finally`, which is where it returns its connection to the pool."""
    task = asyncio.current_task()
    assert task
    interruption = task.get_loop().call_soon(task.cancel)
    with suppress(Exception, asyncio.CancelledError):
        await anext(generator)
    interruption.cancel()
    if uncancel := getattr(task, "uncancel", None):  # from Python 3.11
        uncancel()


async def _once(body: bytes) -> AsyncIterator[bytes]:
    yield body
