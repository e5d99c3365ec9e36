"""Neutral deltas: what a stream says, in no dialect. Readers make them and writers take them."""

from dataclasses import dataclass, field

# One is made per token, so they are not frozen, which would take three times as long.


@dataclass(slots=True)
class Delta:
    """A piece of the answer. More kinds may be added, so let a `match` pass over unknown ones."""

    choice: int = field(default=0, kw_only=True)


@dataclass(slots=True)
class Text(Delta):
    text: str


@dataclass(slots=True)
class Reasoning(Delta):
    text: str


@dataclass(slots=True)
class Refusal(Delta):
    text: str


@dataclass(slots=True)
class ToolCallStart(Delta):
    index: int
    """Counts the choice's calls from 0."""
    id: str | None
    name: str


@dataclass(slots=True)
class ToolCallArguments(Delta):
    index: int
    text: str


PUBLIC = (Text, Reasoning, Refusal, ToolCallStart, ToolCallArguments)


@dataclass(slots=True)
class Start(Delta):
    id: str
    model: str
    created: int = 0


@dataclass(slots=True)
class ChoiceStart(Delta):
    """Gives a choice its place, though another may speak first."""


@dataclass(slots=True)
class FreeText(Delta):
    """The call that starts next is a custom one, whose input is any text and not JSON."""


@dataclass(slots=True)
class ToolCallEnd(Delta):
    index: int


@dataclass(slots=True)
class Signed(Delta):
    """An opaque value, whole, that its issuer wants back on the next turn.

    It comes after the reasoning that it signs. For a call, it comes before the start if it can.
    """

    value: str
    call: int | None = None
    """The index of the call that it signs."""
    encrypted: bool = False
    """It is the reasoning itself, as Anthropic's `redacted_thinking` is."""


@dataclass(slots=True)
class Finish(Delta):
    reason: str
    """A public finish reason, or "paused" (to be resumed), or "malformed" (bad output)."""


@dataclass(slots=True)
class Dropped(Delta):
    """Something that no delta can carry."""

    code: str
    detail: str = ""


@dataclass(slots=True)
class Retracted(Delta):
    """Deltas that are already out have turned out wrong."""

    why: str
