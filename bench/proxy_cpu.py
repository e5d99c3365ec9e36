"""CPU per event in a real aiohttp proxy: a byte pipe, against the same proxy with a relay.

One proxy process serves every contender, each on its own route, and they take turns, so that a
change in the machine's speed falls on all. This process is upstream and the clients. It waits for
each event to arrive before it sends the stream's next, since a proxy that fell behind would read
several at once and look cheaper. The figures cover whole requests, on real sockets.
"""

import argparse
import multiprocessing
import random
import socket
import statistics
import time
from collections import Counter
from collections.abc import AsyncIterable, Callable
from contextlib import ExitStack
from http.client import HTTPConnection, HTTPResponse
from json import load
from typing import Any

from aiohttp import web

import dialects
from bench.generated import PROSE, PROVIDERS
from dialects.testing import turns
from docs.examples.aiohttp_proxy import SESSION, open_session, send

CONTENDERS = {"pipe": "byte pipe", "by-hand": "Relay in the handler", "aio": "aio.relay"}
PATIENCE = 60
HEAD = b"HTTP/1.1 200 OK\r\nconnection: close\r\ntransfer-encoding: chunked\r\n\r\n"
LAST_CHUNK = b"0\r\n\r\n"


def make_app(upstream_url: str) -> web.Application:
    recorded: Counter[str] = Counter()

    def record(result: dialects.Result) -> None:
        recorded[result.text] += result.status == "complete"

    async def proxy(request: web.Request) -> web.StreamResponse:
        contender = request.match_info["contender"]
        async with request.app[SESSION].get(upstream_url) as upstream:
            chunks = upstream.content.iter_any()
            if contender == "pipe":
                return await send(request, chunks, [])
            if contender == "by-hand":
                return await by_hand(request, chunks, record)
            async with dialects.aio.relay(chunks, dialects.Relay("chat"), on_result=record) as out:
                return await send(request, out, [])

    async def report(request: web.Request) -> web.Response:
        return web.json_response({"cpu_seconds": time.process_time(), "recorded": recorded})

    app = web.Application()
    app.cleanup_ctx.append(open_session)
    app.add_routes([web.get("/report", report), web.get("/{contender}", proxy)])
    return app


async def by_hand(
    request: web.Request, chunks: AsyncIterable[bytes], record: Callable[[dialects.Result], None]
) -> web.StreamResponse:
    """With no keepalives or timeouts, to tell the cost of `Relay` from that of `aio.relay`."""
    relay, response = dialects.Relay("chat"), web.StreamResponse()
    await response.prepare(request)
    async for chunk in chunks:
        if data := relay.feed(chunk):
            await response.write(data)
        if relay.ended:
            break
    record(relay.close())
    await response.write(relay.release())
    return response


def serve(upstream_url: str, listener: socket.socket) -> None:
    web.run_app(make_app(upstream_url), sock=listener, print=None, access_log=None)


def get(port: int, path: str, stack: ExitStack) -> HTTPConnection:
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    stack.callback(connection.close)
    connection.request("GET", path)
    return connection


def report(port: int) -> Any:
    with ExitStack() as stack:
        return load(get(port, "/report", stack).getresponse())


def play(
    port: int, upstream: socket.socket, contender: str, frames: list[bytes], at_once: int
) -> None:
    """Send `frames` through the proxy on several streams, and check what each client gets."""
    with ExitStack() as stack:
        sources: list[socket.socket] = []
        clients: list[HTTPResponse] = []
        for _ in range(at_once):
            connection = get(port, f"/{contender}", stack)
            source = stack.enter_context(upstream.accept()[0])
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            source.recv(65536)
            source.sendall(HEAD)
            sources.append(source)
            clients.append(connection.getresponse())
        for number, frame in enumerate(frames, 1):
            chunk = b"%x\r\n%b\r\n" % (len(frame), frame) + LAST_CHUNK * (number == len(frames))
            for source in sources:
                source.sendall(chunk)
            if any(client.read(len(frame)) != frame for client in clients):
                raise SystemExit(f"the proxy changed a stream: {CONTENDERS[contender]}")
        if any(client.read() for client in clients):
            raise SystemExit(f"the proxy added to a stream: {CONTENDERS[contender]}")


def measure(at_once: int, events: int, rounds: int) -> dict[str, list[float]]:
    """Each contender's µs of CPU per event, in each round."""
    tokens = random.Random(0).choices(PROSE, k=events)
    frames = turns.write("chat", turns.Turn(tokens), PROVIDERS["chat"]["openai"]).frames  # type: ignore[no-untyped-call]
    costs: dict[str, list[float]] = {contender: [] for contender in CONTENDERS}
    with ExitStack() as stack:
        upstream, listener = (
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)
        )
        upstream.settimeout(PATIENCE)
        url, port = f"http://127.0.0.1:{upstream.getsockname()[1]}", listener.getsockname()[1]
        proxy = multiprocessing.get_context("spawn").Process(target=serve, args=(url, listener))
        proxy.start()
        stack.callback(proxy.kill)
        for _ in range(rounds + 1):
            for contender, laps in costs.items():
                before = report(port)["cpu_seconds"]
                play(port, upstream, contender, frames, at_once)
                laps.append((report(port)["cpu_seconds"] - before) / at_once / len(frames) * 1e6)
        relayed = (len(CONTENDERS) - 1) * (rounds + 1) * at_once
        if report(port)["recorded"] != {"".join(tokens): relayed}:
            raise SystemExit("each relay must record each stream's text once")
    return {contender: laps[1:] for contender, laps in costs.items()}  # the first warms up


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, nargs="+", default=[1, 20], help="at once")
    parser.add_argument("--tokens", type=int, default=300, help="in each stream")
    parser.add_argument("--rounds", type=int, default=41)
    options = parser.parse_args()
    if min(*options.streams, options.tokens) < 1 or options.rounds < 2:
        parser.error("it takes a stream, a token and two rounds")
    for at_once in options.streams:
        costs = measure(at_once, options.tokens, options.rounds)
        print(f"{f'{at_once} at once':24}{'µs/event':>9}{'over pipe':>11}  middle half of rounds")
        for contender, laps in costs.items():
            shares = [lap / pipe - 1 for lap, pipe in zip(laps, costs["pipe"], strict=True)]
            low, median, high = statistics.quantiles(shares, n=4)
            added = "" if contender == "pipe" else f"{median:+11.0%}  {low:+.0%} to {high:+.0%}"
            print(f"{CONTENDERS[contender]:24}{statistics.median(laps):9.1f}{added}")


if __name__ == "__main__":
    main()
