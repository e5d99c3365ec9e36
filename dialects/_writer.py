"""Write a stream from deltas, with the writer that translation uses and a check of each call."""

from dataclasses import replace
from typing import get_args

from dialects._base.steps import KIND_OF, Block, Call, Finish, Open, Piece, Start, Step
from dialects._deltas import (
    PUBLIC,
    Delta,
    Reasoning,
    Refusal,
    Text,
    ToolCallArguments,
)
from dialects._dialect import Dialect
from dialects._failure import as_failure
from dialects._json.values import count, without_halves
from dialects._output.translation import Translation
from dialects._registry import parts_of
from dialects._result import Failure, Fault, FinishReason, Usage

_FINISH_REASONS = get_args(FinishReason)
_MOST_CHOICES = 128  # OpenAI's limit on `n`
_COUNTS = ("input", "output", "cache_read", "cache_write", "reasoning")


class Writer:
    """A strict stream in any dialect, from deltas. Each method returns the bytes to send.

        writer = Writer("anthropic", model="guard")
        send(writer.feed(Text("I can't help with that.")))
        send(writer.close())

    `input_tokens` is for a dialect that reports them at its start. A mistake raises and writes
    nothing, and `fail` still works after it.
    """

    __slots__ = ("_calls", "_closed", "_failed", "_translation", "_unsent", "_writer")

    def __init__(
        self,
        dialect: str | Dialect,
        *,
        model: str,
        id: str | None = None,
        input_tokens: int | None = None,
    ) -> None:
        start = Start("" if id is None else checked_text("id", id), checked_text("model", model))
        parts = parts_of(dialect)
        self._writer = parts.writer(parts.wire)
        self._writer.input_tokens = checked_count("input_tokens", input_tokens)
        self._translation = Translation(self._writer)
        self._calls: dict[tuple[int, int], Call] = {}  # by choice and index
        self._closed = self._failed = False
        self._unsent = bytearray()  # goes out with the next output
        self._write(start)

    def feed(self, delta: Delta) -> bytes:
        """Write one delta. A call ends when its arguments are whole, or at `close`."""
        if self._closed or self._failed:
            ended_by = "fail" if self._failed else "close"
            raise RuntimeError(f"feed() was called after {ended_by}(): the stream has ended")
        step = self._step_for(delta)
        if delta.choice not in self._translation.choices:
            # Clients need choices to appear in order, and the first is the one that always fits.
            for earlier in range(delta.choice):
                self._write(Open(Block("answer", earlier)))
        self._write(step)
        self._unsent += self._translation.layout.close_whole_call()
        self._raise_if_given_up()
        return self._take()

    def close(self, finish_reason: FinishReason = "stop", usage: Usage | None = None) -> bytes:
        """The ending, with this reason for every choice. Once the stream has ended, `b""`."""
        if finish_reason not in _FINISH_REASONS:
            known = ", ".join(_FINISH_REASONS)
            raise ValueError(f"unknown finish reason {finish_reason!r}: use one of {known}")
        usage = self._checked_usage(usage)
        if self._closed or self._failed:
            return b""
        for choice in list(self._translation.choices) or [0]:
            self._write(Finish(choice, finish_reason))
        sequence = self._writer.sequence
        self._unsent += self._translation.end(usage)
        self._writer.sequence = sequence  # a failure may yet go out in place of the ending
        self._raise_if_given_up()
        self._closed = True
        return self._take()

    def fail(self, error: str | Failure) -> bytes:
        """A failure on which the client raises. After `close`, send it in place of that ending."""
        failure = as_failure(error)
        if self._failed:
            return b""
        self._failed = True
        return self._take() + self._writer.fail(failure, with_content=not self._closed)

    def keepalive(self) -> bytes:
        """Bytes that keep this client waiting, safe to send between any two other outputs."""
        if self._closed or self._failed:
            return b""
        return self._take() + self._translation.keepalive()

    @property
    def dropped(self) -> list[Fault]:
        """What the dialect has had no place for."""
        return list(self._writer.dropped.found.values())

    def _write(self, step: Step) -> None:
        self._unsent += self._translation.write(step)
        self._raise_if_given_up()

    def _raise_if_given_up(self) -> None:
        if why := self._writer.why_given_up:
            raise ValueError(f"cannot write this in {self._writer.wire.name}: {why}")

    def _take(self) -> bytes:
        data = bytes(self._unsent)
        self._unsent.clear()
        return data

    def _step_for(self, delta: Delta) -> Step:
        if not isinstance(delta, PUBLIC):
            kinds = ", ".join(kind.__name__ for kind in PUBLIC)
            raise TypeError(f"expected one of {kinds}, got {type(delta).__name__}")
        if type(delta.choice) is not int or not 0 <= delta.choice < _MOST_CHOICES:
            raise ValueError(f"choice must be from 0 to {_MOST_CHOICES - 1}, not {delta.choice!r}")
        choice = delta.choice
        if isinstance(delta, (Text, Reasoning, Refusal)):
            kind = next(kind for type_, kind in KIND_OF.items() if isinstance(delta, type_))
            return _piece(Block(kind, choice), delta.text)
        if type(delta.index) is not int or delta.index < 0:
            raise ValueError(f"a call's index counts from 0, and cannot be {delta.index!r}")
        call = self._calls.get((choice, delta.index))
        if isinstance(delta, ToolCallArguments):
            if call is None:
                raise ValueError(f"call {delta.index} has not started: feed its ToolCallStart")
            written = self._translation.calls.get(call)
            if checked_text("a delta's text", delta.text).strip() and written and written.is_over():
                raise ValueError(f"call {delta.index} has ended: its arguments were whole")
            return _piece(call, delta.text)
        if call:
            raise ValueError(f"call {delta.index} has already started: use the next index")
        if not (name := checked_text("a call's name", delta.name)):
            raise ValueError("a call needs a name")
        id = None if delta.id is None else checked_text("a call's id", delta.id)
        call = self._calls[choice, delta.index] = Call(choice=choice, id=id, name=name)
        return Open(call)

    def _checked_usage(self, usage: Usage | None) -> Usage | None:
        if usage is None:
            return None
        if not isinstance(usage, Usage):
            raise TypeError(f"expected a Usage, got {type(usage).__name__}")
        for name in _COUNTS:
            checked_count(f"{name}_tokens", getattr(usage, f"{name}_tokens"))
        if usage.input_tokens is None:
            return replace(usage, input_tokens=self._writer.input_tokens)
        return usage


def _piece(block: Block, text: str) -> Step:
    """An empty text only starts its choice."""
    if text := checked_text("a delta's text", text):
        return Piece(block, text)
    return Open(Block("answer", block.choice))


def checked_text(name: str, value: str) -> str:
    """Half a surrogate pair cannot be encoded, so it becomes U+FFFD."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return without_halves(value)


def checked_count(name: str, value: int | None) -> int | None:
    if value is not None and type(value) is not int:
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if value != count(value):
        raise ValueError(f"{name} must be a count of tokens, not {value}")
    return value
