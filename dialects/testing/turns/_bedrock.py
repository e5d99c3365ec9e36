"""A turn as Bedrock's events. Those of ConverseStream are `{name: payload}`, as boto3 has them."""

import json
from random import Random

from dialects.testing.turns import _anthropic
from dialects.testing.turns._records import SIGNATURE, Json, Turn

_STOP_REASONS = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}


def write(turn: Turn, habits: frozenset[str], rng: Random) -> tuple[list[Json], Json]:
    events: list[Json] = [{"messageStart": {"role": "assistant"}}]
    content: list[Json] = []

    def block(deltas: list[Json], whole: Json, start: Json | None = None) -> None:
        where = {"contentBlockIndex": len(content)}
        if start:
            events.append({"contentBlockStart": {**where, "start": start}})
        events.extend({"contentBlockDelta": {**where, "delta": delta}} for delta in deltas)
        events.append({"contentBlockStop": where})
        content.append(whole)

    if turn.reasoning:
        thoughts = [*({"text": piece} for piece in turn.reasoning), {"signature": SIGNATURE}]
        whole = {"reasoningText": {"text": "".join(turn.reasoning), "signature": SIGNATURE}}
        block([{"reasoningContent": thought} for thought in thoughts], {"reasoningContent": whole})
    if turn.text:
        block([{"text": piece} for piece in turn.text], {"text": "".join(turn.text)})
    for id, name, pieces in turn.numbered_calls():
        call = {"toolUseId": id, "name": name}
        deltas = [{"toolUse": {"input": piece}} for piece in pieces]
        block(deltas, {"toolUse": call | {"input": json.loads("".join(pieces))}}, {"toolUse": call})
    stop = {"stopReason": _STOP_REASONS[turn.finish_reason]}
    usage = {
        "inputTokens": turn.usage["input"] - turn.usage["cached"],
        "outputTokens": turn.usage["output"],
        "totalTokens": turn.usage["input"] + turn.usage["output"],
        "cacheReadInputTokens": turn.usage["cached"],
    }
    metadata = {"usage": usage, "metrics": {"latencyMs": rng.randrange(200, 2000)}}
    events += [{"messageStop": stop}, {"metadata": metadata}]
    message = {"role": "assistant", "content": content}
    return events, {"output": {"message": message}, **stop, **metadata}


def write_invoke(turn: Turn, habits: frozenset[str], rng: Random) -> tuple[list[Json], Json]:
    events, response = _anthropic.write(turn, habits, rng)
    if "metrics" in habits:
        events[-1]["amazon-bedrock-invocationMetrics"] = {
            "inputTokenCount": turn.usage["input"] - turn.usage["cached"],
            "outputTokenCount": turn.usage["output"],
            "invocationLatency": rng.randrange(500, 2000),
            "firstByteLatency": rng.randrange(200, 500),
        }
    return events, response
