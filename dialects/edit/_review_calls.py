"""`ReviewCalls`: let a function pass, change or remove each tool call."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from dialects._deltas import Delta, ProseType, ToolCallArguments, ToolCallStart
from dialects._result import ToolCall
from dialects.edit._editor import Editor
from dialects.edit._whole_calls import WholeCall, WholeCalls, input_of


class ReviewCalls(Editor):
    """Holds each call until it is whole. Text does not wait for it.

    `decide` returns the call, a changed one, or `None` to remove it. It may change either
    `arguments` or `input`. If it changes both, `arguments` counts.
    """

    def __init__(self, decide: Callable[[ToolCall], ToolCall | None]) -> None:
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
        arguments = call.arguments  # `decide` may change the call in place
        decided = self._decide(call)
        if decided is None:
            return
        if not isinstance(decided, ToolCall):
            raise TypeError(f"decide must return a ToolCall or None, not {type(decided).__name__}")
        if decided.arguments != arguments:
            arguments = decided.arguments
        elif decided.input is not None:
            # As text, because `==` takes `True` for 1.
            if (rewritten := _dump(decided.input)) != _dump(input_of(arguments)):
                arguments = rewritten
        held.call, held.index = decided, self._passed[choice]
        self._passed[choice] += 1
        yield from held.deltas(arguments)


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
