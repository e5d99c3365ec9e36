"""The way from upstream's deltas to the client's events, for a repair and for a translation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Generic

from dialects._base.blocks import Kind
from dialects._base.rewriter import Event, Heard, Prose, Rewriter
from dialects._deltas import PUBLIC, Delta
from dialects._editing.aligner import Aligner
from dialects._editing.chain import Chain
from dialects._editing.run import EditedRun
from dialects._result import Failure


class Editing(Generic[Event]):
    last: Heard[Event] | None = None
    _count = 0
    _run: EditedRun[Event] | None = None

    def __init__(self, chain: Chain, rewriter: Rewriter[Event]) -> None:
        self._chain = chain
        self._rewriter = rewriter
        self._aligner = Aligner(rewriter)

    def take(
        self, event: Event, choice: int, deltas: list[Delta], *, has_rest: bool = True
    ) -> list[Event]:
        """What to send for an event of upstream's, in which a reader has found these deltas."""
        chain = self._chain
        if chain.halt or self._rewriter.why_given_up:
            return []
        texts: dict[Kind, str] = {}
        for delta in deltas:
            if isinstance(delta, Prose):
                texts[type(delta)] = texts.get(type(delta), "") + delta.text
        self._count += 1
        heard = self.last = Heard(event, choice, texts, self._count)
        self._rewriter.hear(heard, deltas)
        if self._rewriter.why_given_up:
            return []
        chain.choices.add(choice)
        edited: list[Delta] = []
        for delta in deltas:
            if isinstance(delta, PUBLIC):
                edited += chain.feed(delta)
        return self._aligner.take(heard, edited, has_rest=has_rest and not chain.halt)

    def close(self) -> list[Event]:
        """Upstream is complete."""
        if self._rewriter.why_given_up:
            return []
        edited = self._chain.close()
        return list(self._aligner.close(edited, is_complete=not self._chain.halt))

    @property
    def failure(self) -> Failure | None:
        why = self._rewriter.why_given_up
        return Failure(f"cannot edit the stream: {why}", "malformed") if why else None

    def start_run(self, send: Callable[[list[Event]], bytes]) -> EditedRun[Event] | None:
        """For more events like the last, if all that it said was one piece of text."""
        like = self.last
        if like is None or len(like.texts) != 1 or self._chain.halt or self.failure:
            return None
        self._run = EditedRun(like, self._chain, self._aligner, self._rewriter, send)
        return self._run

    def end_run(self, merged: Event | None = None) -> None:
        """`merged` is the run's events as one. Its text has been edited, but not its counts."""
        run, self._run = self._run, None
        if run and self.last and not self._chain.halt:
            run.end()
            if merged is not None and not run.ends_unedited:
                self._aligner.add_rest(replace(self.last, event=merged))

    def kept(self) -> Iterator[Any]:
        yield from self._aligner.kept()
        yield from self._rewriter.kept()
