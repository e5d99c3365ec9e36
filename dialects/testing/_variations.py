"""Other ways to chunk, spell and arrange a stream, all of which its vendor's clients accept."""

import re
from collections.abc import Callable
from copy import deepcopy
from itertools import accumulate, pairwise

from dialects.testing._editing import (
    Edit,
    Frame,
    before_finish,
    each,
    found_in,
    is_finish,
    is_token,
    objects,
)
from dialects.testing.turns._records import Json

Chunker = Callable[[list[bytes]], list[bytes]]

_SIGNATURE = "c2lnbmVk+/8="
_CACHE_WRITE = 30
_PARTS = "candidates.content.parts"


# Chunks


def in_groups(size: int) -> Chunker:
    return lambda frames: [b"".join(frames[at : at + size]) for at in range(0, len(frames), size)]


def in_pieces(size: int) -> Chunker:
    return lambda frames: split_at(frames, list(range(0, sum(map(len, frames)), size)))


def split_after(pattern: bytes) -> Chunker:
    def chunker(frames: list[bytes]) -> list[bytes]:
        return split_at(frames, [match.end() for match in re.finditer(pattern, b"".join(frames))])

    return chunker


def split_within(share: float) -> Chunker:
    """Chunks end at this share of each frame, and never between frames."""

    def chunker(frames: list[bytes]) -> list[bytes]:
        spans = pairwise(accumulate(map(len, frames), initial=0))
        return split_at(frames, [start + int((end - start) * share) for start, end in spans])

    return chunker


def split_at(frames: list[bytes], places: list[int]) -> list[bytes]:
    data = b"".join(frames)
    return [data[start:end] for start, end in pairwise(sorted({0, *places, len(data)}))]


# Spelling


def respelled(pattern: bytes, replacement: bytes) -> Edit:
    return lambda frames: [Frame({}, re.sub(pattern, replacement, frame.raw)) for frame in frames]


def with_comments(frames: list[Frame]) -> list[Frame]:
    spellings = (b": PROCESSING\n\n%b", b": keepalive\n%b", b":\n\n%b", b": data: [DONE]\n\n%b")
    return [Frame({}, spellings[n % 4] % frame.raw) for n, frame in enumerate(frames)]


def with_blank_lines(frames: list[Frame]) -> list[Frame]:
    return [Frame({}, b"\n" * (n % 3) + frame.raw) for n, frame in enumerate(frames)]


def with_a_new_field(dialect: str) -> Edit:
    def add(event: Json) -> None:
        # The one key of a ConverseStream event is its name, so the field goes inside.
        for holder in event.values() if dialect == "bedrock" else [event] if event else []:
            holder["x_trace"] = {"region": "north", "hops": [1, None]}

    return each("", add)


# Arrangement


def calls_together(frames: list[Frame]) -> list[Frame]:
    first, *others = filter(is_token, frames)
    for delta in objects(first.event, "choices.delta"):
        fragments = found_in(frames, "choices.delta.tool_calls")
        pairs = zip(fragments[::2], fragments[1::2], strict=True)
        delta["tool_calls"] = [a | {"function": a["function"] | b["function"]} for a, b in pairs]
    for content in objects(first.event, "candidates.content"):
        content["parts"] += found_in(others, _PARTS)
    return [frame for frame in frames if frame not in others]


def signed(frames: list[Frame]) -> list[Frame]:
    """Sign chat's reasoning as OpenRouter does, and the call as Google does in both its APIs."""
    for call in found_in(frames, "choices.delta.tool_calls")[:1]:
        call["extra_content"] = {"google": {"thought_signature": _SIGNATURE}}
    for detail in found_in(frames, "choices.delta.reasoning_details")[-1:]:
        detail["signature"] = _SIGNATURE
    for part in found_in(frames, _PARTS):
        part.pop("thoughtSignature", None)
        if "functionCall" in part:
            part["thoughtSignature"] = _SIGNATURE
    return frames


def redacted(frames: list[Frame]) -> list[Frame]:
    """Make the first block one of encrypted reasoning, which comes whole in its first event."""
    if converse := frames[1].event.get("contentBlockDelta"):
        converse["delta"] = {"reasoningContent": {"redactedContent": _SIGNATURE}}
        return frames[:2] + frames[3:]
    frames[1].event["content_block"] = {"type": "redacted_thinking", "data": _SIGNATURE}
    return [frame for frame in frames if not (is_token(frame) and frame.event["index"] == 0)]


def two_choices(frames: list[Frame]) -> list[Frame]:
    both = []
    for frame in frames:
        both.append(frame)
        if frame.event.get("choices"):
            both.append(Frame(deepcopy(frame.event)))
            choice = both[-1].event["choices"][0]
            choice["index"] = 1
            holder, key = (choice["delta"], "content") if "delta" in choice else (choice, "text")
            if key in holder:
                holder[key] = holder[key].upper()
    return both


def refused(frames: list[Frame]) -> list[Frame]:
    for delta in found_in(frames, "choices.delta"):
        if "content" in delta:
            delta["refusal"] = delta.pop("content")
    return frames


def filtered(frames: list[Frame]) -> list[Frame]:
    """Turn a finish by the token limit into one by a filter."""
    for path, key, reason in (
        ("choices", "finish_reason", "content_filter"),
        ("response.incomplete_details", "reason", "content_filter"),
        ("delta", "stop_reason", "refusal"),
        ("candidates", "finishReason", "SAFETY"),
        ("messageStop", "stopReason", "content_filtered"),
    ):
        for holder in found_in(frames, path):
            if holder.get(key):
                holder[key] = reason
    return frames


def token_with_finish(frames: list[Frame]) -> list[Frame]:
    at = next(at for at, frame in enumerate(frames) if is_finish(frame))
    token, finish = frames[at - 1].event, frames[at].event
    if "choices" in token:
        finish["choices"] = [token["choices"][0] | {"finish_reason": "stop"}]
    else:
        finish["candidates"] = [token["candidates"][0] | {"finishReason": "STOP"}]
    return frames[: at - 1] + frames[at:]


def token_with_role(frames: list[Frame]) -> list[Frame]:
    opening, first = found_in(frames[:2], "choices.delta")
    opening |= first
    return [frames[0], *frames[2:]]


def kinds_together(frames: list[Frame]) -> list[Frame]:
    """Join the second token with the third, and the fourth with the fifth."""
    tokens = list(filter(is_token, frames))
    for first, second in (tokens[1:3], tokens[3:5]):
        for delta in objects(first.event, "choices.delta"):
            delta |= found_in([second], "choices.delta")[0]
        for content in objects(first.event, "candidates.content"):
            content["parts"] += found_in([second], _PARTS)
    return [frame for frame in frames if frame not in (tokens[2], tokens[4])]


def text_last(frames: list[Frame]) -> list[Frame]:
    """Move the second token to just before the finish reason."""
    moved = list(filter(is_token, frames))[1]
    rest = [frame for frame in frames if frame is not moved]
    head = before_finish(rest)
    return [*head, moved, *rest[len(head) :]]


def with_nulls(frames: list[Frame]) -> list[Frame]:
    for frame in frames:
        for delta in objects(frame.event, "choices.delta"):
            frame.event["usage"] = None
            for key in ("role", "content", "reasoning_content", "refusal", "tool_calls"):
                delta.setdefault(key, None)
    for call in found_in(frames, "choices.delta.tool_calls"):
        call.setdefault("id", None)
        call["function"].setdefault("name", None)
    return frames


def cache_written(frames: list[Frame]) -> list[Frame]:
    for usage in found_in(frames, "message.usage"):
        usage["cache_creation_input_tokens"] = _CACHE_WRITE
    for usage in found_in(frames, "metadata.usage"):
        usage["cacheWriteInputTokens"] = _CACHE_WRITE
        usage["totalTokens"] += _CACHE_WRITE
    return frames


def late_usage(frames: list[Frame]) -> list[Frame]:
    """Move Gemini's usage to an event of its own, where the other dialects have theirs."""
    last = frames[-1].event
    if "usageMetadata" not in last:
        return frames
    usage = {key: value for key, value in last.items() if key != "candidates"}
    del last["usageMetadata"]
    return [*frames, Frame(usage)]


def filter_report_first(frames: list[Frame]) -> list[Frame]:
    report = [{"prompt_index": 0, "content_filter_results": {}}]
    blanks = {"id": "", "object": "", "created": 0, "model": "", "choices": []}
    return [Frame(blanks | {"prompt_filter_results": report}), *frames]
