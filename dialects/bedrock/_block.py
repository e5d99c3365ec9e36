"""One block of the message under construction."""

from base64 import b64encode
from typing import Any

from dialects._base.building import built
from dialects._json.arguments import Arguments
from dialects._json.values import Json


class ConverseBlock:
    __slots__ = (
        *("arguments", "call", "data", "fields", "index", "input", "is_open", "is_usable"),
        *("kind", "label"),
    )
    arguments: Arguments
    """Only a `toolUse` has them."""

    def __init__(self, kind: str, index: int, label: int | None, fields: Json) -> None:
        self.kind = kind
        """The block's key in `content`. For reasoning, the key inside `reasoningContent`."""
        self.index = index
        self.label = label
        """The index by which upstream calls it."""
        self.fields = fields
        """What its start said, and its citations, signature or results."""
        self.data = bytearray()
        """Its text as UTF-8, or the bytes of an image or of redacted reasoning."""
        self.is_open = True
        self.call: int | None = None
        """Its place among the calls, if it is one for the client to run."""
        self.input: Any = None
        """A stopped call's arguments, parsed, unless the response is large."""
        self.is_usable = False
        """A stopped call's arguments are a JSON object, or blank."""

    def is_unfinished_call(self) -> bool:
        return self.kind == "toolUse" and not self.arguments.closed()

    def kept(self) -> tuple[Any, ...]:
        arguments = self.arguments.utf8 if self.kind == "toolUse" else None
        return self.fields, self.data, self.input, arguments

    def unstreamed(self, limit: int, *, may_be_cut: bool) -> Json:
        match self.kind:
            case "text" if self.fields:
                content = [{"text": self.data.decode()}] if self.data else []
                return {"citationsContent": {"content": content, **self.fields}}
            case "text":
                return {"text": self.data.decode()}
            case "reasoningText":
                text = {"text": self.data.decode(), **built(self.fields)}
                return {"reasoningContent": {"reasoningText": text}}
            case "redactedContent":
                return {"reasoningContent": {"redactedContent": b64encode(self.data).decode()}}
            case "toolUse":
                return {"toolUse": self.fields | {"input": self._input(limit, may_be_cut)}}
            case "image" if self.data:
                source = {"bytes": b64encode(self.data).decode()}
                return {"image": self.fields | {"source": source}}
        return {self.kind: self.fields}

    def _input(self, limit: int, may_be_cut: bool) -> Any:
        """Text that is not a whole JSON object stays text, so that it cannot pass for one."""
        if self.arguments.blank:
            return "" if may_be_cut else {}
        value = self.arguments.value(limit) if self.input is None else self.input
        return value if type(value) is dict else self.arguments.text()
