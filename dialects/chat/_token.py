"""For the fast path: find the one piece of text that a chunk appends."""

from typing import Any

from dialects._base.tokens import Token, TokenRules
from dialects._json.values import Json, Path, mapping
from dialects._openai.tokens import lists_in, may_vary_in
from dialects.chat._mends import lacks_logprob
from dialects.chat._state import ChatState
from dialects.chat._wire import LABELS, TEXT_KEYS, THOUGHT_LISTS, thought_key

_DELTA = ("choices", 0, "delta")
_LOGPROBS = ("choices", 0, "logprobs", "content")


class ChatTokens(TokenRules[ChatState]):
    usually_varying = (
        *(("obfuscation",), ("p",)),  # padding
        *(("usage", "completion_tokens"), ("usage", "total_tokens")),
    )
    has_clock = True
    pinned = (("id",),)

    def token(self, state: ChatState, event: Json) -> Token | None:
        entries = event.get("choices")
        if state.retries.is_suspicious or type(entries) is not list or len(entries) != 1:
            return None
        entry = entries[0]
        index, delta = entry.get("index"), entry.get("delta")
        choice = state.choices.get(index) if type(index) is int else None
        if choice is None or type(delta) is not dict or choice.think_tags:
            return None
        if choice.thoughts and not choice.thoughts.is_level(delta):
            return None
        return _token_in(entry, delta)

    def may_vary(self, state: ChatState, path: Path) -> bool:
        if path == ("id",):
            return state.retries.ids_wander
        if path[0] != "choices":
            return may_vary_in(state.envelope, path)
        if path[2:] == ("delta", "token_id"):
            return True
        return len(path) > 2 and path[2] not in ("index", "delta", "finish_reason", "error")


def _token_in(entry: Json, delta: Json) -> Token | None:
    if entry.get("finish_reason") or "message" in entry:
        return None
    paths: tuple[Path, ...] = ()
    text, is_arguments = None, False
    for key, value in delta.items():
        if value and key not in LABELS and (key != "token_id" or type(value) is not int):
            path: Path = (key,)
            if key not in TEXT_KEYS or type(value) is not str:
                path, value = _inner(key, value)
            if type(value) is not str or (paths and value != text):
                return None
            paths, text = (*paths, _DELTA + path), value
            is_arguments |= path[-1] == "arguments"
    if not paths:
        return None
    if entry.get("text") == text:  # Together repeats it there
        paths += (("choices", 0, "text"),)
    lists = lists_in(entry) if entry.get("logprobs") or entry.get("token_ids") else []
    for growing in lists:
        if growing.path == _LOGPROBS:
            growing.needs_mend = lacks_logprob
    return Token(paths, is_arguments, lists)


def _inner(key: str, value: Any) -> tuple[Path, Any]:
    """The path and value of the only thing that a field appends. Blanks if it does more."""
    path: Path = (key,)
    if type(value) is list and len(value) == 1 and key in ("tool_calls", "content", *THOUGHT_LISTS):
        path, value = (key, 0), value[0]
    elif key != "function_call":
        return (), None
    holder, text_key = mapping(value), None
    if key == "tool_calls" and holder.keys() <= {"index", "id", "type", "function"}:
        path, holder, text_key = (*path, "function"), mapping(holder.get("function")), "arguments"
    elif key == "function_call":
        text_key = "arguments"
    elif key == "content":  # Mistral's parts: text, or thinking with one text inside
        if holder.get("type") == "thinking":
            inner, value = _inner(key, holder.get("thinking"))
            return (*path, "thinking", *inner[1:]), value
        text_key = "text" if holder.get("type") == "text" else None
    elif key in THOUGHT_LISTS and not holder.get("signature"):
        text_key = thought_key(holder)
    others = holder.keys() - LABELS - {"index", text_key}
    if text_key is None or any(map(holder.get, others)):
        return (), None
    return (*path, text_key), holder.get(text_key) or None
