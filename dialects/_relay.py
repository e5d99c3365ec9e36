"""Pass a stream on while assembling it, and hold its ending until the turn is recorded."""

from collections.abc import Callable
from typing import Any

from dialects._base.failure import as_failure
from dialects._base.json import without_halves
from dialects._base.size import MAX_RESPONSE_SIZE
from dialects._base.writer import Writer
from dialects._dialect import Dialect
from dialects._engine.outcome import failure_as_forwarded
from dialects._engine.stream import Stream
from dialects._output.edits import Edits
from dialects._output.forward import Forward
from dialects._output.output import Sender, unchanged
from dialects._output.repair import Repair
from dialects._output.translate import Translate
from dialects._registry import parts_of
from dialects._result import Failure, Fault, Result
from dialects._writer import checked_count
from sse._chunks import MAX_EVENT_SIZE, Buffer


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

    `dialect` is upstream's, or `None` to detect it. `to` translates, and `repair` mends the
    stream for strict clients. `model` replaces the model's name, and `drop_usage` keeps usage
    from the client. In a translation, `input_tokens` is an estimate for a target that reports
    input at its start, and `carry_signatures` wraps signatures for `signatures_in` to find. The
    other options are `Assembler`'s.
    """

    __slots__ = ("_closed", "_failure", "_fault", "_on_stop", "_released", "_sender", "_stream")

    def __init__(
        self,
        dialect: str | Dialect | None,
        *,
        to: str | Dialect | None = None,
        repair: bool = False,
        model: str | None = None,
        drop_usage: bool = False,
        input_tokens: int | None = None,
        carry_signatures: bool = False,
        strict: bool = False,
        content: bool = True,
        max_event_size: int = MAX_EVENT_SIZE,
        max_response_size: int = MAX_RESPONSE_SIZE,
    ) -> None:
        if not content and (repair or to is not None):
            raise ValueError("repair= and to= need the content: leave out content=False")
        if model is not None:
            if not isinstance(model, str):
                raise TypeError(f"model must be a name, not {type(model).__name__}")
            model = without_halves(model)
        if input_tokens is not None:
            checked_count("input_tokens", input_tokens)
        edits = Edits(model, drop_usage) if model is not None or drop_usage else None
        sender: Sender
        if to is not None and (dialect is None or parts_of(to) is not parts_of(dialect)):
            writer = Writer(parts_of(to), model=model, input_tokens=input_tokens)
            sender = Translate(writer, drop_usage=drop_usage, carry_signatures=carry_signatures)
        else:
            sender = (Repair if repair or to is not None else Forward)(max_response_size, edits)
        self._sender = sender
        self._stream = Stream(dialect, strict, content, max_event_size, max_response_size, sender)
        self._failure: Failure | None = None  # the caller's
        self._fault: Failure | None = None  # upstream's
        self._closed = self._released = False
        self._on_stop: Callable[[], object] | None = None  # wakes `aio.relay` from its read

    def feed(self, chunk: Buffer) -> bytes:
        """Return what to send now: whole frames and comment lines, or `b""`."""
        stream = self._stream
        run = stream.run
        if run is not None and type(chunk) is bytes and (token := run.take(chunk)):
            return chunk if stream.follower is unchanged else stream.follower(chunk, token)
        data = b"".join(stream.feed(chunk))
        return chunk if type(chunk) is bytes and data == chunk else data

    def feed_dict(self, event: dict[str, Any]) -> bytes:
        """Take a parsed event, with its wire names. `close()` then stands for `[DONE]`."""
        return b"".join(self._stream.feed_dict(event))

    def keepalive(self) -> bytes:
        """Bytes that keep this client waiting, safe to send between any two other outputs."""
        if self._released:
            return b""
        stream = self._stream
        stream.settle()
        return self._sender.keepalive(opened=stream.opened, withholding=stream.withholding)

    def snapshot(self) -> Result:
        """Upstream's result so far."""
        return self._stream.snapshot()

    def close(self) -> Result:
        """End the input. Record the result, which describes upstream, then send `release()`."""
        stream, sender = self._stream, self._sender
        result = stream.close()
        if not self._closed:
            self._closed = True
            if sender.outlasts_assembly:
                self._fault = failure_as_forwarded(
                    stream.ending, stream.state, stream.faults, result
                )
            else:
                self._fault = result.error or sender.finish(result)
        return result

    def fail(self, error: str | Failure) -> None:
        """Have `release()` give this failure in place of the ending.

        Before `close()` it also becomes the error of an unfinished result.
        """
        if self._released:
            raise RuntimeError("fail() was called after release(): the ending is already out")
        self._failure = as_failure(error, "interrupted")
        self._interrupt(self._failure)

    def release(self) -> bytes:
        """The withheld ending, or a failure on which the client raises. Later calls give `b""`."""
        if not self._closed:
            raise RuntimeError("release() was called before close(): close and record it first")
        if self._released:
            return b""
        self._released = True
        withheld = b"".join(self._stream.withheld)
        if failure := self.failure:
            return self._sender.failed_ending(failure, withheld, is_upstreams=not self._failure)
        return self._sender.clean_ending(withheld)

    @property
    def ended(self) -> bool:
        """The ending has come, so stop reading: upstream may keep its socket open."""
        return self._stream.ending.reached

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

    def _interrupt(self, cause: Failure) -> None:
        """Say why the input stops, in case the model has not finished."""
        ending = self._stream.ending
        if not ending.reached:
            ending.interruption = ending.interruption or cause
