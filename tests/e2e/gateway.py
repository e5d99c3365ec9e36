"""Serve Claude Code and Codex from an upstream of another dialect."""

from contextlib import contextmanager

from aiohttp import web

import dialects
from docs.examples.aiohttp_proxy import SESSION, open_session, send
from tests.proxies.servers import Proxy, on_aiohttp


@contextmanager
def translating(upstream_url, to="chat", keepalive=10, **settings):
    """`settings` are added to upstream's request."""
    proxy = Proxy()
    proxy.asked = []  # the clients' own requests

    async def handle(request):
        dialect = dialects.for_route(request.path)
        proxy.asked.append(await request.json())
        asked = dialects.translate_request(proxy.asked[-1], dialect, to=to)

        async def chunks():
            url, body = upstream_url + asked.path, asked.body | settings
            async with request.app[SESSION].post(url, json=body, headers=asked.headers) as upstream:
                async for chunk in upstream.content.iter_any():
                    yield chunk

        out = dialects.aio.relay(
            chunks(), asked.relay(), on_result=proxy.record, keepalive=keepalive
        )
        async with out:
            return await send(request, out, [("content-type", dialect.content_type)])

    app = web.Application()
    app.cleanup_ctx.append(open_session)
    app.router.add_post("/v1/{route:messages|responses}", handle)
    with on_aiohttp(app) as proxy.url:
        yield proxy
