"""Run the scenarios through a proxy, and turn what its client lost into findings."""

import asyncio
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from inspect import isasyncgenfunction, iscoroutinefunction

import dialects
from dialects.testing._client import MOST_BYTES, Client, Delivery
from dialects.testing._judge import Loss, losses, quote
from dialects.testing._report import Finding, Report
from dialects.testing._scenarios import Scenario, scenarios
from dialects.testing._shrink import smallest

Proxy = Callable[[Iterator[bytes]], Iterable[bytes]]
Deliver = Callable[[Scenario, list[bytes]], Delivery]
"""Sends these chunks through the proxy, in the scenario's manner."""

_SLOW_KINDS = ("held", "endless")  # not shrunk, because each attempt could cost a timeout
_THREAD_PATIENCE = 3  # seconds
_TASK_LEAD = 3  # chunks
_MOST_HELD = 99_999  # characters
_MOST_PIECES = 10**5  # this many more outputs than input bytes means an endless stream


def probe(
    proxy: Proxy,
    dialect: str | dialects.Dialect,
    *,
    to: str | dialects.Dialect | None = None,
    hold: int = 0,
) -> Report:
    """Run every scenario through `proxy`, which is called once for each stream.

    It takes an iterator of upstream's chunks in `dialect`, and returns an iterable of the client's
    bytes, in the dialect `to` if it translates. What it raises is a finding. `hold` is how many
    characters of text it may hold back, as a guardrail must.
    """
    if not callable(proxy) or isasyncgenfunction(proxy) or iscoroutinefunction(proxy):
        raise TypeError(
            "expected a plain function from an iterator of chunks to an iterable of bytes; "
            "to test an asynchronous proxy, serve it and run `sse probe`"
        )
    upstream = dialects.get(dialect).name
    target = upstream if to is None else dialects.get(to).name
    deliver = partial(_deliver, proxy, upstream, target)
    chosen = [scenario for scenario in scenarios(upstream, target) if not scenario.http]
    chosen = holding(chosen, hold)
    findings = [
        shrunk(deliver, scenario, upstream, target, loss)
        for scenario in chosen
        for loss in examine(deliver, scenario, upstream, target)
    ]
    return Report(upstream, target, [scenario.name for scenario in chosen], findings)


def holding(chosen: list[Scenario], hold: int) -> list[Scenario]:
    """The scenarios for a proxy that may hold so many characters back.

    Those that look for buffering grow to several times that, or they could not fail.
    """
    if type(hold) is not int or not 0 <= hold <= _MOST_HELD:
        raise ValueError(f"hold must be a number of characters, from 0 to {_MOST_HELD}")

    def allowing(scenario: Scenario) -> Scenario:
        times = 1 + hold // 8 if scenario.live else 1
        turn = replace(scenario.turn, text=[token * times for token in scenario.turn.text])
        return replace(scenario, turn=turn, hold=hold)

    return list(map(allowing, chosen))


def examine(deliver: Deliver, scenario: Scenario, dialect: str, to: str) -> list[Loss]:
    chunks = scenario.chunks(dialect)
    return losses(chunks, dialect, deliver(scenario, chunks), to, scenario.hold)


def shrunk(
    deliver: Deliver, scenario: Scenario, dialect: str, to: str, loss: Loss, *, attempts: int = 40
) -> Finding:
    """The finding for the smallest input that gives a loss of this kind."""
    messages = {tuple(scenario.chunks(dialect)): loss.message}

    def fails(chunks: list[bytes]) -> bool:
        if tuple(chunks) not in messages:
            for again in losses(chunks, dialect, deliver(scenario, chunks), to, scenario.hold):
                if again.kind == loss.kind:
                    messages[tuple(chunks)] = again.message
        return tuple(chunks) in messages

    chunks = smallest(scenario, dialect, fails, 0 if loss.kind in _SLOW_KINDS else attempts)
    return Finding(scenario.name, messages[tuple(chunks)], chunks)


def _deliver(
    proxy: Proxy, dialect: str, to: str, scenario: Scenario, chunks: list[bytes]
) -> Delivery:
    client, delivery = Client(to), Delivery()
    own_thread, own_loop = threading.current_thread(), _running_loop()
    due = client.expect(chunks, dialect, scenario.hold) if scenario.live else [0] * len(chunks)

    def keeps_up(number: int) -> bool:
        """Whether the client has this chunk's token by the time the proxy asks for the next."""
        if threading.current_thread() is not own_thread:  # a thread may read ahead, so wait
            return client.sees(due[number], within=_THREAD_PATIENCE)
        if _running_loop() is not own_loop:  # a task too, but waiting would block its loop
            return number < _TASK_LEAD or client.seen >= due[number - _TASK_LEAD]
        return client.seen >= due[number]

    def upstream() -> Iterator[bytes]:
        for number, chunk in enumerate(chunks):
            yield chunk
            delivery.is_held_back = delivery.is_held_back or not keeps_up(number)

    size = sum(map(len, chunks))
    for number, piece in enumerate(_output(proxy, upstream())):
        if isinstance(piece, Exception):
            delivery.crash = f"the proxy raised {type(piece).__name__}({quote(str(piece), 160)})"
        elif not isinstance(piece, bytes | bytearray | memoryview):
            delivery.crash = f"the proxy gave {type(piece).__name__} where bytes were due"
        else:
            client.receive(bytes(piece))
        delivery.is_endless = number > size + _MOST_PIECES or len(client.body) > MOST_BYTES
        if delivery.crash or delivery.is_endless:
            break
    client.leave()
    delivery.body = bytes(client.body)
    return delivery


def _running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _output(proxy: Proxy, chunks: Iterator[bytes]) -> Iterator[object]:
    """What the proxy yields, and then what it raises."""
    try:
        output = proxy(chunks)
        yield from [output] if isinstance(output, bytes) else output
    except Exception as error:
        yield error
