"""A rewriter turns what editors let out into the client's events. This is what all of them share.

Text and calls reach the client only through `prose` and the `write_` methods. The rest of an event
follows through `rest`, once all the text before it is settled. So by then a rewriter knows whether
a signature or a citation still fits.
"""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from dialects._base.blocks import Kind
from dialects._base.faults import Faults
from dialects._deltas import (
    Delta,
    FreeText,
    Reasoning,
    Refusal,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._json.arguments import Arguments
from dialects._json.budget import MAX_RESPONSE_SIZE, RECORD, surely_light, too_heavy
from dialects._json.values import Json

Event = TypeVar("Event")
Prose = Text | Reasoning | Refusal


@dataclass(slots=True, eq=False)
class Heard(Generic[Event]):
    """An event of upstream's, about one choice."""

    event: Event
    choice: int
    texts: dict[Kind, str]
    """What editors were given of it."""
    number: int
    place: Any = None
    """A rewriter's own record of where its text goes."""


@dataclass(slots=True, eq=False)
class Origin:
    """A call as upstream sent it."""

    index: int
    id: str | None
    name: str
    custom: bool
    number: int
    """Of the event that started it."""
    fields: Json = field(default_factory=dict)
    """What a rewriter keeps of it besides, such as a signature."""
    arguments: Arguments = field(default_factory=Arguments)
    is_weighed: bool = False
    ended: bool = False
    call: "Call | None" = None


@dataclass(slots=True, eq=False)
class Call:
    """A call as the client gets it."""

    choice: int
    index: int
    id: str | None
    name: str
    origin: Origin | None
    """`None` if an editor made it up."""
    arguments: Arguments = field(default_factory=Arguments)

    @property
    def fields(self) -> Json:
        return self.origin.fields if self.origin else {}

    @property
    def new_id(self) -> str | None:
        """The id that an editor gave it. Upstream's own may have been mended in the event."""
        return None if self.origin and self.origin.id == self.id else self.id

    def is_as_it_came(self) -> bool:
        came, utf8 = self.origin, self.arguments.utf8
        if came is None or came.name != self.name:
            return False
        theirs = came.arguments.utf8
        return theirs == utf8 or (self.is_whole() and theirs.rstrip() == utf8.rstrip())

    def is_whole(self) -> bool:
        return not (self.origin and self.origin.custom) and self.arguments.closed()

    def is_over(self) -> bool:
        """Whether no more of it can come. Editors may lag behind upstream's end of the call."""
        if self.origin is None:
            return self.is_whole()
        return self.origin.ended and (self.is_whole() or self.is_as_it_came())


class Rewriter(ABC, Generic[Event]):
    why_given_up = ""
    """Set when the stream cannot go on without looking better than it is."""
    limit = MAX_RESPONSE_SIZE
    _next_is_custom = False

    def __init__(self, dropped: Faults) -> None:
        self.dropped = dropped
        self.changed: set[tuple[int, Kind]] = set()
        """The kinds of text, by choice, in which editors have changed something."""
        self.origins: defaultdict[int, list[Origin]] = defaultdict(list)  # by choice
        self.calls: defaultdict[int, list[Call]] = defaultdict(list)  # by choice
        self._open_calls: dict[Call, None] = {}
        self._unclaimed: defaultdict[tuple[int, str], deque[Origin]] = defaultdict(deque)
        self._by_label: dict[tuple[int, int], Call] = {}  # by the index in the editors' deltas

    # What each one spells.

    @abstractmethod
    def prose(self, delta: Prose, heard: Heard[Event] | None) -> Iterable[Event]:
        """Text that goes where that event's went. Its kind is another if an editor changed it."""

    @abstractmethod
    def rest(self, heard: Heard[Event]) -> Iterable[Event]:
        """The event without its text and its calls."""

    def whole(self, heard: Heard[Event]) -> Iterable[Event]:
        """An event whose text has come back at once, and unchanged."""
        for kind, text in heard.texts.items():
            yield from self.prose(kind(text, choice=heard.choice), heard)
        yield from self.rest(heard)

    @abstractmethod
    def start_call(self, call: Call) -> Iterable[Event]: ...

    @abstractmethod
    def arguments(self, call: Call, text: str) -> Iterable[Event]:
        """More of a call's text, which `call.arguments` already holds."""

    @abstractmethod
    def end_call(self, call: Call) -> Iterable[Event]: ...

    # The books.

    def hear(self, heard: Heard[Event], deltas: list[Delta]) -> None:
        """Learn from an event and its deltas, before editors get them."""
        origins = self.origins[heard.choice]
        for delta in deltas:
            if isinstance(delta, ToolCallArguments):
                self._add_arguments(origins[delta.index], delta.text)
            elif isinstance(delta, ToolCallStart):
                if not delta.name:
                    self.why_given_up = "a call has no name"
                custom, self._next_is_custom = self._next_is_custom, False
                origins.append(Origin(delta.index, delta.id, delta.name, custom, heard.number))
                self._unclaimed[heard.choice, delta.id or delta.name].append(origins[-1])
            elif isinstance(delta, ToolCallEnd):
                origins[delta.index].ended = True
            elif isinstance(delta, FreeText):
                self._next_is_custom = True

    def _add_arguments(self, origin: Origin, text: str) -> None:
        """Editors parse a call as soon as it is whole, so it must be weighed just before."""
        arguments = origin.arguments
        arguments.add(text)
        is_large = len(arguments.utf8) > surely_light(self.limit)
        if is_large and not origin.is_weighed and arguments.closed():
            origin.is_weighed = True
            if too_heavy([arguments.utf8], self.limit):
                self.why_given_up = "a call passes the limit of max_response_size"

    def claim(self, start: ToolCallStart) -> Origin | None:
        """The call of upstream's that this one is. Editors may change its index, id or name."""
        alike = self._unclaimed.get((start.choice, start.id or start.name))
        while alike:
            if (origin := alike.popleft()).call is None:
                return origin
        for origin in self.origins[start.choice][-1:]:
            if origin.call is None and (origin.name == start.name or origin.id == start.id):
                return origin
        return None

    def write_start(self, start: ToolCallStart, origin: Origin | None) -> Iterator[Event]:
        yield from self.end_calls()
        calls = self.calls[start.choice]
        call = Call(start.choice, len(calls), start.id, start.name, origin)
        if origin:
            origin.call = call
        calls.append(call)
        self._by_label[start.choice, start.index] = call
        yield from self.start_call(call)
        self._open_calls[call] = None

    def write_arguments(self, delta: ToolCallArguments) -> Iterator[Event]:
        if (call := self._by_label[delta.choice, delta.index]) in self._open_calls:
            call.arguments.add(delta.text)
            yield from self.arguments(call, delta.text)
            yield from self.end_calls()
        elif delta.text.strip():
            self.why_given_up = "a call's arguments went on after their end"

    def end_calls(self, is_due: Callable[[Call], bool] = Call.is_over) -> Iterator[Event]:
        """In the order of their starts."""
        while (call := next(iter(self._open_calls), None)) and is_due(call):
            del self._open_calls[call]
            yield from self.end_call(call)

    def end_all_calls(self) -> Iterator[Event]:
        return self.end_calls(lambda call: True)

    def have_calls_changed(self, choice: int) -> bool:
        calls = self.calls[choice]
        return len(calls) != len(self.origins[choice]) or not all(map(Call.is_as_it_came, calls))

    def drop(self, code: str) -> None:
        self.dropped.add(code, "because of an edit")

    def kept(self) -> Iterator[Any]:
        """All that it holds and that can grow, for `budget.weigh`."""
        for origins in self.origins.values():
            for origin in origins:
                yield from (RECORD, origin.fields, origin.arguments.utf8)
        for calls in self.calls.values():
            yield sum(RECORD + len(call.arguments.utf8) for call in calls)
