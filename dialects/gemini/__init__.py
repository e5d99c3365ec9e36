"""Gemini's streamGenerateContent."""

from dialects._base.parts import Parts
from dialects.gemini._read import GeminiReader
from dialects.gemini._rewrite import GeminiRewriter
from dialects.gemini._state import GeminiState
from dialects.gemini._unfold import in_pieces, unfold
from dialects.gemini._wire import GeminiWire
from dialects.gemini._write import GeminiTarget

PARTS = Parts(
    GeminiWire(), GeminiState, unfold, in_pieces, GeminiReader, GeminiTarget, GeminiRewriter
)
