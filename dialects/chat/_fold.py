"""Chat chunks, as the completion that they stand for."""

from typing import Any

from dialects._base.json import Json, count, mapping, objects, string
from dialects._fold import Fold, Position, Summary, cuts_short, finish_reason, tool_call
from dialects._result import ToolCall, Usage
from dialects.chat._merge import merge, message_of
from dialects.chat._wire import (
    CALL_KEYS,
    LASTING,
    PADDING,
    call_kind,
    neutral_reason,
    thought_key,
    usage_in,
)

_IDENTITY = ("id", "created", "model")
# Perplexity repeats the whole `message` so far in each choice, and Together the token as `text`.
_NOT_KEPT = frozenset(("index", "delta", "message", "text"))
_PLAIN_THOUGHTS = ("reasoning_content", "reasoning")


class Choice:
    has_calls = False

    def __init__(self) -> None:
        self.fields: Json = {}
        self.message: Json = {}


class ChatFold(Fold):
    usage_is_final = False
    finish_is_made_up = False
    last_call_is_cut = False
    """It began after the finish reason, and did not end."""
    _identified = False

    def __init__(self, content: bool) -> None:
        super().__init__(content)
        self.identity: Json = {}
        """The first id, time and model that were not blank."""
        self._envelope: Json = {}
        self._choices: dict[int, Choice] = {}

    def take(self, event: Json) -> None:
        envelope = self._envelope
        for key, value in event.items():
            if value is None:
                if key not in envelope:
                    envelope[key] = None
            elif type(value) is dict and type(envelope.get(key)) is dict:
                if key == "usage" and value:
                    envelope[key] = value
                else:
                    envelope[key].update(value)
            elif value or key not in LASTING or not envelope.get(key):
                envelope[key] = value
        if not self._identified:
            self._identify(event)
        for choice in event["choices"]:
            index = choice["index"]
            label = index.label if type(index) is Position else index
            state = self._choices.get(label) or self._choices.setdefault(label, Choice())
            fields, delta = state.fields, choice["delta"]
            if self.content:
                merge(state.message, delta)
            elif delta.get("tool_calls") or any(mapping(delta.get("function_call")).values()):
                state.has_calls = True
            for key, value in choice.items():
                if key in _NOT_KEPT:
                    continue
                if key not in fields:
                    fields[key] = None
                if value is not None:
                    self._keep(fields, key, value)

    def _identify(self, chunk: Json) -> None:
        for key in _IDENTITY:
            if key not in self.identity and chunk.get(key):
                self.identity[key] = chunk[key]
        self._identified = len(self.identity) == len(_IDENTITY)

    def _keep(self, fields: Json, key: str, value: Any) -> None:
        so_far = fields[key]
        if key in ("logprobs", "token_ids") and not self.content:
            return
        if key == "logprobs" and type(value) is type(so_far) is dict:
            for name, entries in value.items():
                if type(entries) is type(so_far.get(name)) is list:
                    so_far[name] += entries
                elif entries is not None or name not in so_far:
                    so_far[name] = entries
        elif key == "token_ids" and type(value) is type(so_far) is list:
            so_far += value
        elif value not in ({}, []) or so_far is None:
            fields[key] = value

    def response(self) -> Json:
        response = self._envelope | self.identity
        for key in PADDING:
            response.pop(key, None)
        response["object"] = "chat.completion"
        response["choices"] = [
            {"index": label, "message": message_of(state.message), "finish_reason": None}
            | state.fields
            for label, state in sorted(self._choices.items())
        ]
        if usage := mapping(usage_in(response)):
            response["usage"] = usage
        return response

    def summary(self, response: Json) -> Summary:
        summary = Summary(string(response.get("id")), string(response.get("model")))
        if raw := mapping(response.get("usage")):
            summary.usage = _usage(raw, self.usage_is_final)
        if response["choices"]:
            choice = response["choices"][0]
            message = choice["message"]
            given = choice["finish_reason"]
            reason = neutral_reason(given) if given and given != "error" else None
            summary.text = string(message["content"])
            summary.refusal = string(message.get("refusal"))
            summary.reasoning = _reasoning(message)
            summary.tool_calls = _calls(message, "length" if self.last_call_is_cut else reason)
            if not self.finish_is_made_up:
                has_calls = bool(summary.tool_calls) or self._choices[choice["index"]].has_calls
                summary.finish_reason = finish_reason(reason, has_calls=has_calls)
        return summary


def _reasoning(message: Json) -> str:
    """Providers mirror it in up to three fields, and it counts once."""
    first, second = string(message.get("reasoning_content")), string(message.get("reasoning"))
    if first and second:
        first, second = (message[key] for key in message if key in _PLAIN_THOUGHTS)
    if first or second:
        return first if second in first else second if first in second else first + second
    entries = objects(message.get("reasoning_details")) or objects(message.get("thinking_blocks"))
    return "".join(string(entry.get(key)) for entry in entries if (key := thought_key(entry)))


def _calls(message: Json, reason: str | None) -> list[ToolCall]:
    entries = objects(message.get("tool_calls"))
    legacy = mapping(message.get("function_call"))
    if legacy.get("name") or legacy.get("arguments"):
        entries.append({"function": legacy})
    calls = []
    for entry in entries:
        kind = call_kind(entry)
        body = mapping(entry.get(kind))
        finished = reason is not None and not (cuts_short(reason) and entry is entries[-1])
        name, text = string(body.get("name")), string(body.get(CALL_KEYS[kind]))
        calls.append(tool_call(entry.get("id"), name, text, finished=finished))
    return calls


def _usage(raw: Json, final: bool) -> Usage:
    # Details stand in an object of their own, or beside the totals under a provider's own name.
    read = raw | mapping(raw.get("prompt_tokens_details"))
    written = raw | mapping(raw.get("completion_tokens_details"))
    input, output = count(raw.get("prompt_tokens")), count(raw.get("completion_tokens"))
    reasoning = count(written.get("reasoning_tokens"))
    if reasoning and input is not None and output is not None:
        if raw.get("total_tokens") == input + output + reasoning:  # xAI counts them apart
            output += reasoning
    return Usage(
        input,
        output,
        _first_count(read, "cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens"),
        _first_count(read, "cache_write_tokens", "cache_creation_input_tokens"),
        reasoning,
        final,
        raw,
    )


def _first_count(counts: Json, *keys: str) -> int | None:
    for key in keys:
        if key in counts and (number := count(counts[key])) is not None:
            return number
    return None
