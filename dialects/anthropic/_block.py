"""One content block under construction."""

from typing import Any

from dialects._base.building import append, decoded
from dialects._json.arguments import Arguments
from dialects._json.values import Json, dump


class AnthropicBlock:
    __slots__ = (
        *("arguments", "fields", "has_growing_fields", "is_empty", "is_implied", "is_open"),
        *("is_valid", "kind", "overtaken_at", "position", "text"),
    )

    def __init__(self, kind: str, fields: Json, position: int) -> None:
        self.kind = kind
        self.fields = fields
        self.position = position
        self.text = bytearray()
        self.is_open = True
        self.is_empty = True  # no delta has added to it; a call has `has_no_input`
        self.is_implied = False  # upstream has not started it, so we did
        self.is_valid = False  # a call's input was an object at its stop, and none has come since
        self.overtaken_at = 0  # the event that started the next block, if this one was still open
        self.has_growing_fields = False  # see `add_unknown`
        if kind == "tool":
            self.arguments = Arguments()

    def add_fields(self, delta: Json) -> None:
        """A citation is appended, and a signature or a compaction's summary replaces the last."""
        fields = self.fields
        if self.kind == "text":
            fields["citations"] = fields.get("citations") or []  # not the start's own empty list
            fields["citations"].append(delta["citation"])
        elif self.kind == "thinking":
            fields["signature"] = delta["signature"]
        else:
            for key, value in delta.items():
                if key != "type" and (value or not fields.get(key)):
                    fields[key] = value

    def add_unknown(self, delta: Json) -> None:
        """For an unknown type of delta in an unknown type of block: assume that strings append."""
        self.has_growing_fields = True
        for key, value in delta.items():
            if type(value) is not str:
                self.fields[key] = value
            elif key != "type":
                append(self.fields, key, value)

    def has_no_input(self) -> bool:
        return self.arguments.blank and not self.fields["input"]

    def input_text(self) -> str:
        """The deltas' text or, if there is none, the input given in the call's start."""
        if not self.arguments.blank:
            return self.arguments.text()
        given = self.fields["input"]
        return given if type(given) is str else dump(given).decode() if given else ""

    def input(self, limit: int) -> Any:
        """A call's input as an object, or else as it came."""
        if self.arguments.blank:
            return self.fields["input"]
        value = self.arguments.value(limit)
        return value if type(value) is dict else self.arguments.text()

    def built(self, limit: int) -> Json:
        if self.text:
            return self.fields | {self.kind: self.text.decode()}
        if self.kind == "tool":
            return self.fields | {"input": self.input(limit)}
        return decoded(self.fields) if self.has_growing_fields else self.fields

    def as_incomplete(self, limit: int) -> list[Json]:
        """Its entry in `incomplete_content`, if a block of its kind gets one."""
        if self.kind not in ("text", "thinking", "tool"):
            return []
        entry = self.built(limit) | {"type": f"incomplete_{self.fields['type']}"}
        entry.pop("signature", None)
        if self.kind == "tool":
            del entry["input"]
            entry |= {"tool_use_id": entry.pop("id", None), "partial_json": self.input_text()}
        return [entry]
