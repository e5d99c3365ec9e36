"""Responses events, as the response that they stand for.

That is the terminal event's, whole. Items are built from their deltas only for a stream that
is cut or whose terminal event lacks them.
"""

from typing import Any

from dialects._base.failure import has_failed
from dialects._base.json import Json, at, cleaned, count, mapping, objects, string
from dialects._fold import Fold, Summary, append, built, cuts_short, finish_reason, tool_call
from dialects._result import Usage
from dialects.responses._texts import has_placeholder, restates, text_of
from dialects.responses._wire import (
    ADDED,
    ANNOTATION,
    BY_PART,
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
# A terminal event is sparse if it lacks one of these.
_REQUIRED = ("object", "created_at", "model", "parallel_tool_calls", "tool_choice", "tools")
# What an opening event says of these is out of date by the end.
_OUTCOME = ("status", "usage", "error", "incomplete_details", "completed_at", "output_text")


class ResponsesFold(Fold):
    _ending = ""
    _output: list[Json] | None = None
    _early_usage: Json | None = None

    def __init__(self, content: bool) -> None:
        super().__init__(content)
        self._envelope: Json = {}
        self._said: Json = {}  # by upstream's own opening events
        self._items: list[Json] = []
        self._done: set[int] = set()
        # Texts that came in an `added` and have had no event since: item, channel and part.
        self._given: set[tuple[int, str, int]] = set()

    def take(self, event: Json) -> None:
        kind = event["type"]
        if type(number := event.get("sequence_number")) is int:
            self.sequence = number
        if kind in OPENING:
            self._envelope.update(event["response"], output=[])
        elif kind in CLEAN_ENDS or kind == FAILED:
            self._end(kind, event["response"])
        elif kind == ADDED:
            self._add(event["item"])
        elif kind == DONE:
            self._items[event["output_index"]] = self._kept(event["item"])
            self._done.add(event["output_index"])
        elif self.content and "output_index" in event:
            self._within(self._items[event["output_index"]], kind, event)

    def _kept(self, item: Json) -> Json:
        return item if self.content else {"type": item["type"]}

    def note(self, opening: Json) -> None:
        """Take what upstream said at the start, even in an event that mend has no place for."""
        if not self._said:
            self._said = opening | {"output": []}
        elif opening != self._said:  # `in_progress` seldom has news
            news = {key: value for key, value in opening.items() if not _is_blank(value)}
            self._said.update(news, output=[])
        if (usage := opening.get("usage")) and any(map(count, mapping(usage).values())):
            self._early_usage = usage

    def settings(self) -> Json:
        """What the opening events said that still holds at the end."""
        said = self._said.items()
        return {key: value for key, value in said if key not in _OUTCOME and not _is_blank(value)}

    def _end(self, kind: str, response: Json) -> None:
        self._ending = kind
        self._output = [self._kept(item) for item in response.get("output") or ()]
        self._envelope = response | {"output": []}
        if blanks := [key for key in _REQUIRED if _is_blank(response.get(key))]:
            settings = self.settings()
            if known := {key: settings[key] for key in blanks if key in settings}:
                self._envelope = settings | self._envelope | known

    def _add(self, item: Json) -> None:
        item = self._kept(item | {"arguments": ""} if has_placeholder(item) else item)
        if text_of(item):
            index = len(self._items)
            self._given |= {(index, c.name, part) for c, part, text in texts_of(item) if text}
        self._items.append(item)

    def _take_given(self, channel: Channel, event: Json) -> bool:
        """Whether this is the first event for a text that came in an `added`."""
        place = event["output_index"], channel.name, channel.position(event)
        found = place in self._given
        self._given.discard(place)
        return found

    def _within(self, item: Json, kind: str, event: Json) -> None:
        if channel := DELTA_EVENTS.get(kind):
            holder = _holder(item, channel, event)
            if delta := event["delta"]:
                is_first = self._given and self._take_given(channel, event)
                if is_first and restates(string(holder[channel.key]), delta):
                    holder[channel.key] = ""
                append(holder, channel.key, delta)
            if logprobs := event.get("logprobs"):
                _list_at(holder, "logprobs").extend(objects(logprobs))
        elif channel := DONE_EVENTS.get(kind):
            holder = _holder(item, channel, event)
            if event[channel.key]:
                holder[channel.key] = event[channel.key]
                if self._given:
                    self._take_given(channel, event)
        elif parts := PART_EVENTS.get(kind):
            part, entries, index = event["part"], _list_at(item, parts), event[f"{parts}_index"]
            if index == len(entries):
                entries.append(part)
                if (channel := BY_PART.get(part["type"])) and part[channel.key]:
                    self._given.add((event["output_index"], channel.name, index))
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
        response = self._envelope | ({} if self._ending else self._said) | (self.late or {})
        response["output"] = self._output or built(self._items)
        if response.get("usage"):
            response["usage"] = built(response["usage"])
        return response

    def summary(self, response: Json) -> Summary:
        summary = Summary(string(response.get("id")), string(response.get("model")))
        is_clean = self._ending in CLEAN_ENDS and not has_failed(response)
        reason = neutral_reason(response) if is_clean else None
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
        usage = mapping(response.get("usage"))
        if raw := usage or cleaned(self._early_usage):
            summary.usage = Usage(
                count(raw.get("input_tokens")),
                count(raw.get("output_tokens")),
                count(at(raw, "input_tokens_details", "cached_tokens")),
                count(at(raw, "input_tokens_details", "cache_write_tokens")),
                count(at(raw, "output_tokens_details", "reasoning_tokens")),
                bool(self._ending and usage),
                raw,
            )
        return summary


def _is_blank(value: Any) -> bool:
    return value is None or value == ""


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
