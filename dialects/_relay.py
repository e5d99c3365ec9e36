"""Pass a stream on while assembling it, and hold its ending until the turn is recorded."""

from dialects._base.failure import as_failure
from dialects._base.json import without_halves
from dialects._dialect import Dialect
from dialects._pipeline import MAX_RESPONSE_SIZE, Pipeline
from dialects._registry import parts_of
from dialects._relaying.edits import Edits
from dialects._relaying.forward import Forward
from dialects._relaying.repair import Repair
from dialects._relaying.sender import Sender
from dialects._relaying.translate import Translate
from dialects._result import Failure, Fault, Result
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
    from the client. The other options are `Assembler`'s.
    """

    __slots__ = ("_closed", "_failure", "_fault", "_passes", "_pipeline", "_released", "_sender")

    def __init__(
        self,
        dialect: str | Dialect | None,
        *,
        to: str | Dialect | None = None,
        repair: bool = False,
        model: str | None = None,
        drop_usage: bool = False,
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
        edits = Edits(model, drop_usage) if model is not None or drop_usage else None
        sender: Sender
        if to is not None and (dialect is None or parts_of(to) is not parts_of(dialect)):
            sender = Translate(parts_of(to), model, drop_usage)
        else:
            sender = (Repair if repair or to is not None else Forward)(max_response_size, edits)
        self._sender = sender
        self._passes = sender.passes_runs
        self._pipeline = Pipeline(
            dialect, strict, content, max_event_size, max_response_size, sender
        )
        self._failure: Failure | None = None  # the caller's
        self._fault: Failure | None = None  # upstream's
        self._closed = self._released = False

    def feed(self, chunk: Buffer) -> bytes:
        """Return what to send now: whole frames and comment lines, or `b""`."""
        run = self._pipeline.run
        if run is not None and type(chunk) is bytes and (token := run.take(chunk)):
            return chunk if self._passes else self._sender.answer(chunk, token)
        self._pipeline.feed(chunk)
        data = self._sender.drain()
        return chunk if type(chunk) is bytes and data == chunk else data

    def keepalive(self) -> bytes:
        """Bytes that keep this client waiting, safe to send between any two other outputs."""
        if self._released:
            return b""
        self._pipeline.settle()
        return self._sender.keepalive(self._pipeline.assembly)

    def snapshot(self) -> Result:
        """Upstream's result so far."""
        return self._pipeline.snapshot()

    def close(self) -> Result:
        """End the input. Record the result, which describes upstream, then send `release()`."""
        result = self._pipeline.close()
        if not self._closed:
            self._closed = True
            self._fault = self._sender.finish(self._pipeline.assembly, result)
            self._sender.drain()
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
        if failure := self.failure:
            assembly, is_upstreams = self._pipeline.assembly, self._failure is None
            return self._sender.failed_ending(failure, assembly, is_upstreams=is_upstreams)
        return self._sender.clean_ending()

    @property
    def ended(self) -> bool:
        """The ending has come, so stop reading: upstream may keep its socket open."""
        return self._pipeline.assembly.ended

    @property
    def has_output(self) -> bool:
        """A real token has come, not just a role or a ping."""
        return self._pipeline.assembly.has_output

    @property
    def failure(self) -> Failure | None:
        """After `close()`: what `release()` tells the client, or `None` for a clean ending."""
        return self._failure or self._fault

    @property
    def dropped(self) -> list[Fault]:
        """What a translation has had no place for."""
        sender = self._sender
        return list(sender.dropped.found.values()) if isinstance(sender, Translate) else []

    def _interrupt(self, cause: Failure) -> None:
        """Say why the input stops, in case the model has not finished."""
        assembly = self._pipeline.assembly
        if not assembly.ended:
            assembly.interruption = assembly.interruption or cause
