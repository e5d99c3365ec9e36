"""The rewriter of a dialect whose answer is a list of blocks, each with its deltas and its stop."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from dialects._base.blocks import Kind
from dialects._base.native_rewriter import EditAside, NativeRewriter
from dialects._base.reader import Reader, StateT
from dialects._base.rewriter import Call, Heard, Origin, Prose
from dialects._deltas import Delta, Reasoning, Text, ToolCallStart
from dialects._json.budget import RECORD
from dialects._json.values import Json


class Step(Enum):
    """What an event does."""

    PROSE_START = auto()
    START = auto()
    TEXT = auto()
    INPUT = auto()
    SIGNATURE = auto()
    CITATION = auto()
    OTHER_DELTA = auto()
    STOP = auto()
    ENDING = auto()
    OTHER = auto()


@dataclass(slots=True, eq=False)
class _Block:
    start: Json | None = None
    index: int | None = None
    """The client's. Text gets one only when some goes out, since APIs refuse a blank block."""
    stop: Json | None = None
    """Set when it is closed."""
    kind: Kind | None = None
    """Of the text that upstream has given it, or that we have made it up for."""
    is_made_up: bool = False
    is_signed: bool = False
    is_edited: bool = False
    """Known once it has stopped, early or not, for a signature that comes later still."""
    origin: Origin | None = None
    citations: list[Json] = field(default_factory=list)
    """They come before the text that they point into, so they wait for the stop."""
    input: bytearray = field(default_factory=bytearray)
    """Of the provider's own tool. It is edited as an aside, once it is whole."""


class BlockRewriter(NativeRewriter[StateT], ABC):
    def __init__(self, reader: Reader[StateT], edit_aside: EditAside | None) -> None:
        super().__init__(reader, edit_aside)
        self.last_events: list[Json] = []
        self._count = 0  # of the client's blocks
        self._by_index: defaultdict[int, _Block] = defaultdict(_Block)  # upstream's index
        self._of_call: dict[Call, _Block] = {}
        self._unstopped: deque[_Block] = deque()
        self._speaking: _Block | None = None  # the last to get text

    # What a dialect spells.

    @abstractmethod
    def step_of(self, event: Json) -> Step: ...

    @abstractmethod
    def index_of(self, event: Json) -> int: ...

    @abstractmethod
    def input_of(self, event: Json) -> str: ...

    @abstractmethod
    def moved(self, event: Json, index: int) -> Json:
        """A block's event with this index: the same object, if it has it."""

    @abstractmethod
    def prose_start(self, kind: Kind) -> Json | None: ...

    @abstractmethod
    def call_start(self, came: Json | None, id: str, name: str) -> Json: ...

    @abstractmethod
    def piece(self, index: int, kind: Kind | None, text: str) -> Json:
        """With no kind, the text is a tool's input."""

    @abstractmethod
    def stop(self, index: int) -> Json: ...

    @abstractmethod
    def finished(self, event: Json) -> Json:
        """One of upstream's last events, as it is to go out."""

    @abstractmethod
    def stopped(self) -> Iterable[Json]:
        """The last events of an answer that a filter has stopped."""

    # Upstream's events

    def split(self, event: Json) -> Iterable[Json]:
        if self.step_of(event) is not Step.ENDING:
            return (event,)
        self.last_events.append(event)
        return ()

    def hear(self, heard: Heard[Json], deltas: list[Delta]) -> None:
        super().hear(heard, deltas)
        event, step = heard.event, self.step_of(heard.event)
        if step is Step.OTHER:
            return
        block = heard.place = self._by_index[self.index_of(event)]
        block.kind = next(iter(heard.texts), block.kind)
        if step in (Step.PROSE_START, Step.START):
            block.start = event
        if any(isinstance(delta, ToolCallStart) for delta in deltas):
            block.origin = self.origins[0][-1]
            block.origin.fields["start"] = event
        if step is Step.STOP:
            if event.get("incomplete"):  # it is taken back, and the next block gets its index
                del self._by_index[self.index_of(event)]
            if block.origin:
                block.origin.fields["stop"], block.origin.ended = event, True

    def pieces_are_alike(self, like: Heard[Json]) -> bool:
        block: _Block = like.place
        return block is self._speaking and not block.stop

    def whole(self, heard: Heard[Json]) -> Iterable[Json]:
        if heard.texts and self.pieces_are_alike(heard):
            return (self.moved(heard.event, heard.place.index),)
        return super().whole(heard)

    def rest(self, heard: Heard[Json]) -> Iterator[Json]:
        event, step = heard.event, self.step_of(heard.event)
        block: _Block = heard.place
        if step is Step.OTHER:
            yield self.with_asides_edited(event)
        elif block.origin:
            yield from self.end_calls()
        elif step is Step.STOP:
            yield from self._upstreams_stop(block, event)
        elif step is Step.CITATION:
            block.citations.append(event)
        elif step is Step.INPUT:
            block.input += self.input_of(event).encode()
        elif step is Step.SIGNATURE and (block.is_edited or (0, Reasoning) in self.changed):
            self.drop("dropped-signature")
        elif step is Step.OTHER_DELTA and block.is_edited:
            self.drop("dropped-item")
        elif step not in (Step.PROSE_START, Step.TEXT):
            index = yield from self._open(block)
            block.is_signed |= step is Step.SIGNATURE
            if step is not Step.START:
                yield self.with_asides_edited(self.moved(event, index))

    def _upstreams_stop(self, block: _Block, event: Json) -> Iterator[Json]:
        # A block that editors have left no text is left out. One that came blank stays.
        if block.index is not None or not (block.kind or self._unstopped):
            yield from self._close(block, event)
        elif block.citations:
            self.drop("dropped-citation")
        if self._speaking and self._speaking.is_made_up:
            yield from self._close(self._speaking)
        block.is_edited |= (0, Reasoning) in self.changed
        self.changed.discard((0, Reasoning))  # a signature covers only its own block
        if self.edit_aside:  # or else a later citation could quote what was edited out
            self.changed.discard((0, Text))

    # What editors let out

    def prose(self, delta: Prose, heard: Heard[Json] | None) -> Iterator[Json]:
        kind: Kind = Reasoning if isinstance(delta, Reasoning) else Text
        block = heard.place if heard and kind in heard.texts else None
        if block is None or block.stop:
            block = self._speaking
        if block is None or block.stop or block.kind is not kind:
            block = _Block(self.prose_start(kind), kind=kind, is_made_up=True)
        index = yield from self._open(block)
        self._speaking = block
        yield self.piece(index, kind, delta.text)

    def start_call(self, call: Call) -> Iterator[Json]:
        start = self.call_start(call.fields.get("start"), call.new_id or "", call.name)
        block = self._of_call[call] = _Block(start, is_made_up=call.origin is None)
        yield from self._open(block)

    def arguments(self, call: Call, text: str) -> Iterator[Json]:
        # The anthropic SDK raises on arguments that so far are only blanks.
        if not call.arguments.blank:
            yield self.piece((yield from self._open(self._of_call[call])), None, text)

    def end_call(self, call: Call) -> Iterator[Json]:
        return self._close(self._of_call.pop(call), call.fields.get("stop"))

    # The client's blocks

    def _open(self, block: _Block) -> Generator[Json, None, int]:
        """Open it if it is new, and return its index."""
        if block.index is None:
            yield from self.end_calls(lambda call: call.is_over() or call.is_whole())
            if (last := self._speaking) and (last.is_made_up or block.is_made_up):
                yield from self._close(last)
            if self._unstopped and self._unstopped[-1].is_signed:  # nothing can be added to it
                yield from self._close(self._unstopped[-1])
            block.index, self._count = self._count, self._count + 1
            self._unstopped.append(block)
            if block.start:
                yield self.with_asides_edited(self.moved(block.start, block.index))
        return block.index

    def _close(self, block: _Block, stop: Json | None = None) -> Iterator[Json]:
        if block.stop:
            return
        index = yield from self._open(block)
        if block.citations and (0, Text) in self.changed:
            self.drop("dropped-citation")
        else:
            yield from (
                self.with_asides_edited(self.moved(cited, index)) for cited in block.citations
            )
        if text := block.input.decode():
            yield self.piece(index, None, self.edit_aside(text) if self.edit_aside else text)
        block.is_edited |= stop is None
        block.stop = self.moved(stop, index) if stop else self.stop(index)
        # Agents add each block to the turn when it stops, so stops keep the order of the starts.
        while self._unstopped and (stop := self._unstopped[0].stop):
            self._unstopped.popleft()
            self._count -= bool(stop.get("incomplete"))
            yield stop

    def _close_all(self) -> Iterator[Json]:
        yield from self.end_all_calls()
        while self._unstopped:
            yield from self._close(self._unstopped[0])

    def ending(self) -> Iterator[Json]:
        yield from self._close_all()
        yield from (self.with_asides_edited(self.finished(event)) for event in self.last_events)

    def stopped_ending(self, text: str) -> Iterator[Json]:
        self.changed.add((0, Text))
        if self._unstopped and self._unstopped[-1] is not self._speaking:
            yield from self._close_all()
        if text:
            yield from self.prose(Text(text), None)
        yield from self._close_all()
        yield from self.stopped()

    def go_on_from(self, count: int, open_blocks: dict[int, Kind | None]) -> None:
        self._count = count
        self._unstopped += (_Block(index=index, kind=kind) for index, kind in open_blocks.items())
        self._speaking = self._unstopped[-1] if self._unstopped else None

    def kept(self) -> Iterator[Any]:
        yield from super().kept()
        yield self.last_events
        for block in (*self._by_index.values(), *self._unstopped):
            yield from (RECORD, block.start, block.citations, block.input)
