"""A reply, as a stream. An event has the reply's own shape, so one is enough."""

from collections.abc import Iterable, Iterator

from dialects._base.pieces import copies_in_pieces
from dialects._json.values import Json, at, objects
from dialects.gemini._wire import is_plain_text

_IN_EVERY_EVENT = ("modelVersion", "responseId", "createTime")


def unfold(response: Json) -> Iterator[Json]:
    candidates = response.get("candidates")
    if candidates and candidates == objects(candidates):
        # A later candidate without its index would be read as more of the first.
        rest = [{"index": index} | candidate for index, candidate in enumerate(candidates[1:], 1)]
        response = response | {"candidates": [candidates[0], *rest]}
    yield response


def in_pieces(events: Iterable[Json], size: int) -> Iterator[Json]:
    """An event for each part. A candidate's last comes with its other fields, and the usage."""
    for event in events:
        labels = {key: event[key] for key in _IN_EVERY_EVENT if key in event}
        endings = []
        for candidate in objects(event.get("candidates")):
            *early, ending = _candidate_in_pieces(candidate, size)
            yield from ({"candidates": [piece], **labels} for piece in early)
            endings.append(ending)
        yield event | {"candidates": endings} if endings else event


def _candidate_in_pieces(candidate: Json, size: int) -> list[Json]:
    """A call stays whole, as Gemini sends it. So does a signed text, which is never rejoined."""
    contents = [
        {"content": candidate["content"] | {"parts": [piece]}}
        for part in objects(at(candidate, "content", "parts"))
        for piece in (copies_in_pieces(part, size, ("text",)) if is_plain_text(part) else [part])
    ]
    *early, last = contents or [{}]
    index = {"index": candidate["index"]} if "index" in candidate else {}
    return [*(content | index for content in early), candidate | last]
