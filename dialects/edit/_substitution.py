"""`regex.sub` on a text that comes in pieces.

A position is *open* while an attempt to match there runs into the end of the text so far. All that
comes before the first open position is decided, whatever follows, and so it can go out.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import regex

Replace = Callable[[Any], str]

# Partial matching does not always notice that the next character would matter: not in a test such
# as `\b`, nor where a lazy repeat or a repeated group stops at the end. A lookahead makes it.
_ONE_MORE = r"(?=[\s\S])"
_PAST_A_LINE_BREAK = r"(?=[^\n]|\n[\s\S])"  # `$` also holds before a last one
_SYNTAX = r"""
    (?P<test> \\[bBmMZz] ) | (?P<dollar> \$ ) | (?P<refused> \\[KG] )
  | (?P<repeat> (?: [*+?] | \{\d*,\d*\} ) \?
              | (?: \) | \\[1-9RX] ) (?: [*+?] | \{\d*,\d*\} ) [?+]? )
  # Where those signs mean something else: an escape, a set, a comment, a group's opening.
  | \\. | \[\^?\]? (?: \\. | \[:\^?\w+:\] | [^]] )* \] | \(\?\#[^)]*\) | \([?*]
"""


@dataclass(frozen=True, slots=True)
class Patterns:
    whole: "regex.Pattern[str]"
    """The caller's."""
    wary: "regex.Pattern[str]"
    """The same, but partial wherever the next character would matter."""
    open: "regex.Pattern[str]"
    """Never matches. It is partial where an attempt reaches the end before it succeeds."""
    open_on_retry: "regex.Pattern[str]"
    """The same for every way to match, since `sub` tries again where a match was empty."""


@lru_cache(maxsize=256)  # each stream makes its own editor, and compiling takes milliseconds
def compiled(pattern: "str | re.Pattern[str] | regex.Pattern[str]") -> Patterns:
    source: str = getattr(pattern, "pattern", pattern)  # type: ignore[arg-type]
    if not isinstance(source, str):
        raise TypeError(f"pattern must be text, or compiled from text, not {type(source).__name__}")
    if isinstance(pattern, re.Pattern):  # the two modules number their flags differently
        flags = sum(regex.RegexFlag[name] for name in "AIMSX" if pattern.flags & re.RegexFlag[name])
        pattern = regex.compile(source, flags)
    whole = regex.compile(pattern)
    if whole.flags & regex.REVERSE:
        raise ValueError("a stream cannot be searched in reverse")
    syntax, line_end = (_SYNTAX + r"|\#[^\n]*", "\n") if whole.flags & regex.X else (_SYNTAX, "")
    wary = re.sub(syntax, _with_look_ahead, source, flags=re.DOTALL | re.VERBOSE) + line_end
    sources = (wary, f"(?>{wary})(*FAIL)", f"(?:{wary})(*FAIL)")
    lists: dict[str, Any] = dict(whole.named_lists)
    return Patterns(whole, *(regex.compile(each, whole.flags, **lists) for each in sources))


def _with_look_ahead(syntax: re.Match[str]) -> str:
    match syntax.lastgroup:
        case "test":
            return f"(?:{_ONE_MORE}{syntax[0]})"
        case "dollar":
            return f"(?:{_PAST_A_LINE_BREAK}$)"
        case "repeat":
            return syntax[0] + _ONE_MORE
        case "refused":
            raise ValueError(f"{syntax[0]} cannot be used on a stream: write a lookbehind instead")
    return syntax[0]


class Substitution:
    __slots__ = ("_held", "_past", "_patterns", "_replace", "_search", "_unread", "_window")

    def __init__(self, patterns: Patterns, replace: Replace, window: int) -> None:
        self._patterns = patterns
        self._search = patterns.wary.search
        self._replace = replace
        self._window = window
        self._past = ""  # the end of what is decided, for lookbehinds and word boundaries
        self._held = ""
        self._unread = bytearray()  # behind a match that has outgrown the window

    def feed(self, piece: str) -> str:
        """What can go out now."""
        past, held = self._past, self._held
        if len(held) + len(piece) > self._window:
            return self._feed_long(piece)
        # Nearly every token completes no match, and then one search shows what is still open.
        text, start = past + held + piece, len(past)
        found = self._search(text, start, None, False, True)  # `partial=True` by name is slower
        if found and not found.partial:
            return self._decide(piece)
        end = found.start() if found else len(text)
        self._past, self._held = text[:end][-self._window :], text[end:]
        return text[start:end]

    def _feed_long(self, piece: str) -> str:
        window = self._window
        if len(piece) > window:  # a search may take the square of its text's length
            slices = (piece[at : at + window] for at in range(0, len(piece), window))
            return "".join(map(self.feed, slices))
        if len(self._held) > window:
            # To keep time linear, read a long match again only once it has grown by an eighth.
            self._unread += piece.encode("utf-8", "surrogatepass")
            if 8 * len(self._unread) < len(self._held):
                return ""
            piece = self._take_unread()
        return self._decide(piece)

    def close(self) -> str:
        text = self._past + self._held + self._take_unread()
        return self._patterns.whole.sub(self._replace, text, pos=len(self._past))[len(self._past) :]

    def _take_unread(self) -> str:
        unread, self._unread = self._unread, bytearray()
        return unread.decode("utf-8", "surrogatepass")

    def _decide(self, piece: str) -> str:
        text = self._past + self._held + piece
        pieces: list[str] = []
        copied = position = len(self._past)
        while position < len(text):
            matches, after = self._step(text, position)
            if after == position:
                break
            for match in matches:
                pieces += text[copied : match.start()], self._replace(match)
                copied = match.end()
            position = after
        self._past, self._held = text[max(position - self._window, 0) : position], text[position:]
        return "".join(pieces) + text[copied:position]

    def _step(self, text: str, position: int) -> "tuple[list[regex.Match[str]], int]":
        """The next matches that are certain, and how far the text is then decided."""
        patterns, window = self._patterns, self._window
        # `match` first, since `search` would try every later position before it tries a partial.
        if patterns.open.match(text, position, None, False, True):
            if len(text) - position <= window:
                return [], position
            match = patterns.whole.match(text, position)
            if match is None:
                return [], position + 1
            if len(text) - match.end() <= window:  # cutting it here would let its tail out
                return [], position
        else:
            partial = patterns.open.search(text, position, None, False, True)
            first_open = partial.start() if partial else len(text)
            match = patterns.whole.search(text, position)
            if match is None or match.start() >= first_open:
                return [], first_open
        if match[0]:
            return [match], match.end()
        at = match.start()
        if len(text) - at <= window and patterns.open_on_retry.match(text, at, partial=True):
            return [], at
        retries = patterns.whole.finditer(text, at)
        next(retries)
        retry = next(retries, None)
        return ([match, retry], retry.end()) if retry and retry.start() == at else ([match], at + 1)
