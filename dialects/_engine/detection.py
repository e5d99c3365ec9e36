"""Which dialect an event is in."""

from dialects._base.parts import Parts
from dialects._json.values import Json
from dialects._registry import ALL

_HEARTBEATS = ("ping", "keepalive")


def dialect_of(event: Json, expected: Parts | None, binary: bool | None = None) -> Parts | None:
    """`binary` says how the event was framed, if it was: Anthropic's events come both ways."""
    for parts in (expected, *ALL):
        if parts and binary in (None, parts.wire.binary) and parts.wire.recognises(event):
            return parts
    return None


def describe_unknown(event: Json) -> str:
    """Describe an unrecognised event for an error message. A heartbeat tells nothing: `""`."""
    if not event or event.get("type") in _HEARTBEATS:
        return ""
    return f"events of no known dialect, with the keys {list(event)!a:.200}"
