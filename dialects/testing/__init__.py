"""A test kit for any proxy of LLM streams."""

from dialects.testing._damage import damage, damages
from dialects.testing._generate import cuts, generate

__all__ = ["cuts", "damage", "damages", "generate"]
