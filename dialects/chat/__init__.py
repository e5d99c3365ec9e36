"""OpenAI Chat Completions."""

from dialects._base.parts import Parts
from dialects.chat._pieces import in_pieces
from dialects.chat._read import ChatReader
from dialects.chat._rewrite import ChatRewriter
from dialects.chat._state import ChatState
from dialects.chat._unfold import unfold
from dialects.chat._wire import ChatWire
from dialects.chat._write import ChatTarget

PARTS = Parts(ChatWire(), ChatState, unfold, in_pieces, ChatReader, ChatTarget, ChatRewriter)
