"""OpenAI's legacy completions, which inference servers still speak."""

from dialects._base.parts import Parts
from dialects.completions._read import CompletionsReader
from dialects.completions._state import CompletionsState
from dialects.completions._token import CompletionsTokens
from dialects.completions._unfold import unfold
from dialects.completions._wire import CompletionsWire
from dialects.completions._write import CompletionsWriter

PARTS = Parts(
    CompletionsWire(),
    CompletionsState,
    CompletionsReader,
    unfold,
    CompletionsWriter,
    CompletionsTokens(),
)
