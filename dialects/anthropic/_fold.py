"""Anthropic's events, as the message that they stand for."""

from dialects._base.json import Json, at, count, dump, mapping, string, total, whole
from dialects._fold import (
    Filler,
    Fold,
    Summary,
    append,
    built,
    cuts_short,
    finish_reason,
    tool_call,
)
from dialects._result import Usage
from dialects.anthropic._wire import STOP_FIELDS, block_kind, neutral_reason

_OUR_KEYS = ("type", "delta", "usage", "content")


class Block:
    is_stopped = False

    def __init__(self, fields: Json) -> None:
        self.fields = fields
        self.json = bytearray()

    def built(self) -> Json:
        block = {
            key: value.decode() if type(value) is bytearray else value
            for key, value in self.fields.items()
        }
        if self.json.strip():
            text = self.json.decode()
            value = whole(text)
            block["input"] = value if type(value) is dict else text
        return block

    def arguments(self) -> str:
        if self.json.strip():
            return self.json.decode()
        given = self.fields.get("input")
        return given if type(given) is str else "" if given in (None, {}) else dump(given).decode()

    def as_incomplete(self) -> list[Json]:
        block = self.built()
        kind = block_kind(block)
        if kind == "tool":
            del block["input"]
            block |= {"tool_use_id": block.pop("id", None), "partial_json": self.arguments()}
        block.pop("signature", None)
        shown = kind in ("text", "thinking", "tool")
        return [block | {"type": f"incomplete_{block['type']}"}] if shown else []


class AnthropicFold(Fold):
    _usage_is_final = False

    def __init__(self, content: bool) -> None:
        super().__init__(content)
        self._message: Json = {}
        self._usage: Json = {}
        self._blocks: list[Block] = []

    def take(self, event: Json) -> None:
        kind = event["type"]
        if kind == "content_block_delta":
            if self.content:
                self._delta(self._blocks[event["index"]], event["delta"])
        elif kind == "content_block_start":
            self._add(event["content_block"])
        elif kind == "content_block_stop":
            self._blocks[event["index"]].is_stopped = True
            if event.get("incomplete"):
                block = self._blocks.pop()
                self._message["incomplete_content"] = block.as_incomplete() if self.content else []
        elif kind == "message_start":
            self._message = event["message"]
            self.count(self._message["usage"])
            self._usage_is_final = bool(self._message.get("stop_reason"))
            for block in self._message["content"]:
                self._add(block).is_stopped = True
            self._message["content"] = []
        elif kind == "message_delta":
            self._message_delta(event)

    def _add(self, fields: Json) -> Block:
        if self._message.get("incomplete_content"):
            self._message["incomplete_content"] = []
        if fields["type"] == "fallback" and (model := at(fields, "to", "model")):
            self._message["model"] = model
        block = Block(fields if self.content else {"type": fields["type"]})
        self._blocks.append(block)
        return block

    def _delta(self, block: Block, delta: Json) -> None:
        name, fields = delta["type"], block.fields
        if name == "text_delta":
            append(fields, "text", delta["text"])
        elif name == "thinking_delta":
            append(fields, "thinking", delta["thinking"])
        elif name == "input_json_delta":
            block.json += delta["partial_json"].encode()
        elif name == "citations_delta":
            if type(fields.get("citations")) is not list:
                fields["citations"] = []
            fields["citations"].append(delta["citation"])
        elif name == "signature_delta":
            fields["signature"] = delta["signature"]
        elif name == "compaction_delta":
            for key, value in delta.items():
                if key != "type" and (value or not fields.get(key)):
                    fields[key] = value
        elif block_kind(fields) not in ("text", "thinking", "tool"):
            # Of a block and a delta that we have never heard of, assume the usual.
            for key, value in delta.items():
                if key != "type" and type(value) is str:
                    append(fields, key, value)
                elif key != "type":
                    fields[key] = value

    def _message_delta(self, event: Json) -> None:
        for key, value in (event | event["delta"]).items():
            is_blank = value is None or (value == "" and key in self._message)
            if key not in _OUR_KEYS and (key in STOP_FIELDS or not is_blank):
                self._message[key] = value
        self.count(event["usage"])
        if self._message.get("stop_reason") and type(event["usage"]["output_tokens"]) is not Filler:
            self._usage_is_final = True

    def count(self, usage: Json) -> None:
        """Mend calls this too, with the usage of an event that it cannot send."""
        for key, value in usage.items():
            if type(value) is not Filler and (value is not None or key not in self._usage):
                self._usage[key] = value

    def response(self) -> Json:
        response = self._message | (self.late or {})
        response["content"] = [block.built() for block in self._blocks]
        response["usage"] = built(self._usage)
        return response

    def summary(self, response: Json) -> Summary:
        summary = Summary(string(response.get("id")), string(response.get("model")))
        reason = neutral_reason(string(response.get("stop_reason")))
        texts, thoughts = [], []
        for block, fields in zip(self._blocks, response["content"], strict=True):
            if fields["type"] == "text":
                texts.append(fields.get("text", ""))
            elif fields["type"] == "thinking":
                thoughts.append(fields.get("thinking", ""))
            elif fields["type"] == "tool_use":
                cut = reason is not None and cuts_short(reason) and block is self._blocks[-1]
                id, name = fields.get("id"), string(fields.get("name"))
                finished = block.is_stopped and not cut
                summary.tool_calls.append(tool_call(id, name, block.arguments(), finished=finished))
        summary.text, summary.reasoning = "".join(texts), "".join(thoughts)
        summary.finish_reason = finish_reason(reason, has_calls=bool(summary.tool_calls))
        if raw := response["usage"]:
            summary.usage = _usage(raw, self._usage_is_final)
        return summary


def _usage(raw: Json, final: bool) -> Usage:
    read = count(raw.get("cache_read_input_tokens"))
    written = count(raw.get("cache_creation_input_tokens"))
    return Usage(
        total(count(raw.get("input_tokens")), read, written),
        count(raw.get("output_tokens")),
        read,
        written,
        count(mapping(raw.get("output_tokens_details")).get("thinking_tokens")),
        final,
        raw,
    )
