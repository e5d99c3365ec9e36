"""Read and write JSON that may be anything at all."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, Final

from pydantic_core import PydanticSerializationError, from_json, to_json

from dialects._json.budget import (
    LARGE_JSON,
    MAX_RESPONSE_SIZE,
    NO_PARSING,
    check_memory,
    surely_light,
    too_heavy,
)

Json = dict[str, Any]
Path = tuple[str | int, ...]

# The limits of `from_json`, which the fallback parser is held to as well.
MAX_DEPTH: Final = 200
MAX_NUMBER_LENGTH: Final = 4300

_LARGEST_COUNT = 2**63
_LONG_LIST = 128
_MAY_HOLD_FLOATS = frozenset((dict, list, float))


def parse(text: bytes | str) -> Any:
    """Strict JSON, quickly. Raises `ValueError`."""
    # The parser's string cache is shared by all streams, and would keep their text.
    return from_json(text, allow_inf_nan=False, cache_strings=False)


class JsonLimit(ValueError):
    """The text may be JSON, but is nested too deeply or has too long a number."""


class TooHeavy(JsonLimit):
    """Parsed, the text would take more memory than the limit allows."""


def check_weight(payload: bytes, limit: int) -> None:
    if len(payload) > surely_light(limit) and too_heavy([payload], limit):
        raise TooHeavy(f"parsed, it would be too large for max_response_size ({limit} bytes)")
    if len(payload) > LARGE_JSON:
        check_memory(payload)


def load_leniently(payload: bytes) -> Any:
    """Parse what `from_json` refuses: bad UTF-8 becomes U+FFFD, and surrogate halves stay."""
    too_deep = JsonLimit(f"JSON is nested deeper than the depth limit ({MAX_DEPTH})")
    try:
        value = json.loads(
            payload.decode("utf-8", "replace"),
            parse_int=lambda digits: int(_short_number(digits)),
            parse_float=lambda digits: float(_short_number(digits)),
        )
    except RecursionError:
        raise too_deep from None
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        level = [child for parent in level for _, child in _children(parent)]
        if not level:
            return value
    raise too_deep


def _short_number(digits: str) -> str:
    if len(digits) > MAX_NUMBER_LENGTH:
        raise JsonLimit(f"a JSON number passes the length limit ({MAX_NUMBER_LENGTH} digits)")
    return digits


def load(payload: bytes, limit: int = MAX_RESPONSE_SIZE) -> Any:
    """Parse strictly, or else leniently. Raises `ValueError`."""
    check_weight(payload, limit)
    try:
        return parse(payload)
    except ValueError:
        return load_leniently(payload)


def whole(text: str, limit: int = MAX_RESPONSE_SIZE) -> Any:
    """The value of a call's argument text, or `None` unless it is whole JSON within the limit."""
    if limit == NO_PARSING:
        return None
    if len(text) > surely_light(limit) and too_heavy(
        [text.encode("utf-8", "surrogatepass")], limit
    ):
        return None
    try:
        return parse(text)
    except ValueError as error:
        if "\\u" not in text or "expected value" in str(error):
            return None
    try:
        return cleaned(load_leniently(text.encode()))
    except ValueError:
        return None


def may_go_on(text: bytes | bytearray, limit: int) -> bool:
    """Whether it is JSON as far as it goes, whole or cut. Past the limit, that is assumed."""
    if len(text) > surely_light(limit) and too_heavy([text], limit):
        return True
    try:
        from_json(text.decode("utf-8", "ignore"), cache_strings=False)
    except ValueError as error:
        return str(error).startswith(("EOF", "recursion"))
    return True


def dump(value: Any) -> bytes:
    """Compact JSON on one line."""
    try:
        return to_json(value, inf_nan_mode="null")
    except PydanticSerializationError:  # a surrogate half, which only an escape can spell
        return json.dumps(value, separators=(",", ":")).encode()


def without_halves(text: str) -> str:
    """Join surrogate pairs, and replace lone halves with U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def cleaned(value: Any) -> Any:
    """A deep copy that is strict JSON: no surrogate halves, and null for NaN and infinities."""
    kind = type(value)
    if kind is dict:
        return {without_halves(key): cleaned(child) for key, child in value.items()}
    if kind is list:
        return [cleaned(child) for child in value]
    if kind is str:
        return without_halves(value)
    return None if kind is float and not math.isfinite(value) else value


def without_infinities(value: Any) -> Any:
    """A deep copy with null for NaN and infinities."""
    if type(value) is dict:
        return {key: without_infinities(child) for key, child in value.items()}
    if type(value) is list:
        return [without_infinities(child) for child in value]
    return None if type(value) is float and not math.isfinite(value) else value


def has_halves(value: Any) -> bool:
    try:
        to_json(value)
    except PydanticSerializationError:
        return True
    return False


def is_finite(value: Json) -> bool:
    """Whether it has no NaN and no infinity."""
    containers: list[Iterable[Any]] = [value.values()]
    for children in containers:
        for child in children:
            if type(child) in _MAY_HOLD_FLOATS:
                if type(child) is dict:
                    containers.append(child.values())
                elif type(child) is not list:
                    if not math.isfinite(child):
                        return False
                elif len(child) < _LONG_LIST:
                    containers.append(child)
                elif not _is_finite_as_text(child):
                    return all(math.isfinite(x) for _, x in leaves(value) if type(x) is float)
    return True


def _is_finite_as_text(entries: list[Any]) -> bool:
    """Fast path for logprobs, in a third of a walk's time. A text may raise a false alarm."""
    try:
        for start in range(0, len(entries), _LONG_LIST):
            text = to_json(entries[start : start + _LONG_LIST], inf_nan_mode="constants")
            if (b"I" in text and b"Infinity" in text) or (b"N" in text and b"NaN" in text):
                return False
    except PydanticSerializationError:
        return False
    return True


def _children(value: Any) -> Iterator[tuple[Any, Any]]:
    if type(value) is dict:
        return iter(value.items())
    return enumerate(value if type(value) is list else ())


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every scalar with its path, in the order written."""
    for key, child in _children(value):
        if type(child) is dict or type(child) is list:
            yield from leaves(child, (*path, key))
        else:
            yield (*path, key), child


def at(value: Any, *path: str | int) -> Any:
    """The value at a path, or `None` if anything on the way is missing or of another type."""
    for key in path:
        if type(value) is dict:
            value = value.get(key)
        elif type(value) is list and type(key) is int and key < len(value):
            value = value[key]
        else:
            return None
    return value


def string(value: Any) -> str:
    return value if type(value) is str else ""


def mapping(value: Any) -> Json:
    return value if type(value) is dict else {}


def without(holder: Json, *keys: str) -> Json:
    rest = holder.copy()
    for key in keys:
        if key in rest:
            del rest[key]
    return rest


def objects(value: Any) -> list[Json]:
    return [entry for entry in value if type(entry) is dict] if type(value) is list else []


def count(value: Any) -> int | None:
    """A token count, if the value can be one."""
    if type(value) is int:
        return value if 0 <= value < _LARGEST_COUNT else None
    return count(int(value)) if type(value) is float and value.is_integer() else None


def total(*counts: int | None) -> int | None:
    """The sum of the counts that were reported, if any was."""
    reported = [number for number in counts if number is not None]
    return sum(reported) if reported else None
