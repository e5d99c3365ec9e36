"""What every dialect's writer shares. A writer turns neutral deltas into a strict stream.

This class keeps the books: choices, calls, ids, finish reasons and what is lost. A dialect's class
says what it has a place for, and spells the events. Every step returns the bytes that it makes.
"""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from dialects._base.blocks import Block, BlockQueue, Call, Kind, Prose
from dialects._base.building import cuts_short
from dialects._base.faults import Faults
from dialects._base.json import Json
from dialects._base.signatures import Signature, wrap
from dialects._base.size import RECORD
from dialects._base.wire import Wire
from dialects._deltas import (
    Delta,
    Dropped,
    Finish,
    FreeText,
    Reasoning,
    Refusal,
    Retracted,
    Signed,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._result import Failure, Usage

Piece = Text | Reasoning | Refusal | ToolCallArguments

# Every event repeats the id and the model, so long ones would multiply the stream.
_LONGEST_LABEL = 4096
_CLEAN_STOPS = ("stop", "tool_calls")


def made_up_id(prefix: str) -> str:
    """Random, since clients pair calls with results across a whole conversation."""
    return prefix + os.urandom(12).hex()


def reported_only(**fields: Any) -> Json:
    return {key: value for key, value in fields.items() if value is not None}


def within(part: int | None, total: int | None) -> int | None:
    """Some gateways report a part above its total. A client that adds parts must get the total."""
    return part if part is None or total is None else min(part, total)


@dataclass(slots=True)
class Template:
    """A frame, cut where the inside of a JSON string goes."""

    head: bytes
    tail: bytes


@dataclass(slots=True)
class Choice:
    index: int
    """In the target, where choices count from 0 in the order in which they came."""
    reason: str = "stop"
    refused: bool = False
    """A refusal was written as plain text."""
    calls: list[Call] = field(default_factory=list)
    by_label: dict[int, Call | None] = field(default_factory=dict)
    """The calls by their deltas' index, with `None` for one that the target has no place for."""
    early_signatures: dict[int, list[Signed]] = field(default_factory=dict)
    """Of calls that have yet to start."""


class Writer(ABC):
    # What the target has a place for.
    takes_reasons: ClassVar[Collection[str]]
    """Of those in `Finish`. It must have "stop" and "tool_calls"."""
    takes_choices: ClassVar[bool] = False
    takes_calls: ClassVar[bool] = True
    takes_custom_calls: ClassVar[bool] = False
    takes_refusals: ClassVar[bool] = False
    takes_signatures: ClassVar[bool] = True
    takes_signed_calls: ClassVar[bool] = False
    """Otherwise a call's signature goes in a block of reasoning before it."""
    takes_blank_blocks: ClassVar[bool] = True
    one_block_at_a_time: ClassVar[bool] = False
    pieces_are_alike: ClassVar[bool] = False
    """For the fast path: a block's frames differ only in their text, and `piece` keeps nothing."""

    id = ""
    created = 0
    opened = False
    sequence = -1
    """The last event's number, in a dialect that numbers them."""
    why_given_up = ""
    """Set when the stream cannot go on without looking better than it is. No more is written."""
    signer: str | None = None
    """The dialect whose signatures are carried. With `None`, they are dropped."""

    def __init__(
        self, wire: Wire, *, model: str | None = None, input_tokens: int | None = None
    ) -> None:
        """`model` replaces the one in `Start`. `input_tokens` is an estimate."""
        self.wire = wire
        self.model = model or ""
        self.input_tokens = input_tokens
        self.dropped = Faults()
        self.choices: dict[int, Choice] = {}  # by their deltas' `choice`
        self._alias = model
        self._call_ids: set[str] = set()
        self._next_is_custom = False
        self._queue = None
        if self.one_block_at_a_time:
            self._queue = BlockQueue(takes_blank_blocks=self.takes_blank_blocks)

    # What a dialect spells.

    @abstractmethod
    def opening(self) -> bytes:
        """The stream's first events. `id`, `model` and `created` are set, or blank."""

    def open_choice(self, index: int) -> bytes:
        return b""

    @abstractmethod
    def open_block(self, block: Block) -> bytes:
        """Without `one_block_at_a_time`, only calls and hidden blocks are opened and closed."""

    @abstractmethod
    def piece(self, block: Block, text: str) -> bytes:
        """More of a block's text. A call's `arguments` already hold it."""

    @abstractmethod
    def close_block(self, block: Block) -> bytes:
        """Without `one_block_at_a_time`, a call closes only if upstream marks its end."""

    @abstractmethod
    def ending(self, usage: Usage | None) -> bytes:
        """The last events. Each of `choices` now has a reason that is in `takes_reasons`."""

    def response(self) -> Json:
        """The response so far, in a dialect whose failure event carries it."""
        return {}

    # What a caller uses.

    def write(self, delta: Delta) -> bytes:
        if self.why_given_up:
            return b""
        # Most deltas are these, and the class patterns below cost more than writing one does.
        if type(delta) is Text or type(delta) is Reasoning:
            if delta.text and (choice := self.choices.get(delta.choice)):
                return self._prose(choice, type(delta), delta.text)
        match delta:
            case Start(id, model, created):
                if max(len(id), len(model)) > _LONGEST_LABEL:
                    return self.give_up(f"an id or model passes the limit of {_LONGEST_LABEL}")
                self.id = self.id or id  # a keepalive may have opened the stream under our own
                self.model = model if self._alias is None else self._alias
                self.created = created
                return self.open()
            case Dropped(code, detail):
                return self.drop(code, detail)
            case Retracted(why):
                return self.give_up(why)
        before = b"" if delta.choice in self.choices else self._add_choice(delta.choice)
        if choice := self.choices.get(delta.choice):
            return before + self._write_to(choice, delta)
        return self.drop("dropped-choice")

    def continuing(self, delta: Piece) -> Callable[[str], bytes]:
        """What writes more text like this delta's, for as long as no other delta is written."""
        choice = self.choices.get(delta.choice)
        if choice is None:
            return _discard
        if isinstance(delta, ToolCallArguments):
            return partial(self._arguments, choice.by_label[delta.index])
        if block := self._open_prose(choice, self._kind_of(delta)):
            return partial(self.piece, block)
        return partial(self._prose, choice, self._kind_of(delta))

    def template(self, delta: Piece) -> Template | None:
        """The frame that `continuing` would write for any plain ASCII, if it is always the same."""
        if self.wire.binary or not self.pieces_are_alike or isinstance(delta, ToolCallArguments):
            return None
        choice = self.choices.get(delta.choice)
        if not (choice and (block := self._open_prose(choice, self._kind_of(delta)))):
            return None
        marker = made_up_id("")
        head, found, tail = self.piece(block, marker).partition(marker.encode())
        return Template(head, tail) if found else None

    def finish(self, usage: Usage | None) -> bytes:
        """The answer is complete. Return all that is held and the ending, or give up."""
        sequence = self.sequence
        out = [b"" if self.choices or self.why_given_up else self._add_choice(0)]
        for choice in self.choices.values():
            self._settle(choice)
        if queue := self._queue:
            out += self._advance(queue, regardless=True), self._close_current(queue)
            if queue.white_space:
                self.drop("dropped-white-space")
        if not self.why_given_up:
            out.append(self.ending(usage))
        self.sequence = sequence  # a failure may yet go out in place of these events
        return b"" if self.why_given_up else b"".join(out)

    def fail(self, failure: Failure, *, with_content: bool = True) -> bytes:
        """What makes the client raise. It may follow any write, or replace what `finish` gave."""
        response = self.response() if with_content else self.response() | {"output": []}
        events = self.wire.failure_events(failure, response, self.sequence + 1)
        return b"".join(map(self.wire.encode, events))

    def keepalive(self) -> bytes:
        if not self.opened:
            return self.wire.keepalive(None)
        self.sequence += 1
        return self.wire.keepalive(self.sequence)

    def open(self) -> bytes:
        if self.opened:
            return b""
        self.opened = True
        return self.opening()

    def drop(self, code: str, detail: str = "") -> bytes:
        self.dropped.add(code, detail)
        return b""

    def give_up(self, why: str) -> bytes:
        self.why_given_up = self.why_given_up or why
        return b""

    @property
    def failure(self) -> Failure | None:
        """What a translation's client is told, if the writer has given up."""
        message = f"cannot translate to {self.wire.name}: {self.why_given_up}"
        return Failure(message, "malformed") if self.why_given_up else None

    def kept(self) -> Iterator[Any]:
        """All that it holds and that can grow, for `size.weigh`."""
        for choice in self.choices.values():
            yield RECORD * (1 + len(choice.by_label))
            for call in choice.calls:
                yield from (call.id, call.name, call.signature, call.arguments.utf8)
            for signatures in choice.early_signatures.values():
                yield sum(RECORD + len(signed.value) for signed in signatures)
        if self._queue:
            yield from self._queue.kept()

    # The books.

    def _add_choice(self, label: int) -> bytes:
        if self.choices and not self.takes_choices:
            return b""
        choice = self.choices[label] = Choice(len(self.choices))
        return self.open() + self.open_choice(choice.index)

    def _write_to(self, choice: Choice, delta: Delta) -> bytes:
        match delta:
            case ToolCallArguments(index, text) if text:
                return self._arguments(choice.by_label[index], text)
            case Text(text) | Reasoning(text) | Refusal(text) if text:
                choice.refused |= isinstance(delta, Refusal) and not self.takes_refusals
                return self._prose(choice, self._kind_of(delta), text)
            case ToolCallStart():
                return self._start_call(choice, delta)
            case ToolCallEnd(index) if call := choice.by_label[index]:
                call.ended = True
                return self._advance(self._queue) if self._queue else self.close_block(call)
            case Signed():
                return self._sign(choice, delta)
            case FreeText():
                self._next_is_custom = True
            case Finish(reason):
                choice.reason = reason
        return b""

    def _kind_of(self, delta: Text | Reasoning | Refusal) -> Kind:
        if isinstance(delta, Reasoning):
            return Reasoning
        return Refusal if self.takes_refusals and isinstance(delta, Refusal) else Text

    def _open_prose(self, choice: Choice, kind: Kind) -> Prose | None:
        if self._queue is None:
            return Prose(kind, choice.index)
        block = self._queue.unfinished(kind)
        return block if block is self._queue.current else None

    def _prose(self, choice: Choice, kind: Kind, text: str) -> bytes:
        if block := self._open_prose(choice, kind):
            return self.piece(block, text)
        assert self._queue
        self._queue.hold(kind, text)
        return self._advance(self._queue)

    def _start_call(self, choice: Choice, start: ToolCallStart) -> bytes:
        custom, self._next_is_custom = self._next_is_custom, False
        signatures = choice.early_signatures.pop(start.index, [])
        if not (self.takes_custom_calls if custom else self.takes_calls):
            choice.by_label[start.index] = None
            if signatures:
                self.drop("dropped-signature")
            return self.drop("dropped-call", "a custom call" if custom else "it has no calls")
        id = start.id if start.id and start.id not in self._call_ids else made_up_id("call_")
        self._call_ids.add(id)
        call = Call(choice.index, len(choice.calls), id, start.name, custom)
        choice.by_label[start.index] = call
        choice.calls.append(call)
        if signatures and self.takes_signed_calls:
            call.signature = self._wrapped(signatures.pop(), call)
        before = b"".join(self._sign(choice, signed) for signed in signatures)
        if self._queue is None:
            return before + self.open_block(call)
        self._queue.add(call)
        return before + self._advance(self._queue)

    def _arguments(self, call: Call | None, text: str) -> bytes:
        if call is None or self.why_given_up:
            return b""
        if call.written:
            why = "a call's arguments went on after their end"
            return b"" if text.isspace() else self.give_up(why)
        call.arguments.add(text)
        if self._queue is None:
            return self.piece(call, text)
        if self._queue.current is not call:
            return b""
        data = self.piece(call, text) if call.begun else self._begin(call)
        return data if self._queue.last() is call else data + self._advance(self._queue)

    def _begin(self, call: Call) -> bytes:
        # The anthropic SDK raises on arguments that so far are only blanks.
        call.begun = bool(call.arguments.utf8) if call.custom else not call.arguments.blank
        return self.piece(call, call.arguments.text()) if call.begun else b""

    def _sign(self, choice: Choice, signed: Signed) -> bytes:
        if self.signer is None or not self.takes_signatures:
            return self.drop("dropped-signature")
        call = None
        if signed.call is not None:
            if signed.call not in choice.by_label:
                choice.early_signatures.setdefault(signed.call, []).append(signed)
                return b""
            if (call := choice.by_label[signed.call]) is None:
                return self.drop("dropped-signature")
        wrapped = self._wrapped(signed, call)
        hidden = Prose(Reasoning, choice.index, wrapped, hidden=True)
        if self._queue is None:
            return self.open_block(hidden) + self.close_block(hidden)
        if reasoning := self._queue.unfinished(Reasoning):
            reasoning.signature = wrapped
        else:
            self._queue.add(hidden)
        return self._advance(self._queue)

    def _wrapped(self, signed: Signed, call: Call | None) -> str:
        assert self.signer
        call_id = call.id if call else None
        return wrap(Signature(self.signer, signed.value, call_id, signed.encrypted))

    def _advance(self, queue: BlockQueue, *, regardless: bool = False) -> bytes:
        """Write each block whose turn has come."""
        out = []
        while block := queue.next(regardless=regardless):
            out.append(self._close_current(queue))
            if self.why_given_up:
                break
            queue.current = block
            out.append(self.open_block(block))
            if isinstance(block, Call):
                out.append(self._begin(block))
            elif block.held:
                out.append(self.piece(block, block.held.decode()))
                block.held = None
        return b"".join(out)

    def _close_current(self, queue: BlockQueue) -> bytes:
        block = queue.current
        if not isinstance(block, Call):
            return self.close_block(block) if block else b""
        block.written = True
        return (self.piece(block, "{}") if block.needs_braces() else b"") + self.close_block(block)

    def _settle(self, choice: Choice) -> None:
        """Give the choice the finish reason that the target's client will get."""
        reason, calls = choice.reason, choice.calls
        if choice.early_signatures:
            self.drop("dropped-signature")
        if cuts_short(reason):
            if calls and not calls[-1].custom:
                calls[-1].cut = not calls[-1].arguments.closed()
            last = self._queue and self._queue.last()
            if isinstance(last, Prose) or (last and last.custom):  # neither shows if it is whole
                last.cut = True
        if reason == "malformed" and reason not in self.takes_reasons:
            self.give_up("the model's output was malformed")
        elif reason == "other" or reason not in self.takes_reasons:
            self.drop("dropped-finish-reason", reason)
            reason = "other" if "other" in self.takes_reasons else "stop"
        if reason in _CLEAN_STOPS:
            reason = "tool_calls" if calls else "content_filter" if choice.refused else "stop"
        choice.reason = reason


def _discard(text: str) -> bytes:
    return b""
