"""Bedrock's ConverseStream."""

from dialects._base.parts import Parts
from dialects.bedrock._read import ConverseReader
from dialects.bedrock._rewrite import ConverseRewriter
from dialects.bedrock._state import ConverseState
from dialects.bedrock._unfold import in_pieces, unfold
from dialects.bedrock._wire import ConverseWire
from dialects.bedrock._write import ConverseTarget

PARTS = Parts(
    ConverseWire(),
    ConverseState,
    unfold,
    in_pieces,
    ConverseReader,
    ConverseTarget,
    ConverseRewriter,
)
