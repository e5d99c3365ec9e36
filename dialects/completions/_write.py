"""Steps, as completion chunks. They have a place for text alone."""

from dialects._base.steps import Block
from dialects._json.values import Json, dump
from dialects._openai.chunks import TEXT_COMPLETION
from dialects._openai.writer import ChunkWriter


class CompletionsWriter(ChunkWriter):
    takes_calls = takes_signatures = False
    chunk_type, id_prefix = TEXT_COMPLETION, "cmpl-"

    def blank_entry(self, choice: int) -> Json:
        return {"index": choice, "text": "", "logprobs": None, "finish_reason": None}

    def open(self, block: Block) -> bytes:
        return self.drop("dropped-call", "it has no calls") if block.kind == "call" else b""

    def piece(self, block: Block, text: str, native: Json | None = None) -> bytes:
        if block.kind in ("text", "refusal"):
            return self.chunk(dump(self.blank_entry(block.choice) | {"text": text}))
        return self.drop("dropped-reasoning") if block.kind == "reasoning" else b""

    def close(self, block: Block, native: Json | None = None) -> bytes:
        return b""

    def last_chunks(self, choice: int, reason: str) -> bytes:
        return self.chunk(dump(self.blank_entry(choice) | {"finish_reason": reason}))
