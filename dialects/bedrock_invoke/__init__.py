"""Bedrock's InvokeModelWithResponseStream, for Claude: Anthropic's dialect on another wire."""

from dialects import anthropic
from dialects._base.parts import Parts
from dialects.bedrock_invoke._wire import InvokeWire

PARTS = Parts(InvokeWire(), anthropic.PARTS.reading, anthropic.PARTS.writing)
