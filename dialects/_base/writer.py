"""What every dialect's writer shares. A writer turns neutral deltas into a strict stream."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from dialects._base.arguments import Arguments
from dialects._base.building import cuts_short
from dialects._base.json import Json, whole
from dialects._deltas import (
    Delta,
    Dropped,
    Finish,
    FreeText,
    Reasoning,
    Refusal,
    Retracted,
    Signed,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._result import Usage

Prose = type[Text] | type[Reasoning] | type[Refusal]

# Every event repeats the id and the model, so long ones would multiply the stream.
_LONGEST_LABEL = 4096


class Untranslatable(Exception):
    """The stream cannot go on in the target without looking better than it is."""


def made_up_id(prefix: str) -> str:
    """Random, since clients pair calls with results across a whole conversation."""
    return prefix + os.urandom(12).hex()


def reported_only(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def within(part: int | None, total: int | None) -> int | None:
    """Some gateways report a part above its total. A client that adds parts must get the total."""
    return part if part is None or total is None else min(part, total)


class Call:
    ended = False
    """Upstream has said that no more of it comes."""
    cut = False
    """The model was stopped in it."""
    begun = False
    """The target has had some of its text."""
    written = False
    """The target has had the last of it."""

    def __init__(self, choice: int, index: int, id: str, name: str, custom: bool) -> None:
        self.choice = choice
        self.index = index
        self.id = id
        self.name = name
        self.custom = custom
        self.arguments = Arguments()

    def is_over(self) -> bool:
        """Whether it is safe to write what follows it."""
        if self.custom or self.arguments.blank:
            return self.ended
        return self.arguments.closed()

    def needs_braces(self) -> bool:
        return self.arguments.blank and not (self.custom or self.cut)

    def input(self) -> Json | None:
        """The arguments, if they are a whole JSON object."""
        value = {} if self.needs_braces() else whole(self.arguments.text())
        return value if type(value) is dict else None


class Writer(ABC):
    takes_choices: ClassVar[bool] = False
    takes_custom_calls: ClassVar[bool] = False
    takes_refusals: ClassVar[bool] = False

    id = model = ""
    created = 0
    sequence = -1
    """The last event's number, in a dialect that numbers them."""
    opened = False

    def __init__(self, out: list[bytes], drop: Callable[[str, str], None], model: str | None):
        self.out = out
        self.drop = drop
        self._alias = model
        self._positions: dict[int, int] = {}  # of upstream's choices
        self._calls: dict[int, dict[int, Call | None]] = {}  # `None` for one that is dropped
        self._written_calls: dict[int, list[Call]] = {}
        self._ids: set[str] = set()
        self._reasons: dict[int, str] = {}
        self._refused: set[int] = set()
        self._next_is_custom = False

    @abstractmethod
    def open(self) -> None: ...

    def open_choice(self, choice: int) -> None:  # noqa: B027
        """Only chat needs to."""

    @abstractmethod
    def prose(self, kind: Prose, choice: int, text: str) -> None: ...

    @abstractmethod
    def start_call(self, call: Call) -> None: ...

    @abstractmethod
    def arguments(self, call: Call, text: str) -> None:
        """More of a call's text, which `call.arguments` already holds."""

    def end_call(self, call: Call) -> None:  # noqa: B027
        """Only those that hold something back need to know."""

    @abstractmethod
    def close(self, reasons: dict[int, str], usage: Usage | None) -> None: ...

    def response(self) -> Json:
        """The response so far, in a dialect whose failure event carries it."""
        return {}

    def calls_of(self, choice: int) -> list[Call]:
        return self._written_calls.get(choice, [])

    def write(self, delta: Delta) -> None:
        match delta:
            case Start(id, model, created):
                if max(len(id), len(model)) > _LONGEST_LABEL:
                    raise Untranslatable(f"an id or model passes the limit of {_LONGEST_LABEL}")
                self.id, self.model, self.created = id, model, created
                self._open()
            case Dropped(code, detail):
                self.drop(code, detail)
            case Signed():
                self.drop("dropped-signature", "")
            case Retracted(why):
                raise Untranslatable(why)
            case _:
                self._write_to_choice(delta)

    def _write_to_choice(self, delta: Delta) -> None:
        choice = self._position(delta.choice)
        if choice is None:
            self.drop("dropped-choice", "")
            return
        match delta:
            case Text(text) | Reasoning(text) | Refusal(text) | ToolCallArguments(_, text):
                self.continuing(delta)(text)
            case FreeText():
                self._next_is_custom = True
            case ToolCallStart():
                self._start_call(choice, delta)
            case ToolCallEnd(index) if call := self._calls[choice][index]:
                call.ended = True
                self.end_call(call)
            case Finish(reason):
                self._reasons[choice] = reason

    def continuing(self, delta: Delta) -> Callable[[str], None]:
        """What writes text to where this delta's goes. The fast path calls it once per run."""
        choice = self._position(delta.choice)
        if choice is None:
            return _discard
        if isinstance(delta, ToolCallArguments):
            call = self._calls[choice][delta.index]
            return partial(self._add_arguments, call) if call else _discard
        if isinstance(delta, Refusal) and not self.takes_refusals:
            self._refused.add(choice)
            return partial(self.prose, Text, choice)
        assert isinstance(delta, (Text, Reasoning, Refusal))
        return partial(self.prose, type(delta), choice)

    def finish(self, usage: Usage | None) -> None:
        """Upstream is complete. Write all that is held, and the ending."""
        if not self._positions:
            self._position(0)
        reasons = {}
        for choice in self._positions.values():
            reason, calls = self._reasons.get(choice, "stop"), self.calls_of(choice)
            if reason in ("stop", "tool_calls"):
                reason = "content_filter" if choice in self._refused else "stop"
                reason = "tool_calls" if calls else reason
            if calls and cuts_short(reason):
                calls[-1].cut = not calls[-1].arguments.closed()
            reasons[choice] = reason
        self.close(reasons, usage)

    def _open(self) -> None:
        if not self.opened:
            self.opened = True
            self.model = self.model if self._alias is None else self._alias
            self.open()

    def _position(self, label: int) -> int | None:
        if label not in self._positions and (self.takes_choices or not self._positions):
            self._open()
            self._positions[label] = position = len(self._positions)
            self.open_choice(position)
        return self._positions.get(label)

    def _start_call(self, choice: int, start: ToolCallStart) -> None:
        custom, self._next_is_custom = self._next_is_custom, False
        known = self._calls.setdefault(choice, {})
        if custom and not self.takes_custom_calls:
            self.drop("dropped-call", "a custom call")
            known[start.index] = None
            return
        id = start.id if start.id and start.id not in self._ids else made_up_id("call_")
        self._ids.add(id)
        written = self._written_calls.setdefault(choice, [])
        call = known[start.index] = Call(choice, len(written), id, start.name, custom)
        written.append(call)
        self.start_call(call)

    def _add_arguments(self, call: Call, text: str) -> None:
        if not call.written:
            call.arguments.add(text)
            self.arguments(call, text)
        elif text.strip():
            raise Untranslatable("a call's arguments went on after their end")


def _discard(text: str) -> None:
    pass
