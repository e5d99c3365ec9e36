"""OpenAI Responses."""

from dialects._base.parts import Parts
from dialects.responses._read import ResponsesReader
from dialects.responses._rewrite import ResponsesRewriter
from dialects.responses._state import ResponsesState
from dialects.responses._unfold import in_pieces, unfold
from dialects.responses._wire import ResponsesWire
from dialects.responses._write import ResponsesTarget

PARTS = Parts(
    ResponsesWire(),
    ResponsesState,
    unfold,
    in_pieces,
    ResponsesReader,
    ResponsesTarget,
    ResponsesRewriter,
)
