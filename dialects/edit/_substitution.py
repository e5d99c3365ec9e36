"""`regex.sub` on a text that comes in pieces.

A position is *open* while an attempt to match there runs into the end of the text so far. All that
comes before the first open position is decided, whatever follows, and so it can go out.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dialects.edit._patterns import PATIENCE, Match, Pattern

Replace = Callable[[Any], str]

_LONG = 512  # up to this many held characters are searched again with every piece
_SAMPLE = 96
_MOST_READINGS = 16  # of a long held text, beyond those that its growth pays for


@dataclass(slots=True)
class Rule:
    pattern: Pattern
    replace: Replace
    window: int | None


@dataclass(slots=True)
class Remainder:
    """What becomes of the text that was held when something else came between its pieces."""

    end: int
    """Its place in the whole text."""
    text: str = ""
    """Decided, and ready to be taken."""
    is_complete: bool = False


class Substitution:
    def __init__(self, rule: Rule, *, past: str = "", only_across_pauses: bool = False) -> None:
        self._rule = rule
        self._only_across_pauses = only_across_pauses
        self._search = rule.pattern.wary.search
        self._text = past  # what lookbehinds and anchors may need, and then what is held
        self._start = len(past)  # of what is held
        self._offset = 0  # of `_text` in the whole text
        self._room = min(_LONG, rule.window or _LONG)
        self._quick_limit = self._room  # of `_text`, up to which `feed` may take its short cut
        self._backlog: _Backlog | None = None
        self._remainders: deque[Remainder] = deque()
        self._flushed = -1  # how far `flush` has sent the whole text
        self._flushed_match = -1  # the start of the last match that it replaced

    @property
    def past(self) -> str:
        return self._text[: self._start]

    def feed(self, piece: str) -> str:
        """What can go out now, of the text since the last pause."""
        if self._quick_limit and len(text := self._text + piece) <= self._quick_limit:
            # Nearly every token completes no match, and then one search shows what is still open.
            start = self._start
            try:
                found = self._search(text, start, None, False, False, PATIENCE)
            except TimeoutError:
                return self._feed_in_full(piece)
            if found is None or found["open"] is not None:
                self._text = text
                self._start = stop = found.start() if found else len(text)
                return text[start:stop]
        return self._feed_in_full(piece)

    def pause(self) -> Remainder | None:
        """Something else comes next. What is held goes to the remainder once it is decided."""
        if not self._held():
            return None
        self._quick_limit = 0
        self._remainders.append(Remainder(self._offset + self._start + self._held()))
        return self._remainders[-1]

    def flush(self) -> str:
        """What is held, as if the text ended here. If it goes on, a match loses only its rest."""
        if not self._held() or (self._backlog and not self._backlog.can_afford_reading()):
            return ""
        text = self._read("")
        matches = self._rule.pattern.matches(text, self._start)
        sent = self._replaced(matches, len(text))
        self._flushed, self._quick_limit = self._offset + len(text), 0
        self._flushed_match = self._offset + matches[-1].start() if matches else -1
        return sent

    def close(self) -> str:
        text = self._read("")
        sent = self._replaced(self._rule.pattern.matches(text, self._start), len(text))
        self._flushed = self._offset + len(text)  # so that a second call gives nothing
        return sent

    def _held(self) -> int:
        return self._backlog.held if self._backlog else len(self._text) - self._start

    def _feed_in_full(self, piece: str) -> str:
        window = self._rule.window
        if window and len(piece) > window:  # or each open position would be read to the very end
            slices = (piece[at : at + window] for at in range(0, len(piece), window))
            return "".join(map(self.feed, slices))
        if backlog := self._backlog:
            outgrows_window = window and backlog.held <= window < backlog.held + len(piece)
            if not backlog.add(piece) and not outgrows_window:
                return ""
            piece = ""
        text = self._read(piece)
        decided = self._decided(text)
        matches, stop = decided or ([], self._start)
        sent = self._replaced(matches, stop)
        unneeded = self._rule.pattern.context_start(text, stop)
        self._text, self._start = text[unneeded:], stop - unneeded
        self._offset += unneeded
        self._backlog, self._quick_limit = None, 0
        if not decided or len(text) - stop > _LONG:
            spent = backlog.spent if backlog else 0
            self._backlog = _Backlog(self._rule.pattern, self._text, self._start, spent)
            self._backlog.waits_for_end = not decided
        elif not self._remainders and self._flushed < self._offset + self._start:
            self._quick_limit = self._start + self._room
        return sent

    def _read(self, piece: str) -> str:
        self._text += self._backlog.take() if self._backlog else piece
        return self._text

    def _decided(self, text: str) -> tuple[list[Match], int] | None:
        """With a window, an attempt that has been open for longer is judged on the text so far."""
        pattern, window = self._rule.pattern, self._rule.window
        matches, start = [], self._start
        while decided := pattern.decided(text, start):
            matches += decided[0]
            stop = decided[1]
            if not window or len(text) - stop <= window:
                return matches, stop
            start = stop + 1
            if match := pattern.match(text, stop):
                if len(text) - match.end() <= window:  # cutting it here would let its tail out
                    return matches, stop
                matches.append(match)
                start = max(start, match.end())
        return None

    def _replaced(self, matches: list[Match], stop: int) -> str:
        """The held text up to `stop`, less what belongs to remainders, which get it instead."""
        text, offset, remainders = self._text, self._offset, self._remainders
        flushed = self._flushed - offset
        copied = max(self._start, flushed)
        if not matches and not remainders:
            return text[copied:stop]
        pieces: list[str] = []

        def copy_to(end: int) -> None:
            nonlocal copied
            while remainders and (pause := remainders[0].end - offset) <= end:
                remainder = remainders.popleft()
                remainder.text += "".join(pieces) + text[copied:pause]
                remainder.is_complete, copied = True, max(copied, pause)
                pieces.clear()
            pieces.append(text[copied:end])
            copied = max(copied, end)

        for match in matches:
            start, end = match.span()
            if end <= flushed:
                continue
            copy_to(start)
            if self._only_across_pauses and not (remainders and remainders[0].end - offset < end):
                continue
            if offset + start != self._flushed_match or start == flushed:
                pieces.append(self._rule.replace(match))
            copied = end
        copy_to(stop)
        if remainders:
            remainders[0].text += "".join(pieces)
            return ""
        return "".join(pieces)


class _Backlog:
    """The pieces behind a long held text. To search it all with each would take quadratic time.

    It is searched when it has grown by half, or when a sample of its two ends is no longer open,
    as when a PEM block's last line has come. A sample can mislead, but only about when to search.
    """

    waits_for_end = False

    def __init__(self, pattern: Pattern, text: str, start: int, spent: int) -> None:
        self._pattern = pattern
        self._start = min(start, _SAMPLE)
        self._head = text[start - self._start : start + _SAMPLE]
        self._tail = text[-_SAMPLE:]
        self._unread = bytearray()
        self.held = self._first_held = len(text) - start
        self.spent = spent  # the characters searched since the held text became long

    def add(self, piece: str) -> bool:
        """Whether it is time to search."""
        self._unread += piece.encode("utf-8", "surrogatepass")
        self.held += len(piece)
        tail = self._tail + piece
        self._tail = tail[-_SAMPLE:]
        if self.waits_for_end:
            return False
        if 2 * self.held >= 3 * self._first_held:
            return True
        sample = self._head + tail
        return self.can_afford_reading() and not self._pattern.is_open(sample, self._start)

    def can_afford_reading(self) -> bool:
        return self.spent <= _MOST_READINGS * self.held

    def take(self) -> str:
        unread, self._unread = self._unread, bytearray()
        self.spent += self.held
        return unread.decode("utf-8", "surrogatepass")
