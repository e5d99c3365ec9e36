"""Anthropic Messages."""

from dialects._base.parts import Parts
from dialects.anthropic._read import AnthropicReader
from dialects.anthropic._rewrite import AnthropicRewriter
from dialects.anthropic._state import AnthropicState
from dialects.anthropic._unfold import in_pieces, unfold
from dialects.anthropic._wire import AnthropicWire
from dialects.anthropic._write import AnthropicTarget

PARTS = Parts(
    AnthropicWire(),
    AnthropicState,
    unfold,
    in_pieces,
    AnthropicReader,
    AnthropicTarget,
    AnthropicRewriter,
)
