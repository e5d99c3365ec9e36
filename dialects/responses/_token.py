"""For the fast path: find the one piece of text that an event appends."""

from dialects._base.tokens import Growing, Token, TokenRules
from dialects._json.values import Json, Path
from dialects.responses._state import ResponsesState
from dialects.responses._wire import ARGUMENTS, DELTA_EVENTS

_ROUTING_KEYS = ("type", "item_id", "output_index", "content_index", "summary_index", "logprobs")
_LOGPROBS = (Growing(("logprobs",)),)


class ResponsesTokens(TokenRules[ResponsesState]):
    usually_varying = (("sequence_number",), ("obfuscation",))

    def token(self, state: ResponsesState, event: Json) -> Token | None:
        channel = DELTA_EVENTS.get(event["type"])
        if channel is None or state.held or type(event["delta"]) is not str:
            return None
        lists = _LOGPROBS if event.get("logprobs") else ()
        return Token((("delta",),), channel is ARGUMENTS, lists)

    def may_vary(self, state: ResponsesState, path: Path) -> bool:
        return path[0] not in _ROUTING_KEYS
