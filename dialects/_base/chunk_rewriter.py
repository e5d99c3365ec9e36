"""The rewriter of a dialect whose every event is an envelope around entries, one for a choice."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from dialects._base.native_rewriter import EditAside, NativeRewriter
from dialects._base.reader import Reader, StateT
from dialects._base.rewriter import Heard, Prose
from dialects._deltas import Text
from dialects._json.values import Json, objects, without


@dataclass(slots=True)
class Echo:
    """An entry that repeats or points into the text. It waits until all the text is known."""

    code: str
    """The fault to list if it is dropped."""
    entry: Json


@dataclass(slots=True)
class Sorted:
    """What an entry is split into."""

    live: list[Json]
    echoes: list[Echo]
    finish: Json | None


class ChunkRewriter(NativeRewriter[StateT], ABC):
    entries_key: ClassVar[str] = "choices"
    usage_key: ClassVar[str] = "usage"

    def __init__(self, reader: Reader[StateT], edit_aside: EditAside | None) -> None:
        super().__init__(reader, edit_aside)
        self.latest: Json = {}
        """The last live chunk, whose envelope serves for entries of our own."""
        self.choices: dict[int, Json] = {}
        """The last `rest` of each choice that has started."""
        self._usage: Any = None  # upstream's last
        self._usage_sent: Any = None
        self._envelope: Json = {}  # the last that was checked for asides
        self._edited = self._envelope
        self._echoes: list[Echo] = []
        self._last_chunks: list[Json] = []  # those with a finish reason, and usage by itself

    # What a dialect spells.

    @abstractmethod
    def sort(self, entry: Json) -> Sorted | None:
        """`None` if the entry is live as it stands."""

    @abstractmethod
    def prose_entry(self, delta: Prose, heard: Heard[Json] | None) -> Json | None: ...

    @abstractmethod
    def rest_entry(self, entry: Json, heard: Heard[Json]) -> Json:
        """The entry without its text and calls, and without what an edit has made wrong."""

    def placed(self, entry: Json) -> list[Json]:
        """The entries of a chunk that is about this one."""
        return [entry]

    def texts_in(self, entry: Json) -> list[str]:
        """Edited text that `rest_entry` has put in it."""
        return []

    @abstractmethod
    def is_blank(self, entry: Json) -> bool:
        """Whether this entry of `rest_entry`'s appends nothing."""

    @abstractmethod
    def may_pass(self, entry: Json, choice: int) -> bool:
        """Whether the entry can go out as it is, given that its own text is unchanged."""

    @abstractmethod
    def finish_entry(self, entry: Json) -> Json:
        """An entry with upstream's finish reason, as it is to go out."""

    @abstractmethod
    def stopped_entry(self, choice: int) -> Json: ...

    # The rewriter

    def split(self, event: Json) -> Iterator[Json]:
        usage_before, self._usage = self._usage, event.get(self.usage_key) or self._usage
        if has_failed := event.get("error"):
            event = without(event, "error")
        entries = objects(event.get(self.entries_key))
        if not entries:
            if self._last_chunks or event.get(self.usage_key):
                self._last_chunks.append(event)
            elif not has_failed:
                yield event
            return
        live: list[Json] = []
        finishes = []
        for entry in entries:
            self.choices.setdefault(entry.get("index", 0), {})
            if (parts := self.sort(entry)) is None:
                live.append(entry)
            else:
                live += parts.live
                self._echoes += parts.echoes
                finishes += [parts.finish] if parts.finish else []
        if finishes:
            self._last_chunks.append(event | {self.entries_key: finishes})
        for entry in live:
            is_all = len(live) == len(entries) == 1 and entry is entries[0]
            self.latest = event if is_all else event | {self.entries_key: [entry]}
            if finishes or entry is not live[-1]:  # some clients add up every chunk's usage
                self.latest = self._with_usage(self.latest, usage_before)
            yield self.latest
        if not self.latest:
            self.latest = self._with_usage(event, usage_before)

    def choice_of(self, event: Json) -> int:
        entries = event.get(self.entries_key)
        return entries[0].get("index", 0) if entries else 0

    def pieces_are_alike(self, like: Heard[Json]) -> bool:
        return True

    def whole(self, heard: Heard[Json]) -> Iterable[Json]:
        entries = heard.event.get(self.entries_key)
        if entries and self.may_pass(entries[0], heard.choice):
            return (self._passed(heard.event, entries[0], heard.texts.values()),)
        return super().whole(heard)

    def prose(self, delta: Prose, heard: Heard[Json] | None) -> Iterator[Json]:
        if entry := self.prose_entry(delta, heard):
            yield self.chunk(entry)

    def rest(self, heard: Heard[Json]) -> Iterator[Json]:
        event = heard.event
        if not event.get(self.entries_key):
            yield self.with_asides_edited(event)
            return
        usage = self.latest.get(self.usage_key) or None  # later, if the event has had to wait
        event = self._with_usage(event, usage)
        entry = self.rest_entry(event[self.entries_key][0], heard)
        is_news = entry != self.choices[heard.choice] or usage != self._usage_sent
        if is_news or not self.is_blank(entry):
            self.choices[heard.choice] = entry
            yield self._passed(event, entry, self.texts_in(entry))

    def chunk(self, entry: Json) -> Json:
        return self._edited_envelope(self.latest) | {self.entries_key: self.placed(entry)}

    def _edited_envelope(self, event: Json) -> Json:
        """Most chunks have the last one's, and comparing takes a tenth of the time of editing."""
        envelope = event | {self.entries_key: None}
        self._usage_sent = event.get(self.usage_key) or None
        if envelope != self._envelope:
            self._envelope, self._edited = envelope, self.with_asides_edited(envelope)
        return self._edited

    def _passed(self, event: Json, entry: Json, own: Collection[str]) -> Json:
        """The chunk with this entry and its asides edited: the same object if that is no change."""
        envelope = self._edited_envelope(event)
        entries = self.placed(self.with_asides_edited(entry, own))
        is_same = envelope is self._envelope and entries[0] is event[self.entries_key][0]
        return event if is_same else envelope | {self.entries_key: entries}

    def ending(self) -> Iterator[Json]:
        yield from self.end_all_calls()
        changed = set(filter(self.has_changed, self.choices))
        for echo in self._echoes:
            choice = echo.entry.get("index", 0)
            is_citation = echo.code == "dropped-citation"
            if (choice, Text) in self.changed if is_citation else choice in changed:
                self.drop(echo.code)
            else:
                yield self.chunk(self.with_asides_edited(echo.entry))
        for event in self._last_chunks:
            if entries := event.get(self.entries_key):
                event = event | {self.entries_key: list(map(self.finish_entry, entries))}
            # Text may have followed it, with later counts. The last chunk's are those that stand.
            if event.get(self.usage_key) or self.latest.get(self.usage_key):
                event = self._with_usage(event, self._usage)
            yield self.with_asides_edited(event)

    def stopped_ending(self, text: str) -> Iterator[Json]:
        choices = sorted(self.choices) or [0]
        for choice in choices if text else ():
            yield from self.prose(Text(text, choice=choice), None)
        for choice in choices:
            last = self.chunk(self.stopped_entry(choice))
            yield self._with_usage(last, self._usage) if choice == choices[-1] else last

    def kept(self) -> Iterator[Any]:
        yield from super().kept()
        yield from (list(self.choices.values()), self._last_chunks)
        yield from (echo.entry for echo in self._echoes)

    def go_on_from(self, chunk: Json, choices: Iterable[int]) -> None:
        self.latest, self._usage = chunk, chunk.get(self.usage_key)
        self.choices = {choice: {} for choice in choices}

    def _with_usage(self, event: Json, usage: Any) -> Json:
        if (event.get(self.usage_key) or None) == usage:
            return event
        return event | {self.usage_key: usage} if usage else without(event, self.usage_key)
