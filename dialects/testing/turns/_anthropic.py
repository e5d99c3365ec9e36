"""A turn as Anthropic's Messages events."""

import json
from random import Random

from dialects.testing.turns._records import MODEL, SIGNATURE, Json, Turn, noise


def write(turn: Turn, habits: frozenset[str], rng: Random) -> tuple[list[Json], Json]:
    cached = turn.usage["cached"]
    usage = {"input_tokens": turn.usage["input"] - cached, "cache_read_input_tokens": cached}
    usage["output_tokens"] = 1  # a placeholder, until `message_delta`
    message: Json = {"id": f"msg_{noise(rng, 24)}", "type": "message", "role": "assistant"}
    message |= {"model": MODEL, "content": [], "stop_reason": None, "stop_sequence": None}
    events: list[Json] = [{"type": "message_start", "message": message | {"usage": usage}}]
    content: list[Json] = []

    def block(start: Json, end: Json, deltas: list[Json]) -> None:
        where = {"index": len(content)}
        events.append({"type": "content_block_start", **where, "content_block": start})
        if "ping" in habits:
            events.append({"type": "ping"})
        events.extend({"type": "content_block_delta", **where, "delta": delta} for delta in deltas)
        events.append({"type": "content_block_stop", **where})
        content.append(start | end)

    if turn.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in turn.reasoning]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        end = {"thinking": "".join(turn.reasoning), "signature": SIGNATURE}
        block({"type": "thinking", "thinking": "", "signature": ""}, end, deltas)
    if turn.text:
        deltas = [{"type": "text_delta", "text": piece} for piece in turn.text]
        block({"type": "text", "text": ""}, {"text": "".join(turn.text)}, deltas)
    for id, name, pieces in turn.numbered_calls():
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        start = {"type": "tool_use", "id": id, "name": name, "input": {}}
        block(start, {"input": json.loads("".join(pieces))}, deltas)
    reason = {"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}
    stop = {"stop_reason": reason[turn.finish_reason], "stop_sequence": None}
    details = {"thinking_tokens": turn.usage["reasoning"]}
    final = {"output_tokens": turn.usage["output"], "output_tokens_details": details}
    events += [{"type": "message_delta", "delta": stop, "usage": final}, {"type": "message_stop"}]
    return events, message | stop | {"content": content, "usage": usage | final}
