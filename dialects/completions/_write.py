"""Neutral deltas, as completion chunks. They have a place for text alone."""

from dialects._base.blocks import Block, Choice, Prose
from dialects._base.target import Target, made_up_id
from dialects._deltas import Text
from dialects._json.values import dump
from dialects._openai.chunks import TEXT_COMPLETION, after_choices, chunk_head
from dialects._result import Usage


class CompletionsTarget(Target):
    takes_reasons = ("stop", "length", "tool_calls", "content_filter")
    takes_choices = pieces_are_alike = True
    takes_calls = takes_signatures = False

    def opening(self, id: str, model: str, created: int) -> bytes:
        self._head = chunk_head(TEXT_COMPLETION, id or made_up_id("cmpl-"), model, created)
        return b""

    def open_block(self, block: Block) -> bytes:
        return b""

    def piece(self, block: Block, text: str) -> bytes:
        if isinstance(block, Prose) and block.kind is Text:
            return self._chunk(block.choice, text, None)
        return self.drop("dropped-reasoning")

    def close_block(self, block: Block) -> bytes:
        return b""

    def ending(self, choices: list[Choice], usage: Usage | None) -> bytes:
        out = [self._chunk(choice.index, "", choice.reason) for choice in choices]
        return b"".join(out) + after_choices(self._head, usage)

    def _chunk(self, index: int, text: str, reason: str | None) -> bytes:
        entry = {"index": index, "text": text, "logprobs": None, "finish_reason": reason}
        return b'%b"choices":[%b]}\n\n' % (self._head, dump(entry))
