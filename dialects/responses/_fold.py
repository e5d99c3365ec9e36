"""Responses events, as the response that they stand for.

That is the terminal event's, whole. Items are built from their deltas only for a stream that
is cut or whose terminal event has no output.
"""

from typing import Any

from dialects._fold import Fold, Summary, append, built, cuts_short, finish_reason, tool_call
from dialects._json import Json, at, count, mapping, objects, string
from dialects._result import Usage
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    CALLS,
    CLEAN_ENDS,
    DELTA_EVENTS,
    DONE,
    DONE_EVENTS,
    FAILED,
    OPENING,
    PART_EVENTS,
    REFUSAL,
    SUMMARY,
    TEXT,
    THOUGHT,
    Channel,
    neutral_reason,
    texts_of,
)

_SHELL = "response.shell_call_"


class ResponsesFold(Fold):
    _ending = ""
    _output: list[Json] | None = None

    def __init__(self, content: bool) -> None:
        super().__init__(content)
        self.envelope: Json = {}
        self._items: list[Json] = []
        self._done: set[int] = set()

    def take(self, event: Json) -> None:
        kind = event["type"]
        if type(number := event.get("sequence_number")) is int:
            self.sequence = number
        if kind in OPENING or kind in CLEAN_ENDS or kind == FAILED:
            self._envelope(kind, event["response"])
        elif kind == ADDED:
            self._items.append(self._kept(event["item"]))
        elif kind == DONE:
            self._items[event["output_index"]] = self._kept(event["item"])
            self._done.add(event["output_index"])
        elif self.content and "output_index" in event:
            self._within(self._items[event["output_index"]], kind, event)

    def _kept(self, item: Json) -> Json:
        return item if self.content else {"type": item["type"]}

    def _envelope(self, kind: str, response: Json) -> None:
        if kind in OPENING:
            self.envelope = self.envelope | response | {"output": []}
            return
        self._ending = kind
        self._output = [self._kept(item) for item in response.get("output") or ()]
        # A sparse terminal event does not unsay which model answered.
        known = {key: self.envelope[key] for key in ("model",) if self.envelope.get(key)}
        self.envelope = response | {"output": []} | ({} if response.get("model") else known)

    def _within(self, item: Json, kind: str, event: Json) -> None:
        if channel := DELTA_EVENTS.get(kind):
            holder = _holder(item, channel, event)
            if holder.get(channel.key) == "{}" and not channel.parts:
                holder[channel.key] = ""  # as with Anthropic's `input`, deltas replace it
            append(holder, channel.key, event["delta"])
            if logprobs := event.get("logprobs"):
                _list_at(holder, "logprobs").extend(objects(logprobs))
        elif channel := DONE_EVENTS.get(kind):
            holder = _holder(item, channel, event)
            if event[channel.key]:
                holder[channel.key] = event[channel.key]
        elif parts := PART_EVENTS.get(kind):
            part, entries, index = event["part"], _list_at(item, parts), event[f"{parts}_index"]
            if index == len(entries):
                entries.append(part)
            elif part.get("text") != "" and part.get("refusal") != "":
                entries[index] = part
        elif kind == ANNOTATION:
            if annotation := event.get("annotation"):
                _list_at(_holder(item, TEXT, event), "annotations").append(annotation)
        elif kind.startswith(_SHELL) and event["output_index"] not in self._done:
            _shell(item, kind.removeprefix(_SHELL), event)

    def item(self, index: int) -> Json:
        """An item so far, as a copy."""
        item: Json = built(self._items[index])
        return item

    def response(self) -> Json:
        response = self.envelope | (self.late or {})
        response["output"] = self._output or built(self._items)
        if response.get("usage"):
            response["usage"] = built(response["usage"])
        return response

    def summary(self, response: Json) -> Summary:
        summary = Summary(string(response.get("id")), string(response.get("model")))
        failed = response.get("error") or response.get("status") in ("failed", "cancelled")
        reason = neutral_reason(response) if self._ending in CLEAN_ENDS and not failed else None
        found: dict[Channel, list[str]] = {TEXT: [], REFUSAL: [], THOUGHT: []}
        output = response["output"]
        for index, item in enumerate(output):
            kind = item["type"]
            if kind in CALLS:
                cut = item.get("status") == "incomplete" or (
                    item is output[-1]
                    and cuts_short(reason)
                    and (reason or index not in self._done)
                )
                finished = not cut and (reason is not None or index in self._done)
                name, text = string(item.get("name")), string(item.get(CALLS[kind]))
                summary.tool_calls.append(
                    tool_call(item.get("call_id"), name, text, finished=finished)
                )
            elif kind == "message":
                for channel, _, text in texts_of(item):
                    found[channel].append(text)
            elif kind == "reasoning":
                found[THOUGHT].append(_reasoning(item))
        summary.text, summary.refusal, summary.reasoning = map("".join, found.values())
        summary.finish_reason = finish_reason(reason, has_calls=bool(summary.tool_calls))
        if raw := mapping(response.get("usage")):
            summary.usage = Usage(
                count(raw.get("input_tokens")),
                count(raw.get("output_tokens")),
                count(at(raw, "input_tokens_details", "cached_tokens")),
                count(at(raw, "input_tokens_details", "cache_write_tokens")),
                count(at(raw, "output_tokens_details", "reasoning_tokens")),
                bool(self._ending),
                raw,
            )
        return summary


def _reasoning(item: Json) -> str:
    """Its summary and its text, or just one where they mirror each other."""
    texts = texts_of(item)
    summary, full = ("".join(t for c, _, t in texts if c is kind) for kind in (SUMMARY, THOUGHT))
    return summary if summary == full else summary + full


def _list_at(holder: Json, key: str) -> list[Any]:
    if type(holder.get(key)) is not list:
        holder[key] = []
    entries: list[Any] = holder[key]
    return entries


def _holder(item: Json, channel: Channel, event: Json) -> Json:
    """What holds the channel's text: the item, or one of its parts."""
    if not channel.parts:
        return item
    parts, index = _list_at(item, channel.parts), event[channel.index]
    if index == len(parts):
        parts.append(channel.blank_part())
    part: Json = parts[index]
    return part


def _shell(item: Json, kind: str, event: Json) -> None:
    blank: str | Json
    if kind.startswith("command."):
        if type(item.get("action")) is not dict:
            item["action"] = {}
        entries, blank = _list_at(item["action"], "commands"), ""
    else:
        entries, blank = _list_at(item, "output"), {"stdout": "", "stderr": ""}
    index = count(event.get("command_index")) or 0
    if index >= len(entries):
        index = len(entries)
        entries.append(blank)
    if kind in ("command.added", "command.done"):
        entries[index] = string(event.get("command")) or entries[index]
    elif kind == "command.delta":
        holder = {"command": entries[index]}
        append(holder, "command", string(event.get("delta")))
        entries[index] = holder["command"]
    elif kind == "output_content.done":
        entries[index : index + 1] = objects(event.get("output")) or entries[index : index + 1]
    elif kind == "output_content.delta" and type(entries[index]) is dict:
        for name, text in mapping(event.get("delta")).items():
            append(entries[index], name, string(text))
