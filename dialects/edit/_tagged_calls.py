"""`TaggedCalls`: tool calls that a server has left in the text."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from io import StringIO

from dialects._base.wire import made_up_id
from dialects._deltas import Delta, Text, ToolCallArguments, ToolCallStart
from dialects.edit._call_tags import CLOSING, FUNCTION, OPENING, Tools, read_calls
from dialects.edit._editor import Editor

_START = re.compile(f"{OPENING}|{FUNCTION}")
# Each try reads all that is held. These limit the tries, so that time stays linear.
_SHORT = 256
_MOST_CLOSING_TAGS = 16
_LONGEST_PIECE = 4096


@dataclass(slots=True)
class _Choice:
    held: StringIO = field(default_factory=StringIO)
    """From a tag, or from what may be the start of one."""
    tail: str = ""
    """The end of `held`, in which a closing tag may have begun."""
    tried_size: int = 0
    closing_tags: int = 0
    blanks: list[str] | None = field(default_factory=list)
    """White space since the start or the last call, dropped if a call follows. `None` in text."""
    count: int = 0
    indexes: dict[int, int] = field(default_factory=dict)
    """Upstream's own calls, renumbered to leave room for ours."""


class TaggedCalls(Editor):
    """Turns `<tool_call>` text into calls: JSON inside (Hermes), or `<function=…>` (Qwen).

    `tools` maps each name to the JSON schema of its parameters. Anything else stays text, such as
    a call of another tool, or one that was cut off.
    """

    def __init__(self, tools: Tools) -> None:
        if not isinstance(tools, Mapping):
            kind = type(tools).__name__
            raise TypeError(f"tools must map each tool's name to its JSON schema, not be a {kind}")
        self._tools = tools
        self._choices: dict[int, _Choice] = {}

    def feed(self, delta: Delta) -> Iterator[Delta]:
        choice = delta.choice
        state = self._choices.get(choice) or self._choices.setdefault(choice, _Choice())
        if isinstance(delta, Text):
            for start in range(0, len(delta.text), _LONGEST_PIECE):
                if _hold(state, delta.text[start : start + _LONGEST_PIECE]):
                    yield from self._read(state, choice, is_last=False)
        elif isinstance(delta, ToolCallStart):
            yield from self._read(state, choice, is_last=True)
            state.indexes[delta.index] = state.count
            state.count += 1
            yield replace(delta, index=state.count - 1)
        elif isinstance(delta, ToolCallArguments):
            yield replace(delta, index=state.indexes[delta.index])
        else:
            yield delta

    def close(self) -> Iterator[Delta]:
        for choice, state in self._choices.items():
            yield from self._read(state, choice, is_last=True)

    def _read(self, state: _Choice, choice: int, *, is_last: bool) -> Iterator[Delta]:
        text = state.held.getvalue()
        while text:
            if end := _prose_length(text):
                yield from _prose(state, text[:end], choice)
            elif _START.match(text) and (found := read_calls(text, self._tools, is_last=is_last)):
                end, state.closing_tags = found.end, 0
                for name, input in found.calls or ():
                    arguments = json.dumps(input, ensure_ascii=False, separators=(",", ":"))
                    yield ToolCallStart(state.count, made_up_id("call_"), name, choice=choice)
                    yield ToolCallArguments(state.count, arguments, choice=choice)
                    state.count, state.blanks = state.count + 1, []
                if not found.calls:
                    yield from _prose(state, text[:end], choice)
            elif is_last:
                yield from _prose(state, text, choice)
                end = len(text)
            else:
                break
            text = text[end:]
        state.held = StringIO()
        state.tried_size = state.held.write(text)
        if is_last and state.blanks and not state.count:
            yield Text("".join(state.blanks), choice=choice)
            state.blanks = None


def _hold(state: _Choice, text: str) -> bool:
    """Add the text, and return whether it is worth reading what is held."""
    state.held.write(text)
    recent = state.tail + text
    state.tail = recent[1 - len(CLOSING) :]
    if CLOSING in recent and state.closing_tags < _MOST_CLOSING_TAGS:
        state.closing_tags += 1
        return True
    return state.tried_size < _SHORT or state.held.tell() >= 2 * state.tried_size


def _prose_length(text: str) -> int:
    """Up to a tag, or to what may be the start of one."""
    if tag := _START.search(text):
        return tag.start()
    last = text.rfind("<", -len(OPENING))
    may_start = last >= 0 and any(each.startswith(text[last:]) for each in (OPENING, FUNCTION))
    return last if may_start else len(text)


def _prose(state: _Choice, text: str, choice: int) -> Iterator[Delta]:
    if state.blanks is not None:
        state.blanks.append(text)
        if text.isspace():
            return
        text, state.blanks = "".join(state.blanks), None
    yield Text(text, choice=choice)
