"""For the fast path: find the one piece of text that an event appends."""

from dialects._base.tokens import Token, TokenRules
from dialects._json.values import Json, Path, at, objects
from dialects.gemini._candidate import GROWING
from dialects.gemini._state import GeminiState
from dialects.gemini._wire import is_plain_text

_TEXT = Token((("candidates", 0, "content", "parts", 0, "text"),))
# The values that vary between events would need these mends too.
_RESPELLED = frozenset(("snake-case", "enum-number", "fractional-count"))


class GeminiTokens(TokenRules[GeminiState]):
    usually_varying = (
        ("usageMetadata", "candidatesTokenCount"),
        ("usageMetadata", "totalTokenCount"),
    )
    patience = 8  # an event has dozens of tokens, so most streams are too short to gain

    def token(self, state: GeminiState, event: Json) -> Token | None:
        entries = objects(event.get("candidates"))
        if len(entries) != 1 or state.retries or not _RESPELLED.isdisjoint(state.faults.found):
            return None
        if state.opener and state.opener.is_closed:  # the next token alone tells if it is a retry
            return None
        parts = objects(at(entries[0], "content", "parts"))
        adds_to_lists = any(entries[0].get(key) for key in GROWING)
        return _TEXT if len(parts) == 1 and is_plain_text(parts[0]) and not adds_to_lists else None

    def may_vary(self, state: GeminiState, path: Path) -> bool:
        if path[0] == "candidates":
            return len(path) > 2 and path[2] in ("safetyRatings", "avgLogprobs", "tokenCount")
        return path[0] == "usageMetadata" and len(path) > 1
