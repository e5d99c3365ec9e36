"""Write a stream from deltas, with the writer that translation uses and a check of each call."""

from dataclasses import replace
from typing import get_args

from dialects._base import writer
from dialects._deltas import (
    PUBLIC,
    ChoiceStart,
    Delta,
    Finish,
    Reasoning,
    Refusal,
    Start,
    Text,
    ToolCallArguments,
    ToolCallStart,
)
from dialects._dialect import Dialect
from dialects._failure import as_failure
from dialects._json.values import count, without_halves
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

    __slots__ = ("_closed", "_failed", "_unsent", "_writer")

    def __init__(
        self,
        dialect: str | Dialect,
        *,
        model: str,
        id: str | None = None,
        input_tokens: int | None = None,
    ) -> None:
        start = Start("" if id is None else checked_text("id", id), checked_text("model", model))
        estimate = checked_count("input_tokens", input_tokens)
        self._writer = writer.Writer(parts_of(dialect), input_tokens=estimate)
        self._closed = self._failed = False
        self._unsent = bytearray()  # goes out with the next output
        self._write(start)

    def feed(self, delta: Delta) -> bytes:
        """Write one delta. A call ends when its arguments are whole, or at `close`."""
        if self._closed or self._failed:
            ended_by = "fail" if self._failed else "close"
            raise RuntimeError(f"feed() was called after {ended_by}(): the stream has ended")
        delta = self._checked(delta)
        if delta.choice not in self._writer.choices:
            # Clients need choices to appear in order, and the first is the one that always fits.
            for earlier in range(delta.choice):
                self._write(ChoiceStart(choice=earlier))
        self._write(delta)
        self._unsent += self._writer.layout.close_whole_call()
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
        for choice in list(self._writer.choices) or [0]:
            self._write(Finish(finish_reason, choice=choice))
        self._unsent += self._writer.finish(usage)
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
        return self._take() + self._writer.keepalive()

    @property
    def dropped(self) -> list[Fault]:
        """What the dialect has had no place for."""
        return list(self._writer.dropped.found.values())

    def _write(self, delta: Delta) -> None:
        self._unsent += self._writer.write(delta)
        self._raise_if_given_up()

    def _raise_if_given_up(self) -> None:
        if why := self._writer.target.why_given_up:
            raise ValueError(f"cannot write this in {self._writer.wire.name}: {why}")

    def _take(self) -> bytes:
        data = bytes(self._unsent)
        self._unsent.clear()
        return data

    def _checked(self, delta: Delta) -> Delta:
        if not isinstance(delta, PUBLIC):
            kinds = ", ".join(kind.__name__ for kind in PUBLIC)
            raise TypeError(f"expected one of {kinds}, got {type(delta).__name__}")
        if type(delta.choice) is not int or not 0 <= delta.choice < _MOST_CHOICES:
            raise ValueError(f"choice must be from 0 to {_MOST_CHOICES - 1}, not {delta.choice!r}")
        if isinstance(delta, (Text, Reasoning, Refusal)):
            return _with_text_checked(delta)
        if type(delta.index) is not int or delta.index < 0:
            raise ValueError(f"a call's index counts from 0, and cannot be {delta.index!r}")
        choice = self._writer.choices.get(delta.choice)
        has_started = choice is not None and delta.index in choice.by_label
        if isinstance(delta, ToolCallArguments):
            is_dropped = delta.choice > 0 and not self._writer.target.takes_choices
            if not (has_started or is_dropped):
                raise ValueError(f"call {delta.index} has not started: feed its ToolCallStart")
            call = choice and choice.by_label[delta.index]
            if checked_text("a delta's text", delta.text).strip() and call and call.is_over():
                raise ValueError(f"call {delta.index} has ended: its arguments were whole")
            return _with_text_checked(delta)
        if has_started:
            raise ValueError(f"call {delta.index} has already started: use the next index")
        if not (name := checked_text("a call's name", delta.name)):
            raise ValueError("a call needs a name")
        id = None if delta.id is None else checked_text("a call's id", delta.id)
        return ToolCallStart(delta.index, id, name, choice=delta.choice)

    def _checked_usage(self, usage: Usage | None) -> Usage | None:
        if usage is None:
            return None
        if not isinstance(usage, Usage):
            raise TypeError(f"expected a Usage, got {type(usage).__name__}")
        for name in _COUNTS:
            checked_count(f"{name}_tokens", getattr(usage, f"{name}_tokens"))
        if usage.input_tokens is None:
            return replace(usage, input_tokens=self._writer.target.input_tokens)
        return usage


def _with_text_checked(delta: Text | Reasoning | Refusal | ToolCallArguments) -> Delta:
    text = checked_text("a delta's text", delta.text)
    return delta if text is delta.text else replace(delta, text=text)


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
