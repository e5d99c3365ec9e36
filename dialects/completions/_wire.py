"""The spelling of legacy completions.

A chunk has the shape of the unstreamed response, with only the new text. Order: text for each
choice, the last piece often with its finish reason; perhaps a chunk of usage; `[DONE]`.
"""

from dialects._json.values import Json, Path, objects
from dialects._openai.chunks import CHAT_CHUNK, TEXT_COMPLETION, ChoicesWire, has_chat_entry


class CompletionsWire(ChoicesWire):
    name = "completions"
    # Mistral's `fim` and `agents` routes answer in chat's shape.
    route = r"(^|/)(?<!chat/)(?<!fim/)(?<!agents/)completions$"
    caches = "none"  # the keys of `top_logprobs` are tokens

    def recognises(self, event: Json) -> bool:
        """Also a chunk that could be chat's as well, such as Azure's first, with no choices."""
        kind = event.get("object")
        is_chunk = kind == TEXT_COMPLETION or ("choices" in event and kind != CHAT_CHUNK)
        return is_chunk and not has_chat_entry(event)

    def is_response(self, body: Json) -> bool:
        return any("text" in choice for choice in objects(body.get("choices")))

    def is_piece(self, event: Json, path: Path) -> bool:
        return path[0] == "choices" and path[2:] == ("text",)
