"""A chat or completions chunk's own fields: everything but its choices."""

from typing import Any, Final

from dialects._base.mends import whole_counts, wrong_type
from dialects._base.state import State
from dialects._failure import reported
from dialects._json.values import Json, at, dump, mapping
from dialects._openai.chunks import usage_in

NO_CHUNK: Final[Json] = {"": NotImplemented}
"""Equal to nothing that can be parsed."""

IDENTITY = ("id", "created", "model")
# Some send these once, and then leave them blank.
LASTING = ("system_fingerprint", "service_tier", "citations", "search_results")
_TOTALS = ("prompt_tokens", "completion_tokens", "total_tokens")
_LARGEST_REPEATED_USAGE = 1024


class Envelope:
    """For each chunk that is not as `expected`: `take`, then the choices, then `take_usage`."""

    def __init__(self, kind: str, *, repeats_usage: bool = True) -> None:
        self.kind = kind
        """What `object` must be."""
        self._repeats_usage = repeats_usage
        self.fields: Json = {}
        self._merged: Json = {}  # those of the fields that are objects, and that we add to
        self.expected = NO_CHUNK.copy()
        """The last chunk. One that differs from it only in `choices` needs no `take`."""
        self.usage: Json | None = None
        """The last top-level `usage`. Some servers put theirs in a choice or in `x_groq`."""
        self.has_usage = self.usage_is_final = False
        self.usage_is_closing = False
        """The last usage looks like the final total, and not like a count sent with each token."""
        self._usage_runs = False
        self._repeated: Json | None = None  # what stands in for `usage` in chunks that lack it

    def take(self, state: State, chunk: Json) -> bool:
        """Mend and keep its fields. Return whether it is a chunk at all."""
        if type(chunk.get("choices")) is not list or chunk.get("object") != self.kind:
            if not self._mend_kind(state, chunk):
                return False
            self.expected["choices"] = chunk["choices"]
            if chunk == self.expected:  # some need that mend in every chunk
                return True
        if self.fields:
            last = self.expected
            for key, value in chunk.items():
                if key not in last or value != last[key]:
                    self._keep(state, chunk, key, value)
        else:
            self.fields = chunk.copy()
        self.expected = chunk.copy()
        return True

    def _keep(self, state: State, chunk: Json, key: str, value: Any) -> None:
        fields = self.fields
        so_far = fields.get(key)
        if not so_far:
            fields[key] = so_far if value is None else value
        elif key in IDENTITY:  # the first value that is not blank is kept
            if key == "id" and value and value != so_far:
                state.mended("id-changed")
                chunk["id"] = so_far
        elif type(value) is type(so_far) is dict and key != "usage":
            if so_far is not self._merged.get(key):  # copy it, since it is part of an event
                fields[key] = self._merged[key] = so_far.copy()
            fields[key].update(value)
        elif value or (value is not None and key not in LASTING):
            fields[key] = value

    def take_usage(self, state: State, chunk: Json, had_output: bool, has_token: bool) -> None:
        """`had_output`: an earlier chunk had a token. `has_token`: this one has."""
        if has_token and self.usage_is_closing:
            self.usage_is_closing, self._usage_runs = False, True
        if (usage := chunk.get("usage")) is not None:
            if self.usage or type(usage) is not dict:
                usage = self._mend_usage(state, chunk)
            self.usage, self._repeated = usage or self.usage, None
        if "x_groq" in chunk and at(chunk, "x_groq", "error"):
            state.fail(reported(chunk))
        if counts := usage or usage_in(chunk):
            if type(counts) is dict and _has_fraction(counts):
                whole_counts(state, counts)
            self.has_usage, self.usage_is_final = True, state.finished
            # A count that comes with the first token, or with several, says nothing of the end.
            stands_alone = not chunk["choices"]
            self._usage_runs |= not (had_output or stands_alone)
            self.usage_is_closing = not self._usage_runs or (had_output and stands_alone)
        if self.usage and not usage and self._repeats_usage and chunk.get("object") == self.kind:
            # The SDK takes every chunk's usage, even where there is none.
            state.mended("erased-field", "usage")
            chunk["usage"] = self._usage_to_repeat(self.usage)

    def last_chunk(self, choices: list[Json]) -> Json:
        """A closing chunk that upstream did not send, with the stream's id, model and usage."""
        identity = {key: self.fields[key] for key in IDENTITY if self.fields.get(key)}
        usage = {"usage": self.usage} if self.usage else {}
        return identity | {"object": self.kind, "choices": choices} | usage

    def response(self, kind: str, choices: list[Json]) -> Json:
        response = self.fields.copy()
        response.pop("obfuscation", None)  # padding, as is Mistral's `p`
        response.pop("p", None)
        response["object"], response["choices"] = kind, choices
        if self.usage:
            response["usage"] = self.usage
        elif self.has_usage and (usage := mapping(usage_in(response | {"usage": None}))):
            response["usage"] = usage
        elif response.get("usage") is not None and type(response["usage"]) is not dict:
            response["usage"] = None
        return response

    def kept(self) -> Json:
        return {key: value for key, value in self.fields.items() if key != "choices"}

    def _mend_kind(self, state: State, chunk: Json) -> bool:
        if not ("choices" in chunk or chunk.get("object") == self.kind or chunk.get("usage")):
            state.faults.add("stray-event")
            return False
        if type(chunk.get("choices")) is not list:
            wrong_type(state, "choices", chunk.get("choices"), "a list")
            chunk["choices"] = []
        # Azure's filter reports have a blank `object`, and the SDK rightly skips them.
        if chunk.get("object") != self.kind and (chunk["choices"] or chunk.get("usage")):
            state.mended("missing-field", "object")
            chunk["object"] = self.kind
        return True

    def _mend_usage(self, state: State, chunk: Json) -> Json | None:
        """Counts only grow, so a later null or a total of zero is a placeholder."""
        usage, before = chunk["usage"], self.usage
        if type(usage) is not dict:
            state.mended("missing-field", "usage")
            usage = None
        elif before and usage and not all(usage.values()):
            if not any(map(usage.get, _TOTALS)) and any(map(before.get, _TOTALS)):
                if usage.keys() <= before.keys():
                    usage = {}  # and so the one before is repeated, with its details
            for key, value in usage.items():
                if type(before.get(key)) is int and value != before[key]:
                    if value is None or (value == 0 and key in _TOTALS):
                        state.mended("erased-field", "usage")
                        usage[key] = before[key]
        chunk["usage"] = usage
        return usage if type(usage) is dict else None

    def _usage_to_repeat(self, usage: Json) -> Json:
        """Only the totals of a large report, which would otherwise multiply the stream."""
        if self._repeated is None:
            is_small = len(dump(usage)) <= _LARGEST_REPEATED_USAGE
            totals = {key: usage[key] if type(usage.get(key)) is int else 0 for key in _TOTALS}
            self._repeated = usage if is_small else totals
        return self._repeated


def _has_fraction(usage: Json) -> bool:
    return (
        type(usage.get("prompt_tokens")) is float or type(usage.get("completion_tokens")) is float
    )
