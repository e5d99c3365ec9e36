"""Helpers for building a response and its summary.

Text that is still growing is kept as a `bytearray` of UTF-8, in the place where the string
will stand: one object however many tokens came, decoded once.
"""

from typing import Any

from dialects._json.values import Json, whole
from dialects._result import FinishReason, ToolCall

_SCALARS = frozenset((str, int, float, bool, type(None)))


def append(holder: Json, key: str, text: str) -> None:
    """Append to the growing text at a key, which may start as a string or as nothing."""
    so_far = holder.get(key)
    if type(so_far) is not bytearray:
        so_far = holder[key] = bytearray(so_far.encode() if type(so_far) is str else b"")
    so_far += text.encode()


def built(value: Any) -> Any:
    """A deep copy with each growing text as a string."""
    if type(value) is dict:
        copy = value.copy()
        for key, child in value.items():
            if type(child) not in _SCALARS:
                copy[key] = built(child)
        return copy
    if type(value) is bytearray:
        return value.decode()
    return list(map(built, value)) if type(value) is list else value


def tool_call(id: Any, name: str, arguments: str, *, finished: bool, limit: int) -> ToolCall:
    parsed = whole(arguments, limit) if arguments.strip() else {} if finished else None
    return ToolCall(id if id and type(id) is str else None, name, arguments, parsed)


def finish_reason(reason: str | None, *, has_calls: bool) -> FinishReason | None:
    """The public name for one of the reasons in `dialects._deltas.Finish`."""
    match reason:
        case "stop":
            return "tool_calls" if has_calls else "stop"
        case None | "length" | "tool_calls" | "content_filter":
            return reason
        case _:
            return "other"


def cuts_short(reason: str | None) -> bool:
    """Whether the model may have been stopped in the middle of its last call."""
    return reason in (None, "length", "content_filter")
