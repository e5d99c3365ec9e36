"""Find, for the text that editors let out, the event of upstream's that it came in.

Editors see only deltas, and may hold them. So upstream's events wait in a queue for each choice:
first an event's text, then the rest of it. Text that comes back as it went in takes its old place,
and frees what waits behind it. Any other text marks the waiting run of text as changed.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Generic

from dialects._base.blocks import Kind
from dialects._base.rewriter import Event, Heard, Prose, Rewriter
from dialects._deltas import Delta, ToolCallArguments, ToolCallStart
from dialects._json.budget import RECORD


@dataclass(slots=True)
class _Entry(Generic[Event]):
    heard: Heard[Event]
    kind: Kind | None = None
    """`None` for the rest of the event."""
    text: str = ""
    """Empty where text was changed. Editors may hold more of it, so what follows still waits."""
    sent: int = 0


class Aligner(Generic[Event]):
    def __init__(self, rewriter: Rewriter[Event]) -> None:
        self._rewriter = rewriter
        self.queues: defaultdict[int, deque[_Entry[Event]]] = defaultdict(deque)

    def take(self, heard: Heard[Event], edited: list[Delta], *, has_rest: bool) -> list[Event]:
        """The events to send, now that editors have answered this one's deltas."""
        queue = self.queues[heard.choice]
        events = list(self._advance(queue)) if queue else []
        if has_rest and not queue and _is_unchanged(heard, edited):
            events += self._rewriter.whole(heard)
            return events
        for kind, text in heard.texts.items():
            queue.append(_Entry(heard, kind, text))
        events += self._place_all(edited, heard)
        if has_rest:
            self.add_rest(heard)
        events += self._advance(queue)
        return events

    def add_rest(self, heard: Heard[Event]) -> None:
        self.queues[heard.choice].append(_Entry(heard))

    def take_back(self, choice: int, kind: Kind, most: int) -> str:
        """If all that waits is a short text of this kind, leave it to the caller."""
        queue = self.queues[choice]
        if (
            len(queue) == 1
            and queue[0].kind is kind
            and 0 < len(queue[0].text) - queue[0].sent < most
        ):
            entry = queue.pop()
            return entry.text[entry.sent :]
        return ""

    def close(self, edited: list[Delta], *, is_complete: bool) -> Iterator[Event]:
        """`edited` is the last that editors have. Text that has not come back was dropped."""
        yield from self._place_all(edited, None)
        for queue in self.queues.values() if is_complete else ():
            yield from self._give_up_on(queue, len(queue))

    def kept(self) -> Iterator[Any]:
        """Text that has not come back also stands for what an editor holds of it."""
        for queue in self.queues.values():
            for entry in queue:
                yield from (RECORD, entry.text if entry.kind else entry.heard.event)

    def _place_all(self, edited: list[Delta], latest: Heard[Event] | None) -> Iterator[Event]:
        for delta in edited:
            if isinstance(delta, ToolCallStart):
                yield from self._place_call(delta)
            elif isinstance(delta, ToolCallArguments):
                yield from self._rewriter.write_arguments(delta)
            elif isinstance(delta, Prose):
                is_own = latest is not None and latest.choice == delta.choice
                yield from self._place(delta, latest if is_own else None)

    def _place_call(self, start: ToolCallStart) -> Iterator[Event]:
        """Text from before the call that has not come back by now was dropped."""
        queue, origin = self.queues[start.choice], self._rewriter.claim(start)
        while queue and not (origin and queue[0].text and queue[0].heard.number > origin.number):
            yield from self._give_up_on(queue, 1)
        yield from self._rewriter.write_start(start, origin)

    def _place(self, delta: Prose, latest: Heard[Event] | None) -> Iterator[Event]:
        kind, text, choice = type(delta), delta.text, delta.choice
        queue, position = self.queues[choice], 0
        while position < len(text):
            yield from self._advance(queue)
            if not queue:  # an editor has added it
                self._rewriter.changed.add((choice, kind))
                yield from self._rewriter.prose(kind(text[position:], choice=choice), latest)
                if latest:
                    queue.append(_Entry(latest, kind))
                return
            head = queue[0]
            same = head.text[head.sent : head.sent + len(text) - position]
            if head.kind is kind and same and text.startswith(same, position):
                yield from self._rewriter.prose(kind(same, choice=choice), head.heard)
                position += len(same)
                head.sent += len(same)
                if head.sent == len(head.text):
                    queue.popleft()
            elif skipped := _entries_before(queue, kind):
                yield from self._give_up_on(queue, skipped)
            else:
                length, entries = _extent_of_change(queue, text[position:], kind)
                replacement = kind(text[position : position + length], choice=choice)
                yield from self._replace(queue, replacement, entries)
                position += length

    def _replace(self, queue: deque[_Entry[Event]], new: Prose, entries: int) -> Iterator[Event]:
        head, last, changed = queue[0], queue[entries - 1], self._rewriter.changed
        assert head.kind
        changed |= {(new.choice, head.kind), (new.choice, type(new))}
        if new.text:
            yield from self._rewriter.prose(new, head.heard)
        yield from self._give_up_on(queue, entries - 1)
        changed.add((new.choice, head.kind))  # again, since the end of a block resets it
        last.text, last.sent = "", 0

    def _give_up_on(self, queue: deque[_Entry[Event]], count: int) -> Iterator[Event]:
        for _ in range(count):
            entry = queue.popleft()
            if entry.kind is None:
                yield from self._rewriter.rest(entry.heard)
            elif entry.text:
                self._rewriter.changed.add((entry.heard.choice, entry.kind))

    def _advance(self, queue: deque[_Entry[Event]]) -> Iterator[Event]:
        while queue and queue[0].kind is None:
            yield from self._rewriter.rest(queue.popleft().heard)


def _is_unchanged(heard: Heard[Any], edited: list[Delta]) -> bool:
    if len(edited) != len(heard.texts):
        return False
    for delta, (kind, text) in zip(edited, heard.texts.items(), strict=True):
        if type(delta) is not kind or delta.text != text or delta.choice != heard.choice:
            return False
    return True


def _entries_before(queue: deque[_Entry[Any]], kind: Kind) -> int:
    """How many must be passed over to come to text of this kind. 0 if it belongs at the head."""
    head = queue[0]
    if head.kind is kind and head.text:
        return 0
    for count, entry in enumerate(queue):
        if count and entry.kind is kind:
            return count
        if count and entry.kind and head.kind is kind:
            break  # this is the last of the changed text, let go because another kind has come
    if not head.text:  # text whose kind an editor has changed stands for the next that waits
        waiting = (count for count, entry in enumerate(queue) if entry.text)
        return 0 if head.kind is kind else next(waiting, 0)
    return 0


def _extent_of_change(queue: deque[_Entry[Any]], text: str, kind: Kind) -> tuple[int, int]:
    """How much of the text is new, and how many entries from the queue's head it stands for.

    Pieces at the run's end that the text ends with keep their place, which may be another block.
    """
    run = list(takewhile(lambda entry: entry.kind in (None, queue[0].kind), queue))
    end = len(text)
    while True:
        while run[-1].kind is None:
            run.pop()
        last = run[-1]
        if len(run) == 1 or last.kind is not kind or not text.endswith(last.text, 0, end):
            return end, len(run)
        end -= len(run.pop().text)
