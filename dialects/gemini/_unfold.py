"""A reply, as steps. An event has the reply's own shape, so one is enough."""

from collections.abc import Iterator

from dialects._base.steps import Other, Step
from dialects._json.values import Json, objects


def unfold(response: Json) -> Iterator[Step]:
    candidates = response.get("candidates")
    if candidates and candidates == objects(candidates):
        # A later candidate without its index would be read as more of the first.
        rest = [{"index": index} | candidate for index, candidate in enumerate(candidates[1:], 1)]
        response = response | {"candidates": [candidates[0], *rest]}
    yield Other(response)
