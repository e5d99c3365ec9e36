import os
from collections.abc import Iterator
from typing import Any

# Otherwise importing it downloads a price list.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"

from litellm.llms.anthropic.messages.adapters.streaming_iterator import AnthropicStreamWrapper
from litellm.types.utils import ModelResponseStream

from bench.readers.baselines import hand_loop


def translate(chunks: list[bytes], dialect: str) -> Iterator[bytes]:
    """Its adapter and its writer, behind the cheapest parsing that can feed them.

    Its proxy also runs `CustomStreamWrapper` and logging on each chunk, which are left out.
    """
    parsed = (ModelResponseStream(**_renamed(event)) for event in hand_loop(chunks, dialect))
    return AnthropicStreamWrapper(parsed, model="model").anthropic_sse_wrapper()


def _renamed(event: dict[str, Any]) -> dict[str, Any]:
    """Its own chat parser makes this change, without which the adapter loses reasoning."""
    for choice in event.get("choices", ()):
        if "reasoning" in (delta := choice.get("delta", {})):
            delta["reasoning_content"] = delta.pop("reasoning")
    return event
