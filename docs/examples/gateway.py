"""A gateway: any client to any upstream, streamed or not, with policies and failover.

python docs/examples/gateway.py chat,http://127.0.0.1:8000,LOCAL_KEY,qwen3 gemini,URL,KEY,MODEL

Each argument is an upstream: its dialect, its host, the variable that holds its key, and a model.
The gateway does not check who calls it. Add that before it listens beyond loopback.
"""

import math
import os
import sys
from dataclasses import dataclass, field

import httpx
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

import dialects
from dialects import Failure, edit

CLIENTS = ("chat", "responses", "anthropic", "gemini")
KEY_HEADERS = {"anthropic": "x-api-key", "gemini": "x-goog-api-key"}  # the others take a bearer


@dataclass
class Upstream:
    dialect: str
    url: str
    key: str = field(repr=False)
    model: str | None = None  # in place of the client's


async def review(call):  # it could ask a service, or a person
    return dialects.Text("I may not delete files.") if call.name == "delete_file" else call


def policies():  # an editor serves one stream, so each attempt makes its own
    return [edit.ThinkTags(), edit.Redact(r"sk-[\w-]{20,}"), edit.ReviewCalls(review)]


def log(upstream, result, first_output_after, elapsed):
    print(upstream.url, result.error, result.usage, first_output_after, elapsed, flush=True)


def refusal(client, failure):
    wait = failure.retry_after
    headers = {} if wait is None else {"retry-after": str(math.ceil(wait))}
    return JSONResponse(client.error_body(failure), client.error_status(failure), headers)


def with_usage(request, client, upstream):
    """A chat request to chat passes as it is, and its stream has usage only if that is asked."""
    if not (request.streaming and client.name == upstream.dialect == "chat"):
        return {}
    asked = request.body.get("stream_options")
    request.body["stream_options"] = {"include_usage": True}
    return {"drop_usage": not (isinstance(asked, dict) and asked.get("include_usage"))}


async def ask(http, upstream, request, relay, beta):
    """Upstream's chunks. Of the client's headers it gets only Anthropic's `beta`, never a key."""
    name = KEY_HEADERS.get(upstream.dialect)
    headers = {name: upstream.key} if name else {"authorization": f"Bearer {upstream.key}"}
    headers |= {"anthropic-beta": beta} if beta and upstream.dialect == "anthropic" else {}
    url, headers = upstream.url + request.path, request.headers | headers
    async with http.stream("POST", url, json=request.body, headers=headers) as reply:
        if reply.status_code != 200:
            relay.fail(Failure.from_http(reply.status_code, await reply.aread(), reply.headers))
            return
        async for chunk in reply.aiter_bytes():
            yield chunk


def make_app(upstreams, record=log, *, policies=policies, patience=60):
    """An ASGI app. `patience` is the seconds until a silent upstream is given up for the next."""
    # The defaults allow 100 streams, and five seconds between tokens.
    limits, timeout = httpx.Limits(max_connections=None), httpx.Timeout(600, connect=10)
    http = httpx.AsyncClient(limits=limits, timeout=timeout)

    async def attempt(upstream, request, client, incoming, answer, is_last):
        """Answer the client and record the turn, or else return why another upstream should."""
        relay = request.relay(edit=policies(), **with_usage(request, client, upstream))
        chunks = ask(http, upstream, request, relay, incoming.headers.get("anthropic-beta"))

        def fails_over():  # until the first token, the client has been sent nothing
            return not (is_last or relay.has_output) and relay.failure and relay.failure.retryable

        def on_result(result):
            if not fails_over():
                return record(upstream, result, out.first_output_after, out.elapsed)

        limit = patience if request.streaming and not is_last else None
        options = {"on_result": on_result, "first_output_timeout": limit, "drain": 30}
        async with dialects.aio.relay(chunks, relay, **options) as out:
            failure = await out.start(patience if is_last and request.streaming else None)
            if fails_over():
                return failure
            is_last = True  # from here on, a failure is this turn's
            if request.streaming and not failure:
                headers = {"content-type": client.content_type, "x-accel-buffering": "no"}
                return await answer(StreamingResponse(out, headers=headers))
            stream = b"".join([data async for data in out])
            if relay.failure:
                return await answer(refusal(client, relay.failure))
            whole = dialects.assemble(stream, client).response
            is_list = ":streamGenerateContent" in incoming.url.path  # Gemini's, without `alt=sse`
            await answer(JSONResponse([whole] if is_list else whole))

    async def gateway(scope, receive, send):
        async def answer(response):
            await response(scope, receive, send)

        if scope["type"] != "http":
            return
        incoming = Request(scope, receive)
        path = (scope["raw_path"] + b"?" + scope["query_string"]).decode("latin-1")
        client = dialects.for_route(path)
        if incoming.method != "POST" or not client or client.name not in CLIENTS:
            return await answer(JSONResponse({"error": {"message": "no such route"}}, 404))
        try:
            body = await incoming.json()
        except (ValueError, RecursionError):
            return await answer(refusal(client, Failure("the body is not JSON", "invalid_request")))
        requests, failure = [], Failure("there is no upstream")
        for upstream in upstreams:
            try:
                options = {"to": upstream.dialect, "path": path, "model": upstream.model}
                requests.append((upstream, dialects.translate_request(body, client, **options)))
            except dialects.RequestError as error:  # another dialect may have a place for it
                failure = error.failure
        if not requests:
            await answer(refusal(client, failure))
        for upstream, request in requests:
            is_last = request is requests[-1][1]
            if not await attempt(upstream, request, client, incoming, answer, is_last):
                break

    return gateway


if __name__ == "__main__":
    given = [argument.split(",") for argument in sys.argv[1:]]
    upstreams = [Upstream(name, url, os.environ[key], *model) for name, url, key, *model in given]
    uvicorn.run(make_app(upstreams), host="127.0.0.1", port=8080)
