"""A gateway with policies: it redacts keys, reviews calls, and falls back to another upstream.

python docs/examples/gateway.py http://127.0.0.1:8000 http://127.0.0.1:8001
"""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import httpx
import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

import dialects
from dialects import edit

FORBIDDEN_TOOLS = {"delete_file"}
FORWARDED = ("authorization", "x-api-key", "x-goog-api-key", "anthropic-version", "content-type")


def review(call: dialects.ToolCall) -> dialects.ToolCall | None:
    return None if call.name in FORBIDDEN_TOOLS else call


def policies() -> list[edit.Editor]:
    """An editor serves one stream, so each attempt makes its own."""
    return [edit.ThinkTags(), edit.Redact(r"sk-\w{20,}"), edit.ReviewCalls(review)]


def log(result: dialects.Result) -> None:
    print(result.status, result.model, result.error or result.usage, flush=True)


def make_app(
    upstreams: list[str], record: Callable[[dialects.Result], object] = log, patience: float = 20
) -> Starlette:
    # The defaults allow 100 streams, and five seconds between tokens.
    client = httpx.AsyncClient(
        limits=httpx.Limits(max_connections=None), timeout=httpx.Timeout(600, connect=10)
    )

    async def ask(url: str, body: bytes, headers: dict[str, str]) -> AsyncIterator[bytes]:
        """An HTTP error's body goes to the relay too, which reads the failure from it."""
        async with client.stream("POST", url, content=body, headers=headers) as upstream:
            async for chunk in upstream.aiter_bytes():
                yield chunk

    async def gateway(request: Request) -> Response:
        body = await request.body()
        raw = request.scope["raw_path"] + b"?" + request.scope["query_string"]
        path = raw.decode("latin-1").removesuffix("?")
        dialect = dialects.for_route(path)
        if not (dialect and dialect.streaming(body, path)):  # it would get past the policies
            return Response("this gateway serves only streams", 400)
        headers = {name: request.headers[name] for name in FORWARDED if name in request.headers}

        failure: dialects.Failure | None = dialects.Failure("there is no upstream")
        for upstream in upstreams:
            relay = dialects.Relay(dialect, edit=policies())
            chunks = ask(upstream + path, body, headers)
            out = dialects.aio.relay(chunks, relay, on_result=record, first_output_timeout=patience)
            # Until the first token the client has had nothing, so another upstream can take over.
            if (failure := await out.start()) is None:
                ours = {"content-type": dialect.content_type, "x-accel-buffering": "no"}
                return StreamingResponse(out, headers=ours)
            await out.aclose()
        assert failure
        return JSONResponse(dialect.error_body(failure), failure.http_status)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with client:
            yield

    return Starlette(routes=[Route("/{path:path}", gateway, methods=["POST"])], lifespan=lifespan)


if __name__ == "__main__":
    uvicorn.run(make_app(sys.argv[1:]), host="127.0.0.1", port=8080)
