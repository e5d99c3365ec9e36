"""The editors' stage: steps in and steps out, in no dialect.

It calls no editor itself. `offer` gives the deltas for a step, and `place` takes what editors have
made of it, so the caller may wait between the two.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from dialects._base.steps import (
    KIND_OF,
    Block,
    Call,
    Close,
    End,
    Finish,
    Lost,
    Note,
    Open,
    Piece,
    Retracted,
    Start,
    Step,
)
from dialects._deltas import END_OF_CALL, Delta, Prose, ToolCallArguments, ToolCallStart
from dialects._json.arguments import Arguments
from dialects._json.budget import RECORD, surely_light, too_heavy
from dialects._json.values import Json
from dialects._output.alignment import Queue
from dialects._output.reading import delta_of


@dataclass(slots=True, eq=False)
class _Passage:
    """A call on its way through the editors."""

    call: Call
    came: Arguments | None
    """`None` if an editor has added the call."""
    sent: Arguments = field(default_factory=Arguments)
    close: Close | None = None
    """Upstream's, once it has come."""
    natives: deque[tuple[int, Json | None]] = field(default_factory=deque)
    """Those of its pieces, such as Anthropic's `replayed`, each with where in `came` it ends."""
    is_out: bool = False
    is_weighed: bool = False
    has_come_back: bool = False
    """Editors have said that they have no more of it."""

    def is_over(self) -> bool:
        """Whether no more of it can come. Editors may lag behind upstream's end of the call."""
        is_whole = not self.call.is_custom and self.sent.closed()
        if self.came is None:
            return is_whole
        return self.close is not None and (is_whole or self.has_come_back or self.is_as_it_came())

    def is_as_it_came(self) -> bool:
        return self.came is not None and self.came.utf8.rstrip() == self.sent.utf8.rstrip()


class _Choice:
    def __init__(self, choice: int) -> None:
        self.queue = Queue(choice)
        self.reason = ""
        self.came: dict[Block, _Passage] = {}  # upstream's calls, in order
        self.unclaimed: defaultdict[str, deque[_Passage]] = defaultdict(deque)  # by id or name
        self.out: list[_Passage] = []
        self.by_label: dict[int, _Passage] = {}  # by the index in the editors' deltas
        self.open: dict[_Passage, None] = {}
        self.blank_call: Call | None = None
        """It has ended with no text. Until a block follows, it may be where a token limit fell."""


class EditStage:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.choices: dict[int, _Choice] = {0: _Choice(0)}
        """Those that upstream has started, which are the only ones that editors may speak in."""
        self._ready: list[Step] = []
        self._latest = self.choices[0]

    def offer(self, step: Step) -> list[Delta]:
        """Take a step of upstream's, and return what editors should get for it."""
        block: Block | None = getattr(step, "block", None)
        if block is None and type(step) in (Start, Retracted, Lost):  # no text comes before these
            self._ready.append(step)
            return []
        number = block.choice if block else getattr(step, "choice", 0)
        choice = self.choices.get(number) or self.choices.setdefault(number, _Choice(number))
        self._latest, deltas = choice, []
        if choice.blank_call and type(step) is Open:
            deltas.append(_end_of(choice.blank_call))
            choice.blank_call = None
        if isinstance(block, Call):
            delta = self._offer_of_call(choice, block, step)
        else:
            if type(step) is Finish:
                choice.reason = step.reason
            choice.queue.add(step)
            delta = delta_of(step) if type(step) is Piece else None
        return [*deltas, delta] if delta else deltas

    def place(self, edited: Iterable[Delta], *, is_last: bool = False) -> list[Step]:
        """The steps that can be written, now that editors have given these deltas.

        If an editor has raised, they are its last, and nothing behind them follows.
        """
        steps, self._ready = self._ready, []
        for delta in edited:
            choice = self.choices[delta.choice]
            if isinstance(delta, Prose):
                steps += choice.queue.place_text(KIND_OF[type(delta)], delta.text)
            elif isinstance(delta, ToolCallStart):
                steps += self._start_call(choice, delta)
            elif isinstance(delta, ToolCallArguments):
                steps += _arguments(choice, delta)
        if not is_last:
            if self._latest.open:
                steps += _end_calls(self._latest)
            steps += self._latest.queue.ready()
        return steps

    def close(self, ending: Iterable[Step]) -> list[Step]:
        """Editors have given all that they will, so what has not come back was dropped."""
        steps: list[Step] = []
        for choice in self.choices.values():
            for passage in choice.came.values():
                if not passage.is_out:
                    passage.call.mark_changed()
            steps += _end_calls(choice)
            steps += choice.queue.flush()
        for step in ending:
            if isinstance(step, Close) and step.block.kind == "answer":
                steps += _end_calls(self.choices[step.block.choice], regardless=True)
            elif isinstance(step, End):
                step.reasons = dict(self._new_reasons())
            if isinstance(getattr(step, "block", None), Call):
                self.offer(step)
                steps += self.place(())
            else:
                steps.append(step)
        return steps

    def kept(self) -> Iterator[Any]:
        for choice in self.choices.values():
            yield from choice.queue.kept()
            for passage in {*choice.came.values(), *choice.out}:
                came, call = passage.came and passage.came.utf8, passage.call
                yield from (
                    RECORD * (1 + len(passage.natives)),
                    call.native,
                    came,
                    passage.sent.utf8,
                    call.arguments.utf8,
                )

    def _offer_of_call(self, choice: _Choice, call: Call, step: Step) -> Delta | None:
        if isinstance(step, Open):
            if not call.name:
                return self._give_up("a call has no name")
            passage = choice.came[call] = _Passage(call, Arguments())
            choice.unclaimed[call.id or call.name].append(passage)
            choice.queue.add(step)
            return delta_of(step)
        if call not in choice.came:
            return None
        passage = choice.came[call]
        assert passage.came
        if isinstance(step, Piece):
            return self._offer_arguments(passage, passage.came, step)
        if isinstance(step, Close):
            passage.close = step
            if call.is_custom:
                return _end_of(call)
            if passage.came.blank:
                choice.blank_call = call
        elif isinstance(step, Note):
            self._ready += _calls_note(choice, passage, step)
        return None

    def _offer_arguments(self, passage: _Passage, came: Arguments, piece: Piece) -> Delta | None:
        """Editors parse a call as soon as it is whole, so it must be weighed just before."""
        came.add(piece.text)
        if passage.natives and passage.natives[-1][1] == piece.native:
            passage.natives.pop()
        passage.natives.append((len(came.utf8), piece.native))
        if len(came.utf8) > surely_light(self.limit) and not passage.is_weighed and came.closed():
            passage.is_weighed = True
            if too_heavy([came.utf8], self.limit):
                return self._give_up("a call passes the limit of max_response_size")
        return delta_of(piece)

    def _give_up(self, why: str) -> Delta | None:
        self._ready.append(Retracted(why))
        return None

    def _start_call(self, choice: _Choice, start: ToolCallStart) -> Iterator[Step]:
        passage = _claim(choice, start)
        yield from _end_calls(choice)
        yield from choice.queue.place_call(passage.call if passage else None)
        if passage is None:
            passage = _Passage(Call(choice=start.choice, id=start.id, name=start.name), None)
        call, first = passage.call, next(iter(choice.came.values()), passage)
        if (start.id or call.id, start.name) != (call.id, call.name):
            call.mark_changed()
            call.id, call.name = start.id or call.id, start.name
        if not (choice.out or call.signatures):  # Gemini signs the first call, and wants it so
            call.signatures = first.call.signatures
        passage.is_out, choice.by_label[start.index], choice.open[passage] = True, passage, None
        choice.out.append(passage)
        yield Open(call)

    def _new_reasons(self) -> Iterator[tuple[int, str]]:
        for number, choice in self.choices.items():
            if choice.reason in ("stop", "tool_calls") and bool(choice.out) != bool(choice.came):
                yield number, "tool_calls" if choice.out else "stop"


def _end_of(call: Call) -> Delta:
    return ToolCallArguments(call.number, END_OF_CALL, choice=call.choice)


def _claim(choice: _Choice, start: ToolCallStart) -> _Passage | None:
    """The call of upstream's that this one is. Editors may change its index, id or name."""
    alike = choice.unclaimed.get(start.id or start.name)
    while alike:
        if not (passage := alike.popleft()).is_out:
            return passage
    last = next(reversed(choice.came.values()), None)
    is_last = (
        last and not last.is_out and (last.call.name == start.name or last.call.id == start.id)
    )
    return last if is_last else None


def _arguments(choice: _Choice, delta: ToolCallArguments) -> Iterator[Step]:
    passage = choice.by_label[delta.index]
    if passage not in choice.open:
        if delta.text.strip():
            yield Retracted("a call's arguments went on after their end")
    elif delta.text is END_OF_CALL:
        passage.has_come_back = True
    elif delta.text:
        yield from _pieces(passage, delta.text)
        yield from _end_calls(choice)


def _pieces(passage: _Passage, text: str) -> Iterator[Step]:
    """Text that comes back as it went in is cut where the natives of its pieces change."""
    sent, natives = passage.sent, passage.natives
    while passage.came and len(natives) > 1:
        end, native = natives[0]
        head = passage.came.utf8[len(sent.utf8) : end].decode(errors="ignore")
        if not text.startswith(head):
            break
        natives.popleft()
        if head:
            sent.add(head)
            yield Piece(passage.call, head, native)
        text = text[len(head) :]
    if text:
        sent.add(text)
        yield Piece(passage.call, text, natives[0][1] if natives else None)


def _end_calls(choice: _Choice, *, regardless: bool = False) -> Iterator[Step]:
    """In the order of their starts."""
    while (passage := next(iter(choice.open), None)) and (regardless or passage.is_over()):
        del choice.open[passage]
        if not passage.is_as_it_came():
            passage.call.mark_changed()
        yield passage.close or Close(passage.call)


def _calls_note(choice: _Choice, passage: _Passage, note: Note) -> list[Step]:
    """A call's notes follow it. The signature of a first call that is removed goes to the next."""
    if passage.is_out:
        return [note]
    if note.loss != "dropped-signature":
        return []
    if choice.out and passage is next(iter(choice.came.values())):
        note.block = choice.out[0].call
        return [note]
    passage.call.signatures.append(note)
    return []
