"""Offer a native's strings to the editors. Every native passes here on its way to a writer."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from typing import Any

from dialects._json.values import Json

EditAside = Callable[[str], str]
_Place = tuple[Hashable, ...]

# An aside is a string that no delta carries and that a person could read: it has a space in it, or
# stands under one of these keys. Ids, signatures and the like must stay as they are.
_READABLE = frozenset(
    (
        *("text", "content", "cited_text", "title", "document_title", "snippet", "url", "uri"),
        *("query", "queries", "webSearchQueries", "code", "arguments", "command", "commands"),
        *("output", "stdout", "stderr", "generated_text", "partial_json", "input", "delta"),
    )
)
_NO_ASIDES = frozenset(
    (
        *("type", "object", "role", "status", "finish_reason", "finishReason", "stop_reason"),
        *("stopReason", "id", "item_id", "call_id", "responseId", "model", "modelVersion"),
        "logprobs",
    )
)


def edited(native: Json, edit: EditAside, repeats: Collection[str] = ()) -> Json:
    """The same object if nothing changes. Editors have already had the texts in `repeats`."""
    return _mapped(native, (), "", lambda place, text: text if text in repeats else edit(text))  # type: ignore[no-any-return]


def edited_together(natives: list[Json], edit: EditAside) -> list[Json]:
    """For events in which a text streams: the strings at one place in each are edited as one.

    If that text changes, the last of those events has all of it, and the others none.
    """
    pieces: defaultdict[_Place, list[str]] = defaultdict(list)

    def gather(place: _Place, text: str) -> str:
        pieces[place].append(text)
        return text

    for native in natives:
        _mapped(native, _subject_of(native), "", gather)
    edited_pieces = {place: iter(_edited_pieces(texts, edit)) for place, texts in pieces.items()}
    return [
        _mapped(native, _subject_of(native), "", lambda place, _: next(edited_pieces[place]))
        for native in natives
    ]


def _edited_pieces(pieces: list[str], edit: EditAside) -> list[str]:
    # Groq says a tool's arguments again, whole, beside its output.
    if len(set(pieces)) == 1 < len(pieces) and (new := edit(pieces[0])) != pieces[0]:
        return [new] * len(pieces)
    whole = "".join(pieces)
    return pieces if (new := edit(whole)) == whole else [*[""] * (len(pieces) - 1), new]


def _subject_of(event: Json) -> _Place:
    labels = (value for key, value in event.items() if key == "type" or key.endswith("_index"))
    return tuple(label for label in labels if type(label) in (str, int))


def _mapped(holder: Any, place: _Place, key: str, change: Callable[[_Place, str], str]) -> Any:
    """`key` is that of the object or list, which a list's entries count as theirs."""
    copy, is_object = holder, type(holder) is dict
    for slot, value in holder.items() if is_object else enumerate(holder):
        name = str(slot) if is_object else key
        if not value or name in _NO_ASIDES:
            continue
        if type(value) is str:
            if not (name in _READABLE or " " in value):
                continue
            step = slot if is_object else (id(holder), slot)
            is_same = (new := change((*place, step), value)) == value
        elif type(value) in (dict, list):
            step = slot if is_object else _label_of(value)
            is_same = (new := _mapped(value, (*place, step), name, change)) is value
        else:
            continue
        if not is_same:
            copy = holder.copy() if copy is holder else copy
            copy[slot] = new
    return copy


def _label_of(entry: Any) -> Hashable:
    """Clients join the entries of a streamed list that have the same `index`, and no others."""
    index = entry.get("index") if type(entry) is dict else None
    return index if type(index) is int else (id(entry),)
