"""A reply, as a stream. An event has the reply's own shape, so one is enough."""

from collections.abc import Iterator

from dialects._base.json import Json, objects


def unfold(response: Json) -> Iterator[Json]:
    candidates = response.get("candidates")
    if candidates and candidates == objects(candidates):
        # A later candidate without its index would be read as more of the first.
        rest = [{"index": index} | candidate for index, candidate in enumerate(candidates[1:], 1)]
        response = response | {"candidates": [candidates[0], *rest]}
    yield response
