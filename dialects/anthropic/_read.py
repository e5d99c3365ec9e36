"""Anthropic's events, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.json import Json, dump, string
from dialects._deltas import (
    Delta,
    Dropped,
    Finish,
    Reader,
    Reasoning,
    Retracted,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._fold import cuts_short
from dialects.anthropic._wire import neutral_reason


class AnthropicReader(Reader):
    def __init__(self) -> None:
        self._count = 0
        self._taken_back = False
        self._calls: dict[int, int] = {}  # a call's index, by its block's
        self._given: dict[int, str] = {}  # a start's input, which stands unless deltas come

    def read(self, event: Json) -> Iterator[Delta]:
        match event["type"]:
            case "content_block_delta":
                yield from self._delta(event["index"], event["delta"])
            case "content_block_start":
                yield from self._start(event["index"], event["content_block"])
            case "content_block_stop":
                if event.get("incomplete"):
                    self._taken_back = True
                    self._calls.pop(event["index"], None)
                yield from self._stop(event["index"])
            case "message_start":
                message = event["message"]
                yield Start(string(message.get("id")), string(message.get("model")))
                for index, block in enumerate(message["content"]):
                    yield from self._start(index, block)
                    yield from self._stop(index)
                yield from self._finish(message)
            case "message_delta":
                yield from self._finish(event["delta"])
            case "message_stop":
                yield from self._going_on()

    def _start(self, index: int, block: Json) -> Iterator[Delta]:
        yield from self._going_on()
        kind = block["type"]
        if kind == "tool_use":
            self._calls[index] = self._count
            self._count += 1
            given = block["input"]
            if given != {}:
                self._given[index] = given if type(given) is str else dump(given).decode()
            id, name = string(block.get("id")), string(block.get("name"))
            yield ToolCallStart(self._calls[index], id or None, name)
        elif kind in ("text", "thinking"):
            if text := block[kind]:
                yield Text(text) if kind == "text" else Reasoning(text)
            if block.get("citations"):
                yield Dropped("dropped-citation")
            if block.get("signature"):
                yield Dropped("dropped-signature")
        elif kind == "redacted_thinking":
            yield Dropped("dropped-signature")
        else:
            yield Dropped("dropped-item", f"{kind!a:.40}")

    def _delta(self, index: int, delta: Json) -> Iterator[Delta]:
        match delta["type"]:
            case "text_delta" if delta["text"]:
                yield Text(delta["text"])
            case "thinking_delta" if delta["thinking"]:
                yield Reasoning(delta["thinking"])
            case "input_json_delta" if delta["partial_json"] and index in self._calls:
                if delta["partial_json"].strip():
                    self._given.pop(index, None)
                yield ToolCallArguments(self._calls[index], delta["partial_json"])
            case "signature_delta" if delta["signature"]:
                yield Dropped("dropped-signature")
            case "citations_delta":
                yield Dropped("dropped-citation")

    def _stop(self, index: int) -> Iterator[Delta]:
        given = self._given.pop(index, "")
        if index in self._calls:
            if given:
                yield ToolCallArguments(self._calls[index], given)
            yield ToolCallEnd(self._calls[index])

    def _finish(self, fields: Json) -> Iterator[Delta]:
        if reason := neutral_reason(string(fields.get("stop_reason"))):
            self._taken_back &= not cuts_short(reason)
            yield Finish(reason)

    def _going_on(self) -> Iterator[Delta]:
        """An incomplete block may stand as where the model was stopped, but as nothing else."""
        if self._taken_back:
            yield Retracted("upstream took back an incomplete block")
