"""How editors wait for a coroutine, although the core has no event loop.

An editor's deltas are taken lazily. A `Wait` among them tells the relay to take no more until
`aio.relay` has awaited it.
"""

import inspect
from collections.abc import AsyncIterable, Awaitable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from dialects._deltas import Delta

Answers = Iterable[Delta] | Awaitable[Iterable[Delta]] | AsyncIterable[Delta]

NEEDS_AIO = "an editor that awaits needs dialects.aio.relay: a Relay alone cannot wait for it"


@dataclass(slots=True)
class Wait(Delta):
    awaitable: Awaitable[Any]
    is_over: bool = False
    value: Any = None
    error: Exception | None = None

    async def settle(self) -> None:
        try:
            self.value = await self.awaitable
        except Exception as error:
            self.error = error
        self.is_over = True

    def discard(self) -> None:
        """Python warns of a coroutine that was neither started nor closed."""
        awaitable = self.awaitable
        if inspect.iscoroutine(awaitable):
            if inspect.getcoroutinestate(awaitable) == inspect.CORO_CREATED:
                awaitable.close()


def awaited(outcome: object) -> Generator[Delta, None, Any]:
    """`value = yield from awaited(function())`, whether or not the function is async."""
    if not inspect.isawaitable(outcome):
        return outcome
    wait = Wait(outcome)
    yield wait
    if not wait.is_over:
        wait.discard()
        raise TypeError("the deltas of an editor that awaits must be passed on one at a time")
    if wait.error:
        raise wait.error
    return wait.value


def deltas_in(answers: Answers) -> Iterator[Delta]:
    """What `feed` or `close` has returned, in any of its forms."""
    if isinstance(answers, AsyncIterable):
        deltas = aiter(answers)
        with suppress(StopAsyncIteration):
            while True:
                yield (yield from awaited(_next_of(deltas)))
    else:
        yield from (yield from awaited(answers))


async def _next_of(deltas: Any) -> Any:
    """A coroutine, which unlike the awaitable of `anext` can be discarded on every Python."""
    return await anext(deltas)
