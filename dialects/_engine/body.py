"""A body that is one JSON value, where a stream was expected."""

from collections.abc import Iterable

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._failure import classify
from dialects._framing.foreign import describe, wrong_dialect
from dialects._framing.frame import Frame, Kind
from dialects._framing.payload import report_in_body
from dialects._json.budget import Budget
from dialects._json.values import dump, objects
from dialects._registry import ALL
from dialects._result import Failure


def as_stream(body: Frame, expected: Parts | None, faults: Faults, budget: Budget) -> bytes | Frame:
    """Turn an unstreamed response into a stream. For other JSON, a frame that says what it is."""
    value = body.body
    # Without `alt=sse`, Gemini sends an array of its events.
    first = value[0] if type(value) is list and value else value
    found = [parts for parts in ALL if type(first) is dict and parts.wire.is_response(first)]
    if found and (parts := expected or found[0]) in found:
        faults.add("unstreamed-body")
        if type(value) is list:
            frames = map(parts.wire.encode, objects(value))
        else:
            frames = map(parts.writer(parts.wire).write, parts.unfold(value))
        return _joined(frames, budget.unfolding_room(len(body.raw)))
    if failure := report_in_body(value):
        return Frame(Kind.FOREIGN, failure=failure)
    if expected and type(value) is dict and expected.wire.is_error_body(value):
        return Frame(Kind.FOREIGN, failure=classify(value, value))
    if expected and found:
        return Frame(Kind.FOREIGN, failure=wrong_dialect(found[0].wire.name, expected.wire.name))
    return Frame(Kind.FOREIGN, seems_to_be=describe(dump(value)))


def _joined(frames: Iterable[bytes], most: int) -> bytes | Frame:
    stream = bytearray()
    for frame in frames:
        stream += frame
        if len(stream) > most:
            message = f"as a stream, this body passes its size limit ({most} bytes)"
            return Frame(Kind.FOREIGN, failure=Failure(message, "limit"))
    return bytes(stream)
