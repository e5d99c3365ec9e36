"""Gemini's streamGenerateContent."""

from dialects._legacy import legacy
from dialects.gemini._fold import GeminiFold
from dialects.gemini._mend import GeminiMend
from dialects.gemini._read import GeminiReader
from dialects.gemini._unfold import unfold
from dialects.gemini._wire import GeminiWire
from dialects.gemini._write import GeminiWriter

PARTS = legacy(GeminiWire(), GeminiMend, GeminiFold, unfold, GeminiReader, GeminiWriter)
