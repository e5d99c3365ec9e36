"""Chat chunks, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.reader import Reader
from dialects._deltas import (
    ChoiceStart,
    Delta,
    Dropped,
    Finish,
    FreeText,
    Reasoning,
    Refusal,
    Signed,
    Start,
    Text,
    ToolCallArguments,
    ToolCallStart,
)
from dialects._json.values import Json, at, count, mapping, objects, string
from dialects._openai.chunks import neutral_reason
from dialects.chat._calls import ChatCall
from dialects.chat._state import ChatState
from dialects.chat._thoughts import Thoughts
from dialects.chat._wire import CALL_KEYS, THOUGHT_LISTS

_READ_AS_TEXT = frozenset(("role", "content", "refusal"))
_MAY_BE_SIGNED = frozenset(("extra_content", *THOUGHT_LISTS))
_DROPPED = {
    "annotations": "dropped-citation",
    "audio": "dropped-media",
    "images": "dropped-media",
    "content_parts": "dropped-item",
    "executed_tools": "dropped-item",
}


class _Told:
    """What the deltas have said of one choice. The state may be further on."""

    signature = ""

    def __init__(self, keeps_text: bool) -> None:
        self.thoughts = Thoughts(keeps_text)
        self.calls: dict[ChatCall, int] = {}


class ChatReader(Reader[ChatState]):
    _started = False

    def __init__(self, state: ChatState) -> None:
        super().__init__(state)
        self._told: dict[int, _Told] = {}

    def read(self, event: Json) -> Iterator[Delta]:
        if not self._started and event["choices"]:
            if not event.get("model") and all(map(_is_only_role, event["choices"])):
                return  # the next chunk may name the model
            self._started = True
            created = count(event.get("created")) or 0
            yield Start(string(event.get("id")), string(event.get("model")), created)
        if event.get("citations") or event.get("search_results"):
            yield Dropped("dropped-citation")
        for entry in event["choices"]:
            choice, delta = self.state.in_order[entry["index"]], entry["delta"]
            label = choice.label
            if (told := self._told.get(label)) is None:
                told = self._told[label] = _Told(self.state.content)
                yield ChoiceStart(choice=label)
            has_more = not _READ_AS_TEXT.issuperset(delta)
            if has_more:
                if thought := told.thoughts.add(delta):
                    yield Reasoning(thought.decode(), choice=label)
                if not _MAY_BE_SIGNED.isdisjoint(delta):
                    yield from _signatures(told, delta, label)
            if text := delta.get("content"):
                yield Text(text, choice=label)
            if text := delta.get("refusal"):
                yield Refusal(text, choice=label)
            if has_more:
                if calls := choice.calls:
                    for fragment in delta.get("tool_calls") or ():
                        yield from _call(told, calls.all[fragment["index"]], fragment, label)
                    if calls.legacy and (body := delta.get("function_call")):
                        yield from _call(told, calls.legacy, {"function": body}, label)
                if not _DROPPED.keys().isdisjoint(delta):
                    yield from (Dropped(_DROPPED[key], key) for key in _DROPPED if delta.get(key))
            if entry.get("logprobs") and any(mapping(entry["logprobs"]).values()):
                yield Dropped("dropped-logprobs")
            if reason := neutral_reason(entry.get("finish_reason")):
                if string(entry.get("stop_reason")):
                    yield Dropped("dropped-stop-sequence")  # vLLM's
                yield Finish(reason, choice=label)


def _call(told: _Told, call: ChatCall, fragment: Json, choice: int) -> Iterator[Delta]:
    body, signature = fragment[call.kind], _gemini_signature(fragment)
    if call not in told.calls and body.get("name"):
        index = told.calls[call] = len(told.calls)
        if signature:
            yield Signed(signature, index, choice=choice)
        if call.kind == "custom":
            yield FreeText(choice=choice)
        yield ToolCallStart(index, call.id or None, body["name"], choice=choice)
    elif signature:
        yield Signed(signature, told.calls.get(call), choice=choice)
    if call in told.calls and (text := body.get(CALL_KEYS[call.kind])):
        yield ToolCallArguments(told.calls[call], text, choice=choice)


def _signatures(told: _Told, delta: Json, choice: int) -> Iterator[Delta]:
    found = [(_gemini_signature(delta), False)]
    for entry in (entry for key in THOUGHT_LISTS for entry in objects(delta.get(key))):
        found += (string(entry.get("signature")), False), (string(entry.get("data")), True)
    for value, is_encrypted in found:
        if value and value != told.signature:
            told.signature = value
            yield Signed(value, encrypted=is_encrypted, choice=choice)


def _gemini_signature(holder: Json) -> str:
    """Where Google's chat endpoint puts it."""
    extra = holder.get("extra_content")
    return string(at(extra, "google", "thought_signature")) if extra else ""


def _is_only_role(choice: Json) -> bool:
    said = (value for key, value in choice["delta"].items() if key != "role")
    return not (choice.get("finish_reason") or any(said))
