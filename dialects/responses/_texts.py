"""Compare what two events say of one item's text, without keeping the text."""

from typing import Final

from dialects._base.json import Json, string
from dialects.responses._wire import BY_ITEM, texts_of

# How much a text says. A closing event that says less than was streamed is a blank.
NOTHING: Final = 0
BRACES: Final = 1
SOMETHING: Final = 2


def text_of(fields: Json) -> str:
    if channel := BY_ITEM.get(fields["type"]):
        return string(fields.get(channel.key))
    if not (fields.get("content") or fields.get("summary")):
        return ""
    return "".join([string(text) for _, _, text in texts_of(fields)])


def weigh(kind: str, text: str) -> int:
    """For a text, or a piece of one, in an item of this kind."""
    if not text:
        return NOTHING
    return BRACES if kind == "function_call" and not text.strip("{} \t\r\n") else SOMETHING


def weight_of(fields: Json) -> int:
    return weigh(fields["type"], text_of(fields))


def has_placeholder(fields: Json) -> bool:
    """Whether a call is added with `{}`, which like Anthropic's `input` says nothing yet."""
    return fields["type"] == "function_call" and fields.get("arguments") == "{}"


def restates(given: str, first_delta: str) -> bool:
    """Whether the deltas start over, where an item or part was added with text in it."""
    return given.startswith(first_delta) or first_delta.startswith(given)
