"""Bedrock's ConverseStream."""

from typing import TYPE_CHECKING

from dialects._base.parts import Parts
from dialects.bedrock._wire import ConverseWire

if TYPE_CHECKING:
    from dialects._base.parts import ReadingHalf, WritingHalf


def _reading() -> "ReadingHalf":
    from dialects.bedrock._state import ConverseState
    from dialects.bedrock._token import ConverseTokens

    return ConverseState, ConverseTokens()


def _writing() -> "WritingHalf":
    from dialects.bedrock._read import ConverseReader
    from dialects.bedrock._unfold import unfold
    from dialects.bedrock._write import ConverseWriter

    return ConverseReader, unfold, ConverseWriter


PARTS = Parts(ConverseWire(), _reading, _writing)
