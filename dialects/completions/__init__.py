"""OpenAI's legacy completions, which inference servers still speak."""

from typing import TYPE_CHECKING

from dialects._base.parts import Parts
from dialects.completions._wire import CompletionsWire

if TYPE_CHECKING:
    from dialects._base.parts import ReadingHalf, WritingHalf


def _reading() -> "ReadingHalf":
    from dialects.completions._state import CompletionsState
    from dialects.completions._token import CompletionsTokens

    return CompletionsState, CompletionsTokens()


def _writing() -> "WritingHalf":
    from dialects.completions._read import CompletionsReader
    from dialects.completions._unfold import unfold
    from dialects.completions._write import CompletionsWriter

    return CompletionsReader, unfold, CompletionsWriter


PARTS = Parts(CompletionsWire(), _reading, _writing)
