"""Open and close whatever the caller gave as upstream."""

import asyncio
import inspect
from collections.abc import AsyncIterable, AsyncIterator, Awaitable
from contextlib import suppress
from typing import Any

Source = AsyncIterable[bytes] | Awaitable[bytes | AsyncIterable[bytes]]


class Upstream:
    __slots__ = ("_to_close",)

    def __init__(self, source: Source) -> None:
        if not (hasattr(source, "__aiter__") or inspect.isawaitable(source)):
            raise TypeError(
                f"expected an async iterable of bytes, got {type(source).__name__}: "
                "pass httpx's aiter_bytes() or aiohttp's content.iter_any()"
            )
        self._to_close: list[Any] = [source]

    async def open(self) -> AsyncIterator[bytes]:
        source = self._to_close[0]
        if not hasattr(source, "__aiter__"):
            source = self._to_close[0] = await source
        chunks = aiter(source) if hasattr(source, "__aiter__") else _once(source)
        if chunks is not source:
            self._to_close.append(chunks)
        return chunks

    async def close(self) -> None:
        """Never raises, since the turn's outcome is settled. A cancellation skips one step."""
        while self._to_close:
            source = self._to_close.pop()
            with suppress(Exception, asyncio.CancelledError):
                if asyncio.isfuture(source):
                    if not source.cancel():
                        self._to_close.append(source.result())
                elif close := getattr(source, "aclose", None) or getattr(source, "close", None):
                    if inspect.isawaitable(closing := close()):
                        await closing


async def _once(body: bytes) -> AsyncIterator[bytes]:
    yield body
