"""An OpenTelemetry span for each turn, under the names of the GenAI semantic conventions.

    def on_result(result):
        add_span(tracer, result, "qwen3", out.elapsed, out.first_output_after)

It has no prompt, no answer and no error message, since any of them may hold a secret.
"""

import time

from opentelemetry.trace import SpanKind, StatusCode

OPERATIONS = {"gemini": "generate_content", "completions": "text_completion"}  # or else "chat"
# A dialect only suggests the provider: many besides OpenAI speak chat.
PROVIDERS = {"anthropic": "anthropic", "gemini": "gcp.gemini"}
PROVIDERS |= dict.fromkeys(("bedrock", "bedrock-invoke"), "aws.bedrock")


def add_span(tracer, result, model, elapsed, first_output_after=None, provider=None):
    """Call it as the turn ends. `model` is the one that the request named."""
    operation, usage = OPERATIONS.get(result.dialect, "chat"), result.usage
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": provider or PROVIDERS.get(result.dialect, "openai"),
        "gen_ai.request.model": model,
        "gen_ai.response.id": result.id,
        "gen_ai.response.model": result.model,
        "gen_ai.response.finish_reasons": result.finish_reason and [result.finish_reason],
        "gen_ai.response.time_to_first_chunk": first_output_after,
        "gen_ai.usage.input_tokens": usage and usage.input_tokens,
        "gen_ai.usage.output_tokens": usage and usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage and usage.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": usage and usage.cache_write_tokens,
        "gen_ai.usage.reasoning.output_tokens": usage and usage.reasoning_tokens,
        "error.type": result.error and result.error.kind,
    }
    end = time.time_ns()
    span = tracer.start_span(
        f"{operation} {model}",
        kind=SpanKind.CLIENT,
        attributes={name: value for name, value in attributes.items() if value is not None},
        start_time=end - round(elapsed * 1e9),
    )
    if result.error:
        span.set_status(StatusCode.ERROR)
    span.end(end)
