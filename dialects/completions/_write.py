"""Neutral deltas, as completion chunks. They have a place for text alone."""

from dialects._base.blocks import Block, Choice, Prose
from dialects._base.json import dump
from dialects._base.openai import TEXT_COMPLETION, usage_json
from dialects._base.target import Target, made_up_id
from dialects._base.wire import DONE
from dialects._deltas import Text
from dialects._result import Usage


class CompletionsTarget(Target):
    takes_reasons = ("stop", "length", "tool_calls", "content_filter")
    takes_choices = pieces_are_alike = True
    takes_calls = takes_signatures = False

    def opening(self, id: str, model: str, created: int) -> bytes:
        envelope = {
            "id": id or made_up_id("cmpl-"),
            "object": TEXT_COMPLETION,
            "created": created,
            "model": model,
        }
        self._head = b"data: %b," % dump(envelope)[:-1]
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
        if usage:
            out.append(b'%b"choices":[],"usage":%b}\n\n' % (self._head, dump(usage_json(usage))))
        return b"".join(out) + DONE

    def _chunk(self, index: int, text: str, reason: str | None) -> bytes:
        entry = {"index": index, "text": text, "logprobs": None, "finish_reason": reason}
        return b'%b"choices":[%b]}\n\n' % (self._head, dump(entry))
