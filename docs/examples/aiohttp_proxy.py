"""A proxy on aiohttp that records every streamed turn, in any of the four dialects.

python docs/examples/aiohttp_proxy.py --upstream http://127.0.0.1:8000 --port 8080 [--repair]
"""

import argparse
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import suppress

import aiohttp
from aiohttp import web

import dialects

# These describe one connection, or a body that is decoded on the way.
DROPPED = {"host", "connection", "keep-alive", "transfer-encoding", "date", "server"}
DROPPED |= {"accept-encoding", "content-encoding", "content-length"}
STREAM_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}
SESSION = web.AppKey("session", aiohttp.ClientSession)


def log(result: dialects.Result) -> None:
    print(result.status, result.model, result.error or result.usage, flush=True)


def forwarded(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if name.lower() not in DROPPED}


def make_app(
    upstream_url: str,
    record: Callable[[dialects.Result], object] = log,
    *,
    repair: bool = False,
    keepalive: float = 10,
    status_timeout: float = 5,
) -> web.Application:
    async def proxy(request: web.Request) -> web.StreamResponse:
        body = await request.read()
        try:
            upstream = await request.app[SESSION].request(
                request.method,
                upstream_url + request.rel_url.raw_path_qs,
                data=body or None,
                headers=forwarded(request.headers),
                allow_redirects=False,
            )
        except aiohttp.ClientError as error:
            raise web.HTTPBadGateway(text=f"upstream did not answer: {error}") from None

        async with upstream:
            chunks, headers = upstream.content.iter_any(), forwarded(upstream.headers)
            dialect = dialects.for_route(request.path)
            if not (
                upstream.status == 200 and dialect and dialect.streaming(body, request.path_qs)
            ):
                return await send(request, chunks, headers, upstream.status)

            relay = dialects.Relay(dialect, repair=repair)
            out = dialects.aio.relay(chunks, relay, on_result=record, keepalive=keepalive)
            async with out:
                if failure := await out.start(timeout=status_timeout):
                    return web.json_response(
                        dialect.error_body(failure), status=failure.http_status
                    )
                return await send(request, out, headers | STREAM_HEADERS)

    app = web.Application(client_max_size=64 * 1024 * 1024)
    app.cleanup_ctx.append(open_session)
    app.router.add_route("*", "/{path:.*}", proxy)
    return app


async def send(
    request: web.Request, chunks: AsyncIterable[bytes], headers: dict[str, str], status: int = 200
) -> web.StreamResponse:
    response = web.StreamResponse(status=status, headers=headers)
    with suppress(ConnectionError):  # the client left
        await response.prepare(request)
        async for data in chunks:
            await response.write(data)
    return response


async def open_session(app: web.Application) -> AsyncIterator[None]:
    # The defaults allow 100 streams of five minutes each, and share cookies between clients.
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=600),
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as app[SESSION]:
        yield


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upstream", default="http://127.0.0.1:8000")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--repair", action="store_true", help="mend streams for strict clients")
    options = parser.parse_args()
    web.run_app(
        make_app(options.upstream, repair=options.repair), host="127.0.0.1", port=options.port
    )
