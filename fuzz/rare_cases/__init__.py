"""Streams with rare fields and further faults of each reported kind. Model-labelled."""

from fuzz.rare_cases import anthropic, chat, chat_calls, completions, gemini, responses  # noqa: F401
from fuzz.rare_cases.declare import CASES

__all__ = ["CASES"]
