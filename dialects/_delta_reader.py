"""Read a stream's text and calls as they come, in any dialect."""

from collections.abc import Callable

from dialects._deltas import PUBLIC, Delta, ToolCallArguments
from dialects._dialect import Dialect
from dialects._pipeline import MAX_RESPONSE_SIZE, Pipeline
from dialects._reading import DeltaListener, Piece
from dialects._result import Result
from sse._chunks import MAX_EVENT_SIZE, Buffer


class _Collector(DeltaListener):
    def __init__(self) -> None:
        self.deltas: list[Delta] = []

    def delta(self, delta: Delta) -> None:
        if isinstance(delta, PUBLIC):
            self.deltas.append(delta)

    def continuing(self, piece: Piece) -> Callable[[str], None]:
        add, choice = self.deltas.append, piece.choice
        if isinstance(piece, ToolCallArguments):
            index = piece.index
            return lambda text: add(ToolCallArguments(index, text, choice=choice))
        kind = type(piece)
        return lambda text: add(kind(text, choice=choice))

    def drain(self) -> list[Delta]:
        deltas = self.deltas[:]
        self.deltas.clear()
        return deltas


class DeltaReader:
    """Gives each chunk's deltas, after mend, and assembles the stream as `Assembler` does."""

    __slots__ = ("_collector", "_pipeline", "remaining")

    def __init__(
        self,
        dialect: str | Dialect | None = None,
        *,
        strict: bool = False,
        content: bool = True,
        max_event_size: int = MAX_EVENT_SIZE,
        max_response_size: int = MAX_RESPONSE_SIZE,
    ) -> None:
        self._collector = _Collector()
        self._pipeline = Pipeline(
            dialect, strict, content, max_event_size, max_response_size, self._collector
        )
        self.remaining: list[Delta] = []
        """After `close()`: the deltas that only the end of input could show, as those of an
        unstreamed body, or of a last event that lacks its blank line."""

    def feed(self, chunk: Buffer) -> list[Delta]:
        run = self._pipeline.run
        if run is not None and type(chunk) is bytes and (token := run.take(chunk)):
            self._collector.matched(chunk, token)
        else:
            self._pipeline.feed(chunk)
            if self.ended:
                self._collector.end_deltas()
        return self._collector.drain()

    def close(self) -> Result:
        result = self._pipeline.close()
        self._collector.end_deltas()
        self.remaining += self._collector.drain()
        return result

    @property
    def ended(self) -> bool:
        """No more input can change the result, so there is no need to wait for any."""
        return self._pipeline.assembly.ended
