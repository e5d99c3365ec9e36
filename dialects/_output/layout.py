"""When a translation's blocks open and close: each as it comes, or one at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from dialects._base.steps import Block, Call, Kind
from dialects._base.writer import DialectWriter
from dialects._json.budget import RECORD


class AsTheyCome:
    """For a dialect in which text, reasoning and calls may interleave."""

    __slots__ = ("_writer",)

    def __init__(self, writer: DialectWriter) -> None:
        self._writer = writer

    def open_prose(self, choice: int, kind: Kind) -> Block | None:
        """The block that such text can be written to at once, if there is one."""
        return Block(kind, choice)

    def prose(self, choice: int, kind: Kind, text: str) -> bytes:
        return self._writer.piece(Block(kind, choice), text)

    def signature(self, choice: int, wrapped: str) -> bytes:
        hidden = Block("reasoning", choice, signature=wrapped, is_hidden=True)
        return self._writer.open(hidden) + self._writer.close(hidden)

    def start_call(self, call: Call) -> bytes:
        return self._writer.open(call)

    def arguments(self, call: Call, text: str) -> bytes:
        return self._writer.piece(call, text)

    def end_call(self, call: Call) -> bytes:
        return self._writer.close(call)

    def close_whole_call(self) -> bytes:
        return b""

    def finish(self, *, is_cut: bool) -> bytes:
        return b""

    def kept(self) -> Iterable[Any]:
        return ()


class OneAtATime:
    """For a dialect with one open block. A call stays open until it is whole; later blocks wait."""

    __slots__ = (
        *("_call_has_begun", "_current", "_held", "_waiting", "_white_space", "_writer", "mark"),
    )

    def __init__(self, writer: DialectWriter) -> None:
        self._writer = writer
        self.mark: Callable[[], str] = str
        """Gives what stands in for the signature of reasoning that has none."""
        self._current: Block | None = None
        self._waiting: deque[Block] = deque()
        self._held: dict[Block, bytearray] = {}  # the text of the prose that waits
        self._call_has_begun = False  # the writer has had some text of the current call
        # What would have made a blank block. It goes before the next text of its kind.
        self._white_space: dict[Kind, bytearray] = {}

    def open_prose(self, choice: int, kind: Kind) -> Block | None:
        return None if self._waiting else self._unfinished(kind)

    def prose(self, choice: int, kind: Kind, text: str) -> bytes:
        if block := self._unfinished(kind):
            if block is self._current:
                return self._writer.piece(block, text)
            self._held[block] += text.encode()
        else:
            self._white_space.setdefault(kind, bytearray()).extend(text.encode())
            if self._writer.takes_blank_blocks or not text.isspace():
                self._waiting.append(block := Block(kind))
                self._held[block] = self._white_space.pop(kind)
        return self._advance()

    def signature(self, choice: int, wrapped: str) -> bytes:
        if reasoning := self._unfinished("reasoning"):
            reasoning.signature = wrapped
        else:
            self._waiting.append(Block("reasoning", choice, signature=wrapped, is_hidden=True))
        return self._advance()

    def start_call(self, call: Call) -> bytes:
        self._waiting.append(call)
        return self._advance()

    def arguments(self, call: Call, text: str) -> bytes:
        if call is not self._current:
            return b""
        data = self._writer.piece(call, text) if self._call_has_begun else self._begin(call)
        return data + self._advance() if self._waiting else data

    def end_call(self, call: Call) -> bytes:
        return self._advance()

    def close_whole_call(self) -> bytes:
        """Otherwise the last block stays open, and closes with the ending."""
        block = self._current
        is_whole = isinstance(block, Call) and block.arguments.closed()
        return self._close_current() if is_whole else b""

    def finish(self, *, is_cut: bool) -> bytes:
        last = self._last()
        if is_cut and last and (not isinstance(last, Call) or last.is_custom):
            last.cut = True  # unlike JSON, such text does not show whether it is whole
        if self._white_space:
            self._writer.drop("dropped-white-space")
        return self._advance(regardless=True) + self._close_current()

    def kept(self) -> Iterator[Any]:
        yield from self._white_space.values()
        for block in self._waiting:
            yield from (RECORD, self._held.get(block), block.signature)

    def _last(self) -> Block | None:
        return self._waiting[-1] if self._waiting else self._current

    def _unfinished(self, kind: Kind) -> Block | None:
        """The last block, if more text of this kind belongs in it."""
        last = self._last()
        return last if last and last.kind == kind and not last.signature else None

    def _advance(self, *, regardless: bool = False) -> bytes:
        """Write each block whose turn has come."""
        writer, out = self._writer, []
        while self._waiting:
            if isinstance(self._current, Call) and not (regardless or self._current.is_over()):
                break
            out.append(self._close_current())
            if writer.why_given_up:
                break
            block = self._current = self._waiting.popleft()
            out.append(writer.open(block))
            if isinstance(block, Call):
                out.append(self._begin(block))
            elif block in self._held:
                out.append(writer.piece(block, self._held.pop(block).decode()))
        return b"".join(out)

    def _begin(self, call: Call) -> bytes:
        # The anthropic SDK raises on arguments that so far are only blanks.
        self._call_has_begun = (
            bool(call.arguments.utf8) if call.is_custom else not call.arguments.blank
        )
        return self._writer.piece(call, call.arguments.text()) if self._call_has_begun else b""

    def _close_current(self) -> bytes:
        writer, block, self._current = self._writer, self._current, None
        if block and block.kind == "reasoning":
            block.signature = block.signature or self.mark()
        if not isinstance(block, Call):
            return writer.close(block) if block else b""
        block.is_written = True
        braces = writer.piece(block, "{}") if block.needs_braces() else b""
        return braces + writer.close(block)
