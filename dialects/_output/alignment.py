"""Find the block to which an editor's text belongs.

Editors see only deltas, and may hold them. So a choice's steps wait in a queue. Text that comes
back as it went in takes its old place, and frees the steps behind it. Any other text replaces the
text that waits, and marks its blocks as changed.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from dialects._base.steps import Block, Call, Kind, Open, Piece, Step
from dialects._json.budget import HELD_TOKEN, RECORD
from dialects._json.values import Json


@dataclass(slots=True)
class _Text:
    """Prose of one block that has gone into the editors and not come back."""

    block: Block
    native: Json | None
    utf8: bytearray
    """Empty once it has been replaced. Editors may hold more of it, so what follows still waits."""
    tokens: int = 1


class Queue:
    """One choice's steps. A call's `Open` waits in it until editors have let the call through."""

    def __init__(self, choice: int) -> None:
        self._choice = choice
        self._entries: deque[_Text | Step] = deque()

    def add(self, step: Step) -> None:
        entries = self._entries
        if type(step) is not Piece:
            entries.append(step)
        elif (
            entries
            and type(last := entries[-1]) is _Text
            and last.block is step.block
            and last.native == step.native
        ):
            last.utf8 += step.text.encode()
            last.tokens += 1
        else:
            entries.append(_Text(step.block, step.native, bytearray(step.text.encode())))

    def ready(self) -> list[Step]:
        """The steps at the head that wait for nothing."""
        entries, steps = self._entries, []
        while entries and not isinstance(head := entries[0], _Text):
            if type(head) is Open and head.block.kind == "call":
                break
            steps.append(head)
            entries.popleft()
        return steps

    def place_text(self, kind: Kind, text: str) -> Iterator[Step]:
        entries, utf8, position = self._entries, text.encode(), 0
        while position < len(utf8):
            if entries and type(entries[0]) is not _Text:
                yield from self.ready()
            head = entries[0] if entries else None
            if isinstance(head, _Text) and head.block.kind == kind and head.utf8:
                same = head.utf8[: len(utf8) - position]
                if utf8.startswith(same, position):
                    yield Piece(head.block, same.decode(), head.native)
                    position += len(same)
                    del head.utf8[: len(same)]
                    if not head.utf8:
                        entries.popleft()
                    continue
            if count := self._count_before(kind):
                yield from self._give_up_on(count)
            elif isinstance(head, _Text):
                end, count = self._extent_of_change(utf8, position, kind)
                yield from self._replace(head, kind, utf8[position:end].decode(), count)
                position = end
            else:  # an editor has added it
                yield Piece(Block(kind, self._choice), utf8[position:].decode())
                return

    def place_call(self, call: Call | None) -> Iterator[Step]:
        """What comes before it. Text from before a call that has not come back was dropped.

        `None` is a call that an editor has added, which goes behind all the text that waits.
        """
        entries = self._entries
        for count, entry in enumerate(entries):
            if isinstance(entry, Open) and entry.block is call:
                yield from self._give_up_on(count + 1)
                return
        if call is None:
            yield from self.flush()

    def flush(self) -> Iterator[Step]:
        return self._give_up_on(len(self._entries))

    def take_back(self, block: Block, most: int) -> str | None:
        """For the fast path: remove what waits, if that is only a short text of this block."""
        entries = self._entries
        if not entries:
            return ""
        head = entries[0]
        if len(entries) == 1 and isinstance(head, _Text) and head.block is block:
            if 0 < len(head.utf8) < most:
                entries.clear()
                return head.utf8.decode()
        return None

    def kept(self) -> Iterator[Any]:
        """Text that has not come back also stands for the deltas that an editor may hold."""
        for entry in self._entries:
            yield from (RECORD, getattr(entry, "native", None))
            if isinstance(entry, _Text):
                yield from (entry.utf8, HELD_TOKEN * min(entry.tokens, len(entry.utf8)))

    def _give_up_on(self, count: int) -> Iterator[Step]:
        """A call that is passed over may still come. It then goes where the stream has got to."""
        for _ in range(count):
            entry = self._entries.popleft()
            if not isinstance(entry, _Text):
                yield from () if _opens_call(entry) else (entry,)
            elif entry.utf8:
                entry.block.mark_changed()

    def _count_before(self, kind: Kind) -> int:
        """How many entries to pass over to reach the place of such text. 0 if that is the head."""
        head = self._entries[0] if self._entries else None
        texts = (pair for pair in enumerate(self._entries) if isinstance(pair[1], _Text))
        if not isinstance(head, _Text):  # it is a call that editors hold, or have removed
            return next(texts, (0,))[0]
        is_same_kind = head.block.kind == kind
        if is_same_kind and head.utf8:
            return 0
        next_waiting = 0
        for count, entry in islice(texts, 1, None):
            assert isinstance(entry, _Text)
            if entry.block.kind == kind:
                return count
            if is_same_kind:  # it is the last of the changed text, sent on as another kind came
                return 0
            next_waiting = next_waiting or (count if entry.utf8 else 0)
        # Text whose kind an editor has changed stands for the next that waits.
        return 0 if head.utf8 else next_waiting

    def _extent_of_change(self, utf8: bytes, start: int, kind: Kind) -> tuple[int, int]:
        """Where the new text ends, and how many entries from the head it stands for.

        If the text ends as later blocks' texts do, those stay in their own blocks.
        """
        run: list[tuple[int, _Text]] = []
        for count, entry in enumerate(self._entries, 1):
            if isinstance(entry, _Text):
                if run and entry.block.kind != run[0][1].block.kind:
                    break
                run.append((count, entry))
            elif _opens_call(entry):
                break
        end = len(utf8)
        while len(run) > 1 and (last := run[-1][1]).block.kind == kind:
            if not utf8.endswith(last.utf8, start, end):
                break
            end -= len(run.pop()[1].utf8)
        return end, run[-1][0]

    def _replace(self, head: _Text, kind: Kind, text: str, count: int) -> Iterator[Step]:
        head.block.mark_changed()
        if text and kind == head.block.kind:
            yield Piece(head.block, text, head.native)
        elif text:
            yield Piece(Block(kind, self._choice), text)
        yield from self._give_up_on(count - 1)
        last = self._entries[0]
        assert isinstance(last, _Text)
        last.block.mark_changed()
        last.utf8.clear()


def _opens_call(entry: object) -> bool:
    return type(entry) is Open and entry.block.kind == "call"
