"""Hold tool calls until they are whole, for the editors that judge a call as one thing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from dialects._deltas import END_OF_CALL, Delta, ToolCallArguments, ToolCallStart
from dialects._json.arguments import Arguments
from dialects._json.values import whole
from dialects._result import ToolCall


class LateArguments(ValueError):
    """A call went on after it had been judged whole. That is upstream's fault, not the editor's."""


@dataclass(slots=True)
class _Held:
    start: ToolCallStart
    arguments: Arguments = field(default_factory=Arguments)
    is_whole: bool | None = None
    """`None` until its brackets have closed, so that it is parsed once."""
    is_marked: bool = False


@dataclass(slots=True)
class WholeCall:
    call: ToolCall
    choice: int
    index: int
    is_marked: bool
    """It was the relay's mark that ended it, and so later editors need the mark too."""

    def deltas(self, arguments: str) -> Iterator[Delta]:
        call = self.call
        start = ToolCallStart(self.index, call.id, call.name, choice=self.choice)
        start.kind, start.namespace = call.kind, call.namespace
        yield start
        if arguments:
            yield ToolCallArguments(self.index, arguments, choice=self.choice)
        if self.is_marked:
            yield ToolCallArguments(self.index, END_OF_CALL, choice=self.choice)


class WholeCalls:
    """Calls leave in the order in which they started.

    They may interleave. One is whole once its arguments are a JSON object, or the relay has marked
    its end. Any other waits for `close`.
    """

    def __init__(self) -> None:
        self._choices: defaultdict[int, dict[int, _Held]] = defaultdict(dict)

    def feed(self, delta: ToolCallStart | ToolCallArguments) -> Iterator[WholeCall]:
        """The calls of the delta's choice that may leave now."""
        calls = self._choices[delta.choice]
        if isinstance(delta, ToolCallStart):
            calls[delta.index] = _Held(delta)
            return
        held = calls.get(delta.index)
        if held is None or held.is_whole:
            if delta.text.strip():
                raise LateArguments("a call's arguments went on after their end")
            return
        held.arguments.add(delta.text)
        if delta.text is END_OF_CALL:
            held.is_whole = held.is_marked = True
        elif held.is_whole is None and held.arguments.closed():
            held.is_whole = type(whole(held.arguments.text())) is dict
        while calls and calls[index := next(iter(calls))].is_whole:
            yield _whole_call(calls.pop(index), delta.choice, index)

    def close(self) -> Iterator[WholeCall]:
        choices, self._choices = self._choices, defaultdict(dict)
        for choice, calls in choices.items():
            for index, held in calls.items():
                yield _whole_call(held, choice, index)


def input_of(arguments: str) -> object:
    return whole(arguments) if arguments.strip() else {}


def _whole_call(held: _Held, choice: int, index: int) -> WholeCall:
    text = held.arguments.text()
    start = held.start
    call = ToolCall(start.id, start.name, text, input_of(text))
    call.kind, call.namespace = start.kind, start.namespace
    return WholeCall(call, choice, index, held.is_marked)
