"""A loop whose clock jumps to the next timer, so that tests wait exactly and take no time."""

import asyncio
import functools
import gc
import selectors
from unittest import mock

from fuzz import events

TOKEN = events.frame(events.delta(content="Hi"))
ROLE, STOP = events.frames(events.ROLE, events.STOP)
DONE = events.DONE
WHOLE = ROLE + TOKEN + STOP + DONE
KEEPALIVE = b": keepalive\n"
FOREVER = 10_000


class Clock(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "deadlock: every task waits, and no timer is set"
        self.now += timeout
        return super().select(0)


class Loop(asyncio.SelectorEventLoop):
    def __init__(self):
        self.clock = Clock()
        self.logged = []
        super().__init__(self.clock)
        self.set_exception_handler(lambda _, context: self.logged.append(context))

    def time(self):
        return self.clock.now


def run(main):
    with mock.patch("asyncio.events.new_event_loop", Loop):
        return asyncio.run(main)


def simulated(test):
    """Run an async test, which must leave no task, timer or logged error behind."""

    async def checked(**arguments):
        await test(**arguments)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        loop = asyncio.get_running_loop()
        assert [timer for timer in loop._scheduled if not timer.cancelled()] == []
        gc.collect(1)
        assert loop.logged == []

    @functools.wraps(test)
    def wrapper(**arguments):
        run(checked(**arguments))

    return wrapper


def now():
    return asyncio.get_running_loop().time()


class Script:
    """An upstream. Bytes are sent, a number is seconds of silence, and an exception is raised."""

    def __init__(self, *steps, closing_takes=0):
        self.steps = iter(steps)
        self.closing_takes = closing_takes
        self.reads = 0
        self.closed_at = []

    def __aiter__(self):
        return self

    async def __anext__(self):
        for step in self.steps:
            if isinstance(step, BaseException):
                raise step
            if isinstance(step, (int, float)):
                await asyncio.sleep(step)
            else:
                self.reads += 1
                return step
        raise StopAsyncIteration

    async def aclose(self):
        self.closed_at.append(now())
        await asyncio.sleep(self.closing_takes)


class Store:
    """An `on_result` that takes its time, and may then fail."""

    def __init__(self, takes=0, error=None):
        self.takes, self.error = takes, error
        self.calls = 0
        self.saved = []

    async def __call__(self, result):
        self.calls += 1
        await asyncio.sleep(self.takes)
        if self.error:
            raise self.error
        self.saved.append(result)

    @property
    def only(self):
        assert self.calls == len(self.saved) == 1
        return self.saved[0]


async def timeline(out):
    """What the client got at each moment."""
    moments = {}
    async for data in out:
        assert data
        moments[now()] = moments.get(now(), b"") + data
    return moments


async def read(out):
    return b"".join((await timeline(out)).values())
