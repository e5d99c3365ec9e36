"""The examples that need no proxy: the middleware, the transport and the span."""

import asyncio
import gzip
import json

import anthropic
import httpx
import httpx2
import openai
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes
from opentelemetry.trace import SpanKind, StatusCode
from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import JSONResponse, StreamingResponse
from starlette.routing import Route

import dialects
from dialects import edit, testing
from dialects.testing.turns import DIALECTS, Turn, write
from docs.examples.asgi_middleware import Policies
from docs.examples.httpx_transport import Repairing
from docs.examples.otel_span import add_span
from tests.aio.harness import DONE, ROLE, STOP, TOKEN, Script, read, simulated
from tests.proxies.clients import PATHS

TURN = Turn(["a k", "ey."], calls=[("rm", ["{}"])])
ASK = {"model": "toy", "messages": [{"role": "user", "content": "Hi"}]}


async def refuse(call):
    await asyncio.sleep(0)
    return dialects.Text(" No.")


def through_middleware(response, path):
    results = []
    app = Starlette(routes=[Route("/{path:path}", lambda request: response, methods=["POST"])])
    app = GZipMiddleware(app, minimum_size=0)
    app = Policies(app, lambda: [edit.Redact("key"), edit.ReviewCalls(refuse)], results.append)

    async def post():
        transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport) as client:
            return await client.post(f"http://app{path}", json={})

    return asyncio.run(post()), results


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_middleware_edits_an_apps_answer_and_lets_it_finish(dialect, streams):
    stream, done = write(dialect, TURN), []
    options = {"headers": {"x-app": "1"}, "background": BackgroundTask(done.append, True)}
    if streams:
        response = StreamingResponse(stream.frames, media_type="text/event-stream", **options)
    else:
        response = JSONResponse(stream.response, **options)
    reply, [result] = through_middleware(response, PATHS[dialect])
    seen = dialects.assemble(reply.content, dialect)
    assert (seen.text, seen.tool_calls, result.text) == ("a [redacted]. No.", [], "a key.")
    assert ("json" in reply.headers["content-type"]) != streams
    assert (reply.headers["x-app"], done) == ("1", [True])


def test_the_middleware_keeps_an_errors_status_and_leaves_other_routes_alone():
    def error():
        return JSONResponse({"error": {"message": "a key"}}, 429, {"retry-after": "3"})

    reply, [result] = through_middleware(error(), PATHS["chat"])
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "3")
    assert (reply.json()["error"]["message"], result.error.kind) == ("a [redacted]", "rate_limit")
    reply, results = through_middleware(error(), "/v1/embeddings")
    assert (reply.json()["error"]["message"], results) == ("a key", [])


def test_the_middleware_fails_the_stream_of_an_app_that_raises():
    def broken():
        yield from write("chat", TURN).frames[:2]
        raise KeyError("SECRET")

    response = StreamingResponse(broken(), media_type="text/event-stream")
    reply, [result] = through_middleware(response, PATHS["chat"])
    seen = dialects.assemble(reply.content, check=False)
    assert (seen.status, seen.text, result.status) == ("error", "a ", "truncated")
    assert b"SECRET" not in reply.content


def sdk(kind, chunks, results, **headers):
    """With no list for the results, the SDK is on its own."""
    inner = httpx2.MockTransport(lambda _: httpx2.Response(200, content=chunks, headers=headers))
    http = httpx2.Client(
        transport=Repairing(results.append, inner) if results is not None else inner
    )
    return kind(api_key="none", base_url="http://model/v1", max_retries=0, http_client=http)


def test_the_transport_repairs_a_stream_on_which_the_sdk_fails():
    frames = write("anthropic", Turn(["a", "b"])).frames
    broken = gzip.compress(b"".join(f for f in frames if b"content_block_start" not in f))

    def text(results):
        client = sdk(anthropic.Anthropic, iter([broken]), results, **{"content-encoding": "gzip"})
        with client.messages.stream(**ASK, max_tokens=9) as stream:
            return stream.get_final_text()

    with pytest.raises((IndexError, RuntimeError)):
        text(None)
    assert text(results := []) == "ab"
    assert [(result.status, bool(result.faults)) for result in results] == [("complete", True)]


def test_the_transport_records_each_turn_once_however_it_ends():
    stream, results = write("chat", TURN), []

    def create(chunks, **options):
        client = sdk(openai.OpenAI, iter(chunks), results, **{"content-type": "application/json"})
        return client.chat.completions.create(**ASK, **options)

    assert create([json.dumps(stream.response).encode()]).choices[0].message.content == "a key."
    with pytest.raises(openai.APIError, match="before the model had finished"):
        list(create(stream.frames[:2], stream=True))
    with create(stream.frames, stream=True) as chunks:
        next(chunks)
    create(stream.frames, stream=True).close()
    assert [result.status for result in results] == ["complete", *["truncated"] * 3]


@pytest.fixture
def tracing():
    exporter, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    return provider.get_tracer("test"), exporter


def test_the_span_has_the_conventions_names(tracing):
    tracer, exporter = tracing
    result = dialects.assemble(testing.generate("anthropic"))
    result.usage = dialects.Usage(120, 57, 100, 0, 7)
    add_span(tracer, result, "asked", 2.5, 0.5)
    [span] = exporter.get_finished_spans()
    assert (span.name, span.kind, span.status.is_ok) == ("chat asked", SpanKind.CLIENT, True)
    assert len(span.attributes) == 12 and span.end_time - span.start_time == 2_500_000_000
    assert set(span.attributes) <= set(
        filter(lambda v: type(v) is str, vars(gen_ai_attributes).values())
    )
    counts = [count for name, count in span.attributes.items() if ".usage." in name]
    assert counts == [120, 57, 100, 0, 7]
    assert span.attributes["gen_ai.response.finish_reasons"] == ("tool_calls",)


@pytest.mark.parametrize("ending", [(STOP, DONE), (TimeoutError("SECRET"),)])
@simulated
async def test_on_result_makes_the_span_a_child_of_the_requests(tracing, ending):
    tracer, exporter = tracing

    def on_result(result):
        add_span(tracer, result, "asked", out.elapsed, out.first_output_after)

    with tracer.start_as_current_span("request"):
        upstream = Script(ROLE, 1, TOKEN, 2, *ending)
        await read(out := dialects.aio.relay(upstream, dialects.Relay("chat"), on_result=on_result))
    span, request = exporter.get_finished_spans()
    assert span.parent.span_id == request.context.span_id and "SECRET" not in span.to_json()
    assert span.attributes["gen_ai.response.time_to_first_chunk"] == 1
    failed = (span.status.status_code is StatusCode.ERROR, span.attributes.get("error.type"))
    assert failed == ((False, None) if DONE in ending else (True, "timeout"))
