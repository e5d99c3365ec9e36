"""Gemini's streamGenerateContent."""

from dialects._base.parts import Parts
from dialects.gemini._read import GeminiReader
from dialects.gemini._state import GeminiState
from dialects.gemini._token import GeminiTokens
from dialects.gemini._unfold import unfold
from dialects.gemini._wire import GeminiWire
from dialects.gemini._write import GeminiWriter

PARTS = Parts(GeminiWire(), GeminiState, GeminiReader, unfold, GeminiWriter, GeminiTokens())
