"""OpenAI Chat Completions."""

from typing import TYPE_CHECKING

from dialects._base.parts import Parts
from dialects.chat._wire import ChatWire

if TYPE_CHECKING:
    from dialects._base.parts import ReadingHalf, WritingHalf


def _reading() -> "ReadingHalf":
    from dialects.chat._state import ChatState
    from dialects.chat._token import ChatTokens

    return ChatState, ChatTokens()


def _writing() -> "WritingHalf":
    from dialects.chat._read import ChatReader
    from dialects.chat._unfold import unfold
    from dialects.chat._write import ChatWriter

    return ChatReader, unfold, ChatWriter


PARTS = Parts(ChatWire(), _reading, _writing)
