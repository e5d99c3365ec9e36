"""A dialect as the target of a writer: what it has a place for, and the events of each step."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from typing import Any, ClassVar

from dialects._base.blocks import Block, Choice
from dialects._base.faults import Faults
from dialects._base.wire import Wire
from dialects._json.values import Json
from dialects._result import Usage


def made_up_id(prefix: str) -> str:
    """Random, since clients pair calls with results across a whole conversation."""
    return prefix + os.urandom(12).hex()


class Target(ABC):
    """Serves one stream. Every step returns the bytes that it makes."""

    takes_reasons: ClassVar[Collection[str]]
    """Of those in `Finish`. It must have "stop" and "tool_calls"."""
    takes_choices: ClassVar[bool] = False
    takes_calls: ClassVar[bool] = True
    takes_custom_calls: ClassVar[bool] = False
    takes_refusals: ClassVar[bool] = False
    takes_signatures: ClassVar[bool] = True
    takes_signed_calls: ClassVar[bool] = False
    """Otherwise a call's signature goes in a block of reasoning before it."""
    takes_blank_blocks: ClassVar[bool] = True
    one_block_at_a_time: ClassVar[bool] = False
    counts_only_events: ClassVar[bool] = False
    """Its clients time out on comments, so a keepalive has to open the stream."""
    pieces_are_alike: ClassVar[bool] = False
    """For the fast path: a block's frames differ only in their text, and `piece` keeps nothing."""

    sequence = -1
    """The last event's number, in a dialect that numbers them."""
    why_given_up = ""
    """Set when the stream cannot go on without looking better than it is. No more is written."""

    def __init__(self, wire: Wire, input_tokens: int | None) -> None:
        """`input_tokens` is an estimate."""
        self.wire = wire
        self.input_tokens = input_tokens
        self.dropped = Faults()

    @abstractmethod
    def opening(self, id: str, model: str, created: int) -> bytes:
        """The stream's first events. Any of the three may be blank."""

    def rename(self, model: str, created: int) -> None:  # noqa: B027
        """Upstream has started, after a keepalive opened the stream."""

    def open_choice(self, index: int) -> bytes:
        return b""

    @abstractmethod
    def open_block(self, block: Block) -> bytes:
        """Without `one_block_at_a_time`, only calls and hidden blocks are opened and closed."""

    @abstractmethod
    def piece(self, block: Block, text: str) -> bytes:
        """More of a block's text. A call's `arguments` already hold it."""

    @abstractmethod
    def close_block(self, block: Block) -> bytes:
        """Without `one_block_at_a_time`, a call closes only if upstream marks its end."""

    @abstractmethod
    def ending(self, choices: list[Choice], usage: Usage | None) -> bytes:
        """The last events. Each choice has a reason that is in `takes_reasons`."""

    def response(self) -> Json:
        """The response so far, in a dialect whose failure event carries it."""
        return {}

    def kept(self) -> Iterable[Any]:
        """All that it holds and that can grow, for `budget.weigh`."""
        return ()

    def drop(self, code: str, detail: str = "") -> bytes:
        self.dropped.add(code, detail)
        return b""

    def give_up(self, why: str) -> bytes:
        self.why_given_up = self.why_given_up or why
        return b""
