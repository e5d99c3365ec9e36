"""Anthropic Messages."""

from dialects._legacy import legacy
from dialects.anthropic._fold import AnthropicFold
from dialects.anthropic._mend import AnthropicMend
from dialects.anthropic._read import AnthropicReader
from dialects.anthropic._unfold import unfold
from dialects.anthropic._wire import AnthropicWire
from dialects.anthropic._write import AnthropicWriter

PARTS = legacy(
    AnthropicWire(), AnthropicMend, AnthropicFold, unfold, AnthropicReader, AnthropicWriter
)
