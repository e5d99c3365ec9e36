"""Streams with rare fields and further faults of each reported kind. Model-labelled."""

from fuzz.rare_cases import (  # noqa: F401
    anthropic,
    chat,
    chat_calls,
    completions,
    gemini,
    responses,
    retries,
    spellings,
)
from fuzz.rare_cases.declare import CASES

__all__ = ["CASES"]
