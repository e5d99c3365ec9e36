"""The translating relay: upstream's reader joined to the client's writer."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from dialects._base.faults import Faults
from dialects._base.parts import Parts
from dialects._base.state import State
from dialects._base.writer import Template, Writer
from dialects._deltas import Delta
from dialects._framing.frame import Frame
from dialects._json.values import Json
from dialects._output.output import Follower, LookAlikes, Sender
from dialects._output.reading import Reading, text_of
from dialects._result import Failure, Fault, Result, ToolCall

# Where OpenRouter and Perplexity, DeepInfra, and xAI put the price in their usage.
_COST_KEYS = ("cost", "estimated_cost", "cost_in_usd_ticks")
_BACKSLASH = ord("\\")
# Escapes that we would not use, and the characters that we escape for Gemini's SDK.
_RESPELLED = re.compile(rb"\\[u/]|\xc2\x85|\xe2\x80[\xa8\xa9]")


class Translate(Sender):
    _reading: Reading | None = None
    _closing = b""
    _has_kept_alive = False  # which opens the stream, in a dialect that numbers its events

    def __init__(self, writer: Writer, *, drop_usage: bool, carry_signatures: bool) -> None:
        self.wire = writer.wire
        self._writer = writer
        self._drop_usage = drop_usage
        self._carry_signatures = carry_signatures

    def begin(self, parts: Parts, faults: Faults) -> None:
        self._source, self._faults = parts, faults
        if self._carry_signatures:
            self._writer.signer = parts.wire.name

    def start(self, state: State) -> None:
        self._reading = Reading(self._source, state)
        self._writer.limit = state.limit

    def event(self, raw: bytes, event: Json, intact: bool) -> bytes:
        assert self._reading
        return self.write(self._reading.take())

    def other(self, frame: Frame) -> bytes:
        return b""

    def end(self) -> bytes:
        return self.write(self._reading.end()) if self._reading else b""

    def follow(self, frames: LookAlikes) -> Follower[bytes] | None:
        assert self._reading
        piece, writer = self._reading.piece, self._writer
        if piece is None or writer.target.why_given_up:
            return None
        return follower(writer.continuing(piece), writer.template(piece))

    def catch_up(self, size: int) -> None:
        assert self._reading
        self._reading.take()

    def kept(self) -> Iterable[Any]:
        return self._writer.kept()

    def finish(self, result: Result) -> Failure | None:
        writer, usage = self._writer, result.usage
        writer.dropped.event = self._faults.event
        if result.finish_reason == "other" and any(map(_is_cut_blank, result.tool_calls)):
            writer.target.give_up("a call was cut before its arguments")
        if self._drop_usage:
            usage = usage if self.wire.needs_usage else None
        elif usage and any(usage.raw.get(key) is not None for key in _COST_KEYS):
            writer.target.drop("dropped-cost")
        self._closing = writer.finish(usage)
        return writer.failure

    def clean_ending(self, withheld: bytes) -> bytes:
        return withheld + self._closing

    def stopped_ending(self, text: str, withheld: bytes, result: Result) -> bytes | Failure:
        withheld += self._writer.stop(text)
        return Translate.finish(self, result) or withheld + self._closing

    def failed_ending(self, failure: Failure, withheld: bytes, *, is_upstreams: bool) -> bytes:
        events = self._writer.fail(failure, with_content=is_upstreams)
        return withheld + events if is_upstreams else events

    def keepalive(self, *, opened: bool, withholding: bool) -> bytes:
        if not withholding:
            self._has_kept_alive = True
            return self._writer.keepalive()
        # Withheld events have taken the next numbers, so this repeats one.
        opened = opened or self._has_kept_alive
        return self.wire.keepalive(self._writer.target.sequence if opened else None)

    def dropped(self) -> list[Fault]:
        return list(self._writer.dropped.found.values())

    def write(self, deltas: list[Delta]) -> bytes:
        self._writer.dropped.event = self._faults.event
        return b"".join(map(self._writer.write, deltas))


def follower(write: Callable[[str], bytes], template: Template | None) -> Follower[bytes]:
    """Follows a run by writing each token."""
    if template is None:
        return lambda frame, token: write(text_of(token))
    ends = template.head, template.tail

    # Most tokens are already spelled as we would spell them. Not decoding and encoding them
    # takes a quarter of the time. The first test is only a quicker way to the second's answer.
    def follow(frame: bytes, token: bytes) -> bytes:
        if (token.isascii() and _BACKSLASH not in token) or not _RESPELLED.search(token):
            return token.join(ends)
        return write(text_of(token))

    return follow


def _is_cut_blank(call: ToolCall) -> bool:
    """Clients read no text as `{}`, and only a finish reason that they know could warn them."""
    return call.input is None and not call.arguments.strip()
