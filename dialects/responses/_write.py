"""Neutral deltas, as Responses events."""

from collections.abc import Iterator
from typing import Any

from dialects._base.blocks import Block, Call, Choice
from dialects._base.building import built
from dialects._base.target import Target, made_up_id
from dialects._deltas import Reasoning, Refusal, Text
from dialects._json.values import Json, dump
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
    Channel,
    blank_response,
)

# Reasoning goes in the summary, which is the one that Codex shows.
_CHANNELS = {Text: TEXT, Refusal: REFUSAL, Reasoning: SUMMARY}
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}


class ResponsesTarget(Target):
    takes_reasons = ("stop", "tool_calls", *_INCOMPLETE_REASONS)
    takes_custom_calls = takes_refusals = one_block_at_a_time = True
    counts_only_events = True  # Codex's idle timer

    _output: list[Json]

    def opening(self, id: str, model: str, created: int) -> bytes:
        self._id, self._output = id or made_up_id("resp_"), []
        self.rename(model, created)
        kinds = ("response.created", "response.in_progress")
        return b"".join(self._event({"type": kind, "response": self.response()}) for kind in kinds)

    def rename(self, model: str, created: int) -> None:
        self._blank = blank_response(self._id, model, created)

    def response(self) -> Json:
        return self._blank | {"output": built(self._output)}

    def open_block(self, block: Block) -> bytes:
        item: Json
        if isinstance(block, Call):
            channel, prefix = (CUSTOM_INPUT, "ctc") if block.custom else (ARGUMENTS, "fc")
            item = {"call_id": block.id, "name": block.name, channel.key: ""}
        elif block.kind is Reasoning:
            channel, prefix, item = SUMMARY, "rs", {"summary": []}
        else:
            channel, prefix = _CHANNELS[block.kind], "msg"
            item = {"role": "assistant", "content": []}
        index = len(self._output)
        id = f"{prefix}_{self._id[-40:]}_{index}"
        item = {"id": id, "type": channel.item, "status": "in_progress", **item}
        self._output.append(item)
        added = self._event({"type": ADDED, "output_index": index, "item": item})
        return added if _is_hidden(block) else added + self._open_text(index, item, channel)

    def piece(self, block: Block, text: str) -> bytes:
        self._text += text.encode()
        self.sequence += 1
        return b"%b%b%b%d}\n\n" % (self._head, dump(text), self._middle, self.sequence)

    def close_block(self, block: Block) -> bytes:
        index = len(self._output) - 1
        item = self._output[index] = built(self._output[index])
        is_whole = not block.cut
        if isinstance(block, Call):
            is_whole = is_whole if block.custom else block.input() is not None
        elif block.signature:
            item["encrypted_content"] = block.signature
        item["status"] = "completed" if is_whole else "incomplete"
        before = b"" if _is_hidden(block) else self._close_text(item)
        return before + self._event({"type": DONE, "output_index": index, "item": item})

    def ending(self, choices: list[Choice], usage: Usage | None) -> bytes:
        [choice] = choices
        response = self.response() | {"status": "completed", "usage": usage and _usage(usage)}
        if reason := _INCOMPLETE_REASONS.get(choice.reason):
            response |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        return self._event({"type": f"response.{response['status']}", "response": response})

    def kept(self) -> Iterator[Any]:
        yield self._output

    def _open_text(self, index: int, item: Json, channel: Channel) -> bytes:
        self._channel, self._where = channel, address(index, item)
        holder, added = item, b""
        if channel.parts:
            self._where[channel.index] = 0
            holder = channel.blank_part()
            item[channel.parts].append(holder)
            added = self._part_event("added", holder)
        self._text = holder[channel.key] = bytearray()
        # A delta's frame is the same each time, but for the text and the number at its end.
        frame = self.wire.encode(text_delta(self._where, channel, None) | {"sequence_number": 0})
        self._head, _, tail = frame.rpartition(b"null")
        self._middle = tail.removesuffix(b"0}\n\n")
        return added

    def _close_text(self, item: Json) -> bytes:
        channel = self._channel
        done = self._event(text_done(self._where, channel, self._text.decode()))
        return done + self._part_event("done", item[channel.parts][0]) if channel.parts else done

    def _part_event(self, step: str, part: Json) -> bytes:
        kind = f"{self._channel.part_event}.{step}"
        return self._event({"type": kind, **self._where, "part": part})

    def _event(self, event: Json) -> bytes:
        self.sequence += 1
        return self.wire.encode(event | {"sequence_number": self.sequence})


def _is_hidden(block: Block) -> bool:
    return not isinstance(block, Call) and block.hidden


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
