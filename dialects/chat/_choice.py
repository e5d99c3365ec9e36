"""One choice of a chat completion, under construction."""

from dataclasses import dataclass
from typing import Any, Literal

from dialects._json.values import Json
from dialects._openai.envelope import NO_CHUNK
from dialects.chat._calls import Calls
from dialects.chat._thoughts import Thoughts


@dataclass(slots=True)
class ThinkTagsSeen:
    """The text has opened with `<think>`, which may only repeat a reasoning field."""

    has_gone_out: bool
    partial: str = ""
    """What may be the start of the closing tag."""


class ChatChoice:
    def __init__(self, label: int, position: int) -> None:
        self.label = label
        """The provider's index."""
        self.position = position
        """The index for clients, which count choices in the order that they come."""
        self.message: Json = {}
        self.fields: Json = {"finish_reason": None}
        self.list_lengths: dict[str, int] = {}
        self.expected = NO_CHUNK.copy()
        """The last entry. One that differs from it only in `delta` has nothing to check or keep."""
        self.has_role = self.has_audio_id = self.is_finished = False
        self.opens_with_role = False
        """The provider sent the role in the first delta."""
        self.repeats_role = False
        """The provider has sent the role in a later chunk than the first."""
        self.is_watched = True
        """The next delta may show a second start or a mirrored thought: see `_starts.py`."""
        self.opening: Json | None = None
        """The first delta that had output."""
        self.drops_role = False
        """The provider has left the role out of a later chunk, so to send it again is a sign."""
        self.role_is_back: Literal["", "alone", "with output"] = ""
        self.is_closed = False
        """A finish reason has come, and not with the first output, as it would on every chunk."""
        self.audio_has_ended = False
        """Its last audio was only `expires_at`, which is how OpenAI ends it."""
        self.think_tags: ThinkTagsSeen | None = None
        self.owned: dict[Any, Any] = {}
        """For `merge`."""
        self.calls: Calls | None = None
        self.calls_at_finish = 0
        self.thoughts: Thoughts | None = None
        self.from_messages: str | None = None
        """The last `message`'s text, for a server that sends those in place of deltas."""
        self.messages_repeat: bool | None = None
        """Each such message repeats all the text so far. `None` until the second has come."""
