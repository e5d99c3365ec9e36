"""Steps, as chat chunks."""

from collections.abc import Iterator
from typing import Any

from dialects._base.signatures import signed_id
from dialects._base.steps import Block, Call, Start
from dialects._base.wire import made_up_id
from dialects._json.values import Json, dump, mapping
from dialects._openai.writer import ChunkWriter
from dialects.chat._wire import CALL_KEYS, CHUNK, PLAIN_THOUGHTS, thought_key

_KEYS = {"text": b"content", "reasoning": b"reasoning_content", "refusal": b"refusal"}
_LEGACY = -1  # the index of a `function_call`


class ChatWriter(ChunkWriter):
    """A piece of reasoning has as its native the fields that it goes in, each with a blank text."""

    takes_custom_calls = takes_refusals = takes_signed_calls = True
    chunk_type, id_prefix = CHUNK, "chatcmpl-"

    def start(self, start: Start) -> bytes:
        if not self.has_started:
            self._calls: dict[int, list[Call]] = {}  # by choice
            self._signature_counts: dict[int, int] = {}  # by choice
            self._thought_fields: Json = {}  # those of the last piece of reasoning
            self._gathered: dict[Block, bytearray] = {}  # reasoning that must go out in one piece
        return super().start(start)

    def blank_entry(self, choice: int) -> Json:
        return {"index": choice, "delta": {}, "finish_reason": None}

    def open_answer(self, answer: Block) -> bytes:
        self._calls[answer.choice] = []
        return self.other(answer, answer.native or {"delta": {"role": "assistant"}})

    def open(self, block: Block) -> bytes:
        if isinstance(block, Call):
            return self._open_call(block)
        if block.kind == "reasoning" and block.native:
            self._gathered[block] = bytearray()
        return self._carried_signature(block) if block.signature else b""

    def piece(self, block: Block, text: str, native: Json | None = None) -> bytes:
        if isinstance(block, Call):
            return self._fragment(block, {}, {CALL_KEYS[_kind_of(block)]: text})
        if block.kind == "reasoning" and (native or self._thought_fields or block.native):
            return self._thought(block, text, native)
        return self._delta(block.choice, b'{"%b":%b}' % (_KEYS[block.kind], dump(text)))

    def pieces_are_alike(self, block: Block) -> bool:
        return super().pieces_are_alike(block) and block not in self._gathered

    def note(self, block: Block, native: Json) -> bytes:
        for whole in [each for each in self._gathered if each.parent is block]:
            del self._gathered[whole]  # the note has that text as it came
        if not isinstance(block, Call):
            return self.other(block, native)
        if seals := native.get("reasoning_details"):  # each names the call that it signs
            details = [seal | {"id": block.id} for seal in seals]
            return self._delta(block.choice, dump({"reasoning_details": details}))
        return self._fragment(block, native, {CALL_KEYS[_kind_of(block)]: ""})

    def close(self, block: Block, native: Json | None = None) -> bytes:
        if text := self._gathered.pop(block, None):
            return self._delta(block.choice, dump(_filled(mapping(block.native), text.decode())))
        return self.note(block, native) if native else b""

    def last_chunks(self, choice: int, reason: str) -> bytes:
        blank = [call for call in self._calls[choice] if call.needs_braces()]
        braces = b"".join(self.piece(call, "{}") for call in blank)
        return braces + self._delta(choice, b"{}", dump(reason))

    def kept(self) -> Iterator[Any]:
        yield from self._gathered.values()

    def _open_call(self, call: Call) -> bytes:
        calls, kind, first = self._calls[call.choice], _kind_of(call), mapping(call.native)
        if first.get("index") != _LEGACY:
            call.index = len(calls)
            calls.append(call)
        call.id = call.id or made_up_id("call_")
        id = signed_id(call.id, call.signature) if call.signature else call.id
        fields = {"id": id, "type": kind} | first | {"id": id}
        for note in call.signatures:
            fields |= mapping(note.native)
        body = mapping(first.get(kind)) | {"name": call.name, CALL_KEYS[kind]: ""}
        return self._fragment(call, fields, body)

    def _fragment(self, call: Call, fields: Json, body: Json) -> bytes:
        if call.index == _LEGACY:
            return self._delta(call.choice, dump({"function_call": body}))
        fragment = {"index": call.index} | fields | {"index": call.index, _kind_of(call): body}
        return self._delta(call.choice, dump({"tool_calls": [fragment]}))

    def _thought(self, block: Block, text: str, fields: Json | None) -> bytes:
        if block in self._gathered:
            self._gathered[block] += text.encode()
            return b""
        if fields is None:  # an editor's own goes in upstream's plain fields
            keys = [key for key in self._thought_fields if key in PLAIN_THOUGHTS]
            fields = dict.fromkeys(keys or ["reasoning_content"], "")
        elif fields == self._thought_fields:  # the SDK would join a repeated `format` or `id`
            fields = {key: value and [_bare(value[0])] for key, value in fields.items()}
        else:
            self._thought_fields = fields
        return self._delta(block.choice, dump(_filled(fields, text)))

    def _carried_signature(self, block: Block) -> bytes:
        """In OpenRouter's field, which its clients send back. The SDK merges entries by index."""
        index = self._signature_counts.get(block.choice, 0)
        self._signature_counts[block.choice] = index + 1
        entry = {"index": index, "type": "reasoning.encrypted", "data": block.signature}
        return self._delta(block.choice, dump({"reasoning_details": [entry]}))

    def _delta(self, choice: int, delta: bytes, reason: bytes = b"null") -> bytes:
        return self.chunk(b'{"index":%d,"delta":%b,"finish_reason":%b}' % (choice, delta, reason))


def _kind_of(call: Call) -> str:
    return "custom" if call.is_custom else "function"


def _filled(fields: Json, text: str) -> Json:
    """Each is a blank string, or a list of one entry."""
    return {
        key: [value[0] | {thought_key(value[0]): text}] if value else text
        for key, value in fields.items()
    }


def _bare(entry: Json) -> Json:
    return {key: entry[key] for key in ("type", "index") if key in entry}
