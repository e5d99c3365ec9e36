"""For the fast path: find the one piece of text that an event appends."""

from dialects._base.tokens import Token, TokenRules
from dialects._json.values import Json, Path, string
from dialects.anthropic._state import AnthropicState
from dialects.anthropic._wire import DELTAS, PIECES


class AnthropicTokens(TokenRules[AnthropicState]):
    def token(self, state: AnthropicState, event: Json) -> Token | None:
        name, index = string(event["delta"].get("type")), event.get("index")
        if name not in PIECES:
            return None
        key, kind = DELTAS[name]
        if kind != "tool":
            return Token((("delta", key),))
        # Where stray input goes depends on what came before it.
        block = state.labelled.get(index if type(index) is int else state.label)
        return (
            Token((("delta", key),), True)
            if block and block.is_open and block.kind == kind
            else None
        )

    def may_vary(self, state: AnthropicState, path: Path) -> bool:
        return path[0] not in ("type", "index", "delta") or path == ("delta", "estimated_tokens")
