"""Anthropic's events, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.building import cuts_short
from dialects._base.reader import Reader
from dialects._deltas import (
    Delta,
    Dropped,
    Finish,
    Reasoning,
    Retracted,
    Signed,
    Start,
    Text,
    ToolCallArguments,
    ToolCallEnd,
    ToolCallStart,
)
from dialects._json.values import Json, dump, string
from dialects.anthropic._state import AnthropicState
from dialects.anthropic._wire import PROSE, neutral_reason


class AnthropicReader(Reader[AnthropicState]):
    def __init__(self, state: AnthropicState) -> None:
        super().__init__(state)
        self._count = 0
        self._taken_back = False
        self._speaker = dict.fromkeys(PROSE, 0)  # the last block to give text, and thinking
        # By block index:
        self._calls: dict[int, int] = {}  # the call's index
        self._given: dict[int, str] = {}  # a start's input, which stands unless deltas come
        self._signatures: dict[int, str] = {}  # of open thinking, where a later one may replace it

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
                    self._signatures.pop(event["index"], None)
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

    def end(self) -> Iterator[Delta]:
        for index, given in self._given.items():
            yield ToolCallArguments(self._calls[index], given)

    def _start(self, index: int, block: Json) -> Iterator[Delta]:
        yield from self._going_on()
        kind = block["type"]
        if kind == "tool_use":
            self._calls[index] = self._count
            self._count += 1
            if given := block["input"]:
                self._given[index] = given if type(given) is str else dump(given).decode()
            if block.get("toolset_name"):
                yield Dropped("dropped-namespace")
            upstreams_id = self.state.call_ids[block["id"]]
            yield ToolCallStart(self._calls[index], upstreams_id, string(block.get("name")))
        elif kind == "thinking":
            self._signatures[index] = ""
        elif kind == "redacted_thinking":
            yield Signed(string(block.get("data")), encrypted=True)
        elif kind != "text":
            yield Dropped("dropped-item", f"{kind!a:.40}")

    def _delta(self, index: int, delta: Json) -> Iterator[Delta]:
        match delta["type"]:
            case "text_delta" if delta["text"]:
                if index != self._speaker["text"]:
                    yield from self._change_speaker("text", index)
                yield Text(delta["text"])
            case "thinking_delta" if delta["thinking"]:
                if index != self._speaker["thinking"]:
                    yield from self._change_speaker("thinking", index)
                yield Reasoning(delta["thinking"])
            case "input_json_delta" if delta["partial_json"] and index in self._calls:
                self._given.pop(index, None)
                yield ToolCallArguments(self._calls[index], delta["partial_json"])
            case "signature_delta" if delta["signature"]:
                if index in self._signatures:
                    self._signatures[index] = delta["signature"]
                else:
                    yield Signed(delta["signature"])
            case "citations_delta":
                yield Dropped("dropped-citation")

    def _change_speaker(self, kind: str, index: int) -> Iterator[Delta]:
        if index < self._speaker[kind]:
            yield Retracted(f"two {kind} blocks came interleaved")
        self._speaker[kind] = index

    def _stop(self, index: int) -> Iterator[Delta]:
        given = self._given.pop(index, "")
        if index in self._calls:
            if given:
                yield ToolCallArguments(self._calls[index], given)
            yield ToolCallEnd(self._calls[index])
        elif signature := self._signatures.pop(index, ""):
            yield Signed(signature)

    def _finish(self, fields: Json) -> Iterator[Delta]:
        if fields.get("stop_sequence"):
            yield Dropped("dropped-stop-sequence")
        if reason := neutral_reason(fields.get("stop_reason")):
            self._taken_back &= not cuts_short(reason)
            yield Finish(reason)

    def _going_on(self) -> Iterator[Delta]:
        """An incomplete block may stand as where the model was stopped, but as nothing else."""
        if self._taken_back:
            yield Retracted("upstream took back an incomplete block")
