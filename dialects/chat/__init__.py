"""OpenAI Chat Completions."""

from dialects._base.parts import Parts
from dialects.chat._read import ChatReader
from dialects.chat._state import ChatState
from dialects.chat._token import ChatTokens
from dialects.chat._unfold import unfold
from dialects.chat._wire import ChatWire
from dialects.chat._write import ChatWriter

PARTS = Parts(ChatWire(), ChatState, ChatReader, unfold, ChatWriter, ChatTokens())
