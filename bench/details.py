"""What real streams carry beside their tokens, and what that costs a reader.

Each function takes the events that `dialects.testing.turns` wrote, and returns fuller ones.
"""

from collections.abc import Callable
from itertools import pairwise
from random import Random
from typing import Any

Json = dict[str, Any]
Detail = Callable[[list[Json], Random], list[Json]]


# Chat


def finish_with_usage(events: list[Json], rng: Random) -> list[Json]:
    """The last token's event also has the finish reason and the usage."""
    *earlier, last, finish, usage = events
    choice = last["choices"][0] | {"finish_reason": finish["choices"][0]["finish_reason"]}
    return [*earlier, last | {"choices": [choice], "usage": usage["usage"]}]


def filter_verdicts(events: list[Json], rng: Random) -> list[Json]:
    kinds = ("hate", "self_harm", "sexual", "violence")
    verdicts = {kind: {"filtered": False, "severity": "safe"} for kind in kinds}
    return [_with_choice(event, content_filter_results=verdicts) for event in events]


def whole_message(events: list[Json], rng: Random) -> list[Json]:
    """Each event repeats all the text so far, and the sources."""
    sources = [_address(rng) for _ in range(5)]
    text, fuller = "", []
    for event in events:
        text += _delta(event).get("content", "")
        message = {"role": "assistant", "content": text}
        fuller.append(_with_choice(event, message=message) | {"citations": sources})
    return fuller


def thinking_parts(events: list[Json], rng: Random) -> list[Json]:
    """Reasoning comes as a list of parts, in `content`."""

    def as_parts(event: Json) -> Json:
        thought = {"type": "text", "text": _delta(event)["reasoning"]}
        return _with_choice(event, delta={"content": [{"type": "thinking", "thinking": [thought]}]})

    return [as_parts(event) if "reasoning" in _delta(event) else event for event in events]


def tool_report(events: list[Json], rng: Random) -> list[Json]:
    """One large event tells of a search that the provider made."""
    results = [{"url": _address(rng), "content": _opaque(rng, 2500)} for _ in range(20)]
    report = {"executed_tools": [{"index": 0, "type": "search", "search_results": results}]}
    middle = len(events) // 2
    return [*events[:middle], _with_choice(events[middle], delta=report), *events[middle:]]


def token_ids(events: list[Json], rng: Random) -> list[Json]:
    return [_with_choice(event, token_ids=[rng.randrange(150_000)]) for event in events]


def timings(events: list[Json], rng: Random) -> list[Json]:
    return [
        event | {"timings": {"predicted_n": number, "predicted_ms": 20 * (number + rng.random())}}
        for number, event in enumerate(events)
    ]


def sequence_numbers(events: list[Json], rng: Random) -> list[Json]:
    return [{"sequence": number} | event for number, event in enumerate(events)]


def _delta(event: Json) -> Json:
    return event["choices"][0]["delta"] if event["choices"] else {}


def _with_choice(event: Json, **fields: Any) -> Json:
    return event | {"choices": [choice | fields for choice in event["choices"]]}


# Responses


def request_settings(events: list[Json], rng: Random) -> list[Json]:
    """The opening and closing events repeat the request's settings and tools."""
    unset = (
        *("error", "incomplete_details", "instructions", "max_output_tokens", "max_tool_calls"),
        *("previous_response_id", "prompt_cache_key", "safety_identifier", "user", "completed_at"),
    )
    schema = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    settings = dict.fromkeys(unset) | {
        "background": False,
        "reasoning": {"effort": "low", "summary": None},
        "service_tier": "default",
        "store": True,
        "temperature": 1.0,
        "text": {"format": {"type": "text"}, "verbosity": "medium"},
        "tools": [{"type": "function", "name": "search", "parameters": schema, "strict": True}],
        "top_logprobs": 0,
        "top_p": 1.0,
        "truncation": "disabled",
        "metadata": {},
    }
    return [
        event | {"response": event["response"] | settings} if "response" in event else event
        for event in events
    ]


# Anthropic


def cache_counts(events: list[Json], rng: Random) -> list[Json]:
    start, *middle, delta, stop = events
    counts = start["message"]["usage"] | {"cache_creation_input_tokens": 0}
    by_age = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0}
    usage = counts | {"cache_creation": by_age, "service_tier": "standard"}
    start = start | {"message": start["message"] | {"usage": usage}}
    return [start, *middle, delta | {"usage": counts | delta["usage"]}, stop]


def web_search(events: list[Json], rng: Random) -> list[Json]:
    """A search, its large result, and then the text in small blocks, of which half cite it."""
    start, *middle, delta, stop = events
    tokens = [event["delta"] for event in middle if "delta" in event]
    call = {"type": "server_tool_use", "id": "srvtoolu_0", "name": "web_search", "input": {}}
    query = ['{"', "query", '": "', "the ", "latest", " on ", "it", '"}']
    pages = [
        {"type": "web_search_result", "url": _address(rng), "encrypted_content": _opaque(rng, 2700)}
        for _ in range(10)
    ]
    blocks = [
        (call, [{"type": "input_json_delta", "partial_json": piece} for piece in query]),
        ({"type": "web_search_tool_result", "tool_use_id": call["id"], "content": pages}, []),
    ]
    ends = sorted(rng.sample(range(1, len(tokens)), len(tokens) // 8))
    for number, (first, end) in enumerate(pairwise([0, *ends, len(tokens)])):
        text = {"type": "text", "text": ""}
        if number % 2:
            blocks.append((text | {"citations": []}, [_citation(rng), *tokens[first:end]]))
        else:
            blocks.append((text, tokens[first:end]))

    fuller = [start]
    for index, (block, deltas) in enumerate(blocks):
        fuller.append({"type": "content_block_start", "index": index, "content_block": block})
        fuller += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        fuller.append({"type": "content_block_stop", "index": index})
    return [*fuller, delta, stop]


def _citation(rng: Random) -> Json:
    source = {"cited_text": _opaque(rng, 120), "url": _address(rng), "title": _opaque(rng, 60)}
    citation = {"type": "web_search_result_location", "encrypted_index": _opaque(rng, 200)}
    return {"type": "citations_delta", "citation": citation | source}


# Gemini


def ending_in_last_part(events: list[Json], rng: Random) -> list[Json]:
    """The ending has no event of its own, and every event counts the prompt by modality."""
    *earlier, last, ending = events
    candidate = ending["candidates"][0] | {"content": last["candidates"][0]["content"]}
    details = {"promptTokensDetails": [{"modality": "TEXT", "tokenCount": 120}]}
    return [
        event | {"usageMetadata": event["usageMetadata"] | details}
        for event in (*earlier, ending | {"candidates": [candidate]})
    ]


def _address(rng: Random) -> str:
    return f"https://example.com/{_opaque(rng, 30)}"


def _opaque(rng: Random, length: int) -> str:
    return rng.randbytes(length // 2).hex()
