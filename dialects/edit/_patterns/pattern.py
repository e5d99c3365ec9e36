"""The searches that redaction makes, each with a limit on its time.

`regex` counts the whole process's CPU time. So searches keep the GIL (`concurrent` is false), or
other threads would use up their time. Arguments go by position, which halves the cost of a call.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, TypeAlias

import regex

from dialects.edit._patterns.from_re import from_re
from dialects.edit._patterns.parse import parse
from dialects.edit._patterns.spell import Speller

Match: TypeAlias = "regex.Match[str]"

PATIENCE = 0.05
"""The seconds that a wary search of a short text may take."""
_RUNAWAY = 1.0  # the same for a search whose outcome cannot be done without
_SHORT = 256


class Pattern:
    def __init__(self, whole: "regex.Pattern[str]", *, was_compiled: bool) -> None:
        speller = Speller(parse(whole, was_compiled=was_compiled))

        def ready(source: str) -> "regex.Pattern[str]":
            version = "(?V1)(?-f)" if whole.flags & regex.V1 else "(?V0)"
            return regex.compile(version + source, whole.flags & regex.ASCII)

        self._whole = whole
        self._context = ready(speller.context())
        self._for_long_text = ready(speller.plain()) if speller.skips_runs else whole
        self._seconds_per_character = 4e-6 + 1e-8 * len(whole.pattern)
        self.wary = ready(speller.wary())
        self.needs_text_before = any(look.sign == "=" for look in speller.lookbehinds)

    def search(self, text: str, start: int = 0) -> "Match | None":
        if len(text) <= _SHORT:
            return self._whole.search(text, start, None, False, False, _RUNAWAY)
        found = self._for_long_text.search(text, start, None, False, False, self._time(text))
        return found and self._as_callers(found)

    def match(self, text: str, start: int) -> "Match | None":
        return self._whole.match(text, start, None, False, False, self._time(text))

    def matches(self, text: str, start: int = 0) -> list[Match]:
        """Those that `regex.sub` would replace if the text ended here."""
        finder = self._whole if len(text) <= _SHORT else self._for_long_text
        found = list(self._scan(finder, text, start))
        return found if finder is self._whole else list(map(self._as_callers, found))

    def decided(self, text: str, start: int) -> tuple[list[Match], int] | None:
        """The matches that no further text can change, and where the undecided text starts.

        `None` if that takes too long to tell. `regex` rejects a text at once if it lacks a literal
        that every match has, but in a stream that literal may still come.
        """
        certain, stop = [], len(text)
        try:
            for found in self._scan(self.wary, text, start, PATIENCE):
                if found["open"] is not None:
                    stop = found.start()
                    break
                certain.append(found)
        except TimeoutError:
            self.matches(text, start)  # raises if the caller's own pattern runs away as well
            return None
        # An empty match at `stop` will be found again, with whatever else starts there.
        return [self._as_callers(found) for found in certain if found.start() < stop], stop

    def is_open(self, text: str, start: int) -> bool:
        try:
            found = self.wary.match(text, start, None, False, False, PATIENCE)
        except TimeoutError:
            return False
        return found is not None and found["open"] is not None

    def context_start(self, text: str, start: int) -> int:
        """No attempt at `start` or later can see the text before this."""
        found = self._context.match(text, 0, start)
        return found.start() if found else 0

    def _scan(
        self, finder: "regex.Pattern[str]", text: str, start: int, least: float = _RUNAWAY
    ) -> Iterator[Match]:
        return finder.finditer(text, start, concurrent=False, timeout=self._time(text, least))

    def _time(self, text: str, least: float = _RUNAWAY) -> float:
        return least + len(text) * self._seconds_per_character

    def _as_callers(self, found: Match) -> Match:
        """The same match with the caller's groups. It is the second there if the first is empty."""
        if found.re is self._whole:
            return found
        text, start = found.string, found.start()
        if (first := self.match(text, start)) and first.end() == found.end():
            return first
        for match in islice(self._scan(self._whole, text, start), 1, 2):
            if match.span() == found.span():
                return match
        raise RuntimeError("regex gives two answers for this pattern, so the text is withheld")


@lru_cache(maxsize=256)  # each stream makes its own editor, and compiling takes milliseconds
def compiled(pattern: "str | re.Pattern[str] | regex.Pattern[str]") -> Pattern:
    source: Any = getattr(pattern, "pattern", pattern)
    if not isinstance(source, str):
        raise TypeError(f"pattern must be text, or compiled from text, not {type(source).__name__}")
    if isinstance(pattern, re.Pattern):
        pattern = from_re(pattern)
    return Pattern(regex.compile(pattern), was_compiled=not isinstance(pattern, str))
