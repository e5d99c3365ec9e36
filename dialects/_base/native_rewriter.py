"""What every dialect's `_rewrite.py` shares: edited events for a client of upstream's own dialect.

An event of upstream's is never changed in place, since the `Result` may share parts with it. One
that is given back as the same object goes out in upstream's own bytes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from typing import Any, Generic

from dialects._base.faults import Faults
from dialects._base.reader import Reader, StateT
from dialects._base.rewriter import Heard, Rewriter
from dialects._deltas import Delta, Reasoning, Refusal, Text
from dialects._json.values import Json

EditAside = Callable[[str], str]

# An aside is a string that no delta carries and that a person could read: it has a space in it, or
# stands under one of these keys. Ids, signatures and the like must stay as they are.
_READABLE = frozenset(
    (
        *("text", "content", "cited_text", "title", "document_title", "snippet", "url", "uri"),
        *("query", "queries", "webSearchQueries", "code", "arguments", "command", "commands"),
        *("output", "stdout", "stderr", "generated_text"),
    )
)
# Words of the protocol, names that the client sends back, and what is dropped whole or not at all.
_NO_ASIDES = frozenset(
    (
        *("type", "object", "role", "status", "finish_reason", "finishReason", "stop_reason"),
        *("stopReason", "id", "item_id", "call_id", "responseId", "model", "modelVersion"),
        *("logprobs", "reasoning_details", "thinking_blocks"),
    )
)


class NativeRewriter(Rewriter[Json], ABC, Generic[StateT]):
    sequence = -1
    """The last event's number, in a dialect that numbers them."""

    def __init__(self, reader: Reader[StateT], edit_aside: EditAside | None) -> None:
        super().__init__(Faults())
        self.reader = reader
        self.state = reader.state
        self.limit = reader.state.limit
        self.edit_aside = edit_aside

    @abstractmethod
    def split(self, event: Json) -> Iterable[Json]:
        """A clean event, as events that are each about one place in the answer.

        It keeps what must wait for the ending, which includes the finish reason: text may follow
        one, and editors may change it. It leaves out any report of a failure.
        """

    def choice_of(self, event: Json) -> int:
        return 0

    def read(self, event: Json) -> list[Delta]:
        return list(self.reader.read(event))

    def pieces_are_alike(self, like: Heard[Json]) -> bool:
        """For the fast path: whether `prose` would give more of this text one event, always the
        same but for the text, and keep nothing."""
        return False

    def last_deltas(self) -> Iterable[Delta]:
        """Those that only the end of a complete stream gives."""
        return ()

    @abstractmethod
    def ending(self) -> Iterable[Json]:
        """Upstream is complete, and the editors have let go of everything."""

    @abstractmethod
    def stopped_ending(self, text: str) -> Iterable[Json]:
        """Add the text, and end as a content filter would."""

    @abstractmethod
    def resume(self) -> None:
        """For `Relay.stop` with no editors: take it that the client has all that the state has."""

    def response(self) -> Json:
        """The client's response so far, in a dialect whose failure event carries it."""
        return {}

    def new_reason(self, choice: int, reason: str | None) -> str | None:
        """The neutral finish reason that must replace upstream's, if calls have come or gone."""
        has_calls = bool(self.calls[choice])
        if reason in ("stop", "tool_calls") and has_calls != bool(self.origins[choice]):
            return "tool_calls" if has_calls else "stop"
        return None

    def has_changed(self, choice: int) -> bool:
        has_new_text = any((choice, kind) in self.changed for kind in (Text, Reasoning, Refusal))
        return has_new_text or self.have_calls_changed(choice)

    def with_asides_edited(self, value: Json, own: Collection[str] = ()) -> Json:
        """The same object if nothing changes. `own` is its text that editors have had as deltas."""
        return _edited(value, "", self.edit_aside, own) if self.edit_aside else value


def _edited(holder: Any, key: str, edit: EditAside, own: Collection[str]) -> Any:
    """`key` is that of the object or list, which a list's entries count as theirs."""
    copy = holder
    for place, value in holder.items() if type(holder) is dict else enumerate(holder):
        name = place if type(place) is str else key
        if not value or name in _NO_ASIDES:
            continue
        if type(value) is str:
            if not (name in _READABLE or " " in value) or value in own:
                continue
            is_same = (edited := edit(value)) == value
        elif type(value) in (dict, list):
            is_same = (edited := _edited(value, name, edit, own)) is value
        else:
            continue
        if not is_same:
            copy = holder.copy() if copy is holder else copy
            copy[place] = edited
    return copy
