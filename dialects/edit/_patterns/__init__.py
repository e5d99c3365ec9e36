"""A caller's pattern, made ready for a text that comes in pieces."""

from dialects.edit._patterns.pattern import PATIENCE, Match, Pattern, compiled

__all__ = ["PATIENCE", "Match", "Pattern", "compiled"]
