"""OpenAI Responses."""

from typing import TYPE_CHECKING

from dialects._base.parts import Parts
from dialects.responses._wire import ResponsesWire

if TYPE_CHECKING:
    from dialects._base.parts import ReadingHalf, WritingHalf


def _reading() -> "ReadingHalf":
    from dialects.responses._state import ResponsesState
    from dialects.responses._token import ResponsesTokens

    return ResponsesState, ResponsesTokens()


def _writing() -> "WritingHalf":
    from dialects.responses._read import ResponsesReader
    from dialects.responses._unfold import unfold
    from dialects.responses._write import ResponsesWriter

    return ResponsesReader, unfold, ResponsesWriter


PARTS = Parts(ResponsesWire(), _reading, _writing)
