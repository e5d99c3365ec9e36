"""The way from upstream's deltas to the client's events, for a repair and for a translation."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Generic

from dialects._base.blocks import Kind
from dialects._base.rewriter import Event, Heard, Prose, Rewriter
from dialects._deltas import PUBLIC, Delta
from dialects._editing.aligner import Aligner
from dialects._editing.chain import Chain
from dialects._output.output import Follower
from dialects._output.reading import text_of
from dialects._result import Failure


class Editing(Generic[Event]):
    last: Heard[Event] | None = None
    _count = 0
    _run_ends_rewritten = False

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

    def follow(
        self, unedited: Follower[bytes], send: Callable[[list[Event]], bytes]
    ) -> Follower[bytes] | None:
        """Follows more events like the last, if that one's text has gone out as it came.

        A token that comes straight back then goes to `unedited`, in a quarter of the time.
        """
        like, chain, aligner = self.last, self._chain, self._aligner
        if like is None or len(like.texts) != 1 or (queue := aligner.queues[like.choice]):
            return None
        [kind], choice, feed = like.texts, like.choice, chain.feed
        is_in_place = True  # nothing else has come between, which might have closed the block

        def follower(frame: bytes, token: bytes) -> bytes:
            nonlocal is_in_place
            text = text_of(token)
            edited = feed(kind(text, choice=choice))
            if len(edited) == 1 and is_in_place and not queue:
                answer = edited[0]
                if type(answer) is kind and answer.text == text and answer.choice == choice:
                    self._run_ends_rewritten = False
                    return unedited(frame, token)
            elif chain.halt and not edited:
                return b""
            self._run_ends_rewritten = True
            is_in_place &= all(type(each) is kind and each.choice == choice for each in edited)
            heard = Heard(like.event, choice, {kind: text}, like.number, like.place)
            return send(aligner.take(heard, edited, has_rest=False))

        return follower

    def catch_up(self, event: Event, deltas: list[Delta]) -> None:
        """A run's events, as one. Its text has been edited, but it may have later counts."""
        if self._run_ends_rewritten and self.last and not self._chain.halt:
            texts = {type(delta): delta.text for delta in deltas if isinstance(delta, Prose)}
            self._aligner.add_rest(replace(self.last, event=event, texts=texts))
        self._run_ends_rewritten = False

    def kept(self) -> Iterator[Any]:
        yield from self._aligner.kept()
        yield from self._rewriter.kept()
