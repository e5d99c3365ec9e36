"""OpenAI's legacy completions, which inference servers still speak."""

from dialects._base.parts import Parts
from dialects.completions._read import CompletionsReader
from dialects.completions._rewrite import CompletionsRewriter
from dialects.completions._state import CompletionsState
from dialects.completions._unfold import in_pieces, unfold
from dialects.completions._wire import CompletionsWire
from dialects.completions._write import CompletionsTarget

PARTS = Parts(
    CompletionsWire(),
    CompletionsState,
    unfold,
    in_pieces,
    CompletionsReader,
    CompletionsTarget,
    CompletionsRewriter,
)
