"""A completion, as steps. It has a chunk's own shape: one for each choice, then the usage."""

from collections.abc import Iterator

from dialects._base.steps import End, Other, Step
from dialects._json.values import Json


def unfold(response: Json) -> Iterator[Step]:
    envelope = response.copy()
    usage = envelope.pop("usage") if response.get("usage") else None
    for position, choice in enumerate(response["choices"]):
        entry = {"index": position} | choice if type(choice) is dict else choice
        yield Other(envelope | {"choices": [entry]})
    yield End(native=[envelope | {"choices": [], "usage": usage}] if usage else [])
