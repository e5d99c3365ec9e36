"""The dialects that exist, and how to find the right one."""

import re
from importlib import import_module

from dialects._base.parts import Parts
from dialects._dialect import Dialect

# Each names a folder that exports `PARTS`. Detection tries them in this order.
NAMES = ("chat", "responses", "anthropic", "gemini", "bedrock", "bedrock-invoke", "completions")

ALL: tuple[Parts, ...] = tuple(
    import_module(f"dialects.{name.replace('-', '_')}").PARTS for name in NAMES
)
_PARTS = {parts.wire.name: parts for parts in ALL}
_DIALECTS = {name: Dialect(parts) for name, parts in _PARTS.items()}


def get(name: str | Dialect) -> Dialect:
    """The dialect of this name."""
    if isinstance(name, Dialect):
        return name
    if not isinstance(name, str):
        raise TypeError(f"expected a dialect or its name, got {type(name).__name__}")
    if name not in _DIALECTS:
        raise ValueError(f"unknown dialect {name!r}: use one of {', '.join(NAMES)}")
    return _DIALECTS[name]


def for_route(path: str) -> Dialect | None:
    """The dialect of a request's path or URL, or `None` if the route is another API's."""
    from urllib.parse import unquote  # slow to load, and rarely needed

    if not isinstance(path, str):
        raise TypeError(f"expected a path or URL as a str, got {type(path).__name__}")
    route = unquote(path.partition("?")[0].partition("#")[0]).rstrip("/")
    for parts in ALL:
        if re.search(parts.wire.route, route):
            return _DIALECTS[parts.wire.name]
    return None


def parts_of(dialect: str | Dialect) -> Parts:
    return (type(dialect) is str and _PARTS.get(dialect)) or get(dialect)._parts
