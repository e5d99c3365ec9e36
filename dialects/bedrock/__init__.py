"""Bedrock's ConverseStream."""

from dialects._base.parts import Parts
from dialects.bedrock._read import ConverseReader
from dialects.bedrock._state import ConverseState
from dialects.bedrock._token import ConverseTokens
from dialects.bedrock._unfold import unfold
from dialects.bedrock._wire import ConverseWire
from dialects.bedrock._write import ConverseWriter

PARTS = Parts(
    ConverseWire(), ConverseState, ConverseReader, unfold, ConverseWriter, ConverseTokens()
)
