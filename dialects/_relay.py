"""Pass a stream on while assembling it, and hold its ending until the turn is recorded."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from dialects._dialect import Dialect
from dialects._engine.outbox import Outbox
from dialects._engine.outcome import failure_as_forwarded
from dialects._engine.stream import Engine
from dialects._failure import as_failure
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._json.values import without_halves
from dialects._output.chain import Chain
from dialects._output.edits import Edits
from dialects._output.forward import Forward
from dialects._output.output import Sender, unchanged
from dialects._output.repair import Repair
from dialects._output.translation import Translation
from dialects._output.written import Written
from dialects._registry import parts_of
from dialects._result import Failure, Fault, Result
from dialects._writer import checked_count
from dialects.edit._editor import Editor, Stop
from dialects.edit._whole_calls import LateArguments
from sse._chunks import MAX_EVENT_SIZE, Buffer, checked_limit

_STOPPED = Failure("the relay was stopped", "interrupted", "stopped")
_CUT_IN_EDIT = Failure("the stream ended while it was being edited", "interrupted")


class Relay:
    """A proxy's stream logic, with no I/O.

        try:
            for chunk in upstream:
                send(relay.feed(chunk))
                if relay.ended:
                    break
        finally:
            record(relay.close())
            send(relay.release())

    `dialect` is upstream's, or `None` to detect it. `to` translates, `repair` mends the
    stream for strict clients, and `edit` runs editors on it. `model` replaces the model's name,
    and `drop_usage` keeps usage from the client. In a translation, `input_tokens` is an estimate
    for a target that reports input at its start, and `carry_signatures` wraps signatures for
    `signatures_in` to find. `open_early` lets a keepalive open a Responses stream, under an id of
    ours, before upstream has. The other options are `Assembler`'s.
    """

    __slots__ = (
        *("_chain", "_closed", "_failure", "_fault", "_halt", "_on_stop", "_outbox", "_released"),
        *("_sender", "_stopped_ending", "_stream", "_translation", "_open_early"),
        *("_drains", "_interruption_for_client"),
    )
    _stopped_ending: bytes

    def __init__(
        self,
        dialect: str | Dialect | None,
        *,
        to: str | Dialect | None = None,
        repair: bool = False,
        edit: Iterable[Editor] | None = None,
        model: str | None = None,
        drop_usage: bool = False,
        input_tokens: int | None = None,
        carry_signatures: bool = False,
        open_early: bool = False,
        strict: bool = False,
        content: bool = True,
        max_event_size: int = MAX_EVENT_SIZE,
        max_response_size: int = MAX_RESPONSE_SIZE,
    ) -> None:
        if isinstance(edit, Editor):
            raise TypeError("edit= takes a list of editors: write edit=[…]")
        if not content and (repair or to is not None or edit is not None):
            raise ValueError("repair=, edit= and to= need the content: leave out content=False")
        if model is not None:
            if not isinstance(model, str):
                raise TypeError(f"model must be a name, not {type(model).__name__}")
            model = without_halves(model)
        if input_tokens is not None:
            checked_count("input_tokens", input_tokens)
        edits = Edits(model, drop_usage) if model is not None or drop_usage else None
        chain = self._chain = Chain(editors) if edit and (editors := list(edit)) else None
        translation = None
        if to is not None and (dialect is None or parts_of(to) is not parts_of(dialect)):
            writer = parts_of(to).writer(parts_of(to).wire)
            writer.input_tokens = input_tokens
            translation = Translation(writer, model=model, drop_usage=drop_usage)
        sender: Sender
        if translation or chain:
            sender = Written(
                translation,
                chain,
                edits=edits,
                carry_signatures=carry_signatures,
                upstream=None if dialect is None else parts_of(dialect),
            )
        elif repair or to is not None or edit is not None:
            sender = Repair(checked_limit("max_response_size", max_response_size), edits)
        else:
            sender = Forward(max_response_size, edits)
        self._sender, self._translation, self._open_early = sender, translation, open_early
        outbox = self._outbox = Outbox(sender)
        self._stream = Engine(dialect, strict, content, max_event_size, max_response_size, outbox)
        self._failure: Failure | None = None  # the caller's
        self._fault: Failure | None = None  # upstream's
        self._halt: Exception | None = None  # a `Stop`, or what else an editor has raised
        self._closed = self._released = False
        self._on_stop: Callable[[], object] | None = None  # wakes `aio.relay` from its read
        self._drains = False  # `aio.relay` reads on after a stop
        self._interruption_for_client: Failure | None = None

    def feed(self, chunk: Buffer) -> bytes:
        """Return what to send now: whole frames and comment lines, or `b""`."""
        run = self._stream.run
        if run is not None and type(chunk) is bytes and (token := run.take(chunk)):
            if self._outbox.follower is unchanged:
                return chunk
            data = self._outbox.follower(chunk, token)
            if self._chain and self._chain.halt:
                self._heed_editors()
            return data
        self._stream.feed(chunk)
        ready = self._outbox.ready
        data = b"".join(ready)
        ready.clear()
        if self._chain:
            self._heed_editors()
        return chunk if type(chunk) is bytes and data == chunk else data

    def feed_dict(self, event: dict[str, Any]) -> bytes:
        """Take a parsed event, with its wire names. `close()` then stands for `[DONE]`."""
        self._stream.feed_dict(event)
        data = b"".join(self._outbox.take_ready())
        self._heed_editors()
        return data

    def keepalive(self) -> bytes:
        """Bytes that keep this client waiting, safe to send between any two other outputs."""
        if self._released:
            return b""
        self._stream.settle()
        outbox = self._outbox
        # A translation's ids are ours anyway. Upstream would refuse one of ours on the next turn.
        may_open = not outbox.withholding and (self._open_early or self._translation is not None)
        return self._sender.keepalive(
            opened=outbox.opened, withholding=outbox.withholding, may_open=may_open
        )

    def snapshot(self) -> Result:
        """Upstream's result so far."""
        return self._stream.snapshot()

    def close(self) -> Result:
        """End the input. Record the result, which describes upstream, then send `release()`."""
        self._close_editors()
        result = self._stream.close()
        self._decide_ending(result)
        return result

    def stop(self, text: str = "") -> None:
        """Have `release()` add this text and end cleanly, as a content filter would.

        What editors hold is dropped. A stream that has failed or was stopped stays so.
        """
        stop, stream = Stop(text), self._stream
        if self._closed:
            raise RuntimeError("stop() was called after close(): only fail() can change the ending")
        if self._halt or (stream.ending.reached and stream.snapshot().error):
            return
        self._interrupt(_STOPPED)
        self._halt = stop
        if self._chain:
            self._chain.halt = stop
        elif self._drains:
            self._detach()
        else:
            stream.cut_off()
        if self._on_stop:
            self._on_stop()

    def fail(self, error: str | Failure) -> None:
        """Have `release()` give this failure in place of the ending.

        Before `close()` it also becomes the error of an unfinished result.
        """
        if self._released:
            raise RuntimeError("fail() was called after release(): the ending is already out")
        failure = as_failure(error, "interrupted")
        self._interrupt(failure)
        self._failure = self._edited(failure)

    def release(self) -> bytes:
        """The withheld ending, or a failure on which the client raises. Later calls give `b""`."""
        if not self._closed:
            raise RuntimeError("release() was called before close(): close and record it first")
        if self._released:
            return b""
        self._released = True
        withheld = b"".join(self._outbox.withheld)
        if failure := self.failure:
            return self._sender.failed_ending(failure, withheld, is_upstreams=not self._failure)
        return self._stopped_ending if self._halt else self._sender.clean_ending(withheld)

    @property
    def ended(self) -> bool:
        """The ending has come, so stop reading: upstream may keep its socket open."""
        return self._stream.ending.reached or self._halt is not None

    @property
    def has_output(self) -> bool:
        """A real token has come, not just a role or a ping."""
        return self._stream.has_output

    @property
    def failure(self) -> Failure | None:
        """After `close()`: what `release()` tells the client, or `None` for a clean ending."""
        return self._failure or self._fault

    @property
    def dropped(self) -> list[Fault]:
        """What the client's stream has had no place for."""
        return self._sender.dropped()

    def _interrupt(self, cause: Failure, for_client: Failure | None = None) -> None:
        """Say why the input stops, in case the model has not finished. The first cause counts."""
        ending = self._stream.ending
        if not (ending.reached or ending.interruption):
            ending.interruption, self._interruption_for_client = cause, for_client

    def _close_editors(self) -> None:
        """The part of `close` in which editors may start to wait. Call it again after each wait."""
        result, chain = self._stream.close(), self._chain
        if chain and not (chain.wait or result.error or self._closed):
            assert isinstance(self._sender, Written)
            if held := self._sender.close_editors():
                self._outbox.withheld.append(held)

    def _resume(self) -> bytes:
        """What to send, now that an editor's wait is over. `_heed_editors` must follow."""
        assert isinstance(self._sender, Written)
        self._stream.settle()
        data, outbox = self._sender.resume(), self._outbox
        if data and (outbox.withheld or self._stream.ending.is_closed):
            outbox.withheld.append(data)
            return b""
        return data

    def _detach(self) -> None:
        """Make no more output. What is fed from now on goes only into the result."""
        assembly = self._stream.assembly
        self._stream.settle()
        if assembly.outbox and assembly.state:
            assembly.state.stop_holding()
            assembly.outbox.end()
            assembly.state.clean = deque(maxlen=0)
        assembly.outbox = None
        self._outbox.follower = lambda frame, token: b""

    def _decide_ending(self, result: Result) -> None:
        if self._closed:
            return
        self._closed, chain = True, self._chain
        if chain and chain.wait:  # what it holds has not been passed, and now never will be
            chain.stop_waiting()
            if not chain.halt:
                self._fault = self._interruption_for_client or _CUT_IN_EDIT
        elif not (self._halt or (chain and chain.halt)):
            self._fault = self._failure_for_client(result)
        self._heed_editors()
        if isinstance(self._halt, Stop):
            withheld = b"".join(self._outbox.withheld)
            ending = self._sender.stopped_ending(self._halt.text, withheld, result)
            if isinstance(ending, Failure):
                self._fault = ending
            else:
                self._stopped_ending = ending

    def _failure_for_client(self, result: Result) -> Failure | None:
        stream, sender = self._stream, self._sender
        if sender.outlasts_assembly:
            failure = failure_as_forwarded(stream.ending, stream.state, stream.faults, result)
        elif not (failure := result.error):
            return sender.finish(result)
        if failure is stream.ending.interruption:
            failure = failure and (self._interruption_for_client or failure)
        return failure and self._edited(failure)

    def _edited(self, failure: Failure) -> Failure:
        """Upstream's message may quote the text."""
        chain = self._chain
        return replace(failure, message=chain.edit_aside(failure.message)) if chain else failure

    def _heed_editors(self) -> None:
        """The loop lets nothing raise, so the chain has kept what an editor did raise."""
        if self._halt or not (self._chain and (halt := self._chain.halt)):
            return
        self._halt = halt
        if isinstance(halt, Stop):
            self._interrupt(_STOPPED)
        elif isinstance(halt, LateArguments):
            self.fail(Failure(f"cannot edit the stream: {halt}", "malformed"))
        else:
            self._failure = Failure("the answer could not be edited", "interrupted")
            self._interrupt(as_failure(f"{self._failure}: {described(halt)}", "interrupted"))
            raise halt


def described(error: BaseException) -> str:
    """For the `Result` alone. The text may quote the answer, or a URL with the proxy's key."""
    return f"{type(error).__name__}: {error}".removesuffix(": ")
