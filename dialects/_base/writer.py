"""Turn neutral deltas into a strict stream: decide what becomes of each in the target.

Choices, calls, ids, signatures and finish reasons are settled here. The layout says when a block
is written, and the target spells it. Every step returns the bytes that it makes.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from dialects._base.blocks import Call, Choice, Kind
from dialects._base.building import cuts_short
from dialects._base.layout import AsTheyCome, OneAtATime
from dialects._base.parts import Parts
from dialects._base.signatures import Signature, wrap
from dialects._base.target import made_up_id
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
from dialects._json.budget import MAX_RESPONSE_SIZE, RECORD, surely_light, too_heavy
from dialects._result import Failure, Usage

Piece = Text | Reasoning | Refusal | ToolCallArguments

# Every event repeats the id and the model, so long ones would multiply the stream.
_LONGEST_LABEL = 4096


@dataclass(slots=True)
class Template:
    """A frame, cut where the inside of a JSON string goes."""

    head: bytes
    tail: bytes


class Writer:
    signer: str | None = None
    """The dialect whose signatures are carried. With `None`, they are dropped."""
    _is_open = False
    _next_is_custom = False

    def __init__(
        self, parts: Parts, *, model: str | None = None, input_tokens: int | None = None
    ) -> None:
        """`model` replaces the one in `Start`. `input_tokens` is an estimate."""
        self.wire = parts.wire
        self.limit = MAX_RESPONSE_SIZE
        self.target = target = parts.target(parts.wire, input_tokens)
        self.dropped = target.dropped
        self.choices: dict[int, Choice] = {}  # by their deltas' `choice`
        self.layout = OneAtATime(target) if target.one_block_at_a_time else AsTheyCome(target)
        self._alias = model
        self._call_ids: set[str] = set()

    def write(self, delta: Delta) -> bytes:
        target = self.target
        if target.why_given_up:
            return b""
        # Most deltas are these, and the class patterns below cost more than writing one does.
        if type(delta) is Text or type(delta) is Reasoning:
            if delta.text and (choice := self.choices.get(delta.choice)):
                return self.layout.prose(choice.index, type(delta), delta.text)
        match delta:
            case Start():
                return self._start(delta)
            case Dropped(code, detail):
                return target.drop(code, detail)
            case Retracted(why):
                return target.give_up(why)
        before = b"" if delta.choice in self.choices else self._add_choice(delta.choice)
        if choice := self.choices.get(delta.choice):
            return before + self._write_to(choice, delta)
        return target.drop("dropped-choice")

    def continuing(self, delta: Piece) -> Callable[[str], bytes]:
        """What writes more text like this delta's, for as long as no other delta is written."""
        choice = self.choices.get(delta.choice)
        if choice is None:
            return _discard
        if isinstance(delta, ToolCallArguments):
            return partial(self._arguments, choice.by_label[delta.index])
        if block := self.layout.open_prose(choice.index, self._kind_of(delta)):
            return partial(self.target.piece, block)
        return partial(self.layout.prose, choice.index, self._kind_of(delta))

    def template(self, delta: Piece) -> Template | None:
        """The frame that `continuing` would write for any text, if its ends are always the same."""
        target, choice = self.target, self.choices.get(delta.choice)
        if self.wire.binary or not target.pieces_are_alike or isinstance(delta, ToolCallArguments):
            return None
        if not (choice and (block := self.layout.open_prose(choice.index, self._kind_of(delta)))):
            return None
        ends = target.piece(block, "<text>").split(b"<text>")
        return Template(*ends) if len(ends) == 2 else None  # the id or the model may have it too

    def stop(self, text: str) -> bytes:
        """Add the text to every choice, and have `finish` end each as a content filter would."""
        labels = list(self.choices) or [0]
        texts = [Text(text, choice=label) for label in labels]
        finishes = [Finish("content_filter", choice=label) for label in labels]
        return b"".join(map(self.write, (*texts, *finishes)))

    def finish(self, usage: Usage | None) -> bytes:
        """The answer is complete. Return all that is held and the ending, or give up."""
        target = self.target
        if target.why_given_up:
            return b""
        sequence = target.sequence
        data = b"" if self.choices else self._add_choice(0)
        choices = list(self.choices.values())
        is_cut = cuts_short(choices[0].reason)
        for choice in choices:
            self._settle(choice)
        data += self.layout.finish(is_cut=is_cut)
        if not target.why_given_up:
            data += target.ending(choices, usage)
        target.sequence = sequence  # a failure may yet go out in place of these events
        return b"" if target.why_given_up else data

    def fail(self, failure: Failure, *, with_content: bool = True) -> bytes:
        """What makes the client raise. It may follow any write, or replace what `finish` gave."""
        response = self.target.response() if self._is_open else {}
        if not with_content:
            response |= {"output": []}
        events = self.wire.failure_events(failure, response, self.target.sequence + 1)
        return b"".join(map(self.wire.encode, events))

    def keepalive(self) -> bytes:
        target = self.target
        if self._is_open:
            target.sequence += 1
            return self.wire.keepalive(target.sequence)
        if target.counts_only_events:
            return self._start(Start("", ""))
        return self.wire.keepalive(None)

    @property
    def failure(self) -> Failure | None:
        """What a translation's client is told, if the writer has given up."""
        why = self.target.why_given_up
        return Failure(f"cannot translate to {self.wire.name}: {why}", "malformed") if why else None

    def kept(self) -> Iterator[Any]:
        """All that it holds and that can grow, for `budget.weigh`."""
        for choice in self.choices.values():
            yield RECORD * (1 + len(choice.by_label))
            for call in choice.calls:
                yield from (call.id, call.name, call.signature, call.arguments.utf8)
            for signatures in choice.early_signatures.values():
                yield sum(RECORD + len(signed.value) for signed in signatures)
        yield from self.layout.kept()
        if self._is_open:
            yield from self.target.kept()

    def _start(self, start: Start) -> bytes:
        if max(len(start.id), len(start.model)) > _LONGEST_LABEL:
            return self.target.give_up(f"an id or model passes the limit of {_LONGEST_LABEL}")
        model = start.model if self._alias is None else self._alias
        if self._is_open:
            self.target.rename(model, start.created)
            return b""
        self._is_open = True
        return self.target.opening(start.id, model, start.created)

    def _add_choice(self, label: int) -> bytes:
        if self.choices and not self.target.takes_choices:
            return b""
        choice = self.choices[label] = Choice(len(self.choices))
        opening = b"" if self._is_open else self._start(Start("", ""))
        return opening + self.target.open_choice(choice.index)

    def _write_to(self, choice: Choice, delta: Delta) -> bytes:
        match delta:
            case ToolCallArguments(index, text) if text:
                return self._arguments(choice.by_label[index], text)
            case Text(text) | Reasoning(text) | Refusal(text) if text:
                choice.refused |= isinstance(delta, Refusal) and not self.target.takes_refusals
                return self.layout.prose(choice.index, self._kind_of(delta), text)
            case ToolCallStart():
                return self._start_call(choice, delta)
            case ToolCallEnd(index) if call := choice.by_label[index]:
                call.ended = True
                return self.layout.end_call(call)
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
        return Refusal if self.target.takes_refusals and isinstance(delta, Refusal) else Text

    def _start_call(self, choice: Choice, start: ToolCallStart) -> bytes:
        target = self.target
        custom, self._next_is_custom = self._next_is_custom, False
        signatures = choice.early_signatures.pop(start.index, [])
        if not (target.takes_custom_calls if custom else target.takes_calls):
            choice.by_label[start.index] = None
            if signatures:
                target.drop("dropped-signature")
            return target.drop("dropped-call", "a custom call" if custom else "it has no calls")
        id = start.id if start.id and start.id not in self._call_ids else made_up_id("call_")
        self._call_ids.add(id)
        call = Call(choice.index, len(choice.calls), id, start.name, custom, self.limit)
        choice.by_label[start.index] = call
        choice.calls.append(call)
        if signatures and target.takes_signed_calls:
            call.signature = self._wrapped(signatures.pop(), call)
        before = b"".join(self._sign(choice, signed) for signed in signatures)
        return before + self.layout.start_call(call)

    def _arguments(self, call: Call | None, text: str) -> bytes:
        if call is None or self.target.why_given_up:
            return b""
        if call.written:
            why = "a call's arguments went on after their end"
            return b"" if text.isspace() else self.target.give_up(why)
        if len(text) > surely_light(self.limit) and too_heavy([text.encode()], self.limit):
            return self.target.give_up("a call passes the limit of max_response_size")
        call.arguments.add(text)
        return self.layout.arguments(call, text)

    def _sign(self, choice: Choice, signed: Signed) -> bytes:
        if self.signer is None or not self.target.takes_signatures:
            return self.target.drop("dropped-signature")
        call = None
        if signed.call is not None:
            if signed.call not in choice.by_label:
                choice.early_signatures.setdefault(signed.call, []).append(signed)
                return b""
            if (call := choice.by_label[signed.call]) is None:
                return self.target.drop("dropped-signature")
        return self.layout.signature(choice.index, self._wrapped(signed, call))

    def _wrapped(self, signed: Signed, call: Call | None) -> str:
        assert self.signer
        call_id = call.id if call else None
        return wrap(Signature(self.signer, signed.value, call_id, signed.encrypted))

    def _settle(self, choice: Choice) -> None:
        """Give the choice the finish reason that the target's client will get."""
        target, reason, calls = self.target, choice.reason, choice.calls
        if choice.early_signatures:
            target.drop("dropped-signature")
        if cuts_short(reason) and calls and not calls[-1].custom:
            calls[-1].cut = not calls[-1].arguments.closed()
        if reason in ("paused", "other"):  # at best the target has a word like upstream's
            target.drop("dropped-finish-reason", reason)
        if reason not in target.takes_reasons:
            if reason == "malformed":
                target.give_up("the model's output was malformed")
            reason = "other" if "other" in target.takes_reasons else "stop"
        if reason in ("stop", "tool_calls"):
            reason = "tool_calls" if calls else "content_filter" if choice.refused else "stop"
        choice.reason = reason


def _discard(text: str) -> bytes:
    return b""
