"""Chat's spelling.

Order: a delta with the role; content, refusal and call deltas; a finish reason for each choice;
perhaps a chunk of usage with no choices; `[DONE]`. So a finish reason is not the end.
"""

from typing import Final

from dialects._json.values import Json, Path, mapping, objects, string
from dialects._openai.chunks import CHAT_CHUNK, TEXT_COMPLETION, ChoicesWire, has_chat_entry

CHUNK: Final = CHAT_CHUNK

PLAIN_THOUGHTS: Final = ("reasoning_content", "reasoning", "reasoning_text")
TEXT_KEYS: Final = frozenset(("content", "refusal", *PLAIN_THOUGHTS))
# A delta's strings append, but for those that name something.
LABELS: Final = frozenset(
    ("role", "id", "type", "name", "channel", "format", "signature", "thought_signature")
)
# Kinds of reasoning entry whose neighbours merge, and the key of their text.
THOUGHT_KEYS: Final = {
    "reasoning.text": "text",
    "reasoning.summary": "summary",
    "thinking": "thinking",
}
THOUGHT_LISTS: Final = ("reasoning_details", "thinking_blocks")
# Kinds of call, and the key of their text.
CALL_KEYS: Final = {"function": "arguments", "custom": "input"}

_PIECE_HOMES = TEXT_KEYS | {"tool_calls", "function_call", "audio", *THOUGHT_LISTS}
_PIECE_KEYS = TEXT_KEYS | {"transcript", *CALL_KEYS.values(), *THOUGHT_KEYS.values()}


def thought_key(entry: Json) -> str | None:
    kind = entry.get("type")
    return THOUGHT_KEYS.get(kind) if type(kind) is str else None


def thought_in(entry: Json) -> str:
    return string(entry.get(thought_key(entry) or ""))


def call_kind(call: Json) -> str:
    is_custom = call.get("custom") and not any(mapping(call.get("function")).values())
    return "custom" if is_custom else "function"


class ChatWire(ChoicesWire):
    name = "chat"
    route = (
        r"(^|/)chat/completions$|/publishers/(?!anthropic/)[^/]+/models/[^/]+:(streamR|r)awPredict$"
    )

    def recognises(self, event: Json) -> bool:
        kind = event.get("object")
        if kind == TEXT_COMPLETION:  # older TGI servers call their chat chunks that
            return has_chat_entry(event)
        return kind == CHUNK or "choices" in event

    def is_response(self, body: Json) -> bool:
        return any("message" in choice for choice in objects(body.get("choices")))

    def is_piece(self, event: Json, path: Path) -> bool:
        in_delta = path[:1] == ("choices",) and path[2:3] == ("delta",)
        return in_delta and len(path) > 3 and path[3] in _PIECE_HOMES and path[-1] in _PIECE_KEYS
