"""A test kit for any proxy of LLM streams. `strategies` is a module apart: it needs Hypothesis."""

from dialects.testing._damage import damage, damages
from dialects.testing._generate import cuts, generate
from dialects.testing._probe import probe
from dialects.testing._report import Finding, Report

__all__ = ["Finding", "Report", "cuts", "damage", "damages", "generate", "probe"]
