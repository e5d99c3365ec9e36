"""The spelling that OpenAI's chat and legacy completions share: finish reasons and usage."""

from abc import ABC
from typing import Any, Final

from dialects._base.building import meaning_of
from dialects._base.counts import reported_only
from dialects._base.wire import Wire
from dialects._failure import FAILING_REASONS, openai_error
from dialects._json.values import Json, Path, at, count, mapping, objects
from dialects._result import Failure, Usage

CHAT_CHUNK: Final = "chat.completion.chunk"
TEXT_COMPLETION: Final = "text_completion"

_TOTALS = frozenset(("prompt_tokens", "completion_tokens", "total_tokens"))
_CACHE_READS = ("cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
_CACHE_WRITES = ("cache_write_tokens", "cache_creation_input_tokens")


def has_chat_entry(chunk: Json) -> bool:
    """Together's entries have both a delta and the text in either dialect, so they say nothing."""
    entries = objects(chunk.get("choices"))
    return any(
        ("delta" in entry or "message" in entry) and "text" not in entry for entry in entries
    )


def neutral_reason(reason: str | None) -> str | None:
    """As in `dialects._deltas.Finish`, or `None` if the model did not finish."""
    if not reason or reason in FAILING_REASONS:
        return None
    return meaning_of(reason)


def usage_in(chunk: Json) -> Any:
    """Groq and Moonshot have places of their own for it."""
    return chunk.get("usage") or at(chunk, "x_groq", "usage") or at(chunk, "choices", 0, "usage")


class ChoicesWire(Wire, ABC):
    """What the spellings of chat and completions share."""

    ends_with_done = trips_on_empty_blocks = True

    def error_body(self, failure: Failure) -> Json:
        return {"error": openai_error(failure)}

    def is_noticed(self, report: Json, name: str) -> bool:
        """The AI SDK does not see an error that stands beside `choices`."""
        return bool(mapping(report.get("error")).get("message")) and "choices" not in report

    def model_path(self, event: Json) -> Path:
        return ("model",)

    def closes(self, event: Json) -> bool:
        return any(choice.get("finish_reason") for choice in objects(event.get("choices")))

    def without_usage(self, event: Json) -> Json | None:
        if event.get("usage") is None and not usage_in(event):
            return event
        rest: Json = _less_usage(event)
        if "x_groq" in rest:
            rest["x_groq"] = _less_usage(rest["x_groq"])
        if type(rest.get("choices")) is list:
            rest["choices"] = list(map(_less_usage, rest["choices"]))
        return rest if any(rest.get(key) for key in ("choices", "moderation", "error")) else None


def _less_usage(holder: Any) -> Any:
    return {k: v for k, v in holder.items() if k != "usage"} if type(holder) is dict else holder


def usage_of(raw: Json, final: bool) -> Usage:
    input, output = count(raw.get("prompt_tokens")), count(raw.get("completion_tokens"))
    if raw.keys() <= _TOTALS:
        return Usage(input, output, None, None, None, final, raw)
    # Details stand in an object of their own, or beside the totals under a provider's own name.
    flat = raw
    for key in ("prompt_tokens_details", "completion_tokens_details"):
        if type(details := raw.get(key)) is dict:
            flat = flat | details
    reasoning = count(flat["reasoning_tokens"]) if "reasoning_tokens" in flat else None
    if reasoning and input is not None and output is not None:
        if raw.get("total_tokens") == input + output + reasoning:  # xAI counts them apart
            output += reasoning
    return with_cache(Usage(input, output, None, None, reasoning, final, raw), flat)


def with_cache(usage: Usage, counts: Json) -> Usage:
    """Add the cache's counts. Gateways to Claude may leave them out of the prompt's, as it does.

    That shows in the total, or in counts under Claude's names that are larger than the prompt's.
    Size alone is no sign: xAI's `cached_tokens` may exceed a prompt's count that is right.
    """
    read = usage.cache_read_tokens = _first_count(counts, _CACHE_READS)
    written = usage.cache_write_tokens = _first_count(counts, _CACHE_WRITES)
    if (read or written) and (input := usage.input_tokens) is not None:
        cached = (read or 0) + (written or 0)
        is_claudes = counts.get("cache_read_input_tokens") or written
        is_in_total = counts.get("total_tokens") == input + cached + (usage.output_tokens or 0)
        if is_in_total or (is_claudes and cached > input):
            usage.input_tokens = input + cached
    return usage


def usage_json(usage: Usage) -> Json:
    input, output = usage.input_tokens or 0, usage.output_tokens or 0
    read = reported_only(
        cached_tokens=usage.cache_read_tokens, cache_write_tokens=usage.cache_write_tokens
    )
    written = reported_only(reasoning_tokens=usage.reasoning_tokens)
    return reported_only(
        prompt_tokens=input,
        completion_tokens=output,
        total_tokens=input + output,
        prompt_tokens_details=read or None,
        completion_tokens_details=written or None,
    )


def _first_count(counts: Json, keys: tuple[str, ...]) -> int | None:
    for key in keys:
        if key in counts and (number := count(counts[key])) is not None:
            return number
    return None
