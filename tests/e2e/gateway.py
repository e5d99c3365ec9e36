"""Serve Claude Code and Codex from a chat upstream.

The library translates the stream. The request is the proxy's own business, and this one carries
over just what the tests need: the user's last words, tool calls and their results.
"""

import json
from contextlib import contextmanager

from aiohttp import web

import dialects
from docs.examples.aiohttp_proxy import SESSION, open_session, send
from tests.proxies.servers import Proxy, on_aiohttp


@contextmanager
def translating(upstream_url, stream=True, keepalive=10):
    proxy = Proxy()

    async def handle(request):
        dialect, body = dialects.for_route(request.path), await request.json()
        messages = _from_anthropic(body) if dialect.name == "anthropic" else _from_responses(body)
        asked = {"messages": messages, "stream": stream, "max_tokens": 40, "temperature": 0}

        async def chunks():
            url = f"{upstream_url}/v1/chat/completions"
            async with request.app[SESSION].post(url, json=asked) as upstream:
                async for chunk in upstream.content.iter_any():
                    yield chunk

        relay = dialects.Relay("chat", to=dialect)
        out = dialects.aio.relay(chunks(), relay, on_result=proxy.record, keepalive=keepalive)
        async with out:
            return await send(request, out, [("content-type", dialect.content_type)])

    app = web.Application()
    app.cleanup_ctx.append(open_session)
    app.router.add_post("/v1/{route:messages|responses}", handle)
    with on_aiohttp(app) as proxy.url:
        yield proxy


def _from_anthropic(body):
    messages = []
    for message in body["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if block["type"] == "text" and message["role"] == "user" and len(messages) < 2:
                messages = [{"role": "user", "content": block["text"]}]
            elif block["type"] == "tool_use":
                messages.append(_call(block["id"], block["name"], json.dumps(block["input"])))
            elif block["type"] == "tool_result":
                messages.append(_result(block["tool_use_id"], block["content"]))
    return messages


def _from_responses(body):
    messages = []
    for item in body["input"]:
        if item.get("role") == "user":
            messages = [{"role": "user", "content": item["content"][-1]["text"]}]
        elif item["type"] == "function_call":
            messages.append(_call(item["call_id"], item["name"], item["arguments"]))
        elif item["type"] == "function_call_output":
            messages.append(_result(item["call_id"], item["output"]))
    return messages


def _call(id, name, arguments):
    call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call]}


def _result(id, content):
    return {"role": "tool", "tool_call_id": id, "content": str(content)}
