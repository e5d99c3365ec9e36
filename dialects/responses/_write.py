"""Neutral deltas, as Responses events."""

from dialects._base.block_writer import BlockWriter
from dialects._base.json import Json, dump
from dialects._base.writer import Call, Prose, Untranslatable, made_up_id
from dialects._deltas import Reasoning, Refusal, Text
from dialects._fold import built
from dialects._result import Usage
from dialects.responses._unfold import address, text_delta, text_done
from dialects.responses._wire import (
    ADDED,
    ARGUMENTS,
    CUSTOM_INPUT,
    DONE,
    REFUSAL,
    SUMMARY,
    TEXT,
    ResponsesWire,
    blank_response,
)

# Reasoning goes in the summary, which is the one that Codex shows.
_CHANNELS = {Text: TEXT, Refusal: REFUSAL, Reasoning: SUMMARY}
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}
_encode = ResponsesWire().encode


class ResponsesWriter(BlockWriter):
    takes_custom_calls = takes_refusals = True
    _is_cut = False

    def open(self) -> None:
        self._response = blank_response(self.id or made_up_id("resp_"), self.model, self.created)
        self._output: list[Json] = []
        self._write({"type": "response.created", "response": self._response})
        self._write({"type": "response.in_progress", "response": self._response})

    def response(self) -> Json:
        return self._response | {"output": built(self._output)} if self.opened else {}

    def open_block(self, block: Prose | Call) -> None:
        item: Json
        if isinstance(block, Call):
            channel = CUSTOM_INPUT if block.custom else ARGUMENTS
            item = {"call_id": block.id, "name": block.name, channel.key: ""}
            prefix = "ctc" if block.custom else "fc"
        else:
            channel = _CHANNELS[block]
            item = {"summary": []} if block is Reasoning else {"role": "assistant", "content": []}
            prefix = "rs" if block is Reasoning else "msg"
        index = len(self._output)
        id = f"{prefix}_{self._response['id'][-40:]}_{index}"
        item = {"id": id, "type": channel.item, "status": "in_progress", **item}
        self._output.append(item)
        self._write({"type": ADDED, "output_index": index, "item": item})
        self._channel, self._where, holder = channel, address(index, item), item
        if channel.parts:
            self._where[channel.index] = 0
            holder = channel.blank_part()
            item[channel.parts].append(holder)
            self._write({"type": f"{channel.part_event}.added", **self._where, "part": holder})
        self._text = holder[channel.key] = bytearray()
        frame = _encode(text_delta(self._where, channel, None) | {"sequence_number": 0})
        self._head, _, tail = frame.rpartition(b"null")
        self._middle = tail.removesuffix(b"0}\n\n")

    def piece(self, text: str) -> None:
        self._text += text.encode()
        self.sequence += 1
        self.out.append(b"%b%b%b%d}\n\n" % (self._head, dump(text), self._middle, self.sequence))

    def close_block(self, block: Prose | Call) -> None:
        channel, item = self._channel, built(self._output[-1])
        whole = not self._is_cut or bool(self._waiting)
        if isinstance(block, Call) and not block.custom:
            whole = block.input() is not None
        item["status"] = "completed" if whole else "incomplete"
        self._output[-1] = item
        self._write(text_done(self._where, channel, self._text.decode()))
        if channel.parts:
            part = item[channel.parts][0]
            self._write({"type": f"{channel.part_event}.done", **self._where, "part": part})
        self._write({"type": DONE, "output_index": len(self._output) - 1, "item": item})

    def close(self, reasons: dict[int, str], usage: Usage | None) -> None:
        reason = reasons[0]
        if reason == "malformed":
            raise Untranslatable("the model's output was malformed")
        if reason in ("paused", "other"):
            self.drop("dropped-finish-reason", reason)
        self._is_cut = reason in _INCOMPLETE_REASONS
        self.close_blocks()
        status = "incomplete" if self._is_cut else "completed"
        response = self.response() | {"status": status, "usage": usage and _usage(usage)}
        if self._is_cut:
            response["incomplete_details"] = {"reason": _INCOMPLETE_REASONS[reason]}
        self._write({"type": f"response.{status}", "response": response})

    def _write(self, event: Json) -> None:
        self.sequence += 1
        self.out.append(_encode(event | {"sequence_number": self.sequence}))


def _usage(usage: Usage) -> Json:
    """Every count is required here, so what upstream did not report is 0."""
    input, output = usage.input_tokens or 0, usage.output_tokens or 0
    return {
        "input_tokens": input,
        "input_tokens_details": {
            "cached_tokens": usage.cache_read_tokens or 0,
            "cache_write_tokens": usage.cache_write_tokens or 0,
        },
        "output_tokens": output,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
        "total_tokens": input + output,
    }
