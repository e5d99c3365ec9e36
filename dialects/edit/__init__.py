"""Editors, which change a stream in flight: `Relay(dialect, edit=[…])`."""

from dialects.edit._editor import Editor, Stop
from dialects.edit._moderate import Moderate
from dialects.edit._redact import Redact
from dialects.edit._review_calls import ReviewCalls
from dialects.edit._tagged_calls import TaggedCalls
from dialects.edit._think_tags import ThinkTags

__all__ = ["Editor", "Moderate", "Redact", "ReviewCalls", "Stop", "TaggedCalls", "ThinkTags"]
