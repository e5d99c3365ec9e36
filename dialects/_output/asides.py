"""Offer a native's strings to the editors. Every native passes here on its way to a writer.

Every string is an *aside*, unless the dialect's `Vocabulary` shows that it is no text, or it is
media. So a field that we have never heard of is offered, whatever it is called.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from functools import partial
from typing import Any

from dialects._base.writer import Vocabulary
from dialects._json.values import Json

EditAside = Callable[[str], str]
_Place = tuple[Hashable, ...]
_Change = Callable[[_Place, str], str]

# As `end_turn`, `reasoning.text`, `image/png` or `web_search_20250305`, and unlike a secret.
_IS_WORD = re.compile(r"[A-Za-z_./]{1,64}(?:[\d_]{1,16}|\d{1,2}[a-z])?").fullmatch
_IS_BASE64 = re.compile(r"[A-Za-z0-9+/]+={0,2}|[\w-]{256,}={0,2}", re.ASCII).fullmatch
# A `data:` URL, or base64 that starts as a PNG, JPEG, GIF, WebP, WAV, PDF, MP3 or Ogg file does.
_IS_MEDIA = re.compile(
    r"data:[\w.+-]+/[\w.+-]+(?:;[\w.+=-]+)*;base64,[\w+/=-]*|data:(?:image|audio|video)/\S+"
    r"|(?:iVBORw0KGgo|[/_]9j[/_]|R0lGOD|UklGR|JVBERi0|SUQz|T2dnUw)[\w+/-]{32,}={0,2}",
    re.ASCII,
).fullmatch
_SHORTEST_MEDIA = 16
# The types of object whose `data` is a signature.
_SEALED = ("redacted_thinking", "reasoning.encrypted")
# The keys in these are a model's or a user's own, and so they are text too.
_FREE_FORM = frozenset(("input", "args", "arguments", "json", "metadata", "env", "variables"))


class Asides:
    __slots__ = ("_vocabulary", "edit")

    def __init__(self, edit: EditAside, vocabulary: Vocabulary) -> None:
        self.edit, self._vocabulary = edit, vocabulary

    def edited(self, native: Json, repeats: Collection[str] = ()) -> Json:
        """The same object if nothing changes. Editors have already had the texts in `repeats`."""
        edit = self.edit
        return self._known(native, (), lambda _, text: text if text in repeats else edit(text))

    def edited_together(self, natives: list[Json]) -> list[Json]:
        """For events in which a text streams: the strings at one place in each are edited as one.

        If that text changes, the last of those events has all of it, and the others none.
        """
        pieces: defaultdict[_Place, list[str]] = defaultdict(list)

        def gather(place: _Place, text: str) -> str:
            pieces[place].append(text)
            return text

        for native in natives:
            self._known(native, _subject_of(native), gather)
        edited = {place: iter(self._edited_pieces(texts)) for place, texts in pieces.items()}
        return [
            self._known(native, _subject_of(native), lambda place, _: next(edited[place]))
            for native in natives
        ]

    def _edited_pieces(self, pieces: list[str]) -> list[str]:
        # Groq says a tool's arguments again, whole, beside its output.
        if len(set(pieces)) == 1 < len(pieces) and (new := self.edit(pieces[0])) != pieces[0]:
            return [new] * len(pieces)
        whole = "".join(pieces)
        return pieces if (new := self.edit(whole)) == whole else [*[""] * (len(pieces) - 1), new]

    def _known(self, holder: Json, place: _Place, change: _Change) -> Json:
        """For an object of the protocol's own, in which a key says what its string is."""
        vocabulary, copy = self._vocabulary, holder
        for key, value in holder.items():
            kind = type(value)
            if kind is str:
                if key in vocabulary.ids or (key in vocabulary.words and _IS_WORD(value)):
                    continue
                if key in vocabulary.media and _holds_no_text(holder, value):
                    continue
            elif not (value and (kind is dict or kind is list)):
                continue
            new: Any
            if kind is dict and key in vocabulary.objects:
                new = self._known(value, (*place, key), change)
            elif kind is list and key in vocabulary.objects:
                new = _each(value, (*place, key), change, self._known)
            else:
                new = _unknown(value, (*place, key), change, key in _FREE_FORM)
            if new is not value:
                if not new and key in vocabulary.words:  # a blank finish reason would be none
                    new = "unknown"
                copy = holder.copy() if copy is holder else copy
                copy[key] = new
        return copy


def _holds_no_text(holder: Json, value: str) -> bool:
    kind = holder.get("type")
    return kind in _SEALED or (kind != "text" and _IS_BASE64(value) is not None)


def _unknown(value: Any, place: _Place, change: _Change, has_own_keys: bool = False) -> Any:
    """The value itself if nothing in it changes."""
    if type(value) is str:
        if not value or (len(value) >= _SHORTEST_MEDIA and _IS_MEDIA(value)):
            return value
        return value if (new := change(place, value)) == value else new
    if type(value) is list:
        return _each(value, place, change, partial(_unknown, has_own_keys=has_own_keys))
    if type(value) is not dict:
        return value
    copy, is_same = {}, True
    for key, child in value.items():
        name = key
        if has_own_keys or not key.isidentifier():
            name = _unknown(key, (id(value), key), change)
        copy[name] = _unknown(child, (*place, key), change, has_own_keys or key in _FREE_FORM)
        is_same = is_same and name is key and copy[name] is child
    return value if is_same else copy


def _each(
    entries: list[Any], place: _Place, change: _Change, walk: Callable[[Any, _Place, _Change], Any]
) -> list[Any]:
    """Clients join the objects of a streamed list that have the same `index`, and nothing else."""
    copy = entries
    for position, entry in enumerate(entries):
        if type(entry) is dict:
            index = entry.get("index")
            new = walk(entry, (*place, index if type(index) is int else (id(entry),)), change)
        else:
            new = _unknown(entry, (id(entries), position), change)
        if new is not entry:
            copy = entries.copy() if copy is entries else copy
            copy[position] = new
    return copy


def _subject_of(event: Json) -> _Place:
    labels = (value for key, value in event.items() if key == "type" or key.endswith("_index"))
    return tuple(label for label in labels if type(label) in (str, int))
