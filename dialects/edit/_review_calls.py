"""`ReviewCalls`: let a function pass, change or remove each tool call."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import replace

from dialects._deltas import Delta, ProseType, Text, ToolCallArguments, ToolCallStart
from dialects._result import ToolCall
from dialects.edit._editor import Editor
from dialects.edit._wait import awaited
from dialects.edit._whole_calls import WholeCall, WholeCalls, input_of

Decision = ToolCall | Text | None


class ReviewCalls(Editor):
    """Holds each call until it is whole. Text does not wait for it.

    `decide` returns the call, a changed one, `None` to remove it, or a `Text` to say in its place,
    and may be async. It may change `arguments` or `input`. If it changes both, `arguments` counts.
    """

    def __init__(self, decide: Callable[[ToolCall], Decision | Awaitable[Decision]]) -> None:
        if not callable(decide):
            raise TypeError(f"decide must be a function, not {type(decide).__name__}")
        self._decide = decide
        self._calls = WholeCalls()
        self._passed: Counter[int] = Counter()  # by choice

    def feed(self, delta: Delta) -> Iterable[Delta]:
        if isinstance(delta, (ToolCallStart, ToolCallArguments)):
            calls = list(self._calls.feed(delta))
            return (passed for held in calls for passed in self._review(held))
        return (delta,)

    def close(self) -> Iterable[Delta]:
        for held in self._calls.close():
            yield from self._review(held)

    def _continuing(self, kind: ProseType, choice: int) -> Callable[[str], str] | None:
        return str

    def _review(self, held: WholeCall) -> Iterator[Delta]:
        call, choice = held.call, held.choice
        came = replace(call)  # `decide` may change the call in place
        decided: Decision = yield from awaited(self._decide(call))
        if decided is None:
            return
        if isinstance(decided, Text):
            yield Text(decided.text, choice=choice)
            return
        if not isinstance(decided, ToolCall):
            kind = type(decided).__name__
            raise TypeError(f"decide must return a Text, a ToolCall or None, not {kind}")
        arguments = came.arguments
        if decided.arguments != arguments:
            arguments = decided.arguments
        elif decided.input is not None:
            # As text, because `==` takes `True` for 1.
            if (rewritten := _dump(decided.input)) != _dump(input_of(arguments)):
                arguments = rewritten
        if came.kind not in ("function", "custom") and (
            decided.name != came.name
            or (arguments != came.arguments and type(input_of(arguments)) is not dict)
        ):
            raise ValueError(f"a {came.kind} must keep its name, and an object as its input")
        held.call = replace(decided, kind=came.kind, namespace=came.namespace)
        held.index = self._passed[choice]
        self._passed[choice] += 1
        yield from held.deltas(arguments)


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
