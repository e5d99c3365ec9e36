"""A chunk that has a whole message, as the chunks in which a model would have sent it."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any

from dialects._base.pieces import pieces
from dialects._json.values import Json, objects, string
from dialects.chat._wire import (
    CALL_KEYS,
    PLAIN_THOUGHTS,
    THOUGHT_LISTS,
    call_kind,
    thought_in,
    thought_key,
)

_THOUGHTS = (*PLAIN_THOUGHTS, *THOUGHT_LISTS)
_PROSE = ("content", "refusal")
_CALLS = ("tool_calls", "function_call")


def in_pieces(events: Iterable[Json], size: int) -> Iterator[Json]:
    for chunk in events:
        for entry in objects(chunk.get("choices")):
            first, *rest = _deltas(entry["delta"], size)
            yield chunk | {"choices": [entry | {"delta": first}]}
            for delta in rest:
                bare = {"index": entry["index"], "delta": delta, "finish_reason": None}
                yield chunk | {"choices": [bare]}
        if not chunk.get("choices"):
            yield chunk


def _deltas(message: Json, size: int) -> Iterator[Json]:
    """The role; reasoning; text; whatever else there is, such as annotations; the calls."""
    said = {key: value for key, value in message.items() if value and key != "role"}
    opening = {key: value for key, value in message.items() if key not in said}
    yield opening | {"content": ""} if "content" in said else opening
    yield from _thoughts({key: said[key] for key in _THOUGHTS if key in said}, size)
    for key in _PROSE:
        yield from ({key: piece} for piece in pieces(string(said.get(key)), size))
    if others := {key: said[key] for key in said if key not in (*_THOUGHTS, *_PROSE, *_CALLS)}:
        yield others
    for call in said.get("tool_calls", ()):
        kind = call_kind(call)
        header, *bodies = _bodies(call[kind], CALL_KEYS[kind], size)
        yield {"tool_calls": [call | {kind: header}]}
        yield from ({"tool_calls": [{"index": call["index"], kind: body}]} for body in bodies)
    if legacy := said.get("function_call"):
        yield from ({"function_call": body} for body in _bodies(legacy, "arguments", size))


def _bodies(whole: Json, key: str, size: int) -> list[Json]:
    """A call's name with a blank text, and then each piece of the text."""
    rest = [{key: piece} for piece in pieces(string(whole.get(key)), size)]
    return [whole | {key: ""} if rest else whole, *rest]


def _thoughts(fields: Json, size: int) -> Iterator[Json]:
    """Fields that mirror one another go side by side, or some clients would show each piece twice.

    Any other follows them whole: its pieces could be taken for a mirror that lags behind.
    """
    texts = [fields[key] for key in PLAIN_THOUGHTS if key in fields]
    columns: dict[str, list[Any]] = {}
    for key, value in fields.items():
        if key in PLAIN_THOUGHTS and value == texts[0]:
            columns[key] = pieces(value, size)
        elif key in THOUGHT_LISTS and _is_indexed(value):
            columns[key] = [[piece] for entry in value for piece in _entries(entry, size)]
    for row in zip_longest(*columns.values()):
        yield {key: value for key, value in zip(columns, row, strict=True) if value}
    if others := {key: value for key, value in fields.items() if key not in columns}:
        yield others


def _is_indexed(entries: Any) -> bool:
    """Python's SDK joins the pieces of a list by `index`, and raises where there is none."""
    indexes = [entry.get("index") for entry in objects(entries)]
    return entries == objects(entries) and indexes == list(range(len(entries)))


def _entries(entry: Json, size: int) -> list[Json]:
    """Its other fields, such as the signature, come with the last piece."""
    key = thought_key(entry)
    if not (key and thought_in(entry)):
        return [entry]
    *early, last = pieces(entry[key], size)
    labels = {"type": entry["type"], "index": entry["index"]}
    return [*(labels | {key: piece} for piece in early), entry | {key: last}]
