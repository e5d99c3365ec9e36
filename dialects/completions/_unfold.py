"""A completion, as the chunks that would have streamed it: one for each choice, then usage."""

from collections.abc import Iterable, Iterator

from dialects._base.pieces import pieces
from dialects._json.values import Json, objects, string


def unfold(response: Json) -> Iterator[Json]:
    envelope = response.copy()
    usage = envelope.pop("usage") if response.get("usage") else None
    for position, choice in enumerate(response["choices"]):
        entry = {"index": position} | choice if type(choice) is dict else choice
        yield envelope | {"choices": [entry]}
    if usage:
        yield envelope | {"choices": [], "usage": usage}


def in_pieces(events: Iterable[Json], size: int) -> Iterator[Json]:
    """A choice's finish reason and logprobs come with its last piece."""
    for chunk in events:
        for entry in objects(chunk.get("choices")):
            *early, last = pieces(string(entry.get("text")), size) or [""]
            blank = dict.fromkeys(entry) | {"index": entry["index"]}
            yield from (chunk | {"choices": [blank | {"text": text}]} for text in early)
            yield chunk | {"choices": [entry | {"text": last}]}
        if not chunk.get("choices"):
            yield chunk
