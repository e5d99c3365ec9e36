"""A proxy on Starlette and httpx that records every streamed turn, in any of the four dialects.

python docs/examples/starlette_proxy.py --upstream http://127.0.0.1:8000 --port 8080 [--repair]
"""

import argparse
from collections.abc import AsyncIterator, Callable, Mapping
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
STREAM_HEADERS = {
    "content-type": "text/event-stream",
    "cache-control": "no-cache",
    "x-accel-buffering": "no",
}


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
) -> Starlette:
    # The defaults allow 100 streams, and five seconds between tokens.
    client = httpx.AsyncClient(
        limits=httpx.Limits(max_connections=None), timeout=httpx.Timeout(600, connect=10)
    )

    async def proxy(request: Request) -> Response:
        body = await request.body()
        path = f"{request.url.path}?{request.url.query}".removesuffix("?")
        outgoing = httpx.Request(
            request.method, upstream_url + path, content=body, headers=forwarded(request.headers)
        )
        try:
            upstream = await client.send(outgoing, stream=True)
        except httpx.TransportError as error:
            return Response(f"upstream did not answer: {error}", 502)

        headers, dialect = forwarded(upstream.headers), dialects.for_route(path)
        if not (upstream.status_code == 200 and dialect and dialect.streaming(body, path)):
            return StreamingResponse(chunks_of(upstream), upstream.status_code, headers)

        relay = dialects.Relay(dialect, repair=repair)
        out = dialects.aio.relay(chunks_of(upstream), relay, on_result=record, keepalive=keepalive)
        if failure := await out.start(timeout=status_timeout):
            await out.aclose()
            return JSONResponse(dialect.error_body(failure), failure.http_status)
        return StreamingResponse(out, headers=headers | STREAM_HEADERS)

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
