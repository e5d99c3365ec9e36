"""A writer for a target that has one block open at a time, as Anthropic and Responses do."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable

from dialects._base.writer import Call, Prose, Writer


class BlockWriter(Writer):
    """A call stays open until its arguments are whole. Only what comes meanwhile is held."""

    def __init__(self, out: list[bytes], drop: Callable[[str, str], None], model: str | None):
        super().__init__(out, drop, model)
        self._current: Prose | Call | None = None
        self._waiting: deque[Call | tuple[Prose, str]] = deque()

    @abstractmethod
    def open_block(self, block: Prose | Call) -> None: ...

    @abstractmethod
    def piece(self, text: str) -> None:
        """Add to the open block."""

    @abstractmethod
    def close_block(self, block: Prose | Call) -> None: ...

    def prose(self, kind: Prose, choice: int, text: str) -> None:
        if self._current is kind:
            self.piece(text)
        else:
            self._waiting.append((kind, text))
            self._advance()

    def start_call(self, call: Call) -> None:
        self._waiting.append(call)
        self._advance()

    def arguments(self, call: Call, text: str) -> None:
        # The anthropic SDK raises on arguments that so far are only blanks.
        if self._current is call and (call.custom or not call.arguments.blank):
            self.piece(text if call.begun else call.arguments.text())
            call.begun = True
            if self._waiting:
                self._advance()

    def end_call(self, call: Call) -> None:
        self._advance()

    def close_blocks(self) -> None:
        self._advance(regardless=True)
        self._switch(None)

    def _advance(self, *, regardless: bool = False) -> None:
        while self._waiting:
            if isinstance(self._current, Call) and not (regardless or self._current.is_over()):
                return
            entry = self._waiting.popleft()
            block, text = (entry, entry.arguments.text()) if isinstance(entry, Call) else entry
            if block is not self._current:
                self._switch(block)
            if isinstance(block, Call):
                block.begun = bool(text if block.custom else text.strip())
                text = text if block.begun else ""
            if text:
                self.piece(text)

    def _switch(self, block: Prose | Call | None) -> None:
        if (current := self._current) is not None:
            if isinstance(current, Call):
                if current.needs_braces():
                    self.piece("{}")
                current.written = True
            self.close_block(current)
        self._current = block
        if block is not None:
            self.open_block(block)
