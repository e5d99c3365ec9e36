"""OpenAI Responses."""

from dialects._base.parts import Parts
from dialects.responses._read import ResponsesReader
from dialects.responses._state import ResponsesState
from dialects.responses._token import ResponsesTokens
from dialects.responses._unfold import unfold
from dialects.responses._wire import ResponsesWire
from dialects.responses._write import ResponsesWriter

PARTS = Parts(
    ResponsesWire(), ResponsesState, ResponsesReader, unfold, ResponsesWriter, ResponsesTokens()
)
