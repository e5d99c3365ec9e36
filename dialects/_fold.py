"""What every dialect's fold shares. A fold turns well-formed events into the response.

Text that is still growing is kept as a `bytearray` of UTF-8, in the place where the string
will stand: one object however many tokens came, decoded once.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from dialects._base.json import Json, whole
from dialects._result import FinishReason, ToolCall, Usage

_FINISHED = frozenset((str, int, float, bool, type(None)))


class Filler(int):
    """A number that mend wrote because clients need one. It is not the provider's word."""


class Position(int):
    """An index that mend renumbered for clients, which remembers the provider's label."""

    label: int


@dataclass(slots=True)
class Summary:
    """The part of a `Result` that is alike in every dialect."""

    id: str = ""
    model: str = ""
    finish_reason: FinishReason | None = None
    usage: Usage | None = None
    text: str = ""
    reasoning: str = ""
    refusal: str = ""
    tool_calls: list[ToolCall] = field(default_factory=list)


class Fold(ABC):
    sequence = -1
    """The last event's number, in a dialect that numbers them."""
    late: Json | None = None
    """What a start said that came after mend had to make one up."""

    def __init__(self, content: bool) -> None:
        """Without `content`, keep only what the status, finish reason and usage need."""
        self.content = content

    @abstractmethod
    def take(self, event: Json) -> None:
        """The fold may keep and change the event's parts."""

    @abstractmethod
    def response(self) -> Json:
        """The response so far. It may share parts with the fold, but changes nothing."""

    @abstractmethod
    def summary(self, response: Json) -> Summary: ...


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
            if type(child) not in _FINISHED:
                if type(child) is Filler:
                    del copy[key]
                else:
                    copy[key] = built(child)
        return copy
    if type(value) is bytearray:
        return value.decode()
    return list(map(built, value)) if isinstance(value, list) else value


def tool_call(id: Any, name: str, arguments: str, *, finished: bool) -> ToolCall:
    parsed = whole(arguments) if arguments.strip() else {} if finished else None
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
    """Whether this finish may have fallen inside the last call."""
    return reason in (None, "length", "content_filter")
