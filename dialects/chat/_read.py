"""Chat chunks, as neutral deltas."""

from collections.abc import Iterator

from dialects._base.json import Json, count, mapping, objects, string
from dialects._deltas import (
    ChoiceStart,
    Delta,
    Dropped,
    Finish,
    FreeText,
    Reader,
    Reasoning,
    Refusal,
    Retracted,
    Start,
    Text,
    ToolCallArguments,
    ToolCallStart,
)
from dialects._fold import Position
from dialects.chat._wire import CALL_KEYS, THOUGHT_LISTS, call_kind, neutral_reason, thought_key

_LEGACY_CALL = -1
_DROPPED = {
    "annotations": "dropped-citation",
    "audio": "dropped-media",
    "images": "dropped-media",
    "content_parts": "dropped-item",
    "executed_tools": "dropped-item",
    "extra_content": "dropped-signature",
}


class Call:
    id = name = ""
    announced = False

    def __init__(self, index: int, kind: str) -> None:
        self.index = index
        self.kind = kind


class ChatReader(Reader):
    def __init__(self) -> None:
        self._started = False
        self._calls: dict[int, dict[int, Call]] = {}
        self._early_text: dict[Call, list[str]] = {}  # of calls that have no name yet
        self._unannounced: dict[int, dict[Call, None]] = {}
        self._thought_source: dict[int, str] = {}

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
            index, delta = entry["index"], entry["delta"]
            choice = index.label if type(index) is Position else index
            if choice not in self._calls:
                self._calls[choice] = {}
                yield ChoiceStart(choice=choice)
            if thought := self._thought(delta, choice):
                yield Reasoning(thought, choice=choice)
            if text := delta.get("content"):
                yield Text(text, choice=choice)
            if text := delta.get("refusal"):
                yield Refusal(text, choice=choice)
            for call in delta.get("tool_calls") or ():
                yield from self._call(choice, call["index"], call)
            if (legacy := delta.get("function_call")) and (
                legacy.get("name") or legacy.get("arguments")
            ):
                yield from self._call(choice, _LEGACY_CALL, {"function": legacy})
            yield from _dropped(entry, delta)
            if reason := entry.get("finish_reason"):
                yield from self._announce_all(choice)
                yield Finish(neutral_reason(reason), choice=choice)

    def end(self) -> Iterator[Delta]:
        for choice in self._calls:
            yield from self._announce_all(choice)

    def _thought(self, delta: Json, choice: int) -> str:
        """Mirrored reasoning counts once: the kind of field that brought it first is followed."""
        first, second = delta.get("reasoning_content") or "", delta.get("reasoning") or ""
        found = {"plain": first if first == second else first + second}
        for name in THOUGHT_LISTS:
            if name in delta:
                keyed = ((entry, thought_key(entry)) for entry in objects(delta[name]))
                found[name] = "".join(string(entry.get(key)) for entry, key in keyed if key)
        for source, text in found.items():
            if text and self._thought_source.setdefault(choice, source) == source:
                return text
        return ""

    def _call(self, choice: int, label: int, entry: Json) -> Iterator[Delta]:
        calls = self._calls[choice]
        if label not in calls:
            if calls:
                yield from self._announce(choice, calls[next(reversed(calls))])
            calls[label] = Call(len(calls), call_kind(entry))
        call = calls[label]
        body = mapping(entry.get(call.kind))
        name, text = body.get("name") or "", body.get(CALL_KEYS[call.kind])
        if name and call.announced:
            yield Retracted("a call's name went on after its arguments had begun")
        call.id, call.name = call.id or entry.get("id") or "", call.name + name
        if entry.get("extra_content"):
            yield Dropped("dropped-signature")
        # A name is known to be whole once the arguments begin, even with an empty string.
        if text or (text is not None and call.id):
            yield from self._announce(choice, call)
        if not call.announced:
            self._unannounced.setdefault(choice, {})[call] = None
        if text and call.announced:
            yield ToolCallArguments(call.index, text, choice=choice)
        elif text:
            self._early_text.setdefault(call, []).append(text)

    def _announce_all(self, choice: int) -> Iterator[Delta]:
        for call in self._unannounced.pop(choice, ()):
            yield from self._announce(choice, call)

    def _announce(self, choice: int, call: Call) -> Iterator[Delta]:
        if call.name and not call.announced:
            call.announced = True
            if call.kind == "custom":
                yield FreeText(choice=choice)
            yield ToolCallStart(call.index, call.id or None, call.name, choice=choice)
            if early := self._early_text.pop(call, None):
                yield ToolCallArguments(call.index, "".join(early), choice=choice)


def _is_only_role(choice: Json) -> bool:
    said = (value for key, value in choice["delta"].items() if key != "role")
    return not (choice.get("finish_reason") or any(said))


def _dropped(choice: Json, delta: Json) -> Iterator[Delta]:
    if any(mapping(choice.get("logprobs")).values()):
        yield Dropped("dropped-logprobs")
    for key, value in delta.items():
        if value and key in _DROPPED:
            yield Dropped(_DROPPED[key], key)
        elif key in THOUGHT_LISTS:
            if any(entry.get("signature") or entry.get("data") for entry in objects(value)):
                yield Dropped("dropped-signature")
