"""OpenAI Responses."""

from dialects._legacy import legacy
from dialects.responses._fold import ResponsesFold
from dialects.responses._mend import ResponsesMend
from dialects.responses._read import ResponsesReader
from dialects.responses._unfold import unfold
from dialects.responses._wire import ResponsesWire
from dialects.responses._write import ResponsesWriter

PARTS = legacy(
    ResponsesWire(), ResponsesMend, ResponsesFold, unfold, ResponsesReader, ResponsesWriter
)
