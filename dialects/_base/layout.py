"""When a writer's blocks open and close: each as it comes, or one at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from dialects._base.blocks import Block, Call, Kind, Prose
from dialects._base.target import Target
from dialects._deltas import Reasoning
from dialects._json.budget import RECORD


class AsTheyCome:
    """For a target in which text, reasoning and calls may interleave."""

    __slots__ = ("_target",)

    def __init__(self, target: Target) -> None:
        self._target = target

    def open_prose(self, choice: int, kind: Kind) -> Prose | None:
        """The block that such text can be written to at once, if there is one."""
        return Prose(kind, choice)

    def prose(self, choice: int, kind: Kind, text: str) -> bytes:
        return self._target.piece(Prose(kind, choice), text)

    def signature(self, choice: int, wrapped: str) -> bytes:
        hidden = Prose(Reasoning, choice, wrapped, hidden=True)
        return self._target.open_block(hidden) + self._target.close_block(hidden)

    def start_call(self, call: Call) -> bytes:
        return self._target.open_block(call)

    def arguments(self, call: Call, text: str) -> bytes:
        return self._target.piece(call, text)

    def end_call(self, call: Call) -> bytes:
        return self._target.close_block(call)

    def close_whole_call(self) -> bytes:
        return b""

    def finish(self, *, is_cut: bool) -> bytes:
        return b""

    def kept(self) -> Iterable[Any]:
        return ()


class OneAtATime:
    """For a target with one open block. A call stays open until it is whole; later blocks wait."""

    __slots__ = ("_current", "_target", "_waiting", "_white_space")

    def __init__(self, target: Target) -> None:
        self._target = target
        self._current: Block | None = None
        self._waiting: deque[Block] = deque()
        # What would have made a blank block. It goes before the next text of its kind.
        self._white_space: dict[Kind, bytearray] = {}

    def open_prose(self, choice: int, kind: Kind) -> Prose | None:
        return None if self._waiting else self._unfinished(kind)

    def prose(self, choice: int, kind: Kind, text: str) -> bytes:
        if block := self._unfinished(kind):
            if block.held is None:
                return self._target.piece(block, text)
            block.held += text.encode()
        else:
            self._white_space.setdefault(kind, bytearray()).extend(text.encode())
            if self._target.takes_blank_blocks or not text.isspace():
                self._waiting.append(Prose(kind, held=self._white_space.pop(kind)))
        return self._advance()

    def signature(self, choice: int, wrapped: str) -> bytes:
        if reasoning := self._unfinished(Reasoning):
            reasoning.signature = wrapped
        else:
            self._waiting.append(Prose(Reasoning, choice, wrapped, hidden=True))
        return self._advance()

    def start_call(self, call: Call) -> bytes:
        self._waiting.append(call)
        return self._advance()

    def arguments(self, call: Call, text: str) -> bytes:
        if call is not self._current:
            return b""
        data = self._target.piece(call, text) if call.begun else self._begin(call)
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
        if is_cut and last and (isinstance(last, Prose) or last.custom):
            last.cut = True  # unlike JSON, such text does not show whether it is whole
        if self._white_space:
            self._target.drop("dropped-white-space")
        return self._advance(regardless=True) + self._close_current()

    def kept(self) -> Iterator[Any]:
        yield from self._white_space.values()
        for block in self._waiting:
            if isinstance(block, Prose):
                yield from (RECORD, block.held, block.signature)

    def _last(self) -> Block | None:
        return self._waiting[-1] if self._waiting else self._current

    def _unfinished(self, kind: Kind) -> Prose | None:
        """The last block, if more text of this kind belongs in it."""
        last = self._last()
        return last if type(last) is Prose and last.kind is kind and not last.signature else None

    def _advance(self, *, regardless: bool = False) -> bytes:
        """Write each block whose turn has come."""
        target, out = self._target, []
        while self._waiting:
            if isinstance(self._current, Call) and not (regardless or self._current.is_over()):
                break
            out.append(self._close_current())
            if target.why_given_up:
                break
            block = self._current = self._waiting.popleft()
            out.append(target.open_block(block))
            if isinstance(block, Call):
                out.append(self._begin(block))
            elif block.held:
                out.append(target.piece(block, block.held.decode()))
                block.held = None
        return b"".join(out)

    def _begin(self, call: Call) -> bytes:
        # The anthropic SDK raises on arguments that so far are only blanks.
        call.begun = bool(call.arguments.utf8) if call.custom else not call.arguments.blank
        return self._target.piece(call, call.arguments.text()) if call.begun else b""

    def _close_current(self) -> bytes:
        target, block, self._current = self._target, self._current, None
        if not isinstance(block, Call):
            return target.close_block(block) if block else b""
        block.written = True
        braces = target.piece(block, "{}") if block.needs_braces() else b""
        return braces + target.close_block(block)
