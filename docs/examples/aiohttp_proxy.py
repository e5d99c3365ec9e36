"""A proxy on aiohttp that records every streamed turn, in any dialect.

python docs/examples/aiohttp_proxy.py --upstream http://127.0.0.1:8000 --port 8080 [--repair]
"""

import argparse
import json
from collections.abc import AsyncIterable, AsyncIterator, Callable, Mapping
from contextlib import suppress

import aiohttp
from aiohttp import web
from yarl import URL

import dialects

# These describe one connection, or a body that is decoded on the way.
DROPPED = {"host", "connection", "keep-alive", "transfer-encoding", "date", "server"}
DROPPED |= {"accept-encoding", "content-encoding", "content-length"}
UNBUFFERED = {"cache-control": "no-cache", "x-accel-buffering": "no"}
SESSION = web.AppKey("session", aiohttp.ClientSession)


def log(result: dialects.Result) -> None:
    print(result.status, result.model, result.error or result.usage, flush=True)


def forwarded(headers: Mapping[str, str], ours: Mapping[str, str] = {}) -> list[tuple[str, str]]:
    """As pairs, since a name such as `set-cookie` may repeat. Ours replace theirs."""
    skipped = DROPPED | ours.keys()
    return [pair for pair in headers.items() if pair[0].lower() not in skipped] + [*ours.items()]


def make_app(
    upstream_url: str,
    record: Callable[[dialects.Result], object] = log,
    *,
    repair: bool = False,
    keepalive: float = 10,
    status_timeout: float = 5,
) -> web.Application:
    async def proxy(request: web.Request) -> web.StreamResponse:
        path, body = request.rel_url.raw_path_qs, await request.read()
        try:
            upstream = await request.app[SESSION].request(
                request.method,
                URL(upstream_url + path, encoded=True),  # or escapes would be rewritten
                data=body or None,
                headers=forwarded(request.headers),
                allow_redirects=False,
            )
        except aiohttp.ClientError as error:
            print(f"upstream did not answer: {error}", flush=True)  # it may quote a secret URL
            raise web.HTTPBadGateway(text="upstream did not answer") from None

        async with upstream:
            chunks, dialect = upstream.content.iter_any(), dialects.for_route(path)
            if not (upstream.status == 200 and dialect and dialect.streaming(body, path)):
                return await send(request, chunks, forwarded(upstream.headers), upstream.status)

            relay = dialects.Relay(dialect, repair=repair)
            out = dialects.aio.relay(chunks, relay, on_result=record, keepalive=keepalive)
            async with out:
                if failure := await out.start(timeout=status_timeout):
                    return web.Response(
                        body=json.dumps(dialect.error_body(failure)).encode(),
                        status=dialect.error_status(failure),
                        headers=forwarded(upstream.headers, {"content-type": "application/json"}),
                    )
                ours = {"content-type": dialect.content_type} | UNBUFFERED
                return await send(request, out, forwarded(upstream.headers, ours))

    app = web.Application(client_max_size=64 * 1024 * 1024)
    app.cleanup_ctx.append(open_session)
    app.router.add_route("*", "/{path:.*}", proxy)
    return app


async def send(
    request: web.Request,
    chunks: AsyncIterable[bytes],
    headers: list[tuple[str, str]],
    status: int = 200,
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
