"""Assemble, relay, repair and translate the event streams of LLM APIs."""

from importlib import import_module
from typing import TYPE_CHECKING

from dialects._assembler import Assembler, assemble
from dialects._dialect import Dialect
from dialects._registry import for_route, get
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

# A program that only assembles needs none of these, so each loads when it is first used.
_MODULES = {
    "_base.signatures": ("Signature",),
    "_delta_reader": ("DeltaReader",),
    "_deltas": ("Delta", "Reasoning", "Refusal", "Text", "ToolCallArguments", "ToolCallStart"),
    "_relay": ("Relay",),
    "_replay": ("replay", "translate"),
    "_request": ("TranslatedRequest", "translate_request"),
    "_request_error": ("RequestError",),
    "_signatures": ("signatures_in",),
    "_writer": ("Writer",),
}

if TYPE_CHECKING:
    from dialects import aio as aio
    from dialects import edit as edit
    from dialects._base.signatures import Signature
    from dialects._delta_reader import DeltaReader
    from dialects._deltas import Delta, Reasoning, Refusal, Text, ToolCallArguments, ToolCallStart
    from dialects._relay import Relay
    from dialects._replay import replay, translate
    from dialects._request import TranslatedRequest, translate_request
    from dialects._request_error import RequestError
    from dialects._signatures import signatures_in
    from dialects._writer import Writer
else:

    def __getattr__(name: str) -> object:
        if name in ("aio", "edit"):
            return import_module(f"dialects.{name}")
        for module, names in _MODULES.items():
            if name in names:
                found = globals()[name] = getattr(import_module(f"dialects.{module}"), name)
                return found
        raise AttributeError(f"module 'dialects' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
