"""A chat or completions chunk's own fields: all that stands around its choices."""

from typing import Final

from dialects._base.failure import reported
from dialects._base.json import Json, Path, at, dump, mapping
from dialects._base.mends import wrong_type
from dialects._base.openai import usage_in
from dialects._base.state import State

NO_CHUNK: Final[Json] = {"": NotImplemented}
"""Equal to nothing that can be parsed."""

_IDENTITY = ("id", "created", "model")
_PADDING = ("obfuscation", "p")
# Some send these once, and then leave them blank.
_LASTING = ("system_fingerprint", "service_tier", "citations", "search_results")
_TOTALS = ("prompt_tokens", "completion_tokens", "total_tokens")
_LARGEST_REPEATED_USAGE = 1024


class Envelope:
    """For each chunk that is not as `expected`: `take`, then the choices, then `take_usage`."""

    usage: Json | None = None
    """The last report that stood in the usual place."""
    usage_is_final = False
    usage_is_closing = False
    """The last report looks like a stream's last word, and not like a count that runs along."""

    _usage_runs = False
    _repeated: Json | None = None  # what stands in for `usage` in chunks that lack it

    def __init__(self, kind: str, *, repeats_usage: bool = True) -> None:
        self._repeats_usage = repeats_usage
        self.kind = kind
        """What `object` must be."""
        self.fields: Json = {}
        self.identity: Json = {}
        """The first id, time and model that were not blank."""
        self.expected = NO_CHUNK.copy()
        """A chunk that equals this one, once given its choices, has nothing to check or keep."""

    def take(self, state: State, chunk: Json) -> bool:
        """Mend and keep its fields. Return whether it is a chunk at all."""
        if type(chunk.get("choices")) is not list or chunk.get("object") != self.kind:
            if not self._mend_kind(state, chunk):
                return False
        identity, fields = self.identity, self.fields
        if len(identity) < len(_IDENTITY):
            for key in _IDENTITY:
                if key not in identity and chunk.get(key):
                    identity[key] = chunk[key]
        if (id := chunk.get("id")) and id != identity["id"] and type(id) is str:
            state.mended("id-changed")
            chunk["id"] = identity["id"]
        for key, value in chunk.items():
            if key not in fields:
                fields[key] = value.copy() if type(value) is dict else value
            elif type(value) is dict:
                if type(fields[key]) is dict:
                    fields[key].update(value)
                else:
                    fields[key] = value.copy()
            elif value or (value is not None and not (key in _LASTING and fields[key])):
                fields[key] = value
        return True

    def take_usage(self, state: State, chunk: Json, had_output: bool, has_token: bool) -> None:
        """`had_output` is of the stream before this chunk, and `has_token` of the chunk."""
        if has_token and self.usage_is_closing:
            self.usage_is_closing, self._usage_runs = False, True
        if chunk.get("usage") is not None:
            self._mend_usage(state, chunk)
        if "x_groq" in chunk and at(chunk, "x_groq", "error"):
            state.fail(reported(chunk))
        if usage_in(chunk):
            self.usage_is_final = state.finished
            # A count that comes with the first token, or with several, says nothing of the end.
            self._usage_runs |= bool(chunk["choices"]) and not had_output
            self.usage_is_closing = not self._usage_runs or (had_output and not chunk["choices"])
        lacks_usage = not chunk.get("usage") and chunk.get("object") == self.kind
        if self.usage and lacks_usage and self._repeats_usage:
            # The SDK takes every chunk's usage, even where there is none.
            state.mended("erased-field", "usage")
            chunk["usage"] = self._usage_to_repeat(self.usage)
        is_routine = not (state.changed or self.usage or self.usage_is_closing)
        self.expected = (chunk if is_routine and not usage_in(chunk) else NO_CHUNK).copy()

    def last_chunk(self, choices: list[Json]) -> Json:
        """A chunk of our own."""
        usage = {"usage": self.usage} if self.usage else {}
        return self.identity | {"object": self.kind, "choices": choices} | usage

    def response(self, kind: str, choices: list[Json]) -> Json:
        response = self.fields | self.identity
        for key in _PADDING:
            response.pop(key, None)
        response["object"], response["choices"] = kind, choices
        if self.usage:
            response["usage"] = self.usage
        elif usage := mapping(usage_in(response | {"usage": None})):
            response["usage"] = usage
        elif response.get("usage") is not None and type(response["usage"]) is not dict:
            response["usage"] = None
        return response

    def may_vary(self, path: Path) -> bool:
        """As `State.may_vary`, for a path outside the choices."""
        if path == ("created",):
            return "created" in self.identity
        return path[0] not in _IDENTITY and path[0] not in _LASTING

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

    def _mend_usage(self, state: State, chunk: Json) -> None:
        """Counts only grow, so a later null or a total of zero is a placeholder."""
        usage, before = chunk["usage"], self.usage
        if type(usage) is not dict:
            state.mended("missing-field", "usage")
            chunk["usage"] = None
            return
        if before and usage and not all(usage.values()):
            if not any(map(usage.get, _TOTALS)) and any(map(before.get, _TOTALS)):
                if usage.keys() <= before.keys():
                    chunk["usage"] = None  # and so the one before is repeated, with its details
                    return
            for key, value in usage.items():
                if type(before.get(key)) is int and value != before[key]:
                    if value is None or (value == 0 and key in _TOTALS):
                        state.mended("erased-field", "usage")
                        usage[key] = before[key]
        self.usage = usage or before
        self._repeated = None

    def _usage_to_repeat(self, usage: Json) -> Json:
        """Only the totals of a large report, which would otherwise multiply the stream."""
        if self._repeated is None:
            is_small = len(dump(usage)) <= _LARGEST_REPEATED_USAGE
            totals = {key: usage[key] if type(usage.get(key)) is int else 0 for key in _TOTALS}
            self._repeated = usage if is_small else totals
        return self._repeated
