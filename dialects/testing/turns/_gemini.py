"""A turn as Gemini's streamGenerateContent events."""

import json
from random import Random
from typing import Any

from dialects.testing.turns._records import MODEL, SIGNATURE, Json, Turn, noise


def write(turn: Turn, habits: frozenset[str], rng: Random) -> tuple[list[Json], Json]:
    tail: Json = {"modelVersion": MODEL, "responseId": noise(rng, 22)}
    thoughts = [{"text": piece, "thought": True} for piece in turn.reasoning]
    calls = [
        {"functionCall": {"id": id, "name": name, "args": json.loads("".join(pieces))}}
        for id, name, pieces in turn.numbered_calls()
    ]

    def reply(parts: list[Json], **fields: Any) -> Json:
        return {"candidates": [{"content": {"parts": parts, "role": "model"}, "index": 0} | fields]}

    events = []
    pieces: list[Json] = [*thoughts, *({"text": piece} for piece in turn.text), *calls]
    for number, part in enumerate(pieces):
        counts = {"promptTokenCount": turn.usage["input"], "candidatesTokenCount": number}
        running = {"usageMetadata": counts}
        events.append(reply([part]) | (running if "counters" in habits else {}) | tail)
    tail["usageMetadata"] = {
        "promptTokenCount": turn.usage["input"],
        "cachedContentTokenCount": turn.usage["cached"],
        "candidatesTokenCount": turn.usage["output"] - turn.usage["reasoning"],
        "thoughtsTokenCount": turn.usage["reasoning"],
        "totalTokenCount": turn.usage["input"] + turn.usage["output"],
    }
    reason = "MAX_TOKENS" if turn.cut_by_limit else "STOP"
    signed = {"text": "", "thoughtSignature": SIGNATURE}
    events.append(reply([signed], finishReason=reason) | tail)
    thought = {"text": "".join(turn.reasoning), "thought": True}
    joined: list[Json] = [thought, {"text": "".join(turn.text)}]
    parts: list[Json] = [*(part for part in joined if part["text"]), *calls, signed]
    return events, reply(parts, finishReason=reason) | tail
