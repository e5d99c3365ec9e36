"""How a delta's fields add up, those that we have never heard of included."""

from typing import Any

from dialects._base.building import append
from dialects._json.values import Json
from dialects.chat._wire import LABELS

# An entry is looked for at its index and among this many of the last, so that time is linear.
_RECENT = 16


def merge(target: Json, delta: Json, *, may_restate: bool = False) -> None:
    """Strings append, objects merge, lists extend, and anything else replaces but null."""
    for key, value in delta.items():
        kind, so_far = type(value), target.get(key)
        if kind is str:
            if key in LABELS:
                if value or not so_far:
                    target[key] = value
            elif so_far and type(so_far) in (str, bytearray):
                whole = value if type(so_far) is str else value.encode()
                if value and not (may_restate and so_far == whole):
                    append(target, key, value)
            elif value or so_far is None:
                target[key] = value
        elif kind is dict:
            if type(so_far) is not dict:
                so_far = target[key] = {}
            merge(so_far, value, may_restate=may_restate)
        elif kind is list:
            if type(so_far) is not list:
                so_far = target[key] = []
            _extend(so_far, value)
        elif value is not None or key not in target:
            target[key] = value


def _extend(entries: list[Any], new: list[Any]) -> None:
    """Objects with the same `index` are one."""
    for entry in new:
        if type(entry) is not dict:
            entries.append(entry)
            continue
        into = _entry_with(entries, entry.get("index"))
        if into is None:
            entries.append(into := {})
        # Groq sends an entry of `executed_tools` again, whole, when its output is there.
        merge(into, entry, may_restate=True)


def _entry_with(entries: list[Any], index: Any) -> Json | None:
    if type(index) is int:
        for entry in (*entries[index : index + 1], *entries[-_RECENT:]):
            if type(entry) is dict and entry.get("index") == index:
                return entry
    return None
