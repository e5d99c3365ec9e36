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
from dialects._request_error import RequestError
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
    "RequestError",
    "Result",
    "Signature",
    "StreamError",
    "StreamFailed",
    "StreamTruncated",
    "Text",
    "ToolCall",
    "ToolCallArguments",
    "ToolCallStart",
    "TranslatedRequest",
    "Usage",
    "Writer",
    "assemble",
    "for_route",
    "get",
    "replay",
    "signatures_in",
    "translate",
    "translate_request",
]

if TYPE_CHECKING:
    from dialects import aio as aio
    from dialects._request import TranslatedRequest, translate_request
else:

    def __getattr__(name: str) -> object:
        """These load on first use, so that programs with no need of them start sooner."""
        if name == "aio":
            return import_module("dialects.aio")
        if name in ("translate_request", "TranslatedRequest"):
            found = globals()[name] = getattr(import_module("dialects._request"), name)
            return found
        raise AttributeError(f"module 'dialects' has no attribute {name!r}")
