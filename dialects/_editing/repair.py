"""A relay with editors, for a client of upstream's own dialect."""

from collections.abc import Callable, Iterable
from typing import Any

from dialects._base.native_rewriter import NativeRewriter
from dialects._base.rewriter import Heard
from dialects._base.state import State
from dialects._base.target import made_up_id
from dialects._editing.chain import Chain
from dialects._editing.editing import Editing
from dialects._framing.frame import Frame, Kind
from dialects._json.values import Json, dump
from dialects._output.edits import Edits
from dialects._output.output import Follower, LookAlikes
from dialects._output.repair import Repair
from dialects._result import Failure, Fault, Result


class EditedRepair(Repair):
    """Replaces the state's clean events with edited ones, which the repair then writes."""

    _rewriter: NativeRewriter[Any] | None = None
    _editing: Editing[Json]
    _closing = b""

    def __init__(self, limit: int, edits: Edits | None, chain: Chain) -> None:
        super().__init__(limit, edits)
        self._chain = chain

    def start(self, state: State) -> None:
        super().start(state)
        edit_aside = self._chain.edit_aside if self._chain.edits_asides else None
        self._rewriter = self.parts.rewriter(self.parts.reader(state), edit_aside)
        self._editing = Editing(self._chain, self._rewriter)

    def event(self, raw: bytes, event: Json, intact: bool) -> bytes:
        self._edit_clean_events()
        return super().event(raw, event, intact)

    def other(self, frame: Frame) -> bytes:
        """Only comments pass: an event that the state has not read could say anything."""
        self.note_framing(frame)
        return super().other(frame) if frame.kind is Kind.GAP else b""

    def end(self) -> bytes:
        self._edit_clean_events()
        return super().end()

    def keeps_after_end(self, piece: bytes) -> bool:
        return False

    def follow(self, frames: LookAlikes) -> Follower[bytes] | None:
        assert self.state and self._rewriter
        if self.state.is_holding or self.state.retraction:
            return None
        if (run := self._editing.start_run(self._within_limit)) is None:
            return None
        like = self._editing.last
        assert like
        if self._rewriter.pieces_are_alike(like):
            run.unedited = super().follow(frames)
            run.template = None if self.wire.binary else self._template(like, frames)
        return run.follow

    def _template(self, like: Heard[Json], frames: LookAlikes) -> Callable[[str], bytes] | None:
        assert self._rewriter
        [kind], prose, marker = like.texts, self._rewriter.prose, made_up_id("")

        def write(text: str) -> bytes:
            return self.written(list(prose(kind(text, choice=like.choice), like)))

        pieces = write(marker).split(dump(marker))
        if sum(map(len, pieces)) > 2 * frames.fixed_size:
            return None  # a mend has put in a long id, so each frame must count against the limit
        return lambda text: dump(text).join(pieces) if text.isascii() else write(text)

    def catch_up(self, size: int) -> None:
        assert self.state and self._rewriter
        merged = None
        for event in self.state.clean:
            for merged in self._rewriter.split(event):
                self._rewriter.read(merged)
        self._editing.end_run(merged)
        super().catch_up(size)

    def kept(self) -> Iterable[Any]:
        yield from super().kept()
        yield from self._editing.kept()

    def finish(self, result: Result) -> Failure | None:
        if self._rewriter is None:  # stopped before upstream's first event
            return None
        rewriter, editing = self._rewriter, self._editing
        if failure := super().finish(result):
            return failure
        events = []
        for delta in rewriter.last_deltas():
            events += editing.take({}, delta.choice, [delta], has_rest=False)
        events += editing.close()
        if not self._chain.halt:
            events += rewriter.ending()
        self._closing = self._within_limit(events)
        return editing.failure or super().finish(result)

    def clean_ending(self, withheld: bytes) -> bytes:
        return super().clean_ending(withheld + self._closing)

    def stopped_ending(self, text: str, withheld: bytes, result: Result) -> bytes | Failure:
        if self._rewriter is None:
            return super().stopped_ending(text, withheld, result)
        if failure := super().finish(result) or self._editing.failure:
            return failure
        self._closing += self.written(list(self._rewriter.stopped_ending(text)))
        return self.clean_ending(withheld)

    def failed_ending(self, failure: Failure, withheld: bytes, *, is_upstreams: bool) -> bytes:
        """Never in upstream's own words, which may repeat the text."""
        rewriter = self._rewriter
        response, sequence = (rewriter.response(), rewriter.sequence) if rewriter else ({}, -1)
        if not is_upstreams:
            withheld, response = b"", response | {"output": []}
        return withheld + self.written(self.wire.failure_events(failure, response, sequence + 1))

    def keepalive(self, *, opened: bool, withholding: bool) -> bytes:
        if self._rewriter and opened:
            return self.wire.keepalive(self._rewriter.sequence)
        return super().keepalive(opened=opened, withholding=withholding)

    def dropped(self) -> list[Fault]:
        return [
            *super().dropped(),
            *(self._rewriter.dropped.found.values() if self._rewriter else ()),
        ]

    def _edit_clean_events(self) -> None:
        state, rewriter = self.state, self._rewriter
        if state is None or rewriter is None or state.is_holding:
            return
        assert self.faults
        rewriter.dropped.event = self.faults.event
        edited: list[Json] = []
        for event in () if self._chain.halt or state.retraction else state.clean:
            for part in rewriter.split(event):
                edited += self._editing.take(part, rewriter.choice_of(part), rewriter.read(part))
        state.clean.clear()
        state.clean += edited

    def _within_limit(self, events: list[Json]) -> bytes:
        """As `written`, but bounded as all that a repair writes anew is."""
        return b"".join(self.edited(self._encode(e), e) for e in events if not self._failure)
