"""For the fast path: find the one piece of text that an event appends."""

from dialects._base.tokens import Token, TokenRules
from dialects._json.values import Json, Path
from dialects.bedrock._events import PADDING
from dialects.bedrock._state import ConverseState

_PADDING_PATH = ("contentBlockDelta", PADDING)
_DELTA = ("contentBlockDelta", "delta")
_TOKENS = {
    "text": Token(((*_DELTA, "text"),)),
    "reasoningText": Token(((*_DELTA, "reasoningContent", "text"),)),
    "toolUse": Token(((*_DELTA, "toolUse", "input"),), is_arguments=True),
}


class ConverseTokens(TokenRules[ConverseState]):
    usually_varying = (_PADDING_PATH,)

    def token(self, state: ConverseState, event: Json) -> Token | None:
        """The event has appended some text, so it is a delta with one member, for `current`."""
        assert state.current
        return _TOKENS.get(state.current.kind)

    def may_vary(self, state: ConverseState, path: Path) -> bool:
        return path == _PADDING_PATH
