"""ASGI middleware that puts policies in front of an app that already serves a model's API.

    app = Policies(app, lambda: [edit.Redact(r"sk-\\w{20,}")])

It edits what a POST to a dialect's route answers, streamed or not. Other routes pass untouched.
"""

import asyncio
import json
from contextlib import suppress

import anyio

import dialects

OF_THE_OLD_BODY = (b"content-type", b"content-length", b"content-encoding")


class Policies:
    """`editors` makes new editors for each turn, and `record` is given each turn's `Result`."""

    def __init__(self, app, editors, record=None):
        self.app, self.editors, self.record = app, editors, record

    async def __call__(self, scope, receive, send):
        dialect = scope.get("method") == "POST" and dialects.for_route(scope["path"])
        if not dialect:
            return await self.app(scope, receive, send)
        # Editors cannot read a compressed answer.
        headers = [pair for pair in scope["headers"] if pair[0] != b"accept-encoding"]
        inlet, messages = anyio.create_memory_object_stream()

        async def divert(message):
            with suppress(anyio.BrokenResourceError):  # the client's answer has ended
                await inlet.send(message)

        async def run_app():
            with inlet:
                await self.app(scope | {"headers": headers}, receive, divert)

        app = asyncio.ensure_future(run_app())
        try:
            with messages:
                if start := await anext(messages, None):
                    await self.answer(dialect, scope["path"], start, messages, send)
        except BaseException:
            app.cancel()
            raise
        await app  # for its background work, and for the server to log what it raised

    async def answer(self, dialect, path, start, messages, send):
        relay = dialects.Relay(dialect, edit=self.editors())
        status, headers = start["status"], start.get("headers", [])

        async def chunks():
            async for message in messages:
                yield message.get("body", b"")
                if not message.get("more_body"):
                    return

        if status != 200:
            body = b"".join([chunk async for chunk in chunks()])
            relay.fail(dialects.Failure.from_http(status, body, headers))
        content_type = dict(headers).get(b"content-type", b"")
        headers = [pair for pair in headers if pair[0] not in OF_THE_OLD_BODY]
        upstream = chunks() if status == 200 else asyncio.sleep(0, b"")
        async with dialects.aio.relay(upstream, relay, on_result=self.record) as out:
            if status == 200 and content_type.startswith(dialect.content_type.encode()):
                headers.append((b"content-type", content_type))
                await send(start | {"headers": headers})
                async for data in out:
                    await send({"type": "http.response.body", "body": data, "more_body": True})
                return await send({"type": "http.response.body"})
            stream = b"".join([data async for data in out])
        if failure := relay.failure:
            status = dialect.error_status(failure) if status == 200 else status
            whole = dialect.error_body(failure)
        else:
            whole = dialects.assemble(stream, dialect).response
            whole = [whole] if ":streamGenerateContent" in path else whole  # without `alt=sse`
        headers.append((b"content-type", b"application/json"))
        await send(start | {"status": status, "headers": headers})
        await send({"type": "http.response.body", "body": json.dumps(whole).encode()})
