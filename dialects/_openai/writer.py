"""What the writers of chat and completions share: the envelope, and the last chunks."""

from abc import ABC, abstractmethod
from typing import ClassVar

from dialects._base.envelopes import carried_over
from dialects._base.steps import Block, End, Start
from dialects._base.wire import DONE, made_up_id
from dialects._base.writer import DialectWriter, Vocabulary
from dialects._json.values import Json, dump, without
from dialects._openai.chunks import usage_json

_VOCABULARY = Vocabulary(
    objects="""
        choices delta tool_calls function custom reasoning_details thinking_blocks
        extra_content google vertex provider_specific_fields annotations audio images
        executed_tools content_parts usage prompt_tokens_details completion_tokens_details
        x_groq
    """,
    words="object role type finish_reason native_finish_reason service_tier channel",
    ids="id model system_fingerprint format signature thought_signature",
    media="data",
)


class ChunkWriter(DialectWriter, ABC):
    vocabulary = _VOCABULARY
    takes_reasons = ("stop", "length", "tool_calls", "content_filter")
    takes_choices = True
    chunk_type: ClassVar[str]
    id_prefix: ClassVar[str]

    _envelope: Json
    _is_upstreams = False  # the envelope
    _is_unsent = False

    @abstractmethod
    def last_chunks(self, choice: int, reason: str) -> bytes: ...

    def start(self, start: Start) -> bytes:
        if (envelope := start.native) is None:
            id, kind = start.id or made_up_id(self.id_prefix), self.chunk_type
            envelope = {"id": id, "object": kind, "created": start.created, "model": start.model}
        elif self._is_unsent:
            envelope = carried_over(self._envelope, envelope)
        self._envelope, self.has_started = envelope, True
        self._is_upstreams = self._is_unsent = start.native is not None
        self._head = self.encode(envelope | {"choices": [0]}).removesuffix(b"0]}\n\n")
        return b""

    def pieces_are_alike(self, block: Block) -> bool:
        return not self._is_unsent

    def chunk(self, entry: bytes) -> bytes:
        self._is_unsent = False
        return b"%b%b]}\n\n" % (self._head, entry)

    def other(self, block: Block | None, native: Json) -> bytes:
        """A block's native is the fields of its choice's entry."""
        if block is None:
            return self.encode(native)
        return self.chunk(dump(self.blank_entry(block.choice) | native))

    @abstractmethod
    def blank_entry(self, choice: int) -> Json: ...

    def end(self, end: End) -> bytes:
        if end.native is None:
            data = b"".join(self.last_chunks(*finish) for finish in end.reasons.items())
            if end.usage:
                usage = end.usage.raw if self._is_upstreams else usage_json(end.usage)
                data += self.encode(self._envelope | {"choices": [], "usage": usage})
            return data + DONE
        chunks = [_with_reasons(chunk, end.reasons) for chunk in end.native]
        if chunks and self._is_unsent:
            chunks[0] = carried_over(self._envelope, chunks[0])
        return b"".join(map(self.encode, chunks)) + DONE


def _with_reasons(chunk: Json, reasons: dict[int, str]) -> Json:
    entries = []
    for entry in chunk["choices"]:
        if reason := reasons.get(entry["index"]):
            entry = without(entry, "native_finish_reason")
            entry["finish_reason"] = reason if entry.get("finish_reason") else None
        entries.append(entry)
    return chunk | {"choices": entries}
