"""`Redact`: replace what matches a pattern, however tokens cut it."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from dialects._deltas import (
    Delta,
    Prose,
    ProseType,
    Reasoning,
    Refusal,
    Text,
    ToolCallArguments,
    ToolCallStart,
)
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._json.values import may_go_on, whole
from dialects.edit._editor import Editor
from dialects.edit._patterns import compiled
from dialects.edit._prose import ProseInOrder, kind_of
from dialects.edit._substitution import Replace, Rule, Substitution
from dialects.edit._whole_calls import WholeCall, WholeCalls
from dialects.edit._whole_texts import redact_free_text, redact_json, redact_text

if TYPE_CHECKING:
    import regex

_MAY_BE_JSON = re.compile(r'\s*(?:\{|\[[^"]*")').match


class Redact(Editor):
    """Replaces matches in text and refusals, and unless told otherwise in reasoning and calls.

    The outcome is that of `regex.sub` on all the text of one kind in one choice. Only what could
    still become a match is held back. A `window` limits that, and longer matches may then pass.
    """

    def __init__(
        self,
        pattern: "str | re.Pattern[str] | regex.Pattern[str]",
        replacement: str | Replace = "[redacted]",
        *,
        window: int | None = None,
        reasoning: bool = True,
        calls: bool = True,
    ) -> None:
        if window is not None and (type(window) is not int or window < 1):
            raise ValueError(f"window must be None or at least 1 character, not {window!r}")
        self._rule = Rule(compiled(pattern), _as_function(replacement), window)
        self._kinds = (Text, Refusal, Reasoning) if reasoning else (Text, Refusal)
        self._calls = WholeCalls() if calls else None
        self._choices: dict[int, ProseInOrder] = {}
        self._joined: dict[int, ProseInOrder] = {}
        """A second pass for a choice with both text and a refusal, which most dialects join."""

    def feed(self, delta: Delta) -> Iterable[Delta]:
        choice = delta.choice
        prose = self._choices.get(choice) or self._choices.setdefault(choice, ProseInOrder(choice))
        if (
            isinstance(delta, Prose)
            and not self._joined
            and (edit := prose.continuing(type(delta)))
        ):
            if (text := edit(delta.text)) == delta.text:  # as for nearly every token
                return (delta,)
            return (type(delta)(text, choice=choice),) if text else ()
        if (kind := kind_of(delta)) and kind in self._kinds and kind not in prose.texts:
            self._begin(prose, kind, choice)
        if self._calls and isinstance(delta, (ToolCallStart, ToolCallArguments)):
            prose.turn_to(None)
            deltas = prose.ready()
            for held in self._calls.feed(delta):
                deltas += self._redact_call(held)
        else:
            deltas = prose.feed(delta)
        return self._join(choice, deltas) if self._joined else deltas

    def close(self) -> Iterable[Delta]:
        for held in self._calls.close() if self._calls else ():
            yield from self._join(held.choice, self._redact_call(held))
        while self._choices:
            choice = next(iter(self._choices))
            yield from self._join(choice, self._choices.pop(choice).close())
            if joined := self._joined.pop(choice, None):
                yield from joined.close()

    def edit_aside(self, text: str) -> str:
        if not _MAY_BE_JSON(text):
            return text and redact_text(self._rule, text)
        return (redact_json if _is_json(text) else redact_free_text)(self._rule, text)

    def _continuing(self, kind: ProseType, choice: int) -> Callable[[str], str] | None:
        prose = self._choices.get(choice)
        return prose.continuing(kind) if prose and choice not in self._joined else None

    def _begin(self, prose: ProseInOrder, kind: ProseType, choice: int) -> None:
        other = prose.texts.get(Text) or prose.texts.get(Refusal)
        if other and kind is not Reasoning:
            both = Substitution(self._rule, past=other.past, only_across_pauses=True)
            self._joined[choice] = ProseInOrder(choice)
            self._joined[choice].texts = {Text: both, Refusal: both}
        prose.texts[kind] = Substitution(self._rule)

    def _join(self, choice: int, deltas: Iterable[Delta]) -> Iterable[Delta]:
        joined = self._joined.get(choice)
        return [out for delta in deltas for out in joined.feed(delta)] if joined else deltas

    def _redact_call(self, held: WholeCall) -> Iterator[Delta]:
        text = held.call.arguments
        is_json = held.call.kind != "custom" and (held.call.input is not None or _is_json(text))
        redact = redact_json if is_json else redact_free_text
        for delta in held.deltas(text and redact(self._rule, text)):
            yield from self._choices[held.choice].feed(delta)


def _as_function(replacement: str | Replace) -> Replace:
    if callable(replacement):
        return lambda match: replacement(match) or ""  # `regex.sub` takes `None` for nothing
    if not isinstance(replacement, str):
        kind = type(replacement).__name__
        raise TypeError(f"replacement must be a string or a function, not {kind}")
    if "\\" in replacement:
        return lambda match: match.expand(replacement)
    return lambda match: replacement


def _is_json(text: str) -> bool:
    """Whole, or cut by a token limit."""
    utf8 = text.encode("utf-8", "surrogatepass")
    return may_go_on(utf8, MAX_RESPONSE_SIZE) or whole(text) is not None
