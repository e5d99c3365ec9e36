"""Write a complete response as a stream."""

import sys
from typing import Any

from dialects._base.json import dump
from dialects._dialect import Dialect
from dialects._registry import get
from dialects._relay import Relay


def replay(
    response: dict[str, Any], dialect: str | Dialect, *, include_usage: bool = True
) -> bytes:
    """A complete response as a well-formed stream, which assembles to that response.

    Raises `ValueError` for one that is cut, failed or in another dialect, since its stream
    would look better than it is.
    """
    if not isinstance(response, dict):
        raise TypeError(
            f"expected the response as a dict, got {type(response).__name__}: "
            "pass result.response, json.loads(body), or an SDK object's to_dict()"
        )
    body = dump(response)
    # Through a repairing relay, so that a backend's sparse response comes out well-formed too.
    relay = Relay(
        dialect,
        repair=True,
        drop_usage=not include_usage,
        max_event_size=sys.maxsize,
        max_response_size=sys.maxsize,
    )
    relay.feed(body)
    result = relay.close()
    if result.error:
        why = "it has no sign of having finished" if result.status == "truncated" else result.error
        raise ValueError(f"only a complete {get(dialect).name} response can be replayed: {why}")
    return relay.release()
