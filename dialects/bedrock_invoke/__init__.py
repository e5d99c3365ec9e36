"""Bedrock's InvokeModelWithResponseStream, for Claude: Anthropic's dialect on another wire."""

from dataclasses import replace

from dialects import anthropic
from dialects.bedrock_invoke._wire import InvokeWire

PARTS = replace(anthropic.PARTS, wire=InvokeWire())
