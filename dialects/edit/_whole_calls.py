"""Hold tool calls until they are whole, for the editors that judge a call as one thing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from dialects._deltas import Delta, ToolCallArguments, ToolCallStart
from dialects._json.arguments import Arguments
from dialects._json.values import whole
from dialects._result import ToolCall


class LateArguments(ValueError):
    """A call went on after it had been judged whole. That is upstream's fault, not the editor's."""


@dataclass(slots=True)
class _Held:
    id: str | None
    name: str
    arguments: Arguments = field(default_factory=Arguments)
    is_whole: bool | None = None
    """`None` until its brackets have closed, so that it is parsed once."""


class WholeCalls:
    """Calls leave in the order in which they started.

    No delta says that a call has ended, and calls may interleave. So one is whole once its
    arguments are a JSON object, and any other (blank, free text, cut) waits for `close`.
    """

    def __init__(self) -> None:
        self._choices: defaultdict[int, dict[int, _Held]] = defaultdict(dict)

    def feed(self, delta: ToolCallStart | ToolCallArguments) -> Iterator[tuple[int, ToolCall]]:
        """The calls of the delta's choice that may leave now, each with its index."""
        calls = self._choices[delta.choice]
        if isinstance(delta, ToolCallStart):
            calls[delta.index] = _Held(delta.id, delta.name)
            return
        held = calls.get(delta.index)
        if held is None or held.is_whole:
            if delta.text.strip():
                raise LateArguments("a call's arguments went on after their end")
            return
        held.arguments.add(delta.text)
        if held.is_whole is None and held.arguments.closed():
            held.is_whole = type(whole(held.arguments.text())) is dict
        while calls and calls[index := next(iter(calls))].is_whole:
            yield index, _as_call(calls.pop(index))

    def close(self) -> Iterator[tuple[int, int, ToolCall]]:
        """All that are left, each with its choice and its index."""
        choices, self._choices = self._choices, defaultdict(dict)
        for choice, calls in choices.items():
            for index, held in calls.items():
                yield choice, index, _as_call(held)


def input_of(arguments: str) -> object:
    return whole(arguments) if arguments.strip() else {}


def deltas_of(call: ToolCall, arguments: str, choice: int, index: int) -> Iterator[Delta]:
    yield ToolCallStart(index, call.id, call.name, choice=choice)
    if arguments:
        yield ToolCallArguments(index, arguments, choice=choice)


def _as_call(held: _Held) -> ToolCall:
    text = held.arguments.text()
    return ToolCall(held.id, held.name, text, input_of(text))
