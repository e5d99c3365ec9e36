"""Write a model's turn as a stream of any dialect, with providers' habits.

It shares no code with the dialects' own writers, so it can be used to check them.
"""

from dialects.testing.turns._records import USAGE, Stream, Style, Turn
from dialects.testing.turns._write import (
    ALL_DIALECTS,
    DIALECTS,
    HABITS,
    MALFORMED,
    SSE_DIALECTS,
    write,
)

__all__ = [
    "ALL_DIALECTS",
    "DIALECTS",
    "HABITS",
    "MALFORMED",
    "SSE_DIALECTS",
    "USAGE",
    "Stream",
    "Style",
    "Turn",
    "write",
]
