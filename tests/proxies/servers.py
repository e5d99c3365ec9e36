"""Run the example proxies on loopback, each in a thread of its own."""

import asyncio
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from aiohttp import web

from docs.examples import aiohttp_proxy, buffering_proxy, gateway, starlette_proxy, sync_proxy
from tests.proxies.upstream import PATIENCE, in_thread


@contextmanager
def _serving(serve):
    """Run `serve(listener, stopping)`. Connections queue on the listener until it is ready."""
    stopping = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=asyncio.run, args=[serve(listener, stopping)], daemon=True)
        thread.start()
        try:
            yield url
        finally:
            stopping.set()
            thread.join(PATIENCE)
    assert not thread.is_alive()


def on_aiohttp(app, **options):
    async def serve(listener, stopping):
        runner = web.AppRunner(app, shutdown_timeout=5, **options)
        await runner.setup()
        await web.SockSite(runner, listener).start()
        await asyncio.to_thread(stopping.wait)
        await runner.cleanup()

    return _serving(serve)


def on_uvicorn(app):
    async def serve(listener, stopping):
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=5))
        server.main_loop = lambda: asyncio.to_thread(stopping.wait)  # its own only polls
        await server.serve([listener])

    return _serving(serve)


def _sync(*arguments, repair=False, **timing):
    server = sync_proxy.make_server(*arguments, repair=repair, port=0)
    server.daemon_threads = False  # so that closing it waits for the handlers
    return in_thread(server)


def _cancelling(*arguments, **options):
    return on_aiohttp(aiohttp_proxy.make_app(*arguments, **options), handler_cancellation=True)


_PROXIES = {
    "aiohttp": lambda *a, **options: on_aiohttp(aiohttp_proxy.make_app(*a, **options)),
    "aiohttp-cancelling": _cancelling,
    "starlette": lambda *a, **options: on_uvicorn(starlette_proxy.make_app(*a, **options)),
    "sync": _sync,
    "buffering": lambda *a, **options: on_aiohttp(buffering_proxy.make_app(*a, **options)),
}


class Proxy:
    def __init__(self):
        self.url = ""
        self.results = []
        self.recorded = threading.Event()

    def record(self, result):
        self.results.append(result)
        self.recorded.set()

    @property
    def result(self):
        """The only one. Read it after the proxy has stopped, when no second can come."""
        [result] = self.results
        return result


@contextmanager
def running(name, upstream_url, record=None, **options):
    proxy = Proxy()
    with _PROXIES[name](upstream_url, record or proxy.record, **options) as proxy.url:
        yield proxy


@contextmanager
def gateway_to(upstreams, **options):
    """Each of its `results` is the upstream, the `Result` and the two timings."""
    proxy = Proxy()
    app = gateway.make_app(upstreams, lambda *turn: proxy.record(turn), **options)
    with on_uvicorn(app) as proxy.url:
        yield proxy


def wait_for_port(port, program, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert program.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
