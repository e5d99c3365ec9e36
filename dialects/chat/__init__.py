"""OpenAI Chat Completions."""

from dialects._legacy import legacy
from dialects.chat._fold import ChatFold
from dialects.chat._mend import ChatMend
from dialects.chat._read import ChatReader
from dialects.chat._unfold import unfold
from dialects.chat._wire import ChatWire
from dialects.chat._write import ChatWriter

PARTS = legacy(ChatWire(), ChatMend, ChatFold, unfold, ChatReader, ChatWriter)
