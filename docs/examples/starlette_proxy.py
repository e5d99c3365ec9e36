"""A proxy on Starlette and httpx that records every streamed turn, in any dialect.

python docs/examples/starlette_proxy.py --upstream http://127.0.0.1:8000 --port 8080 [--repair]
"""

import argparse
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

import dialects

# These describe one connection, or a body that is decoded on the way.
DROPPED = {"host", "connection", "keep-alive", "transfer-encoding", "date", "server"}
DROPPED |= {"accept-encoding", "content-encoding", "content-length"}
UNBUFFERED = {"cache-control": "no-cache", "x-accel-buffering": "no"}
Pairs = list[tuple[bytes, bytes]]


def log(result: dialects.Result) -> None:
    print(result.status, result.model, result.error or result.usage, flush=True)


def forwarded(headers: Pairs, dropped: set[str] = DROPPED) -> Pairs:
    """As raw pairs, since a name such as `set-cookie` may repeat."""
    return [
        (name.lower(), value) for name, value in headers if name.lower().decode() not in dropped
    ]


def with_headers(response: Response, upstream: httpx.Response) -> Response:
    """Add upstream's, except those that the response has."""
    response.raw_headers += forwarded(upstream.headers.raw, DROPPED | {*response.headers})
    return response


def make_app(
    upstream_url: str,
    record: Callable[[dialects.Result], object] = log,
    *,
    repair: bool = False,
    keepalive: float = 10,
    status_timeout: float = 5,
) -> Starlette:
    # The defaults allow 100 streams, and five seconds between tokens.
    client = httpx.AsyncClient(
        limits=httpx.Limits(max_connections=None), timeout=httpx.Timeout(600, connect=10)
    )

    async def proxy(request: Request) -> Response:
        body = await request.body()
        # `request.url.path` is unquoted, which would turn the `%2F` in a model's id into a slash.
        raw = request.scope["raw_path"] + b"?" + request.scope["query_string"]
        path, headers = raw.decode("latin-1").removesuffix("?"), forwarded(request.headers.raw)
        outgoing = httpx.Request(request.method, upstream_url + path, content=body, headers=headers)
        try:
            upstream = await client.send(outgoing, stream=True)
        except httpx.TransportError as error:
            print(f"upstream did not answer: {error}", flush=True)  # it may quote a secret URL
            return Response("upstream did not answer", 502)

        dialect = dialects.for_route(path)
        if not (upstream.status_code == 200 and dialect and dialect.streaming(body, path)):
            response = StreamingResponse(chunks_of(upstream), upstream.status_code)
            return with_headers(response, upstream)

        relay = dialects.Relay(dialect, repair=repair)
        out = dialects.aio.relay(chunks_of(upstream), relay, on_result=record, keepalive=keepalive)
        if failure := await out.start(timeout=status_timeout):
            await out.aclose()
            error = JSONResponse(dialect.error_body(failure), dialect.error_status(failure))
            return with_headers(error, upstream)
        ours = {"content-type": dialect.content_type} | UNBUFFERED
        return with_headers(StreamingResponse(out, headers=ours), upstream)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with client:
            yield

    route = Route("/{path:path}", proxy, methods=["GET", "POST", "PUT", "PATCH", "DELETE"])
    return Starlette(routes=[route], lifespan=lifespan)


async def chunks_of(upstream: httpx.Response) -> AsyncIterator[bytes]:
    """Closing `aiter_bytes()` does not close the response, and closing this does."""
    try:
        async for chunk in upstream.aiter_bytes():
            yield chunk
    finally:
        await upstream.aclose()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--upstream", default="http://127.0.0.1:8000")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--repair", action="store_true", help="mend streams for strict clients")
    options = parser.parse_args()
    uvicorn.run(
        make_app(options.upstream, repair=options.repair), host="127.0.0.1", port=options.port
    )
