"""For the fast path: find the one piece of text that a chunk appends."""

from typing import Any

from dialects._base.state import Token
from dialects._json.values import Json, mapping
from dialects.chat._choice import ChatChoice
from dialects.chat._wire import LABELS, TEXT_KEYS, THOUGHT_LISTS, thought_key


def token_in(entry: Json, delta: Json) -> Token | None:
    if entry.get("finish_reason") or entry.get("token_ids") or "message" in entry:
        return None
    if (logprobs := entry.get("logprobs")) and (
        type(logprobs) is list or any(mapping(logprobs).values())
    ):
        return None
    keys: tuple[str, ...] = ()
    text = None
    for key, value in delta.items():
        if value and key not in LABELS and (key != "token_id" or type(value) is not int):
            if key not in TEXT_KEYS or type(value) is not str:
                key, value = _inner(key, value)
            if type(value) is not str or (keys and value != text):
                return None
            keys, text = (*keys, key), value
    if not keys:
        return None
    if entry.get("text") == text:  # Together repeats it there
        keys += ("text",)
    return Token(keys, "arguments" in keys)


def sink_of_arguments(choice: ChatChoice, delta: Json) -> bytearray | None:
    """The last call's text, if the fragment equals its `expected` and so must belong to it."""
    call = choice.calls and choice.calls.last
    if call and call.expected and not call.arguments.blank:
        if delta.get("tool_calls") == [call.expected]:
            return call.arguments.utf8
    return None


def _inner(key: str, value: Any) -> tuple[str, Any]:
    """The key and value of the only thing that a field appends. Blanks if it does more."""
    if type(value) is list and len(value) == 1 and key in ("tool_calls", "content", *THOUGHT_LISTS):
        value = value[0]
    elif key != "function_call":
        return "", None
    holder, text_key = mapping(value), None
    if key == "tool_calls" and holder.keys() <= {"index", "id", "type", "function"}:
        holder, text_key = mapping(holder.get("function")), "arguments"
    elif key == "function_call":
        text_key = "arguments"
    elif key == "content":  # Mistral's parts: text, or thinking with one text inside
        if holder.get("type") == "thinking":
            return _inner(key, holder.get("thinking"))
        text_key = "text" if holder.get("type") == "text" else None
    elif key in THOUGHT_LISTS and not holder.get("signature"):
        text_key = thought_key(holder)
    others = holder.keys() - LABELS - {"index", text_key}
    if text_key is None or any(map(holder.get, others)):
        return "", None
    return text_key, holder.get(text_key) or None
