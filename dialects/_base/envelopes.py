"""For the dialects whose every chunk is an *envelope* around a list of entries, one per choice."""

from collections.abc import Iterable, Iterator
from typing import Any

from dialects._base.steps import End, Other, Start, Step
from dialects._json.values import Json, leaves, without

# A failure is written anew. Padding hides a token's length, and no longer fits an edited one.
_LEFT_OUT = ("error", "obfuscation", "p")
_NAMES = frozenset(
    (
        *("id", "object", "created", "model", "system_fingerprint", "service_tier", "usage"),
        *("responseId", "modelVersion", "createTime", "usageMetadata"),
    )
)


class Envelopes:
    """Reads the envelopes for a reader, and keeps the chunks that must come last."""

    def __init__(self, entries_key: str, usage_key: str) -> None:
        self._entries_key, self._usage_key = entries_key, usage_key
        self._latest: Json | None = None
        self._usage: Any = None
        self.last_chunks: list[Json] = []
        """Those with a finish reason, and usage by itself."""

    def read(self, chunk: Json, finishes: list[Json], text_may_change: bool) -> Iterator[Step]:
        """`finishes` are the chunk's entries that have a finish reason, less their content."""
        earlier_usage, self._usage = self._usage, chunk.get(self._usage_key) or self._usage
        if not chunk.get(self._entries_key):
            if self.last_chunks or chunk.get(self._usage_key):
                self.last_chunks.append(without(chunk, *_LEFT_OUT))
                if self._latest is None:  # as for a blocked prompt, to which editors may add text
                    self._latest = without(chunk, self._entries_key, self._usage_key, *_LEFT_OUT)
                    yield Start(native=self._latest)
            elif not chunk.get("error"):
                yield Other(chunk)
            return
        envelope = without(chunk, self._entries_key, *_LEFT_OUT)
        if finishes:
            self.last_chunks.append(envelope | {self._entries_key: finishes})
            # The chunk becomes two, and some clients add up every chunk's usage.
            envelope = self._with_usage(envelope, earlier_usage)
        if envelope != self._latest:
            self._latest = envelope
            if text_may_change and (others := envelope.keys() - _NAMES):
                repeats = repeats_in(envelope, others, chunk[self._entries_key])
                envelope = without(envelope, *repeats)
            yield Start(native=envelope)

    def end(self) -> End:
        """Text may have followed a finish reason, with later counts. Those must stand."""
        key, latest = self._usage_key, self._latest or {}
        chunks = [
            self._with_usage(chunk, self._usage) if chunk.get(key) or latest.get(key) else chunk
            for chunk in self.last_chunks
        ]
        finished: set[int] = set()
        for position in reversed(range(len(chunks))):
            if entries := chunks[position].get(self._entries_key):
                entries = [_with_reason_once(entry, finished) for entry in entries]
                chunks[position] = chunks[position] | {self._entries_key: entries}
        return End(native=chunks)

    def _with_usage(self, chunk: Json, usage: Any) -> Json:
        if (chunk.get(self._usage_key) or None) == usage:
            return chunk
        return chunk | {self._usage_key: usage} if usage else without(chunk, self._usage_key)


def _with_reason_once(entry: Json, finished: set[int]) -> Json:
    """Of a choice's finish reasons only the last is sent. `finished` has those of later chunks."""
    if not (entry.get("finish_reason") or entry.get("finishReason")):
        return entry
    if (choice := entry.get("index", 0)) not in finished:
        finished.add(choice)
        return entry
    return (
        entry | {"finish_reason": None}
        if "finish_reason" in entry
        else without(entry, "finishReason")
    )


def repeats_in(fields: Json, keys: Iterable[str], content: Any) -> list[str]:
    """The keys whose value repeats a token, and so would spell the unedited text."""
    keys = [key for key in keys if fields[key] and type(fields[key]) in (str, dict, list)]
    tokens = _strings_in(content) if keys else set()
    return [key for key in keys if not tokens.isdisjoint(_strings_in(fields[key]))]


def _strings_in(value: Any) -> set[str]:
    return {leaf for _, leaf in leaves([value]) if leaf and type(leaf) is str}


def news_in(fields: Json, known: Json) -> Json:
    """Those that would change what the client has. They are then added to `known`."""
    news = {key: value for key, value in fields.items() if key not in known or known[key] != value}
    known |= news
    return news


def carried_over(unsent: Json, envelope: Json) -> Json:
    """The envelope, with what it would lose of an earlier one that no chunk has carried."""
    merged = envelope.copy()
    for key, value in unsent.items():
        if key not in merged or (value and not merged[key]):
            merged[key] = value
        elif type(value) is type(merged[key]) is dict and not key.startswith("usage"):
            merged[key] = value | merged[key]
    return merged
