"""`Redact`: replace what matches a pattern, however tokens cut it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from operator import methodcaller
from typing import TYPE_CHECKING

from dialects._deltas import (
    Delta,
    ProseType,
    Reasoning,
    Refusal,
    Text,
    ToolCallArguments,
    ToolCallStart,
)
from dialects._json.values import whole
from dialects.edit._editor import Editor
from dialects.edit._substitution import Replace, Substitution, compiled
from dialects.edit._whole_calls import WholeCall, WholeCalls

if TYPE_CHECKING:
    import regex

# A JSON string, which a token limit may have cut anywhere, or what stands between two.
_STRING_OR_GAP = re.compile(r'"(?P<body>[^"\\]*(?:\\.[^"\\]*)*\\?)(?P<end>"?)|[^"]+', re.DOTALL)
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')


class Redact(Editor):
    """Replaces matches in text and refusals, and unless told otherwise in reasoning and calls.

    For matches of up to `window` characters, the outcome is that of `regex.sub` on each run of
    deltas of one kind in one choice. Only what could still become a match is held back.
    """

    def __init__(
        self,
        pattern: "str | re.Pattern[str] | regex.Pattern[str]",
        replacement: str | Replace = "[redacted]",
        *,
        window: int = 256,
        reasoning: bool = True,
        calls: bool = True,
    ) -> None:
        if not isinstance(replacement, str) and not callable(replacement):
            kind = type(replacement).__name__
            raise TypeError(f"replacement must be a string or a function, not {kind}")
        if type(window) is not int or window < 1:
            raise ValueError(f"window must be a number of characters, at least 1, not {window!r}")
        self._patterns = compiled(pattern)
        self._replace = (
            replacement if callable(replacement) else methodcaller("expand", replacement)
        )
        self._window = window
        self._kinds = (Text, Refusal, Reasoning) if reasoning else (Text, Refusal)
        self._calls = WholeCalls() if calls else None
        self._runs: dict[int, tuple[ProseType, Substitution]] = {}  # by choice

    def feed(self, delta: Delta) -> Iterable[Delta]:
        run = self._runs.get(delta.choice)
        if run is None or type(delta) is not run[0]:
            return self._turn_to(delta)
        text = run[1].feed(delta.text)
        if text == delta.text:
            return (delta,)
        return (run[0](text, choice=delta.choice),) if text else ()

    def close(self) -> Iterable[Delta]:
        for held in self._calls.close() if self._calls else ():
            yield from self._end_run(held.choice)
            yield from self._redact_call(held)
        for choice in list(self._runs):
            yield from self._end_run(choice)

    def edit_aside(self, text: str) -> str:
        return self._redact_whole(text, is_json=text.startswith("{") and whole(text) is not None)

    def _continuing(self, kind: ProseType, choice: int) -> Callable[[str], str] | None:
        if run := self._runs.get(choice):
            return run[1].feed if run[0] is kind else None
        return None if kind in self._kinds else str

    def _turn_to(self, delta: Delta) -> list[Delta]:
        """A delta of another kind ends the choice's run."""
        choice = delta.choice
        deltas = self._end_run(choice)
        if isinstance(delta, (Text, Refusal, Reasoning)) and isinstance(delta, self._kinds):
            substitution = Substitution(self._patterns, self._replace, self._window)
            self._runs[choice] = type(delta), substitution
            deltas += Redact.feed(self, delta)  # a subclass's own `feed` has seen it already
        elif self._calls and isinstance(delta, (ToolCallStart, ToolCallArguments)):
            for held in self._calls.feed(delta):
                deltas += self._redact_call(held)
        else:
            deltas.append(delta)
        return deltas

    def _end_run(self, choice: int) -> list[Delta]:
        if choice not in self._runs:
            return []
        kind, substitution = self._runs.pop(choice)
        return [kind(text, choice=choice)] if (text := substitution.close()) else []

    def _redact_call(self, held: WholeCall) -> Iterator[Delta]:
        call = held.call
        return held.deltas(self._redact_whole(call.arguments, is_json=call.input is not None))

    def _redact_whole(self, whole_text: str, *, is_json: bool) -> str:
        """JSON string by string, so that it stays valid and the rest keeps its spelling."""

        def redacted(piece: re.Match[str]) -> str:
            if piece["body"] is None:
                return piece[0] if is_json else self._sub(piece[0])
            text = _ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), piece["body"])
            if (edited := self._sub(text)) == text:
                return piece[0]
            return json.dumps(edited, ensure_ascii=False)[:-1] + piece["end"]

        if whole_text.lstrip().startswith("{") or (is_json and '"' in whole_text):
            return _STRING_OR_GAP.sub(redacted, whole_text)
        return whole_text and self._sub(whole_text)

    def _sub(self, text: str) -> str:
        """A long text goes through the window, since `sub` can take the square of its length."""
        if len(text) <= self._window:
            return self._patterns.whole.sub(self._replace, text)
        substitution = Substitution(self._patterns, self._replace, self._window)
        return substitution.feed(text) + substitution.close()
