"""Neutral deltas, as chat chunks."""

from dialects._base.blocks import Block, Call, Choice
from dialects._base.signatures import signed_id
from dialects._base.target import Target, made_up_id
from dialects._deltas import Reasoning, Refusal, Text
from dialects._json.values import dump
from dialects._openai.chunks import after_choices, chunk_head
from dialects._result import Usage
from dialects.chat._wire import CHUNK

_KEYS = {Text: b"content", Reasoning: b"reasoning_content", Refusal: b"refusal"}


class ChatTarget(Target):
    takes_reasons = ("stop", "length", "tool_calls", "content_filter")
    takes_choices = takes_custom_calls = takes_refusals = takes_signed_calls = True
    pieces_are_alike = True

    def opening(self, id: str, model: str, created: int) -> bytes:
        self._head = chunk_head(CHUNK, id or made_up_id("chatcmpl-"), model, created)
        self._signature_counts: dict[int, int] = {}  # by choice
        return b""

    def open_choice(self, index: int) -> bytes:
        return self._chunk(index, b'{"role":"assistant"}')

    def open_block(self, block: Block) -> bytes:
        if not isinstance(block, Call):
            return self._signature(block.choice, block.signature)
        kind, key = ("custom", "input") if block.custom else ("function", "arguments")
        id = signed_id(block.id, block.signature) if block.signature else block.id
        entry = {"index": block.index, "id": id, "type": kind, kind: {"name": block.name, key: ""}}
        return self._chunk(block.choice, dump({"tool_calls": [entry]}))

    def piece(self, block: Block, text: str) -> bytes:
        if not isinstance(block, Call):
            return self._chunk(block.choice, b'{"%b":%b}' % (_KEYS[block.kind], dump(text)))
        body = b'"custom":{"input":%b}' if block.custom else b'"function":{"arguments":%b}'
        entry = b'{"index":%d,%b}' % (block.index, body % dump(text))
        return self._chunk(block.choice, b'{"tool_calls":[%b]}' % entry)

    def close_block(self, block: Block) -> bytes:
        return b""

    def ending(self, choices: list[Choice], usage: Usage | None) -> bytes:
        out = []
        for choice in choices:
            out += [self.piece(call, "{}") for call in choice.calls if call.needs_braces()]
            out.append(self._chunk(choice.index, b"{}", dump(choice.reason)))
        return b"".join(out) + after_choices(self._head, usage)

    def _signature(self, choice: int, wrapped: str) -> bytes:
        """In OpenRouter's field, which its clients send back. The SDK merges entries by index."""
        index = self._signature_counts.get(choice, 0)
        self._signature_counts[choice] = index + 1
        entry = {"index": index, "type": "reasoning.encrypted", "data": wrapped}
        return self._chunk(choice, dump({"reasoning_details": [entry]}))

    def _chunk(self, choice: int, delta: bytes, reason: bytes = b"null") -> bytes:
        entry = b'{"index":%d,"delta":%b,"finish_reason":%b}' % (choice, delta, reason)
        return b'%b"choices":[%b]}\n\n' % (self._head, entry)
