"""Await what a relay's editors are waiting for."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from dialects._output.chain import Chain

Spawn = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]


class AwaitedEditors:
    """They run in a task of their own, so that one can be cancelled while upstream is still read
    for its usage, and one that ignores its cancellation holds nothing up."""

    def __init__(self, chain: Chain | None) -> None:
        self._chain = chain
        self._is_cancelled = False
        self._over: asyncio.Future[None] | None = None
        if chain:
            chain.can_wait = True

    @property
    def are_waiting(self) -> bool:
        return bool(self._chain and self._chain.wait) and not self._is_cancelled

    async def serve(self, spawn: Spawn, resume: Callable[[], None]) -> None:
        """Call `resume` after each wait, until there are no more, or until `cancel`."""
        task = spawn(self._settle(resume))
        over = self._over = task.get_loop().create_future()
        task.add_done_callback(lambda _: None if over.done() else over.set_result(None))
        try:
            await over
        except asyncio.CancelledError:
            self._is_cancelled = True
            raise
        finally:
            task.cancel()
        if self._chain and self.are_waiting:  # it awaited something that was cancelled
            self._chain.halt = self._chain.halt or RuntimeError("an editor was cancelled")
            resume()

    def cancel(self) -> None:
        """For good. What the editors hold stays with them."""
        self._is_cancelled = True
        if self._over and not self._over.done():
            self._over.set_result(None)

    async def _settle(self, resume: Callable[[], None]) -> None:
        while self._chain and (wait := self._chain.wait) and not self._is_cancelled:
            await wait.settle()
            if not self._is_cancelled:
                resume()
