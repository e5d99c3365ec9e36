"""Assemble, relay, repair and translate the event streams of LLM APIs."""

from importlib import import_module
from typing import TYPE_CHECKING

from dialects import edit as edit
from dialects._assembler import Assembler, assemble
from dialects._base.signatures import Signature
from dialects._delta_reader import DeltaReader
from dialects._deltas import Delta, Reasoning, Refusal, Text, ToolCallArguments, ToolCallStart
from dialects._dialect import Dialect
from dialects._registry import for_route, get
from dialects._relay import Relay
from dialects._replay import replay, translate
from dialects._result import (
    Failure,
    Fault,
    Result,
    StreamError,
    StreamFailed,
    StreamTruncated,
    ToolCall,
    Usage,
)
from dialects._signatures import signatures_in
from dialects._writer import Writer

__all__ = [
    "Assembler",
    "Delta",
    "DeltaReader",
    "Dialect",
    "Failure",
    "Fault",
    "Reasoning",
    "Refusal",
    "Relay",
    "Result",
    "Signature",
    "StreamError",
    "StreamFailed",
    "StreamTruncated",
    "Text",
    "ToolCall",
    "ToolCallArguments",
    "ToolCallStart",
    "Usage",
    "Writer",
    "assemble",
    "for_route",
    "get",
    "replay",
    "signatures_in",
    "translate",
]

if TYPE_CHECKING:
    from dialects import aio as aio
else:

    def __getattr__(name: str) -> object:
        """`dialects.aio` loads on first use, so that synchronous programs never import asyncio."""
        if name == "aio":
            return import_module("dialects.aio")
        raise AttributeError(f"module 'dialects' has no attribute {name!r}")
