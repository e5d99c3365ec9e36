"""Write steps in a dialect that they were not read from: decide what becomes of each there.

Choices, calls, ids, signatures and finish reasons are settled here, and no native gets through.
The layout says when a block is written, and the dialect's writer spells it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from dialects._base.building import cuts_short
from dialects._base.signatures import Signature, wrap
from dialects._base.steps import (
    Block,
    Call,
    Close,
    End,
    Finish,
    Kind,
    Lost,
    Note,
    Open,
    Piece,
    Retracted,
    Start,
    Step,
)
from dialects._base.wire import made_up_id
from dialects._base.writer import DialectWriter
from dialects._json.budget import RECORD, surely_light, too_heavy
from dialects._output.call_ids import fitted_id
from dialects._output.carrying import Carrying
from dialects._output.layout import AsTheyCome, OneAtATime
from dialects._output.restoring import TOOL_SEARCH, ClientRequest, Restoring, tool_search_native
from dialects._result import Result, ToolCall, Usage

# Every event repeats the id and the model, so long ones would multiply the stream.
_LONGEST_LABEL = 4096
# Where OpenRouter and Perplexity, DeepInfra, and xAI put the price in their usage.
_COST_KEYS = ("cost", "estimated_cost", "cost_in_usd_ticks")


@dataclass(slots=True)
class _Choice:
    index: int
    """The client's: choices count from 0 in the order in which they came."""
    reason: str = "stop"
    has_refused: bool = False
    """A refusal was written as plain text."""
    calls: list[Call] = field(default_factory=list)


class Translation:
    signer: str | None = None
    """The dialect whose signatures are carried. With `None`, they are dropped."""
    restoring: Restoring | None = None
    """For steps to pass before anything else sees them."""
    _carrying: Carrying | None = None
    _request = ClientRequest({})

    def __init__(
        self, writer: DialectWriter, *, model: str | None = None, drop_usage: bool = False
    ) -> None:
        self.writer = writer
        self.choices: dict[int, _Choice] = {}  # by the steps' `choice`
        self.calls: dict[Block, Call] = {}  # the client's, for each that it has a place for
        self.layout = OneAtATime(writer) if writer.one_block_at_a_time else AsTheyCome(writer)
        self._model = model
        self._drop_usage = drop_usage
        self._call_ids: set[str] = set()

    def answer_to(self, request: ClientRequest) -> None:
        """The client's request was translated, as its next one will be."""
        self._request = request
        self.restoring = Restoring(request.declared) if request.declared else None
        self._carrying = Carrying(
            keeps_text=isinstance(self.layout, AsTheyCome),
            fills_ids=self.writer.wire.name == "chat" and not request.is_legacy,
        )
        if isinstance(self.layout, OneAtATime):
            self.layout.mark = self._mark

    def write(self, step: Step) -> bytes:
        writer = self.writer
        if writer.why_given_up:
            return b""
        # `match` would cost as much again as most steps do.
        if type(step) is Piece:
            block = step.block
            if block.kind == "call":
                return self._arguments(self.calls.get(block), step.text)
            if self._carrying and block.kind == "reasoning":
                self._carrying.add(block, step.text)
            if (choice := self.choices.get(block.choice)) and block.kind != "refusal":
                return self.layout.prose(choice.index, block.kind, step.text)
            return self._write_to(block.choice, step)
        if type(step) is Open:
            is_prose = step.block.kind not in ("answer", "call")  # which the layout opens
            return b"" if is_prose else self._write_to(step.block.choice, step)
        if type(step) is Close:
            if call := self.calls.get(step.block):
                call.has_ended = True
                return self.layout.end_call(call)
        elif type(step) is Start:
            return self._start(step)
        elif type(step) is Finish:
            return self._write_to(step.choice, step)
        elif type(step) is Note:
            if step.signature:
                return self._write_to(step.block.choice, step)
            if step.loss not in ("", "dropped-signature"):
                writer.drop(step.loss)
        elif type(step) is Lost:
            writer.drop(step.code, step.detail)
        elif type(step) is Retracted:
            writer.give_up(step.why)
        return b""

    def continuing(self, piece: Piece) -> tuple[Block, Callable[[str], bytes]] | None:
        """For the fast path: the writer's block for more such text, and what writes it there."""
        choice = self.choices.get(piece.block.choice)
        if choice is None or isinstance(piece.block, Call):
            return None
        if self._carrying and self._carrying.keeps_text and piece.block.kind == "reasoning":
            return None
        block = self.layout.open_prose(choice.index, self._kind_of(piece.block))
        return (block, partial(self.writer.piece, block)) if block else None

    def finish(self, result: Result) -> bytes:
        writer, usage = self.writer, result.usage
        if result.finish_reason == "other" and any(map(_is_cut_blank, result.tool_calls)):
            writer.give_up("a call was cut before its arguments")
        if self._drop_usage:
            usage = usage if writer.wire.needs_usage else None
        elif usage and any(usage.raw.get(key) is not None for key in _COST_KEYS):
            writer.drop("dropped-cost")
        if self._tells_unknown_as_zero(usage):
            writer.drop("dropped-usage", "a count that upstream did not report is told as 0")
        return self.end(usage)

    def stop(self, text: str, result: Result) -> bytes:
        """Add the text to every choice, and end as a content filter would."""
        labels = list(self.choices) or [0]
        steps: list[Step] = [Piece(Block("text", label), text) for label in labels if text]
        steps += [Finish(label, "content_filter") for label in labels]
        return b"".join(map(self.write, steps)) + self.finish(result)

    def end(self, usage: Usage | None) -> bytes:
        """The answer is complete. Return all that is held and the ending, or give up."""
        writer = self.writer
        if writer.why_given_up:
            return b""
        data = b"" if self.choices else self._add_choice(0)
        choices = list(self.choices.values())
        is_cut = cuts_short(choices[0].reason)
        reasons = {choice.index: self._settle(choice) for choice in choices}
        data += self.layout.finish(is_cut=is_cut)
        return b"" if writer.why_given_up else data + writer.end(End(reasons, usage))

    def keepalive(self) -> bytes:
        writer = self.writer
        if writer.has_started:
            writer.sequence += 1
            return writer.wire.keepalive(writer.sequence)
        return self._start(Start()) if writer.counts_only_events else writer.wire.keepalive(None)

    def kept(self) -> Iterator[Any]:
        yield RECORD * (len(self.choices) + len(self.calls))
        for call in self.calls.values():
            yield from (call.id, call.name, call.signature, call.arguments.utf8)
        yield from self.layout.kept()
        if self._carrying:
            yield from self._carrying.unsigned.values()
            yield from chain.from_iterable(self._carrying.since_call.values())
        yield from (each.utf8 for each in self.restoring.held.values()) if self.restoring else ()

    def _tells_unknown_as_zero(self, usage: Usage | None) -> bool:
        needs_usage = self.writer.wire.needs_usage
        if usage is None:
            return needs_usage
        has_estimate = needs_usage and self.writer.input_tokens is not None
        return usage.output_tokens is None or (usage.input_tokens is None and not has_estimate)

    def _start(self, start: Start) -> bytes:
        if max(len(start.id), len(start.model)) > _LONGEST_LABEL:
            return self.writer.give_up(f"an id or model passes the limit of {_LONGEST_LABEL}")
        start.model, start.native = start.model if self._model is None else self._model, None
        return self.writer.start(start)

    def _add_choice(self, label: int) -> bytes:
        choice = self.choices[label] = _Choice(len(self.choices))
        opening = b"" if self.writer.has_started else self._start(Start())
        return opening + self.writer.open_answer(Block("answer", choice.index))

    def _write_to(self, label: int, step: Step) -> bytes:
        data = b""
        if label not in self.choices:
            if self.choices and not self.writer.takes_choices:
                return self.writer.drop("dropped-choice")
            data = self._add_choice(label)
        choice = self.choices[label]
        if type(step) is Finish:
            choice.reason = step.reason
        elif type(step) is Piece:
            kind = self._kind_of(step.block)
            choice.has_refused |= kind != step.block.kind
            data += self.layout.prose(choice.index, kind, step.text)
        elif type(step) is Note:
            data += self._sign(choice, step)
        elif type(step) is Open and isinstance(step.block, Call):
            data += self._open_call(choice, step.block)
        return data

    def _kind_of(self, block: Block) -> Kind:
        return "text" if block.kind == "refusal" and not self.writer.takes_refusals else block.kind

    def _open_call(self, choice: _Choice, came: Call) -> bytes:
        writer, signatures = self.writer, came.signatures
        if not (writer.takes_custom_calls if came.is_custom else writer.takes_calls):
            if signatures:
                writer.drop("dropped-signature")
            why = "a custom call" if came.is_custom else "it has no calls"
            return writer.drop("dropped-call", why)
        if self._request.is_legacy and choice.calls:
            return writer.drop("dropped-call", "a client of `functions` takes one")
        id = came.id if came.id and came.id not in self._call_ids else made_up_id("call_")
        self._call_ids.add(id)
        id = fitted_id(id, writer.wire.name, self._request.used_ids)
        call = Call(choice=choice.index, id=id, name=came.name, form=came.form)
        call.namespace = came.namespace
        if self._request.is_legacy:
            call.native = {"index": -1}
        elif came.form == TOOL_SEARCH:
            call.native = tool_search_native()
        self.calls[came] = call
        choice.calls.append(call)
        wrapped = [each for note in signatures if (each := self._wrapped(note, call))]
        if wrapped and writer.takes_signed_calls and not self._request.is_legacy:
            call.signature = wrapped.pop()
        elif writer.wire.name == "gemini" and len(choice.calls) == 1:
            call.signature = self._mark()  # Gemini itself would refuse this call as it stands
        elif self._carrying and self.signer:
            call.signature = self._carrying.for_call_id(self.signer, came.choice)
        before = b"".join(self.layout.signature(choice.index, each) for each in wrapped)
        return before + self.layout.start_call(call)

    def _arguments(self, call: Call | None, text: str) -> bytes:
        if call is None:
            return b""
        writer = self.writer
        if call.is_written:
            why = "a call's arguments went on after their end"
            return b"" if text.isspace() else writer.give_up(why)
        if len(text) > surely_light(writer.limit) and too_heavy([text.encode()], writer.limit):
            return writer.give_up("a call passes the limit of max_response_size")
        call.arguments.add(text)
        return self.layout.arguments(call, text)

    def _sign(self, choice: _Choice, note: Note) -> bytes:
        call = self.calls.get(note.block)
        if call is None and (note.block.changed or note.block.kind == "call"):
            if self._carrying:
                self._carrying.unsigned.pop(note.block.choice, None)
            return self.writer.drop("dropped-signature", "because of an edit" * note.block.changed)
        wrapped = self._wrapped(note, call)
        return self.layout.signature(choice.index, wrapped) if wrapped else b""

    def _wrapped(self, note: Note, call: Call | None) -> str:
        if self.signer is None or not self.writer.takes_signatures:
            self.writer.drop("dropped-signature")
            return ""
        call_id = call.id if call else None
        signature = Signature(self.signer, note.signature, call_id, note.is_encrypted)
        if self._carrying:
            return self._carrying.wrap(signature, note.block.choice, note.origin)
        return wrap(signature)

    def _mark(self) -> str:
        return self._carrying.mark(self.signer) if self._carrying and self.signer else ""

    def _settle(self, choice: _Choice) -> str:
        """The finish reason that the client gets."""
        writer, reason, calls = self.writer, choice.reason, choice.calls
        if cuts_short(reason) and calls and not calls[-1].is_custom:
            calls[-1].cut = not calls[-1].arguments.closed()
        if reason in ("paused", "other"):  # at best the dialect has a word like upstream's
            writer.drop("dropped-finish-reason", reason)
        if reason not in writer.takes_reasons:
            if reason == "malformed":
                writer.give_up("the model's output was malformed")
            reason = "other" if "other" in writer.takes_reasons else "stop"
        if reason in ("stop", "tool_calls"):
            if calls and self._request.is_legacy:
                return "function_call"
            return "tool_calls" if calls else "content_filter" if choice.has_refused else "stop"
        return reason


def _is_cut_blank(call: ToolCall) -> bool:
    """Clients read no text as `{}`, and only a finish reason that they know could warn them."""
    return call.input is None and not call.arguments.strip()
