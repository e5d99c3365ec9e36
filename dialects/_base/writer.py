"""What every dialect's writer shares. It is the one place where a stream is spelled from steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from typing import Any, ClassVar

from dialects._base.faults import Faults
from dialects._base.steps import Block, Call, Close, End, Note, Open, Other, Piece, Start, Step
from dialects._base.wire import Wire
from dialects._failure import Failure
from dialects._json.budget import MAX_RESPONSE_SIZE
from dialects._json.values import Json


class Vocabulary:
    """The keys of a dialect's strings that are no text, and so are not offered to editors.

    They count only in an event itself and in its `objects`. Each list is keys between spaces.
    """

    __slots__ = ("ids", "media", "objects", "words")

    def __init__(self, *, objects: str, words: str, ids: str, media: str) -> None:
        self.objects = frozenset(objects.split())
        """The protocol's own objects, and lists of them."""
        self.words = frozenset(words.split())
        """The protocol's own words. A value that is no single word is offered all the same."""
        self.ids = frozenset(ids.split())
        """Ids and signatures, which upstream wants back as they are."""
        self.media = frozenset(media.split())
        """Base64. Any other value is offered."""


class DialectWriter(ABC):
    """Serves one stream. It starts from a step's native, or from a blank where there is none.

    Closing events are built from the text that it has written, so they can hold no older text.
    """

    vocabulary: ClassVar[Vocabulary]

    # What the dialect has a place for. A translation goes by these.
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
    """Otherwise text, reasoning and calls interleave, and prose need not be opened or closed."""
    stops_whole_calls: ClassVar[bool] = False
    """A call whose JSON is whole must be closed before the next block opens."""
    counts_only_events: ClassVar[bool] = False
    """Its clients time out on comments, so a keepalive has to open the stream."""

    def __init__(self, wire: Wire, encode: Callable[[Json], bytes] | None = None) -> None:
        self.wire = wire
        self.encode = encode or wire.encode
        self.limit = MAX_RESPONSE_SIZE
        self.input_tokens: int | None = None
        """An estimate, for a dialect that reports them at its start."""
        self.dropped = Faults()
        self.has_started = False
        self.sequence = -1
        """The last event's number, in a dialect that numbers them."""
        self.why_given_up = ""
        """Set when the stream cannot go on without looking better than it is."""

    def write(self, step: Step) -> bytes:
        """For a step that was read from this same dialect."""
        if type(step) is Piece:
            if isinstance(step.block, Call):
                step.block.arguments.add(step.text)
            return self.piece(step.block, step.text, step.native)
        if type(step) is Open:
            return (self.open_answer if step.block.kind == "answer" else self.open)(step.block)
        if type(step) is Close:
            return b"" if step.block.kind == "answer" else self.close(step.block, step.native)
        match step:
            case Note(block, dict(native)):
                return self.note(block, native)
            case Other(native, block):
                return self.other(block, native)
            case Start():
                return self.start(step)
            case End():
                return self.end(step)
        return b""

    @abstractmethod
    def start(self, start: Start) -> bytes:
        """It sets `has_started`. A second comes if a keepalive has opened the stream."""

    def open_answer(self, answer: Block) -> bytes:
        return b""

    @abstractmethod
    def open(self, block: Block) -> bytes: ...

    @abstractmethod
    def piece(self, block: Block, text: str, native: Json | None = None) -> bytes:
        """A call's `arguments` already hold the text."""

    def pieces_are_alike(self, block: Block) -> bool:
        """For the fast path: whether `piece` keeps nothing, and its frames differ only in text."""
        return False

    def note(self, block: Block, native: Json) -> bytes:
        return self.other(block, native)

    @abstractmethod
    def other(self, block: Block | None, native: Json) -> bytes:
        """With no block, the native is a whole event."""

    @abstractmethod
    def close(self, block: Block, native: Json | None = None) -> bytes: ...

    @abstractmethod
    def end(self, end: End) -> bytes:
        """Each reason is one of `takes_reasons`."""

    def fail(self, failure: Failure, *, with_content: bool) -> bytes:
        """What makes the client raise. It may follow any step, or replace the ending."""
        response = self.response() if self.has_started else {}
        if not with_content:
            response |= {"output": []}
        events = self.wire.failure_events(failure, response, self.sequence + 1)
        return b"".join(map(self.encode, events))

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

    def is_broken_call(self, block: Block) -> bool:
        """Whether it is a call of ours whose JSON is not whole, though no limit has cut it."""
        if not isinstance(block, Call) or block.native is not None:
            return False
        return not block.cut and block.input(self.limit) is None
