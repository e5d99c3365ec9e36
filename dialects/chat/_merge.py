"""How a delta's fields add up, those that we have never heard of included."""

from itertools import chain
from typing import Any

from dialects._base.building import append
from dialects._json.values import Json
from dialects.chat._wire import LABELS

# An entry is looked for at its index and among this many of the last, so that time is linear.
_RECENT = 16


def merge(
    target: Json, delta: Json, owned: dict[Any, Any] | None = None, *, may_restate: bool = False
) -> None:
    """Strings append, objects merge, lists extend, and anything else replaces but null.

    A copy would double the memory, so `target` shares an object with its event until more is merged
    into it. `owned` is the tree of the keys that were copied for that: pass it again each time.
    """
    owned = {} if owned is None else owned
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
        elif kind is dict and type(so_far) is dict:
            merge(_own(target, key, owned), value, owned[key], may_restate=may_restate)
        elif kind is list:
            if type(so_far) is not list:
                target[key], owned[key] = [], {}
            _extend(_own(target, key, owned), value, owned[key])
        elif value is not None or key not in target:
            target[key] = value
            owned.pop(key, None)


def _own(holder: Any, key: str | int, owned: dict[Any, Any]) -> Any:
    if key not in owned:
        holder[key], owned[key] = holder[key].copy(), {}
    return holder[key]


def _extend(entries: list[Any], new: list[Any], owned: dict[Any, Any]) -> None:
    """Objects with the same `index` are one."""
    for entry in new:
        place = _place_of(entries, entry.get("index")) if type(entry) is dict else None
        if place is None:
            entries.append(entry)
        else:  # Groq sends an entry of `executed_tools` again, whole, when its output is there
            merge(_own(entries, place, owned), entry, owned[place], may_restate=True)


def _place_of(entries: list[Any], index: Any) -> int | None:
    if type(index) is int:
        places = range(len(entries))
        for place in chain(places[index : index + 1], places[-_RECENT:]):
            if type(entries[place]) is dict and entries[place].get("index") == index:
                return int(place)
    return None
