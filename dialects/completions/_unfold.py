"""A completion, as the chunks that would have streamed it: one for each choice, then usage."""

from collections.abc import Iterator

from dialects._base.json import Json


def unfold(response: Json) -> Iterator[Json]:
    envelope = response.copy()
    usage = envelope.pop("usage") if response.get("usage") else None
    for position, choice in enumerate(response["choices"]):
        entry = {"index": position} | choice if type(choice) is dict else choice
        yield envelope | {"choices": [entry]}
    if usage:
        yield envelope | {"choices": [], "usage": usage}
