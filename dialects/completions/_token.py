"""For the fast path: find the one piece of text that an event appends."""

from dialects._base.tokens import Token, TokenRules
from dialects._json.values import Json, Path, objects
from dialects._openai.tokens import lists_in, may_vary_in
from dialects.completions._state import CompletionsState


class CompletionsTokens(TokenRules[CompletionsState]):
    usually_varying = (("obfuscation",),)
    has_clock = True
    pinned = (("id",),)

    def token(self, state: CompletionsState, event: Json) -> Token | None:
        entries = objects(event.get("choices"))
        if len(entries) != 1 or state.retries.is_suspicious:
            return None
        entry = entries[0]
        if entry.get("finish_reason"):
            return None
        return Token((("choices", 0, "text"),), lists=lists_in(entry))

    def may_vary(self, state: CompletionsState, path: Path) -> bool:
        if path == ("id",):
            return state.retries.ids_wander
        if path[0] != "choices":
            return may_vary_in(state.envelope, path)
        return len(path) > 2 and path[2] not in ("index", "finish_reason", "error")
