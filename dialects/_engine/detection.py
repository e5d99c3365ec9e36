"""Which dialect an event is in."""

from dialects._base.json import Json
from dialects._base.parts import Parts
from dialects._registry import ALL

_HEARTBEATS = ("ping", "keepalive")


def dialect_of(event: Json, expected: Parts | None) -> Parts | None:
    if expected and expected.wire.recognises(event):
        return expected
    return next((parts for parts in ALL if parts.wire.recognises(event)), None)


def describe_unknown(event: Json) -> str:
    """What to call a body of such events. Heartbeats say nothing of it."""
    if not event or event.get("type") in _HEARTBEATS:
        return ""
    return f"events of no known dialect, with the keys {list(event)!a:.200}"
