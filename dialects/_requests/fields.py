"""Read the fields of a request that may be any JSON at all. Null counts as absent."""

import math
from collections.abc import Collection, Iterator
from typing import Any, Final, TypeVar

from pydantic_core import to_json

from dialects._json.values import MAX_DEPTH, Json, cleaned, dump, parse, whole
from dialects._request_error import RequestError
from dialects._requests.conversation import Conversation, Losses

MAX_REQUEST_SIZE: Final = 64 * 2**20
_LONGEST_NAME = 2048  # of a model, a tool or a call; Bedrock's ARNs are the longest
_NAMES = {str: "a string", dict: "an object", list: "an array", bool: "true or false"}
_T = TypeVar("_T", str, Json, list[Any], bool)
_Trail = tuple[Any, str | int] | None  # the parent's trail, and the key in the parent


class Refused(Exception):
    """A field that cannot be translated. Its path is only worked out if this is raised."""

    def __init__(self, holder: Json | list[Any], key: str | int | None, why: str) -> None:
        self.holder, self.key, self.why = holder, key, why

    def within(self, body: Json) -> RequestError:
        trail = next((trail for value, trail, _ in _walk(body) if value is self.holder), None)
        return RequestError(_path(trail if self.key is None else (trail, self.key)), self.why)


def checked_copy(body: object) -> Json:
    """A copy that is strict JSON, within the limits, and shares nothing with the caller's."""
    if not isinstance(body, dict):
        raise RequestError("body", f"expected a JSON object, got {type(body).__name__}")
    try:
        text = to_json(body, inf_nan_mode="constants")
        copy: Json | None = parse(text) if len(text) <= MAX_REQUEST_SIZE else None
    except ValueError:
        _refuse_what_is_not_json(body)
        try:  # agents that shorten a tool's output cut surrogate pairs in half
            text = dump(cleaned(body))
            copy = parse(text) if len(text) <= MAX_REQUEST_SIZE else None
        except (ValueError, TypeError, AttributeError):
            raise RequestError("body", "it is not JSON, or has too long a number") from None
    if copy is None:
        raise RequestError("body", f"it passes the size limit ({MAX_REQUEST_SIZE} bytes)")
    return copy


def _refuse_what_is_not_json(body: Json) -> None:
    for value, trail, depth in _walk(body):
        if depth >= MAX_DEPTH:
            raise RequestError(_path(trail), f"it passes the depth limit ({MAX_DEPTH})")
        if type(value) is float and not math.isfinite(value):
            raise RequestError(_path(trail), "expected a finite number")


def _walk(root: Json) -> Iterator[tuple[Any, _Trail, int]]:
    stack: list[tuple[Any, _Trail, int]] = [(root, None, 0)]
    while stack:
        value, trail, depth = entry = stack.pop()
        yield entry
        if isinstance(value, (dict, list)):
            children = value.items() if isinstance(value, dict) else enumerate(value)
            for key, child in children:
                if isinstance(child, (dict, list, float)):
                    stack.append((child, (trail, key), depth + 1))


def _path(trail: _Trail) -> str:
    steps = []
    while trail:
        trail, key = trail
        steps.append(f"[{key}]" if type(key) is int else "." + ascii(str(key)[:60])[1:-1])
    return "".join(reversed(steps)).removeprefix(".")[:200] or "body"


def value_in(text: str) -> Any:
    """The JSON in a string, or `None`. A number such as 1e999 parses, but cannot be sent on."""
    value = whole(text)
    written = to_json(value, inf_nan_mode="constants")
    try:
        return parse(written) if b"Infinity" in written else value
    except ValueError:
        return None


def optional(holder: Json, key: str, kind: type[_T]) -> _T:
    """The field, or else the empty value of its kind."""
    value = holder.get(key)
    if type(value) is kind:
        return value
    if value is None:
        return kind()
    raise Refused(holder, key, f"expected {_NAMES[kind]}")


def required(holder: Json, key: str, kind: type[_T]) -> _T:
    value = holder.get(key)
    if type(value) is kind:
        return value
    raise Refused(holder, key, f"expected {_NAMES[kind]}")


def name_at(holder: Json, key: str, *, may_lack: bool = False) -> str:
    name = optional(holder, key, str)
    if len(name) > _LONGEST_NAME or not (name or may_lack):
        raise Refused(holder, key, f"expected a string of 1 to {_LONGEST_NAME} characters")
    return name


def flag(holder: Json, key: str) -> bool | None:
    return None if holder.get(key) is None else required(holder, key, bool)


def entries(holder: Json, key: str) -> list[Json]:
    values: list[Json] = optional(holder, key, list)
    for index, value in enumerate(values):
        if type(value) is not dict:
            raise Refused(values, index, "expected an object")
    return values


def strings(holder: Json, key: str) -> list[str]:
    """One string stands for a list of one. Empty ones are left out."""
    value = holder.get(key)
    values = [value] if type(value) is str else optional(holder, key, list)
    for index, value in enumerate(values):
        if type(value) is not str:
            raise Refused(values, index, "expected a string")
    return [value for value in values if value]


def one_of(holder: Json, key: str, words: Collection[str]) -> str:
    word = optional(holder, key, str).lower()
    if word and word not in words:
        raise Refused(holder, key, f"expected one of {', '.join(words)}")
    return word


def integer(holder: Json, key: str, least: float = 1) -> int | None:
    value = holder.get(key)
    if type(value) is float and value.is_integer():
        value = int(value)
    if value is None or (type(value) is int and value >= least):
        return value
    bound = "" if math.isinf(least) else f" of at least {least}"
    raise Refused(holder, key, f"expected a whole number{bound}")


_RANGES = {
    "temperature": (0, 2),
    "top_p": (0, 1),
    "presence_penalty": (-2, 2),
    "frequency_penalty": (-2, 2),
}
# Every API's. Clients send them unasked, and some models refuse the very field.
_DEFAULTS = {"n": 1, "presence_penalty": 0, "frequency_penalty": 0}


def read_settings(holder: Json, names: dict[str, str], into: Conversation) -> None:
    """`names` gives the client's name for each of its numeric settings."""
    for name, key in names.items():
        value = holder.get(key)
        if value is None or (value == -1 and name in ("top_p", "top_k")):  # -1 once meant "not set"
            continue
        if name in _RANGES:
            low, high = _RANGES[name]
            if type(value) not in (int, float) or not low <= value <= high:
                raise Refused(holder, key, f"expected a number from {low} to {high}")
        else:
            value = integer(holder, key, 1 if name == "n" else -math.inf)
        if value != _DEFAULTS.get(name):
            into.settings[name] = value


def cache_mark(holder: Json) -> Json | None:
    """Anthropic's, which OpenRouter takes too, or OpenAI's."""
    if "cache_control" not in holder and "prompt_cache_breakpoint" not in holder:
        return None
    mark = optional(holder, "cache_control", dict)
    if not (mark or holder.get("prompt_cache_breakpoint")):
        return None
    return {"type": "ephemeral"} | ({"ttl": "1h"} if mark.get("ttl") == "1h" else {})


def list_unknown(holder: Json, known: Collection[str], losses: Losses) -> None:
    for key, value in holder.items():
        if key not in known and value not in (None, [], {}):
            losses.add("dropped-setting", key)


def unknown_type(holder: Json) -> Refused:
    kind = required(holder, "type", str)
    return Refused(holder, "type", f"{kind[:60]!a} has no place in another dialect")


def stored(holder: Json, key: str | None) -> Refused:
    return Refused(
        holder, key, "it refers to what one provider has stored, which no other can read"
    )


def refuse_stored(holder: Json, *keys: str) -> None:
    for key in keys:
        if holder.get(key):
            raise stored(holder, key)
