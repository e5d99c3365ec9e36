"""Steps: a stream in no dialect. Readers make them, editors change them, and writers spell them.

A step's `native` is upstream's own JSON for it, less the text that pieces carry. It is `None` in a
translation and for whatever an editor adds, and then a writer starts from a blank. A native is
never changed in place, since the `Result` may share parts with it.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Final, Literal

from dialects._deltas import ProseType, Reasoning, Refusal, Text
from dialects._json.arguments import Arguments
from dialects._json.values import Json
from dialects._result import Usage

Kind = Literal["text", "reasoning", "refusal", "call", "answer", "item", "group", "opaque"]
"""Editors see the first four. An "answer" is one choice, and the root of its blocks. An "item"
only holds others, as does a "group", which is left out if they all are. An "opaque" block has no
neutral meaning."""

PROSE: Final[dict[Kind, ProseType]] = {"text": Text, "reasoning": Reasoning, "refusal": Refusal}
KIND_OF: Final[dict[type, Kind]] = {delta: kind for kind, delta in PROSE.items()}


@dataclass(slots=True, eq=False)
class Block:
    kind: Kind
    choice: int = 0
    parent: "Block | None" = None
    native: Json | None = None
    changed: bool = False
    """Editors have changed it, or a block inside it."""
    cut: bool = False
    """A limit, a filter or a stop fell inside it."""
    signature: str = ""
    """Another dialect's signature, wrapped, for the client to send back."""
    is_hidden: bool = False
    """It has no text, and is only there to hold `signature`."""
    origin: Json | None = None
    """As in `Note`, for reasoning."""
    index: int = -1
    """Its place in the client's stream, which the writer gives it."""

    def child(self, kind: Kind, native: Json | None = None) -> "Block":
        return Block(kind, self.choice, self, native)

    def mark_changed(self) -> None:
        block: Block | None = self
        while block and not block.changed:
            block.changed, block = True, block.parent


@dataclass(slots=True, eq=False, kw_only=True)
class Call(Block):
    """A call for the client to run."""

    kind: Kind = "call"
    number: int = 0
    """Counts the choice's calls from 0."""
    id: str | None
    name: str
    form: str = "function"
    """As `ToolCall.kind`."""
    namespace: str | None = None
    signatures: "list[Note]" = field(default_factory=list)
    """Those that are known when it opens."""
    arguments: Arguments = field(default_factory=Arguments)
    """What the writer has been given."""
    has_ended: bool = False
    is_written: bool = False
    """The client has had the last of it."""

    @property
    def is_custom(self) -> bool:
        """Its input is any text, and not JSON."""
        return self.form == "custom"

    def is_over(self) -> bool:
        """Whether it is safe to write what follows it."""
        if self.is_custom or self.arguments.blank:
            return self.has_ended
        return self.arguments.closed()

    def needs_braces(self) -> bool:
        """A finished call with no text is written as `{}`."""
        return self.arguments.blank and not (self.is_custom or self.cut)

    def input(self, limit: int) -> Json | None:
        """The arguments, if they are a whole JSON object."""
        value = {} if self.needs_braces() else self.arguments.value(limit)
        return value if type(value) is dict else None


@dataclass(slots=True)
class Start:
    """Where every chunk repeats the response's own fields, it comes again when those change."""

    id: str = ""
    model: str = ""
    created: int = 0
    native: Json | None = None


@dataclass(slots=True)
class Open:
    block: Block


@dataclass(slots=True)
class Piece:
    """A token of prose, or a fragment of a call's arguments."""

    block: Block
    text: str
    native: Json | None = None


@dataclass(slots=True)
class Note:
    """What is only true of a block's original text: a signature, a citation, logprobs, a repeat.

    An opaque block cannot change, and its notes are the pieces in which its own text streams.
    """

    block: Block
    native: Json | None
    loss: str = ""
    """The fault to list if it is dropped."""
    repeats: Collection[str] = ()
    """Its strings that editors have already had as pieces."""
    says: str = ""
    """Text that it holds in a form that cannot be edited, such as what its audio says."""
    is_late: bool = False
    """It comes after all the text that it is about. Others wait for the block's close."""
    signature: str = ""
    """The value that a translation can carry."""
    is_encrypted: bool = False
    """That value is the reasoning itself, as Anthropic's `redacted_thinking` is."""
    origin: Json | None = None
    """What upstream needs with it on the next turn, such as the field or item that it came in."""


def signed(block: Block, value: str, native: Json | None, *, is_encrypted: bool = False) -> Note:
    loss = "dropped-signature"
    return Note(block, native, loss, is_late=True, signature=value, is_encrypted=is_encrypted)


@dataclass(slots=True)
class Close:
    block: Block
    native: Json | None = None


@dataclass(slots=True)
class Other:
    """An event, or a part of a block's, that has no neutral meaning."""

    native: Json
    block: Block | None = None


@dataclass(slots=True)
class Lost:
    """Tells a translation of something that only upstream's own dialect has a place for."""

    code: str
    detail: str = ""


@dataclass(slots=True)
class Finish:
    """Text may follow it, and editors may change it, so nothing is written until `End`."""

    choice: int
    reason: str
    """A public finish reason, or "paused" (to be resumed), or "malformed" (bad output)."""


@dataclass(slots=True)
class End:
    reasons: dict[int, str] = field(default_factory=dict)
    """By choice. Beside `native`, only those that must replace upstream's."""
    usage: Usage | None = None
    native: list[Json] | None = None
    """Upstream's last events."""


@dataclass(slots=True)
class Retracted:
    """Steps that are already out have turned out wrong."""

    why: str


Step = Start | Open | Piece | Note | Close | Other | Lost | Finish | End | Retracted
