"""A choice's reasoning, which providers put in any of five fields, and often in several."""

from typing import Any

from dialects._json.values import Json, objects
from dialects.chat._merge import merge
from dialects.chat._wire import PLAIN_THOUGHTS, THOUGHT_LISTS, thought_in, thought_key


class Thoughts:
    """Counts mirrored reasoning once, whether the copy comes in the same delta or lags behind."""

    def __init__(self, keeps_text: bool) -> None:
        self.utf8 = bytearray()
        self._keeps_text = keeps_text
        self._reached: dict[str, int] = {}  # how far into the text each field has come
        self._has_plain = False
        self._keeps_pace: dict[str, bool] = {}  # by list: it had the plain field's last piece too
        self._owned: dict[int, dict[Any, Any]] = {}  # for `merge`, of each list's last entry
        self._is_sealed = False  # the last entry of a list has had its text, and then its signature

    def add(self, delta: Json) -> bytearray:
        """Add a clean delta's reasoning, and return the part that is new."""
        text = self.utf8
        if not self._keeps_text:
            text.clear()
            self._reached.clear()
        start, reached = len(text), self._reached
        for field, piece in self._pieces(delta).items():
            if reached.get(field, 0) == len(text):  # as usual, the field is level with the text
                text += piece
                reached[field] = len(text)
                continue
            # It may go on where its field stopped, mirror another field of this delta, or be new.
            for offset in (reached.get(field, 0), start, len(text)):
                if piece.startswith(said := text[offset : offset + len(piece)]):
                    text += piece[len(said) :]
                    reached[field] = offset + len(piece)
                    break
        return text[start:]

    def is_level(self, delta: Json) -> bool:
        """Whether none of this delta's fields lags behind, so that any more of them is new."""
        if len(self._reached) < 2:
            return True
        fields = (
            ["reasoning_content"] if type(delta.get("content")) is list else self._pieces(delta)
        )
        return all(self._reached.get(field) == len(self.utf8) for field in fields)

    def _pieces(self, delta: Json) -> dict[str, bytes]:
        pieces, is_first = {}, not self._has_plain
        for key, text in delta.items():
            if key in PLAIN_THOUGHTS and text:
                pieces[key], self._has_plain = text.encode(), True
        plain = list(pieces.values())
        for key in THOUGHT_LISTS:
            if key in delta and (text := "".join(map(thought_in, objects(delta[key]))).encode()):
                # Beside a plain field, a list only repeats it: in pieces, or whole with the
                # signature. But one that has kept pace with it may go on alone.
                if plain:
                    self._keeps_pace[key] = text in plain
                    if is_first and text != plain[0] and text.startswith(plain[0]):
                        pieces[key] = text  # as in a whole message of that kind
                elif not self._has_plain:
                    pieces[key] = text
                elif self._keeps_pace.get(key) and not self._restates(text, delta[key]):
                    pieces[key], self._reached[key] = text, len(self.utf8)
        return pieces

    def _restates(self, text: bytes, entries: list[Any]) -> bool:
        is_signed = any(entry.get("signature") for entry in objects(entries))
        return is_signed or (len(text) == len(self.utf8) and text == self.utf8)

    def extend(self, entries: list[Any], new: list[Any]) -> None:
        """Add to a list such as `reasoning_details`, in which an entry may continue the last."""
        for entry in new:
            if type(entry) is not dict:
                entries.append(entry)
                continue
            has_text = bool(thought_in(entry))
            if not (entries and _continues(entries[-1], entry)) or (self._is_sealed and has_text):
                entries.append({})
                self._is_sealed, self._owned[id(entries)] = False, {}
            last = entries[-1]
            if entry.get("signature") and not has_text and last.get(thought_key(last) or ""):
                self._is_sealed = True
            merge(last, entry, self._owned.get(id(entries)))


def _continues(last: Any, entry: Json) -> bool:
    """Neighbours merge, unless they are told apart or one's signature would be lost."""
    if type(last) is not dict or not thought_key(entry) or last.get("type") != entry["type"]:
        return False
    for key in ("index", "id", "signature"):
        ours, theirs = last.get(key), entry.get(key)
        if ours != theirs and ours not in (None, "") and theirs not in (None, ""):
            return False
    return True
