"""Find the event in a frame's payload, which may be anything at all."""

from typing import Any

from dialects._base.faults import Faults
from dialects._failure import reported
from dialects._framing.frame import Frame, Kind
from dialects._json.values import (
    JsonLimit,
    TooHeavy,
    check_weight,
    has_halves,
    is_finite,
    load_leniently,
    objects,
    parse,
    without_infinities,
)
from dialects._result import Failure


def read_payload(raw: bytes, payload: bytes, faults: Faults, limit: int) -> Frame:
    """`raw` is the whole frame, and `limit` is `max_response_size`."""
    try:
        check_weight(payload, limit)
        frame = _parsed(raw, payload, faults)
    except TooHeavy:
        return Frame(Kind.TOO_HEAVY, raw, intact=False)
    except JsonLimit as error:
        faults.lose("unreadable-payload", str(error), "limit")
    except ValueError:
        if b"{" in payload or b"}" in payload:
            faults.lose("unreadable-payload")
        else:
            faults.add("stray-event")
    else:
        if type(frame.event) is dict:
            return frame
        if failure := report_in_body(frame.event):
            return Frame(Kind.OTHER, raw, intact=False, failure=failure)
        if objects(frame.event):
            faults.lose("wrong-type", "the payload is a list, not an object")
        else:
            faults.add("stray-event")
    return Frame(Kind.OTHER, raw, intact=False)


def _parsed(raw: bytes, payload: bytes, faults: Faults) -> Frame:
    try:
        return Frame(Kind.EVENT, raw, parse(payload))
    except ValueError:
        value = load_leniently(payload)
    if payload.decode("utf-8", "replace").encode() != payload:
        faults.add("invalid-utf8")
    if type(value) is dict and not is_finite(value):
        faults.add("non-finite-number")
        value = without_infinities(value)
    return Frame(Kind.EVENT, raw, value, intact=False, has_halves=has_halves(value))


def report_in_body(body: Any) -> Failure | None:
    """The failure in an unframed JSON value. Gemini may wrap it in an array."""
    if type(body) is list and len(body) == 1:
        body = body[0]
    return reported(body) if type(body) is dict else None
