"""Anthropic's token counts, as a `Usage`."""

from dialects._json.values import Json, count, objects, total
from dialects._result import Usage


def neutral_usage(raw: Json, *, final: bool) -> Usage:
    uncached, read, written, output = _counts(raw)
    if "iterations" in raw:
        # The top-level counts leave out compaction. An advisor's iterations are another model's.
        passes = [each for each in objects(raw["iterations"]) if each.get("type") == "compaction"]
        uncached, read, written, output = map(total, _counts(raw), *map(_counts, passes))
    details = raw.get("output_tokens_details")
    thinking = count(details.get("thinking_tokens")) if type(details) is dict else None
    return Usage(total(uncached, read, written), output, read, written, thinking, final, raw)


def _counts(raw: Json) -> tuple[int | None, ...]:
    return (
        count(raw.get("input_tokens")),
        count(raw.get("cache_read_input_tokens")),
        count(raw.get("cache_creation_input_tokens")),
        count(raw.get("output_tokens")),
    )
