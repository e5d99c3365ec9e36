"""A relay with editors, for a client of another dialect. Its events are the writer's deltas."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from dialects._base.faults import Faults
from dialects._base.rewriter import Call, Heard, Prose, Rewriter
from dialects._base.state import State
from dialects._base.writer import Writer
from dialects._deltas import (
    PUBLIC,
    Delta,
    FreeText,
    Reasoning,
    Signed,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._editing.chain import Chain
from dialects._editing.editing import Editing
from dialects._json.budget import RECORD
from dialects._output.output import Follower, LookAlikes
from dialects._output.translate import Translate
from dialects._result import Failure, Result


class _DeltaRewriter(Rewriter[Delta]):
    def __init__(self, dropped: Faults) -> None:
        super().__init__(dropped)
        # Of calls that have not gone out, by choice and upstream's index.
        self._signatures: defaultdict[tuple[int, int], list[Signed]] = defaultdict(list)

    def prose(self, delta: Prose, heard: Heard[Delta] | None) -> Iterable[Delta]:
        return (delta,)

    def rest(self, heard: Heard[Delta]) -> Iterator[Delta]:
        delta, choice = heard.event, heard.choice
        if isinstance(delta, ToolCallEnd):
            yield from self.end_calls()
        elif isinstance(delta, Signed) and delta.call is not None:
            origins = self.origins[choice][delta.call : delta.call + 1]
            if origins and (call := origins[0].call):
                yield replace(delta, call=call.index)
            else:
                self._signatures[choice, delta.call].append(delta)
        elif isinstance(delta, Signed) and (choice, Reasoning) in self.changed:
            self.changed.remove((choice, Reasoning))
            self.drop("dropped-signature")
        elif not isinstance(delta, (*PUBLIC, FreeText)):
            yield delta

    def start_call(self, call: Call) -> Iterator[Delta]:
        if origin := call.origin:
            signatures = self._signatures.pop((call.choice, origin.index), [])
            if call.index == 0:  # Gemini signs only the first of several, which may be gone
                signatures = signatures or self._signatures.pop((call.choice, 0), [])
            yield from (replace(signed, call=call.index) for signed in signatures)
            if origin.custom:
                yield FreeText(choice=call.choice)
        yield ToolCallStart(call.index, call.id, call.name, choice=call.choice)

    def arguments(self, call: Call, text: str) -> Iterator[Delta]:
        yield ToolCallArguments(call.index, text, choice=call.choice)

    def end_call(self, call: Call) -> Iterator[Delta]:
        yield ToolCallEnd(call.index, choice=call.choice)

    def kept(self) -> Iterator[Any]:
        yield from super().kept()
        for signatures in self._signatures.values():
            yield sum(RECORD + len(signed.value) for signed in signatures)


class EditedTranslate(Translate):
    _last_words = b""  # what editors let go of at the end

    def __init__(
        self, writer: Writer, chain: Chain, *, drop_usage: bool, carry_signatures: bool
    ) -> None:
        super().__init__(writer, drop_usage=drop_usage, carry_signatures=carry_signatures)
        self._chain = chain
        self._rewriter = _DeltaRewriter(writer.dropped)
        self._editing = Editing(chain, self._rewriter)

    def start(self, state: State) -> None:
        super().start(state)
        self._rewriter.limit = state.limit

    def follow(self, frames: LookAlikes) -> Follower[bytes] | None:
        run = (
            self._editing.start_run(super().write)
            if self._reading and self._reading.piece
            else None
        )
        return run.follow if run else None

    def catch_up(self, size: int) -> None:
        super().catch_up(size)
        self._editing.end_run()

    def kept(self) -> Iterable[Any]:
        yield from super().kept()
        yield from self._editing.kept()

    def finish(self, result: Result) -> Failure | None:
        self._last_words = super().write([*self._editing.close(), *self._rewriter.end_calls()])
        return None if self._chain.halt else self._editing.failure or super().finish(result)

    def clean_ending(self, withheld: bytes) -> bytes:
        return super().clean_ending(withheld + self._last_words)

    def stopped_ending(self, text: str, withheld: bytes, result: Result) -> bytes | Failure:
        withheld += self._last_words
        return self._editing.failure or super().stopped_ending(text, withheld, result)

    def failed_ending(self, failure: Failure, withheld: bytes, *, is_upstreams: bool) -> bytes:
        withheld += self._last_words
        return super().failed_ending(failure, withheld, is_upstreams=is_upstreams)

    def write(self, deltas: list[Delta]) -> bytes:
        edited: list[Delta] = []
        for delta in deltas:
            edited += self._editing.take(delta, delta.choice, [delta])
        return super().write(edited)
