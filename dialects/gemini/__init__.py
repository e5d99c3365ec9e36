"""Gemini's streamGenerateContent."""

from typing import TYPE_CHECKING

from dialects._base.parts import Parts
from dialects.gemini._wire import GeminiWire

if TYPE_CHECKING:
    from dialects._base.parts import ReadingHalf, WritingHalf


def _reading() -> "ReadingHalf":
    from dialects.gemini._state import GeminiState
    from dialects.gemini._token import GeminiTokens

    return GeminiState, GeminiTokens()


def _writing() -> "WritingHalf":
    from dialects.gemini._read import GeminiReader
    from dialects.gemini._unfold import unfold
    from dialects.gemini._write import GeminiWriter

    return GeminiReader, unfold, GeminiWriter


PARTS = Parts(GeminiWire(), _reading, _writing)
