"""How a delta's fields add up, those that we have never heard of included. Part of the fold."""

import base64
import binascii
import re
from typing import Any

from dialects._base.json import Json, at, string
from dialects._fold import Filler, append, built
from dialects.chat._wire import CALL_KEYS, LABELS, THOUGHT_LISTS, thought_key

_AFTER_PADDING = re.compile(r"(?<==)(?!=)")


class Entries(list[Any]):
    """A list whose objects merge by their `index`."""

    is_sealed = False
    """The last is a thought whose signature has come after its text."""

    def __init__(self) -> None:
        self.by_index: dict[int, Json] = {}


def merge(target: Json, delta: Json, *, may_restate: bool = False) -> None:
    """Strings append, objects merge, lists extend, and anything else replaces but null."""
    for key, value in delta.items():
        kind, so_far = type(value), target.get(key)
        if kind is str:
            if key in LABELS:
                if value or not so_far:
                    target[key] = value
            elif type(so_far) is bytearray:
                if not (may_restate and so_far == value.encode()):
                    so_far += value.encode()
            elif so_far and type(so_far) is str:
                if value and not (may_restate and so_far == value):
                    append(target, key, value)
            elif value or so_far is None:
                target[key] = value
        elif kind is dict:
            if type(so_far) is not dict:
                so_far = target[key] = {}
            merge(so_far, value, may_restate=may_restate)
        elif kind is list:
            if type(so_far) is not Entries:
                so_far = target[key] = Entries()
            _extend(so_far, value, key)
        elif kind is not Filler and (value is not None or key not in target):
            target[key] = value


def _extend(entries: Entries, new: list[Any], key: str) -> None:
    for entry in new:
        if type(entry) is not dict:
            entries.append(entry)
            continue
        index = entry.get("index")
        if key in THOUGHT_LISTS:
            into = _thought_to_join(entries, entry)
        else:
            into = entries.by_index.get(index) if type(index) is int else None
        if into is None:
            entries.append(into := {})
            if type(index) is int:
                entries.by_index[index] = into
        if key == "tool_calls":
            _join_name(into, entry)
        # Groq sends an entry of `executed_tools` again, whole, when its output is there.
        merge(into, entry, may_restate=key != "tool_calls" and key not in THOUGHT_LISTS)


def _join_name(call: Json, fragment: Json) -> None:
    """Mend lets only the new part of a name by. Make it the whole, which then replaces."""
    for kind in CALL_KEYS:
        if kind in call and (more := string(at(fragment, kind, "name"))):
            fragment[kind]["name"] = string(at(call, kind, "name")) + more


def _thought_to_join(entries: Entries, entry: Json) -> Json | None:
    has_text = bool(entry.get(thought_key(entry) or ""))
    if not (entries and _continues(entries[-1], entry)) or (entries.is_sealed and has_text):
        entries.is_sealed = False
        return None
    last: Json = entries[-1]
    if entry.get("signature") and not has_text and last.get(thought_key(last) or ""):
        entries.is_sealed = True
    return last


def _continues(last: Any, entry: Json) -> bool:
    """Neighbouring thoughts merge, unless they are told apart or one's signature would be lost."""
    if type(last) is not dict or not thought_key(entry) or last.get("type") != entry["type"]:
        return False
    for key in ("index", "id", "signature"):
        ours, theirs = last.get(key), entry.get(key)
        if (
            type(theirs) is not Filler
            and ours != theirs
            and not {str(ours), str(theirs)} & {"None", ""}
        ):
            return False
    return True


def message_of(merged: Json) -> Json:
    """The finished message, from merged deltas."""
    message: Json = built(merged)
    message.setdefault("content", None)
    for key in ("tool_calls", "annotations"):
        for entry in message[key] if type(message.get(key)) is list else ():
            if type(entry) is dict:
                entry.pop("index", None)
    audio = message.get("audio")
    if type(audio) is dict and type(audio.get("data")) is str:
        audio["data"] = _as_one_base64(audio["data"])
    return message


def _as_one_base64(pieces: str) -> str:
    """Each piece is padded, and a decoder stops at the first padding."""
    if "=" not in pieces.rstrip("="):
        return pieces
    try:
        sound = [base64.b64decode(piece, validate=True) for piece in _AFTER_PADDING.split(pieces)]
    except (binascii.Error, ValueError):
        return pieces
    return base64.b64encode(b"".join(sound)).decode()
