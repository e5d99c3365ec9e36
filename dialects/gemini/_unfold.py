"""A reply, as steps. An event has the reply's own shape, so one is nearly always enough."""

from collections.abc import Iterator

from dialects._base.steps import Other, Step
from dialects._json.values import Json, at, objects, without
from dialects.gemini._wire import is_blocked


def unfold(response: Json) -> Iterator[Step]:
    candidates = response.get("candidates")
    if candidates and candidates == objects(candidates):
        # A later candidate without its index would be read as more of the first.
        rest = [{"index": index} | candidate for index, candidate in enumerate(candidates[1:], 1)]
        response = response | {"candidates": [candidates[0], *rest]}
        if is_blocked(response) and any(at(each, "content", "parts") for each in candidates):
            # The AI SDK discards the parts that come with a block reason, or after it.
            yield Other(without(response, "promptFeedback", "usageMetadata"))
            response = without(response, "candidates")
    yield Other(response)
