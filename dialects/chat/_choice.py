"""Chat providers' mistakes within one choice's delta."""

from abc import ABC
from typing import Any

from dialects._base.arguments import Arguments
from dialects._base.json import Json, mapping, objects, string
from dialects._fold import Filler, Position
from dialects._mend import Mend
from dialects.chat._calls import Calls
from dialects.chat._fold import ChatFold
from dialects.chat._wire import (
    TEXT_KEYS,
    THOUGHT_LISTS,
    thought_key,
)


class Choice:
    has_role = finished = False
    calls: Calls | None = None
    legacy_call: Arguments | None = None
    calls_at_finish = 0
    speaks_in_messages = False
    """The server sends a `message` in place of each delta."""
    text_so_far: str | None = ""
    """While each of those has repeated the one before."""

    def __init__(self, label: int, position: int) -> None:
        self.index = Position(position)
        self.index.label = label
        self.moved = label != position
        self.labels: dict[str, Any] = {}  # the ids and names that have been sent
        self.list_lengths: dict[str, int] = {}


class ChoiceMend(Mend[ChatFold], ABC):
    may_wait = True
    """Nothing in the chunk so far needs to go out at once."""

    def missing_delta(self, choice: Json, state: Choice) -> Json:
        """Some send an unstreamed choice, or a legacy one, as a chunk."""
        given, message = choice.get("delta"), mapping(choice.get("message"))
        is_recap = state.has_role and self.has_output and not state.speaks_in_messages
        if type(given) is dict and (is_recap or not message):
            return given
        self.wrong_type("delta", given, "an object")
        delta = {} if is_recap else mapping(choice.pop("message", None))
        if text := string(delta.get("content")):
            so_far, state.speaks_in_messages, state.text_so_far = state.text_so_far, True, None
            if so_far is not None and text.startswith(so_far):
                delta["content"], state.text_so_far = text[len(so_far) :], text
        if not delta and string(choice.get("text")):
            delta = {"content": choice["text"]}
        choice["delta"] = delta
        return delta

    def mend_delta(self, delta: Json, state: Choice) -> bool:
        """Mend all but plain text, and return whether that appended any."""
        role = delta.get("role")
        if not state.has_role:
            state.has_role = True
            if not (role and type(role) is str):
                self.faults.add("missing-field", "role")
                delta["role"] = "assistant"
        elif role or role not in (None, ""):
            self.faults.add("repeated-field", "role")
            del delta["role"]
        appended = False
        if type(delta.get("content")) is list:
            appended = self._sort_parts(delta)
        if delta.get("function_call") and _mirrors_a_call(delta):
            self.faults.add("repeated-field", "function_call")
            del delta["function_call"]
        for key, value in list(delta.items()):
            if value is None or (type(value) is str and key not in ("tool_calls", "function_call")):
                continue
            if key in TEXT_KEYS:
                self.text_at(delta, key, key)
            elif key == "tool_calls":
                if entries := self.objects_at(delta, key, key):
                    calls = state.calls = state.calls or Calls()
                    appended |= calls.mend(self, entries)
                    self.may_wait &= calls.may_wait
                    self.has_output |= bool(calls.all)
            elif key == "function_call":
                appended |= self._mend_legacy_call(delta, state)
            elif key == "audio" and type(value) is dict:
                self._send_once(value, "id", state, key)
                appended |= bool(value.get("data") or value.get("transcript"))
            elif type(value) is list and value:
                appended |= self._mend_list(key, value, state)
        return appended

    def _sort_parts(self, delta: Json) -> bool:
        """Mistral's thinking and text parts, as the strings that clients read."""
        self.faults.add("content-parts")
        texts, thoughts, others = [], [], []
        for part in delta["content"]:
            kind = mapping(part).get("type")
            if type(part) is str:
                texts.append(part)
            elif type(part) is not dict:
                self.wrong_type("content[]", part, "an object")
            elif kind in ("text", "output_text"):
                texts.append(self.text_at(part, "text", "content[].text"))
            elif kind == "thinking" and type(part.get("thinking")) is list:
                inner = self.objects_at(part, "thinking", "content[].thinking")
                thoughts += [self.text_at(piece, "text", "thinking[].text") for piece in inner]
            elif kind == "thinking":
                thoughts.append(self.text_at(part, "thinking", "content[].thinking"))
            else:
                others.append(part)
        delta["content"] = "".join(texts)
        if any(thoughts):
            before = self.text_at(delta, "reasoning_content", "reasoning_content")
            delta["reasoning_content"] = before + "".join(thoughts)
        if others:
            delta["content_parts"] = others
        appended = any(texts) or any(thoughts)
        self.may_wait &= not appended
        return appended

    def _mend_legacy_call(self, delta: Json, state: Choice) -> bool:
        call = delta["function_call"]
        if type(call) is not dict:
            self.wrong_type("function_call", delta.pop("function_call"), "an object")
            return False
        name = self.text_at(call, "name", "function_call.name")
        text = self.arguments_at(call, "arguments")
        if name or text:
            self.has_output = True
            arguments = state.legacy_call = state.legacy_call or Arguments()
            self._send_once(call, "name", state, "function_call")
            if text:
                self.may_wait &= self.add_arguments(arguments, call, "arguments")
        return bool(text)

    def _send_once(self, holder: Json, key: str, state: Choice, home: str) -> None:
        if holder.get(key):
            if home in state.labels:
                self.faults.add("repeated-field", f"{home}.{key}")
                del holder[key]
            state.labels[home] = True

    def _mend_list(self, key: str, entries: list[Any], state: Choice) -> bool:
        """The SDK raises on a second list of objects, such as annotations, with no indexes."""
        length = state.list_lengths.get(key, 0)
        appended = False
        for offset, entry in enumerate(objects(entries)):
            if key in THOUGHT_LISTS and (text_key := thought_key(entry)):
                appended |= bool(self.text_at(entry, text_key, f"{key}[].{text_key}"))
            if length and "index" not in entry:
                self.faults.add("bad-index", f"{key!a:.40}")
                entry["index"] = Filler(length - 1 if key in THOUGHT_LISTS else length + offset)
        if not (length and key in THOUGHT_LISTS):
            state.list_lengths[key] = length + len(entries)
        self.may_wait &= not appended
        return appended


def _mirrors_a_call(delta: Json) -> bool:
    """Some send each fragment in `function_call` as well, for older clients."""
    functions = (entry.get("function") for entry in objects(delta.get("tool_calls")))
    return delta["function_call"] in functions and any(mapping(delta["function_call"]).values())
