"""For the fast path: find the one piece of text that a chunk appends."""

from typing import Any

from dialects._base.json import Json, mapping
from dialects._base.state import Token
from dialects.chat._wire import LABELS, TEXT_KEYS, THOUGHT_LISTS, thought_key


def token_in(chunk: Json) -> Token | None:
    entries = chunk.get("choices")
    entry = mapping(entries[0]) if type(entries) is list and len(entries) == 1 else {}
    delta = mapping(entry.get("delta"))
    if entry.get("finish_reason") or entry.get("token_ids") or "message" in entry:
        return None
    if (logprobs := entry.get("logprobs")) and (
        type(logprobs) is list or any(mapping(logprobs).values())
    ):
        return None
    pieces: list[tuple[str, Any]] = []
    for key, value in delta.items():
        if value and key not in LABELS and (key != "token_id" or type(value) is not int):
            pieces.append(
                (key, value) if key in TEXT_KEYS and type(value) is str else _inner(key, value)
            )
    if not pieces or any(type(text) is not str or text != pieces[0][1] for _, text in pieces):
        return None
    if entry.get("text") == pieces[0][1]:  # Together repeats it there
        pieces.append(("text", None))
    is_arguments = bool(delta.get("tool_calls") or delta.get("function_call"))
    return Token(tuple(key for key, _ in pieces), is_arguments)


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
