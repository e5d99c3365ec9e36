"""Anthropic Messages."""

from dialects._base.parts import Parts
from dialects.anthropic._read import AnthropicReader
from dialects.anthropic._state import AnthropicState
from dialects.anthropic._token import AnthropicTokens
from dialects.anthropic._unfold import unfold
from dialects.anthropic._wire import AnthropicWire
from dialects.anthropic._write import AnthropicWriter

PARTS = Parts(
    AnthropicWire(), AnthropicState, AnthropicReader, unfold, AnthropicWriter, AnthropicTokens()
)
