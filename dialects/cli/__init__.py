"""The `sse` command."""

from dialects.cli._main import main

__all__ = ["main"]
