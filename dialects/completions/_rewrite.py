"""Edited deltas, put back into upstream's chunks. They have a place for text alone."""

from collections.abc import Iterable

from dialects._base.chunk_rewriter import ChunkRewriter, Echo, Sorted
from dialects._base.rewriter import Call, Heard, Prose
from dialects._deltas import Reasoning
from dialects._json.values import Json, without
from dialects.completions._state import CompletionsState

_ECHOES = ("logprobs", "token_ids")


class CompletionsRewriter(ChunkRewriter[CompletionsState]):
    def sort(self, entry: Json) -> Sorted | None:
        index, echoes = entry["index"], {key: entry[key] for key in _ECHOES if entry.get(key)}
        is_last = entry.get("finish_reason") or entry.get("error")
        if not (echoes or is_last):
            return None
        later = [Echo("dropped-logprobs", _entry(index, "") | echoes)] if echoes else []
        entry = entry | dict.fromkeys(echoes)
        if not is_last:
            return Sorted([entry], later, None)
        return Sorted([_entry(index, entry["text"])] if entry["text"] else [], later, _blank(entry))

    def may_pass(self, entry: Json, choice: int) -> bool:
        return True

    def prose_entry(self, delta: Prose, heard: Heard[Json] | None) -> Json | None:
        if isinstance(delta, Reasoning):
            self.dropped.add("dropped-reasoning")
            return None
        return _entry(delta.choice, delta.text)

    def rest_entry(self, entry: Json, heard: Heard[Json]) -> Json:
        return _blank(entry)

    def is_blank(self, entry: Json) -> bool:
        return True

    def start_call(self, call: Call) -> Iterable[Json]:
        self.dropped.add("dropped-call", "it has no calls")
        return ()

    def arguments(self, call: Call, text: str) -> Iterable[Json]:
        return ()

    def end_call(self, call: Call) -> Iterable[Json]:
        return ()

    def finish_entry(self, entry: Json) -> Json:
        return entry

    def stopped_entry(self, choice: int) -> Json:
        return _entry(choice, "") | {"finish_reason": "content_filter"}

    def resume(self) -> None:
        self.go_on_from(self.state.envelope.last_chunk([]), self.state.choices)


def _entry(index: int, text: str) -> Json:
    return {"index": index, "text": text, "logprobs": None, "finish_reason": None}


def _blank(entry: Json) -> Json:
    """Together repeats each token in a `delta`."""
    return without(entry, "delta") | {"text": ""}
