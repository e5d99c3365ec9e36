"""Many streams at once through the aiohttp example, against the same proxy as a bare byte pipe.

The example relays on a model's route, and pipes bytes on any other. Two copies run, each in its
own process and with all its streams open. They take turns, one event per stream at a time, so
that a change in the machine's speed falls on both. The streams differ in length, so that their
ends come scattered among other events, as in real traffic. This process is upstream and the
clients, which lets one clock time each event. Linux only.
"""

import argparse
import asyncio
import io
import multiprocessing
import random
import resource
import socket
import statistics
import time
from collections import Counter, deque
from dataclasses import dataclass
from http.client import HTTPResponse
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, cast

from aiohttp import web

import dialects
from dialects.testing import turns
from docs.examples.aiohttp_proxy import make_app

ROUTES = {"pipe": "/other", "relay": "/v1/chat/completions"}
WORDS = ("The", " quick", " proxy", " relays", " every", " token", ",", " naïvely", ".", "\n\n")
EDGE = 10  # events at each end of the shortest stream that the mid-stream figure leaves out
BATCH = 8  # events sent at once, since the loop's timers are no finer than a millisecond
PATIENCE = 60
HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
BODY = b'{"stream":true}'


@dataclass
class Reading:
    """A proxy process's state."""

    cpu_seconds: float
    resident_bytes: int
    recorded: Counter[tuple[str, str]]


def serve(upstream_url: str, listener: socket.socket, control: Connection) -> None:
    """Run the proxy, and answer each message on `control` with a `Reading`."""
    recorded: Counter[tuple[str, str]] = Counter()

    def record(result: dialects.Result) -> None:
        recorded[result.status, result.text] += 1

    def report() -> None:
        control.recv()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        control.send(Reading(time.process_time(), pages * resource.getpagesize(), recorded))

    loop = asyncio.new_event_loop()
    loop.add_reader(control, report)
    app = make_app(upstream_url, record)
    web.run_app(app, sock=listener, loop=loop, print=None, access_log=None)


class Client(asyncio.Protocol):
    """Times each event as it arrives, and keeps the bytes to be checked later."""

    def __init__(self, latencies: list[float]) -> None:
        self.latencies = latencies
        self.sent_at: deque[float] = deque()
        self.received = bytearray()
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        now, start = time.perf_counter(), max(len(self.received) - 1, 0)
        self.received += data
        for _ in range(min(self.received.count(b"\n\n", start), len(self.sent_at))):
            self.latencies.append(now - self.sent_at.popleft())

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()

    def makefile(self, mode: str) -> io.BytesIO:
        """So that `HTTPResponse` can take this for a socket."""
        return io.BytesIO(self.received)

    def body(self) -> bytes:
        response = HTTPResponse(cast(Any, self))
        response.begin()
        return response.read()


@dataclass
class Stream:
    upstream: asyncio.StreamWriter
    client: Client
    frames: list[bytes]


Accepted = asyncio.Queue[tuple[asyncio.StreamReader, asyncio.StreamWriter]]


class Contender:
    """One proxy process, and both ends of each of its streams."""

    def __init__(self, name: str, upstream_url: str) -> None:
        self.name = name
        self.streams: list[Stream] = []
        self.latencies: list[float] = []
        self.readings: dict[str, Reading] = {}
        self._control, theirs = multiprocessing.Pipe()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self._port = listener.getsockname()[1]
            self.process = multiprocessing.get_context("spawn").Process(
                target=serve, args=(upstream_url, listener, theirs), daemon=True
            )
            self.process.start()

    async def take_reading(self, moment: str) -> None:
        self._control.send(None)
        if not await asyncio.to_thread(self._control.poll, PATIENCE):
            raise SystemExit(f"the {self.name} proxy does not answer")
        self.readings[moment] = self._control.recv()

    async def open(self, frames: list[bytes], accepted: Accepted) -> None:
        transport, client = await asyncio.get_running_loop().create_connection(
            lambda: Client(self.latencies), "127.0.0.1", self._port
        )
        head = f"POST {ROUTES[self.name]} HTTP/1.1\r\nhost: bench\r\nconnection: close\r\n"
        transport.write(f"{head}content-length: {len(BODY)}\r\n\r\n".encode() + BODY)
        reader, writer = await asyncio.wait_for(accepted.get(), PATIENCE)
        await reader.readuntil(BODY)
        writer.write(HEAD)
        self.streams.append(Stream(writer, client, frames))

    async def send_event(self, number: int, rate: float) -> None:
        began = time.perf_counter()
        unfinished = [stream for stream in self.streams if number < len(stream.frames)]
        for sent, stream in enumerate(unfinished, 1):
            frames = stream.frames
            end = b"0\r\n\r\n" if number == len(frames) - 1 else b""
            stream.client.sent_at.append(time.perf_counter())
            stream.upstream.write(b"%x\r\n%b\r\n%b" % (len(frames[number]), frames[number], end))
            if sent % BATCH == 0:
                await asyncio.sleep(max(began + sent / rate - time.perf_counter(), 0))

    async def wait_for_delivery(self) -> None:
        """A proxy that fell behind would read several events at once, and so look cheaper."""
        deadline = time.perf_counter() + PATIENCE
        for stream in self.streams:
            while stream.client.sent_at:
                if time.perf_counter() > deadline:
                    raise SystemExit(f"the {self.name} proxy holds an event back")
                await asyncio.sleep(0.001)

    async def finish(self) -> None:
        for stream in self.streams:
            await asyncio.wait_for(stream.client.closed.wait(), PATIENCE)
        await self.take_reading("closed")
        for stream in self.streams:
            stream.upstream.close()
            if stream.client.body().replace(b": keepalive\n", b"") != b"".join(stream.frames):
                raise SystemExit(f"the {self.name} proxy changed a stream")

    def figures(self) -> dict[str, float]:
        idle, early, late, closed = (self.readings[m] for m in ("idle", "early", "late", "closed"))
        lengths = [len(stream.frames) for stream in self.streams]
        count, middle = len(lengths), min(lengths) - 2 * EDGE
        percentiles = statistics.quantiles(self.latencies, n=100)
        whole_cpu = closed.cpu_seconds - idle.cpu_seconds
        middle_cpu = late.cpu_seconds - early.cpu_seconds
        return {
            "CPU per event, whole request (µs)": whole_cpu / sum(lengths) * 1e6,
            "CPU per event, mid-stream (µs)": middle_cpu / (count * middle) * 1e6,
            "latency, median (µs)": percentiles[49] * 1e6,
            "latency, 99th percentile (µs)": percentiles[98] * 1e6,
            "memory per stream (KiB)": (late.resident_bytes - idle.resident_bytes) / count / 1024,
        }


def workload(events: int) -> tuple[str, list[bytes]]:
    """A chat stream in OpenAI's style, and its text. Four of its events bring no token."""
    tokens = random.Random(events).choices(WORDS, k=events - 4)
    style = turns.Style(habits=frozenset({"obfuscation"}), seed=events)
    stream = turns.write("chat", turns.Turn(tokens), style)  # type: ignore[no-untyped-call]
    return "".join(tokens), stream.frames


async def measure(streams: int, events: int, rate: float) -> list[dict[str, float]]:
    lengths = [events // 2 + number * events // streams for number in range(streams)]
    random.Random(0).shuffle(lengths)
    variants = {length: workload(length) for length in set(lengths)}
    chosen = [variants[length] for length in lengths]
    accepted: Accepted = asyncio.Queue()
    upstream = await asyncio.start_server(lambda *ends: accepted.put_nowait(ends), "127.0.0.1", 0)
    url = f"http://127.0.0.1:{upstream.sockets[0].getsockname()[1]}"
    pipe, relay = contenders = [Contender(name, url) for name in ROUTES]
    try:
        for contender in contenders:
            await contender.take_reading("idle")
            for _, frames in chosen:
                await contender.open(frames, accepted)
        moments = {EDGE: "early", min(lengths) - EDGE: "late"}
        for number in range(max(lengths)):
            for contender in contenders:
                if number in moments:
                    await contender.take_reading(moments[number])
                if number == EDGE:
                    contender.latencies.clear()
                await contender.send_event(number, rate)
                if number:  # the relay holds the role until the first token, to choose a status
                    await contender.wait_for_delivery()
        for contender in contenders:
            await contender.finish()
    finally:
        upstream.close()
        for contender in contenders:
            contender.process.kill()
    expected = Counter(("complete", text) for text, _ in chosen)
    if relay.readings["closed"].recorded != expected or pipe.readings["closed"].recorded:
        raise SystemExit("the relay must record each stream's text once, and the pipe nothing")
    return [contender.figures() for contender in contenders]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=1000)
    parser.add_argument("--events", type=int, default=120, help="in a stream, on average")
    parser.add_argument("--rate", type=float, default=5000, help="events a second, in all")
    options = parser.parse_args()
    if options.streams < 1 or options.events // 2 <= 2 * EDGE or options.rate <= 0:
        parser.error(f"it takes a stream, more than {4 * EDGE + 1} events, and a positive rate")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    pipe, relay = asyncio.run(measure(options.streams, options.events, options.rate))
    print(f"{options.streams} streams of about {options.events} events, {options.rate:g} a second")
    print(f"{'':36}{'pipe':>10}{'relay':>10}{'added':>10}")
    for name, bare in pipe.items():
        added = relay[name] - bare
        share = f"{added / bare:+8.0%}" if name.startswith("CPU") else ""
        print(f"{name:36}{bare:10.1f}{relay[name]:10.1f}{added:+10.1f}{share}")


if __name__ == "__main__":
    main()
