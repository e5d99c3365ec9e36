"""Arithmetic for writing usage."""

from typing import Any

from dialects._json.values import Json


def reported_only(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def within(part: int | None, total: int | None) -> int | None:
    """Some gateways report a part above its total. A client that adds parts must get the total."""
    return part if part is None or total is None else min(part, total)
