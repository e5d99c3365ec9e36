"""One candidate of the reply under construction."""

from typing import Any

from dialects._json.budget import RECORD
from dialects._json.values import Json
from dialects.gemini._partial_args import PartialCall

GROWING = frozenset(("citationMetadata", "groundingMetadata", "logprobsResult"))
"""Objects whose lists hold only what is new in each event."""
_RESTATED_LISTS = ("webSearchQueries", "retrievalQueries")


class Candidate:
    """It shares its parts with the events, so a part that grows is replaced by a copy."""

    __slots__ = (
        *(
            "bare_call",
            "content",
            "fields",
            "has_calls",
            "is_closed",
            "open_call",
            "parts",
            "reason",
        ),
        *("_is_thought", "_more_text", "_open_call_at"),
    )

    def __init__(self) -> None:
        self.fields: Json = {}
        self.content: Json = {}
        self.parts: list[Json] = []
        self.reason: str | None = None
        """The neutral finish reason."""
        self.has_calls = False
        self.is_closed = False
        """It has finished, and not with its first output, as it would on every event."""
        self.open_call: PartialCall | None = None
        """A call whose arguments are still coming in pieces."""
        self.bare_call: Json | None = None
        """The last part, if it is a call with no arguments. Some servers send them afterwards."""
        self._open_call_at = -1  # its place in `parts`
        self._more_text = bytearray()  # to be joined to the last part
        self._is_thought: bool | None = None  # of the last part, or None if no text may join it

    def add(self, part: Json, is_plain_text: bool) -> None:
        is_thought = None
        if is_plain_text:
            is_thought = "thought" in part and bool(part["thought"])
            if is_thought is self._is_thought:
                self._more_text += part["text"].encode()
                return
            if self.parts and not part["text"]:
                return
        if self._more_text:
            self.parts[-1] = self._joined_text()
            self._more_text.clear()
        elif self._is_thought is not None and not self.parts[-1]["text"]:
            self.parts.pop()  # an empty text counts only while it is all that there is
        self.parts.append(part)
        self._is_thought = is_thought

    def keep_place_for_open_call(self) -> None:
        self.add({}, False)
        self._open_call_at = len(self.parts) - 1

    def close_call(self) -> None:
        if self.open_call and self.parts:
            self.parts[self._open_call_at] = self.open_call.part()
        self.open_call = None

    def extend(self, key: str, new: Any) -> None:
        """Add an event's value of one of the `GROWING` objects."""
        so_far = self.fields.get(key)
        if type(new) is not dict:
            self.fields[key] = new or so_far or new
            return
        if type(so_far) is not dict:
            so_far = self.fields[key] = {}
        for name, value in new.items():
            old = so_far.get(name)
            if type(old) is list and type(value) is list:
                is_restated = name in _RESTATED_LISTS and value[: len(old)] == old
                old += value[len(old) :] if is_restated else value
            elif value or not old:
                so_far[name] = value.copy() if type(value) is list else value

    def built(self) -> Json:
        candidate = self.fields.copy()
        if "content" in candidate:
            content = candidate["content"] = self.content.copy()
            if "parts" in content:
                parts = content["parts"] = self.parts.copy()
                if self._more_text:
                    parts[-1] = self._joined_text()
                if self.open_call and parts:
                    parts[self._open_call_at] = self.open_call.part()
        return candidate

    def kept(self) -> tuple[Any, ...]:
        of_call = self.open_call.kept() if self.open_call else ()
        return RECORD, self.fields, self.content, self.parts, self._more_text, *of_call

    def _joined_text(self) -> Json:
        last = self.parts[-1]
        return last | {"text": last["text"] + self._more_text.decode()}
