"""A proxy that takes in the whole reply, then sends it as a well-formed stream.

The client gets keepalives meanwhile, and then all of the turn or none of it. With --unstreamed
it asks upstream not to stream, for backends whose streams are past repair. It serves streaming
requests only.

python docs/examples/buffering_proxy.py --upstream http://127.0.0.1:8000 --port 8080 [--unstreamed]
"""

import argparse
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import aiohttp
from aiohttp import web
from yarl import URL

import dialects

# These describe one connection, or a body that is decoded on the way.
DROPPED = {"host", "connection", "keep-alive", "transfer-encoding", "date", "server"}
DROPPED |= {"accept-encoding", "content-encoding", "content-length"}
UNBUFFERED = {"cache-control": "no-cache", "x-accel-buffering": "no"}
UNSTREAMED = {
    ":streamGenerateContent": ":generateContent",
    "alt=sse": "alt=json",
    ":streamRawPredict": ":rawPredict",
    "/converse-stream": "/converse",
    "/invoke-with-response-stream": "/invoke",
}
SESSION = web.AppKey("session", aiohttp.ClientSession)


def log(result: dialects.Result) -> None:
    print(result.status, result.model, result.error or result.usage, flush=True)


def forwarded(headers: Mapping[str, str], ours: Mapping[str, str] = {}) -> list[tuple[str, str]]:
    """As pairs, since a name such as `set-cookie` may repeat. Ours replace theirs."""
    skipped = DROPPED | ours.keys()
    return [pair for pair in headers.items() if pair[0].lower() not in skipped] + [*ours.items()]


def without_streaming(path: str, body: bytes) -> tuple[str, bytes]:
    """The same request for one JSON body. Some APIs ask by the path, and the others by a field."""
    for streamed, whole in UNSTREAMED.items():
        path = path.replace(streamed, whole)
    fields = {k: v for k, v in json.loads(body).items() if k not in ("stream", "stream_options")}
    return path, json.dumps(fields).encode()


def make_app(
    upstream_url: str,
    record: Callable[[dialects.Result], object] = log,
    *,
    unstreamed: bool = False,
    keepalive: float = 10,
    status_timeout: float = 5,
) -> web.Application:
    async def proxy(request: web.Request) -> web.StreamResponse:
        path, body = request.rel_url.raw_path_qs, await request.read()
        dialect = dialects.for_route(path)
        if not (dialect and dialect.streaming(body, path)):
            raise web.HTTPNotFound(text="this proxy serves streaming requests only")
        if unstreamed:
            path, body = without_streaming(path, body)
        # Upstream's first event comes last here, and Codex counts only events as signs of life.
        buffer, relay = dialects.Assembler(dialect), dialects.Relay(dialect, open_early=True)
        theirs: Mapping[str, str] = {}  # upstream's headers, once they have come

        async def whole_reply() -> bytes:
            nonlocal theirs
            url, headers = URL(upstream_url + path, encoded=True), forwarded(request.headers)
            post = request.app[SESSION].post(url, data=body, headers=headers, allow_redirects=False)
            async with post as upstream:
                theirs = upstream.headers
                if upstream.status != 200:
                    report = await upstream.read()
                    relay.fail(dialects.Failure.from_http(upstream.status, report, theirs))
                    return b""
                while not buffer.ended and (chunk := await upstream.content.readany()):
                    buffer.feed(chunk)
            result = buffer.close()
            if result.error:
                relay.fail(result.error)
                return b""
            # The place to inspect or edit the turn. The relay replays a JSON body as a stream.
            return json.dumps(result.response).encode()

        def on_result(relayed: dialects.Result) -> object:
            # The buffer has upstream's faults and what came before a cut; the relay has the cause.
            return record(replace(buffer.close(), error=relayed.error))

        out = dialects.aio.relay(whole_reply(), relay, on_result=on_result, keepalive=keepalive)
        async with out:
            if failure := await out.start(timeout=status_timeout):
                return web.Response(
                    body=json.dumps(dialect.error_body(failure)).encode(),
                    status=dialect.error_status(failure),
                    headers=forwarded(theirs, {"content-type": "application/json"}),
                )
            ours = {"content-type": dialect.content_type} | UNBUFFERED
            response = web.StreamResponse(headers=forwarded(theirs, ours))
            with suppress(ConnectionError):  # the client left
                await response.prepare(request)
                async for data in out:
                    await response.write(data)
            return response

    app = web.Application(client_max_size=64 * 1024 * 1024)
    app.cleanup_ctx.append(open_session)
    app.router.add_post("/{path:.*}", proxy)
    return app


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
    parser.add_argument("--unstreamed", action="store_true", help="ask upstream for one JSON body")
    options = parser.parse_args()
    app = make_app(options.upstream, unstreamed=options.unstreamed)
    web.run_app(app, host="127.0.0.1", port=options.port)
