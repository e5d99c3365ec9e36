"""A turn as OpenAI's chat chunks, or as those of the legacy completions."""

from random import Random

from dialects.testing.turns._records import MODEL, Json, Turn, noise


def write(turn: Turn, habits: frozenset[str], rng: Random) -> tuple[list[Json], Json]:
    head = _head("chatcmpl", "chat.completion.chunk", rng)
    events, logprobs = [], []
    for number, delta in enumerate([*_deltas(turn, habits), {}]):
        choice: Json = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": None}
        chunk: Json = head | {"choices": [choice]}
        if not delta:
            choice["finish_reason"] = turn.finish_reason
        if "role" in habits:
            delta["role"] = "assistant"
        if "text" in habits:
            choice["text"] = delta.get("content", "")
        if "logprobs" in habits and delta.get("content"):
            entry = {"token": delta["content"], "logprob": -rng.random(), "top_logprobs": []}
            choice["logprobs"] = {"content": [entry]}
            logprobs.append(entry)
        if "created" in habits:
            chunk["created"] += number // 40
        if "ids" in habits and number:
            chunk["id"] = f"chatcmpl-{noise(rng, 29)}"
        if "counters" in habits:
            chunk["usage"] = _counts(turn.usage["input"], number)
        events.append(chunk | {key: noise(rng) for key in ("obfuscation", "p") if key in habits})
    usage = _usage(turn)
    events.append(head | {"choices": [], "usage": usage})
    choice = {"index": 0, "message": _message(turn, habits), "finish_reason": turn.finish_reason}
    choice["logprobs"] = {"content": logprobs} if logprobs else None
    return events, head | {"object": "chat.completion", "choices": [choice], "usage": usage}


def write_completions(turn: Turn, habits: frozenset[str], rng: Random) -> tuple[list[Json], Json]:
    """The dialect has no place for reasoning or calls, so they are left out."""
    head = _head("cmpl", "text_completion", rng)

    def chunk(text: str, finish_reason: str | None = None) -> Json:
        choice = {"text": text, "index": 0, "logprobs": None, "finish_reason": finish_reason}
        return head | {"choices": [choice]}

    reason = "length" if turn.cut_by_limit else "stop"
    events = [*map(chunk, turn.text), chunk("", reason)]
    if "counters" in habits:
        for number, event in enumerate(events):
            event["usage"] = _counts(turn.usage["input"], number)
    usage = {"usage": _usage(turn)}
    return [*events, head | {"choices": []} | usage], chunk("".join(turn.text), reason) | usage


def _head(prefix: str, kind: str, rng: Random) -> Json:
    return {
        "id": f"{prefix}-{noise(rng, 29)}",
        "object": kind,
        "created": 1_700_000_000 + rng.randrange(10**6),
        "model": f"{MODEL}-2026-01-01",
        "system_fingerprint": "fp_0123456789",
    }


def _deltas(turn: Turn, habits: frozenset[str]) -> list[Json]:
    fragments: list[tuple[int, Json]] = []  # each with its place within its call
    for index, (id, name, pieces) in enumerate(turn.numbered_calls()):
        fragments.append((0, {"index": index, **_call(id, name, "")}))
        for step, piece in enumerate(pieces, 1):
            fragments.append((step, {"index": index, "function": {"arguments": piece}}))
    if "interleaved" in habits:
        fragments.sort(key=lambda fragment: fragment[0])
    return [
        {"role": "assistant", "content": ""},
        *(_reasoning(piece, habits) for piece in turn.reasoning),
        *({"content": piece} for piece in turn.text),
        *({"tool_calls": [fragment]} for _, fragment in fragments),
    ]


def _message(turn: Turn, habits: frozenset[str]) -> Json:
    message: Json = {"role": "assistant", "content": "".join(turn.text)}
    if turn.reasoning:
        message |= _reasoning("".join(turn.reasoning), habits)
    if turn.calls:
        calls = turn.numbered_calls()
        message["tool_calls"] = [_call(id, name, "".join(pieces)) for id, name, pieces in calls]
    return message


def _reasoning(text: str, habits: frozenset[str]) -> Json:
    fields: Json = {"reasoning_content" if "reasoning_content" in habits else "reasoning": text}
    if "details" in habits:
        detail = {"type": "reasoning.text", "text": text, "format": "unknown", "index": 0}
        fields["reasoning_details"] = [detail]
    return fields


def _call(id: str, name: str, arguments: str) -> Json:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _counts(prompt: int, completion: int) -> Json:
    total = prompt + completion
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total}


def _usage(turn: Turn) -> Json:
    return _counts(turn.usage["input"], turn.usage["output"]) | {
        "prompt_tokens_details": {"cached_tokens": turn.usage["cached"]},
        "completion_tokens_details": {"reasoning_tokens": turn.usage["reasoning"]},
    }
