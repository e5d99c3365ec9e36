"""Anthropic Messages."""

from typing import TYPE_CHECKING

from dialects._base.parts import Parts
from dialects.anthropic._wire import AnthropicWire

if TYPE_CHECKING:
    from dialects._base.parts import ReadingHalf, WritingHalf


def _reading() -> "ReadingHalf":
    from dialects.anthropic._state import AnthropicState
    from dialects.anthropic._token import AnthropicTokens

    return AnthropicState, AnthropicTokens()


def _writing() -> "WritingHalf":
    from dialects.anthropic._read import AnthropicReader
    from dialects.anthropic._unfold import unfold
    from dialects.anthropic._write import AnthropicWriter

    return AnthropicReader, unfold, AnthropicWriter


PARTS = Parts(AnthropicWire(), _reading, _writing)
