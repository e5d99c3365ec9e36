"""Write steps back into the dialect that they were read from, with their natives.

This settles what editing leaves open: which blocks the client gets, where added text goes, and
which notes still hold.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import takewhile
from typing import Any

from dialects._base.steps import (
    PROSE,
    Block,
    Call,
    Close,
    End,
    Note,
    Open,
    Other,
    Piece,
    Retracted,
    Start,
    Step,
)
from dialects._base.writer import DialectWriter
from dialects._json.budget import RECORD
from dialects._json.values import Json
from dialects._output.asides import Asides, EditAside
from dialects._result import Result, Usage

# These open with their first text, since editors may leave none and APIs refuse a blank block.
_OPENED_LATE = frozenset((*PROSE, "group"))
# A change to one of their strings would leave the same text in their numbers or their sound.
_NOT_EDITABLE = ("dropped-logprobs", "dropped-media")


class SameDialect:
    def __init__(self, writer: DialectWriter, edit_aside: EditAside | None = None) -> None:
        self.writer = writer
        self._asides = Asides(edit_aside, writer.vocabulary) if edit_aside else None
        self._answers: dict[int, Block] = {}
        self._unopened: dict[Block, None] = {}
        self._open: dict[Block, None] = {}
        self._grown_calls: dict[Block, None] = {}  # since a block last opened, so maybe now whole
        self._notes: dict[Block, list[Note]] = {}  # that wait for their block's close
        self._speaker: Block | None = None  # the last to get a piece
        self._ranks: dict[Block, int] = {}  # of prose, in the order in which it opened
        self._last_ranks: dict[str, int] = {}  # by kind: that of the last to get a piece
        self._made_up: Block | None = None  # the open block of text that an editor has added

    def write(self, step: Step) -> bytes:
        # `match` would cost as much again as most steps do.
        writer = self.writer
        if type(step) is Piece:
            block, data = step.block, b""
            if block not in self._open:
                block, data = self._home_for(block)
            if block.kind == "call":
                self._grown_calls[block] = None
            if block is not self._speaker and self._is_out_of_turn(block):
                return writer.give_up(f"two blocks of {block.kind} came interleaved")
            if step.native or block is not step.block:
                native = step.native and self._edited(step.native) if block is step.block else None
                step = Piece(block, step.text, native)
            return data + writer.write(step)
        if type(step) is Open:
            if step.block.kind not in _OPENED_LATE:
                return self._reveal(step.block)
            self._unopened[step.block] = None
        elif type(step) is Close:
            return self._close(step.block, step.native)
        elif type(step) is Start:
            return writer.start(Start(native=step.native and self._edited(step.native)))
        elif type(step) is Note:
            return self._note(step)
        elif type(step) is Other:
            before = self._reveal(step.block) if step.block in self._unopened else b""
            return before + writer.other(step.block, self._edited(step.native))
        elif type(step) is End:
            events = [*map(self._edited, step.native or ())]
            reasons = step.reasons if writer.takes_calls else {}
            return self._close_made_up() + writer.end(End(reasons, native=events))
        elif type(step) is Retracted:
            writer.give_up(step.why)
        return b""

    def continuing(self, piece: Piece) -> tuple[Block, Callable[[str], bytes]] | None:
        """For the fast path: the writer's block for more such text, and what writes it there."""
        block, write = piece.block, self.writer.piece
        if block not in self._open or self._made_up or isinstance(block, Call):
            return None
        native = piece.native and self._edited(piece.native)
        return block, lambda text: write(block, text, native)

    def stop(self, text: str, result: Result) -> bytes:
        """Add the text to every choice, and end as a content filter would."""
        out = [] if self._answers else [self._reveal(Block("answer"))]
        self._unopened.clear()
        for note in (note for notes in self._notes.values() for note in notes if note.loss):
            self.writer.drop(note.loss, "because of a stop")
        self._notes.clear()
        for block in self._open:
            # A message whose parts have all closed is whole.
            block.cut = block.kind != "group" or any(each.parent is block for each in self._open)
        last = next(reversed(self._open))
        spared = (last, last.parent) if last.kind == "text" and text else ()
        out += self._close_all(spared)
        for choice in self._answers if text else ():
            out.append(self.write(Piece(Block("text", choice, cut=True), text)))
        out += self._close_all(())
        usage = result.usage and replace(result.usage, raw=self._edited(result.usage.raw))
        return b"".join(out) + self._filtered_end(usage)

    def keepalive(self) -> bytes:
        writer = self.writer
        if writer.has_started or not writer.counts_only_events:
            return writer.wire.keepalive(writer.sequence if writer.has_started else None)
        opening = writer.start(Start())
        return opening + writer.drop("dropped-id", writer.response()["id"])

    def kept(self) -> Iterator[Any]:
        yield RECORD * (len(self._unopened) + len(self._open) + len(self._ranks))
        for notes in self._notes.values():
            for note in notes:
                yield from (RECORD, note.native)

    def _filtered_end(self, usage: Usage | None) -> bytes:
        return self.writer.end(End(dict.fromkeys(sorted(self._answers), "content_filter"), usage))

    def _edited(self, native: Json, repeats: Collection[str] = ()) -> Json:
        return self._asides.edited(native, repeats) if self._asides else native

    def _is_out_of_turn(self, block: Block) -> bool:
        """Clients join blocks in their order, and so would read a text that no policy has seen."""
        self._speaker, rank = block, self._ranks.get(block, 0)
        is_behind = rank < self._last_ranks.get(block.kind, 0)
        self._last_ranks[block.kind] = rank
        return is_behind

    # Opening

    def _home_for(self, block: Block) -> tuple[Block, bytes]:
        """For text whose block is not open: it has yet to open, has closed, or is an editor's."""
        if block not in self._unopened:
            blocks = reversed((*self._open, *self._unopened))
            alike = (
                each for each in blocks if (each.kind, each.choice) == (block.kind, block.choice)
            )
            block = next(alike, None) or Block(block.kind, block.choice, cut=block.cut)
            block.mark_changed()
        return block, b"" if block in self._open else self._reveal(block)

    def _reveal(self, block: Block) -> bytes:
        """Open it for the client, after whatever must come before it."""
        writer, out = self.writer, []
        grown, self._grown_calls = self._grown_calls, {}
        if writer.stops_whole_calls:
            calls = [each for each in grown if isinstance(each, Call) and each in self._open]
            out += [self._close(call, None) for call in calls if call.arguments.closed()]
        if block.kind == "answer":
            self._answers[block.choice] = block
            out.append(b"" if writer.has_started else writer.start(Start()))
        elif block.parent is None:  # an editor has added it
            if block.choice not in self._answers:
                out.append(self._reveal(Block("answer", block.choice)))
            block.parent = self._answers[block.choice]
            block.parent.mark_changed()
            out += self._make_room() if writer.one_block_at_a_time else ()
            self._made_up = block if block.kind in PROSE and writer.one_block_at_a_time else None
        else:
            out.append(self._close_made_up())
            waiting = takewhile(lambda each: each is not block, self._unopened)
            for earlier in list(waiting) if writer.one_block_at_a_time else ():
                if earlier is block.parent or not earlier.changed:  # so that the order is kept
                    out.append(self._open_now(earlier))
        return b"".join(out) + self._open_now(block)

    def _open_now(self, block: Block) -> bytes:
        self._unopened.pop(block, None)
        self._open[block] = None
        if self._asides and self.writer.one_block_at_a_time and block.kind in PROSE:
            self._ranks[block] = len(self._ranks)
        block.native = block.native and self._edited(block.native)
        for note in block.signatures if isinstance(block, Call) else ():
            note.native = note.native and self._edited(note.native)
        return self.writer.write(Open(block))

    def _make_room(self) -> Iterator[bytes]:
        """Close the open prose early, since an added block must not overlap it."""
        for block in reversed(list(self._open)):
            is_in_item = block.parent is not None and block.parent.kind == "item"
            if block.kind == "group" or (block.kind in PROSE and not is_in_item):
                block.mark_changed()
                yield self._close(block, None)

    # Closing

    def _close(self, block: Block, native: Json | None) -> bytes:
        before = b""
        if block is self._made_up:
            self._made_up = None
        elif self._made_up and block.kind != "call":
            before = self._close_made_up()
        # A block that came blank stays, in a dialect whose clients can tell.
        is_seen = self.writer.one_block_at_a_time or block.native
        if is_seen and block in self._unopened and not block.changed:
            before += self._reveal(block)
        if notes := self._notes.pop(block, None):
            before += self._release(block, notes)
        self._unopened.pop(block, None)
        if block not in self._open:
            return before
        del self._open[block]
        return before + self.writer.write(Close(block, native and self._edited(native)))

    def _close_made_up(self) -> bytes:
        return self._close(self._made_up, None) if self._made_up else b""

    def _close_all(self, spared: Collection[Block | None]) -> list[bytes]:
        """Parts before their items, and otherwise in the order in which they opened."""
        blocks = [each for each in self._open if each.kind != "answer" and each not in spared]
        blocks.sort(key=lambda block: block.kind in ("group", "item"))
        return [self._close(block, None) for block in blocks]

    # Notes

    def _note(self, note: Note) -> bytes:
        """Most come before the text that they point into, so they wait for the block's close."""
        block = note.block
        is_due = note.is_late or (block.kind == "opaque" and not self._asides)
        if not is_due and (block in self._open or block in self._unopened):
            self._notes.setdefault(block, []).append(note)
            return b""
        before = self._reveal(block) if block in self._unopened and not block.changed else b""
        return before + self._release(block, [note])

    def _release(self, block: Block, notes: list[Note]) -> bytes:
        asides, write = self._asides, self.writer.note
        if block.kind == "opaque":
            natives = [note.native for note in notes if note.native]
            natives = asides.edited_together(natives) if asides else natives
            return b"".join([write(block, native) for native in natives])
        natives = [note.native and self._edited(note.native, note.repeats) for note in notes]  # type: ignore[misc]
        void = self._void_losses(block, notes, natives)
        for loss in filter(None, void):
            self.writer.drop(loss, "because of an edit")
        kept = (new for note, new in zip(notes, natives, strict=True) if note.loss not in void)
        return b"".join([write(block, native) for native in kept if native])

    def _void_losses(self, block: Block, notes: list[Note], natives: list[Json]) -> list[str]:
        """The kinds of note that no longer hold, each named by its loss."""
        void, edit = [], self._asides.edit if self._asides else str
        for loss in dict.fromkeys(note.loss for note in notes):
            alike = [pair for pair in zip(notes, natives, strict=True) if pair[0].loss == loss]
            said = "".join([note.says for note, _ in alike])
            is_edited = loss in _NOT_EDITABLE and any(new is not n.native for n, new in alike)
            is_calls_own = block.kind == "call" and loss == "dropped-signature"
            if (block.changed and not is_calls_own) or is_edited or (said and edit(said) != said):
                void.append(loss)
        return void
