"""Anthropic's token counts, as a `Usage`."""

from dialects._base.json import Json, count, mapping, objects, total
from dialects._result import Usage


def neutral_usage(raw: Json, *, final: bool) -> Usage:
    uncached, read, written, output = _counts(raw)
    # The top-level counts leave out compaction. An advisor's iterations are another model's.
    for iteration in objects(raw.get("iterations")):
        if iteration.get("type") == "compaction":
            sums = map(total, (uncached, read, written, output), _counts(iteration))
            uncached, read, written, output = sums
    thinking = count(mapping(raw.get("output_tokens_details")).get("thinking_tokens"))
    return Usage(total(uncached, read, written), output, read, written, thinking, final, raw)


def _counts(raw: Json) -> tuple[int | None, ...]:
    return (
        count(raw.get("input_tokens")),
        count(raw.get("cache_read_input_tokens")),
        count(raw.get("cache_creation_input_tokens")),
        count(raw.get("output_tokens")),
    )
